! Linear stencils.
module latkit_stencils
  use, intrinsic :: iso_c_binding
  use latkit_calls
  use latkit_domains
  implicit none
  private
  public :: latkit_stencil

  !> Which sites a stencil computes: all, those that read no ghost, or the others.
  integer, parameter, public :: latkit_all_sites = 0, latkit_interior_only = 2**interior_only_bit, &
    latkit_boundary_only = 2**boundary_only_bit

  !> out(x) is the sum over s of weight_s(x) in(x + offsets(:, s)). It needs no freeing.
  type :: latkit_stencil
    private
    integer(c_int), allocatable :: offsets(:, :)
    !> The real parts, and for complex ones a second column.
    real(c_double), allocatable :: weights(:, :)
    type(c_padded) :: coefficients
  contains
    !> apply(out, in [, accumulate] [, part]) reads the ghosts of `in` as they are. Local.
    procedure :: apply
  end type latkit_stencil

  !> latkit_stencil(offsets, weights), for a list of real or complex doubles, or for a latkit_padded
  !> whose component s is the weight at the output's site. That one is read at each `apply`, and may be
  !> on a subdomain.
  interface latkit_stencil
    module procedure with_real_weights, with_complex_weights, with_coefficients
  end interface latkit_stencil

  type, bind(c) :: c_stencil
    integer(c_int) :: points = 0
    type(c_ptr) :: offsets = c_null_ptr
    type(c_ptr) :: weights = c_null_ptr
    type(c_ptr) :: imaginary_weights = c_null_ptr
    type(c_ptr) :: coefficients = c_null_ptr
  end type c_stencil

  interface
    integer(c_int) function c_apply(stencil, out, in, flags) bind(c, name='latkit_stencil_apply')
      import
      type(c_stencil), intent(in) :: stencil
      type(c_padded), intent(in) :: out, in
      integer(c_int), value :: flags
    end function c_apply
  end interface

contains

  type(latkit_stencil) function with_real_weights(offsets, weights) result(stencil)
    integer, intent(in) :: offsets(:, :)
    real(c_double), intent(in) :: weights(:)

    allocate (stencil%offsets, source=offsets)
    allocate (stencil%weights, source=reshape(weights, [size(weights), 1]))
  end function with_real_weights

  type(latkit_stencil) function with_complex_weights(offsets, weights) result(stencil)
    integer, intent(in) :: offsets(:, :)
    complex(c_double_complex), intent(in) :: weights(:)

    allocate (stencil%offsets, source=offsets)
    allocate (stencil%weights, source=reshape([real(weights), aimag(weights)], [size(weights), 2]))
  end function with_complex_weights

  type(latkit_stencil) function with_coefficients(offsets, weights) result(stencil)
    integer, intent(in) :: offsets(:, :)
    type(latkit_padded), intent(in) :: weights

    allocate (stencil%offsets, source=offsets)
    stencil%coefficients = weights%c
  end function with_coefficients

  subroutine apply(stencil, out, in, accumulate, part, status)
    class(latkit_stencil), intent(in), target :: stencil
    type(latkit_padded), intent(in) :: out, in
    logical, intent(in), optional :: accumulate
    integer, intent(in), optional :: part
    type(latkit_status), intent(out), optional :: status
    type(c_stencil) :: terms
    integer(c_int) :: flags

    if (allocated(stencil%offsets)) terms%points = size(stencil%offsets, 2)
    if (terms%points > 0) then
      if (.not. has_size('each offset', size(stencil%offsets, 1), out%axes, status)) return
      terms%offsets = c_loc(stencil%offsets)
      if (allocated(stencil%weights)) then
        if (.not. has_size('weights', size(stencil%weights, 1), terms%points, status)) return
        terms%weights = c_loc(stencil%weights)
        if (size(stencil%weights, 2) == 2) terms%imaginary_weights = c_loc(stencil%weights(1, 2))
      else
        terms%coefficients = c_loc(stencil%coefficients)
      end if
    end if
    flags = flag_if(accumulate, .true., accumulate_bit)
    if (present(part)) flags = ior(flags, part)
    call report(c_apply(terms, out%c, in%c, flags), status)
  end subroutine apply

end module latkit_stencils
