! Filling the ghosts of arrays, and the rules beyond a domain's edges.
module latkit_halos
  use, intrinsic :: iso_c_binding
  use latkit_calls
  use latkit_domains
  implicit none
  private
  public :: latkit_halo, latkit_boundary, latkit_map, latkit_periodic, latkit_kept, latkit_fixed, &
    latkit_mirror, latkit_mapped

  integer(c_int), parameter :: periodic = 0, kept = 1, fixed = 2, mirror = 3, mirror_at_site = 4, mapped = 5

  abstract interface
    !> Replaces a global `point` beyond the edge by a nearer one that it takes its value from. It may
    !> change the factor `phase` from 1; with 0, the value is zero and no point is read.
    subroutine latkit_map(point, phase)
      import
      integer, intent(inout) :: point(:)
      complex(c_double_complex), intent(inout) :: phase
    end subroutine latkit_map
  end interface

  !> The rule beyond an end of an axis. The default is periodic.
  type :: latkit_boundary
    private
    integer(c_int) :: kind = periodic
    complex(c_double_complex) :: value = 0
    procedure(latkit_map), pointer, nopass :: map => null()
    !> Of the points that the map gets.
    integer :: axes = 0
  end type latkit_boundary

  !> latkit_fixed(value): that real or complex double, in every component.
  interface latkit_fixed
    module procedure fixed_real, fixed_complex
  end interface latkit_fixed

  !> The plan of an exchange. Copies share one handle: free only one.
  type :: latkit_halo
    type(c_ptr) :: handle = c_null_ptr
  contains
    !> create(like [, boundaries] [, upper] [, widths] [, corners]) for arrays with the domain and ghosts
    !> of `like`. The lists have an entry for each axis: its rule, another for its upper end, and the
    !> layers to fill.
    procedure :: create
    procedure, private :: exchange_one, exchange_list, begin_one, begin_list
    !> exchange(arrays) fills the ghosts of one array, or of a list of one type.
    generic :: exchange => exchange_one, exchange_list
    !> begin(arrays) and wait() are its halves. In between, only the ghosts may not be used.
    generic :: begin => begin_one, begin_list
    procedure :: wait => wait_for_halo
    procedure :: free => free_halo
  end type latkit_halo

  type, bind(c) :: c_boundary
    integer(c_int) :: kind
    complex(c_double_complex) :: value
    type(c_funptr) :: map
    type(c_ptr) :: context
  end type c_boundary

  interface
    integer(c_int) function c_create(like, widths, boundaries, upper, flags, halo) &
      bind(c, name='latkit_halo_create')
      import
      type(c_padded), intent(in) :: like
      integer(c_int), intent(in) :: widths(*)
      type(c_boundary), intent(in) :: boundaries(*), upper(*)
      integer(c_int), value :: flags
      type(c_ptr), intent(out) :: halo
    end function c_create

    integer(c_int) function c_exchange(halo, arrays, count) bind(c, name='latkit_halo_exchange')
      import
      type(c_ptr), value :: halo
      type(c_padded), intent(in) :: arrays(*)
      integer(c_int), value :: count
    end function c_exchange

    integer(c_int) function c_begin(halo, arrays, count) bind(c, name='latkit_halo_begin')
      import
      type(c_ptr), value :: halo
      type(c_padded), intent(in) :: arrays(*)
      integer(c_int), value :: count
    end function c_begin

    integer(c_int) function c_wait(halo) bind(c, name='latkit_halo_wait')
      import
      type(c_ptr), value :: halo
    end function c_wait

    subroutine c_free(halo) bind(c, name='latkit_halo_free')
      import
      type(c_ptr), value :: halo
    end subroutine c_free
  end interface

