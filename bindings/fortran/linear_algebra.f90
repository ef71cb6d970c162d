! Dense or banded matrices along an axis: their products, and their systems of equations.
!
! Both are made by create(domain, axis, entries [, bands] [, cyclic] [, adjoint]). `entries` is on the
! domain, or on a subdomain that has the axis, and is copied. A site's coordinate i along the axis is a
! row. Its component j is the entry in column j; or with `bands = [below, above]`, in column
! i - below + j - 1.
module latkit_linear_algebra
  use, intrinsic :: iso_c_binding
  use latkit_calls
  use latkit_domains
  implicit none
  private
  public :: latkit_matrices, latkit_solver

  !> Copies share one handle: free only one.
  type :: latkit_matrices
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure :: create => create_matrices
    !> apply(out, in [, accumulate]). Either may be on a subdomain: the products are summed along the
    !> axes that only `out` lacks.
    procedure :: apply
    procedure :: free => free_matrices
  end type latkit_matrices

  !> The factors of the matrices. Copies share one handle: free only one.
  type :: latkit_solver
    type(c_ptr) :: handle = c_null_ptr
  contains
    !> It fails if a matrix is singular.
    procedure :: create => create_solver
    !> solve(x, b), where `x` may be `b`.
    procedure :: solve
    procedure :: free => free_solver
  end type latkit_solver

  abstract interface
    integer(c_int) function c_create(domain, axis, entries, bands, flags, handle) bind(c)
      import
      type(c_ptr), value :: domain, bands
      integer(c_int), value :: axis, flags
      type(c_padded), intent(in) :: entries
      type(c_ptr), intent(out) :: handle
    end function c_create
  end interface

  procedure(c_create), bind(c, name='latkit_matrices_create') :: c_create_matrices
  procedure(c_create), bind(c, name='latkit_solver_create') :: c_create_solver

  interface
    integer(c_int) function c_apply(matrices, out, in, flags) bind(c, name='latkit_matrices_apply')
      import
      type(c_ptr), value :: matrices
      type(c_padded), intent(in) :: out, in
      integer(c_int), value :: flags
    end function c_apply

    integer(c_int) function c_solve(solver, x, b) bind(c, name='latkit_solver_solve')
      import
      type(c_ptr), value :: solver
      type(c_padded), intent(in) :: x, b
    end function c_solve

    subroutine c_free_matrices(matrices) bind(c, name='latkit_matrices_free')
      import
      type(c_ptr), value :: matrices
    end subroutine c_free_matrices

    subroutine c_free_solver(solver) bind(c, name='latkit_solver_free')
      import
      type(c_ptr), value :: solver
    end subroutine c_free_solver
  end interface

contains

  subroutine create_by(create, handle, domain, axis, entries, bands, cyclic, adjoint, status)
    procedure(c_create) :: create
    type(c_ptr), intent(inout) :: handle
    type(latkit_domain), intent(in) :: domain
    integer, intent(in) :: axis
    type(latkit_padded), intent(in) :: entries
    integer, intent(in), optional :: bands(:)
    logical, intent(in), optional :: cyclic, adjoint
    type(latkit_status), intent(out), optional :: status
    integer(c_int), target :: diagonals(2)
    type(c_ptr) :: banded

    banded = c_null_ptr
    if (present(bands)) then
      if (.not. has_size('bands', size(bands), 2, status)) return
      diagonals = bands
      banded = c_loc(diagonals)
    end if
    call report(create(domain%handle, axis - 1, entries%c, banded, &
      flag_if(cyclic, .true., cyclic_bit) + flag_if(adjoint, .true., adjoint_bit), handle), status)
  end subroutine create_by

  subroutine create_matrices(matrices, domain, axis, entries, bands, cyclic, adjoint, status)
    class(latkit_matrices), intent(out) :: matrices
    type(latkit_domain), intent(in) :: domain
    integer, intent(in) :: axis
    type(latkit_padded), intent(in) :: entries
    integer, intent(in), optional :: bands(:)
    logical, intent(in), optional :: cyclic, adjoint
    type(latkit_status), intent(out), optional :: status

    call create_by(c_create_matrices, matrices%handle, domain, axis, entries, bands, cyclic, adjoint, status)
  end subroutine create_matrices

  subroutine apply(matrices, out, in, accumulate, status)
    class(latkit_matrices), intent(in) :: matrices
    type(latkit_padded), intent(in) :: out, in
    logical, intent(in), optional :: accumulate
    type(latkit_status), intent(out), optional :: status

    call report(c_apply(matrices%handle, out%c, in%c, flag_if(accumulate, .true., accumulate_bit)), status)
  end subroutine apply

  subroutine free_matrices(matrices)
    class(latkit_matrices), intent(inout) :: matrices

    call c_free_matrices(matrices%handle)
    matrices%handle = c_null_ptr
  end subroutine free_matrices

  subroutine create_solver(solver, domain, axis, entries, bands, cyclic, adjoint, status)
    class(latkit_solver), intent(out) :: solver
    type(latkit_domain), intent(in) :: domain
    integer, intent(in) :: axis
    type(latkit_padded), intent(in) :: entries
    integer, intent(in), optional :: bands(:)
    logical, intent(in), optional :: cyclic, adjoint
    type(latkit_status), intent(out), optional :: status

    call create_by(c_create_solver, solver%handle, domain, axis, entries, bands, cyclic, adjoint, status)
  end subroutine create_solver

  subroutine solve(solver, x, b, status)
    class(latkit_solver), intent(in) :: solver
    type(latkit_padded), intent(in) :: x, b
    type(latkit_status), intent(out), optional :: status

    call report(c_solve(solver%handle, x%c, b%c), status)
  end subroutine solve

  subroutine free_solver(solver)
    class(latkit_solver), intent(inout) :: solver

    call c_free_solver(solver%handle)
    solver%handle = c_null_ptr
  end subroutine free_solver

end module latkit_linear_algebra