contains

  !> f(x + extent) = phase f(x), where `phase` is 1 by default.
  type(latkit_boundary) function latkit_periodic(phase) result(rule)
    complex(c_double_complex), intent(in), optional :: phase

    rule%kind = periodic
    if (present(phase)) rule%value = phase
  end function latkit_periodic

  !> Nothing is written, so the caller's values stay.
  type(latkit_boundary) function latkit_kept() result(rule)
    rule%kind = kept
  end function latkit_kept

  type(latkit_boundary) function fixed_complex(value) result(rule)
    complex(c_double_complex), intent(in) :: value

    rule%kind = fixed
    rule%value = value
  end function fixed_complex

  type(latkit_boundary) function fixed_real(value) result(rule)
    real(c_double), intent(in) :: value

    rule = fixed_complex(cmplx(value, kind=c_double))
  end function fixed_real

  !> f(0) = sign f(1), or with `at_site` f(0) = sign f(2), where `sign` is 1, the default, or -1.
  type(latkit_boundary) function latkit_mirror(sign, at_site) result(rule)
    integer, intent(in), optional :: sign
    logical, intent(in), optional :: at_site

    rule%kind = merge(mirror_at_site, mirror, flag_if(at_site, .true., 0) /= 0)
    if (present(sign)) rule%value = sign
  end function latkit_mirror

  !> As `map` says. It is called only while a halo is made, and must not call latkit or MPI.
  type(latkit_boundary) function latkit_mapped(map) result(rule)
    procedure(latkit_map) :: map

    rule%kind = mapped
    rule%map => map
  end function latkit_mapped

  !> What the C library calls. It has no global name.
  subroutine call_map(point, phase, context) bind(c, name='')
    integer(c_int), intent(inout) :: point(*)
    complex(c_double_complex), intent(inout) :: phase
    type(c_ptr), value :: context
    type(latkit_boundary), pointer :: rule

    call c_f_pointer(context, rule)
    point(:rule%axes) = point(:rule%axes) + 1
    call rule%map(point(:rule%axes), phase)
    point(:rule%axes) = point(:rule%axes) - 1
  end subroutine call_map

  subroutine create(halo, like, boundaries, upper, widths, corners, status)
    class(latkit_halo), intent(out) :: halo
    type(latkit_padded), intent(in) :: like
    type(latkit_boundary), intent(in), optional :: boundaries(:), upper(:)
    integer, intent(in), optional :: widths(:)
    logical, intent(in), optional :: corners
    type(latkit_status), intent(out), optional :: status
    type(latkit_boundary), target :: rules(like%axes, 2)
    type(c_boundary) :: ends(like%axes, 2)
    integer(c_int) :: layers(like%axes)
    integer :: axis, side

    rules = latkit_boundary()
    if (present(boundaries)) then
      if (.not. has_size('boundaries', size(boundaries), like%axes, status)) return
      rules(:, 1) = boundaries
      rules(:, 2) = boundaries
    end if
    if (present(upper)) then
      if (.not. has_size('upper', size(upper), like%axes, status)) return
      rules(:, 2) = upper
    end if
    layers = like%c%ghosts(:like%axes)
    if (present(widths)) then
      if (.not. has_size('widths', size(widths), like%axes, status)) return
      layers = widths
    end if
    rules%axes = like%axes
    do axis = 1, like%axes
      do side = 1, 2
        ends(axis, side) = c_boundary(rules(axis, side)%kind, rules(axis, side)%value, c_funloc(call_map), c_null_ptr)
        if (rules(axis, side)%kind == mapped) ends(axis, side)%context = c_loc(rules(axis, side))
      end do
      ! The C library knows one map on both ends by its context.
      if (associated(rules(axis, 1)%map, rules(axis, 2)%map)) ends(axis, 2) = ends(axis, 1)
    end do
    call report(c_create(like%c, layers, ends(:, 1), ends(:, 2), flag_if(corners, .false., no_corners_bit), &
      halo%handle), status)
  end subroutine create

  subroutine exchange_one(halo, array, status)
    class(latkit_halo), intent(in) :: halo
    type(latkit_padded), intent(in) :: array
    type(latkit_status), intent(out), optional :: status

    call exchange_list(halo, [array], status)
  end subroutine exchange_one

  subroutine exchange_list(halo, arrays, status)
    class(latkit_halo), intent(in) :: halo
    type(latkit_padded), intent(in) :: arrays(:)
    type(latkit_status), intent(out), optional :: status

    call report(c_exchange(halo%handle, [arrays%c], size(arrays)), status)
  end subroutine exchange_list

  subroutine begin_one(halo, array, status)
    class(latkit_halo), intent(in) :: halo
    type(latkit_padded), intent(in) :: array
    type(latkit_status), intent(out), optional :: status

    call begin_list(halo, [array], status)
  end subroutine begin_one

  subroutine begin_list(halo, arrays, status)
    class(latkit_halo), intent(in) :: halo
    type(latkit_padded), intent(in) :: arrays(:)
    type(latkit_status), intent(out), optional :: status

    call report(c_begin(halo%handle, [arrays%c], size(arrays)), status)
  end subroutine begin_list

  subroutine wait_for_halo(halo, status)
    class(latkit_halo), intent(in) :: halo
    type(latkit_status), intent(out), optional :: status

    call report(c_wait(halo%handle), status)
  end subroutine wait_for_halo

  subroutine free_halo(halo)
    class(latkit_halo), intent(inout) :: halo

    call c_free(halo%handle)
    halo%handle = c_null_ptr
  end subroutine free_halo

end module latkit_halos
