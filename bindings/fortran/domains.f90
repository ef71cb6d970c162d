! Domains, and the caller's padded arrays on them.
module latkit_domains
  use, intrinsic :: iso_c_binding
  use latkit_calls
  implicit none
  private
  public :: latkit_domain, latkit_padded, latkit_wrap, c_padded

  integer, parameter :: max_axes = 6
  integer(c_int), parameter :: float32 = 1, float64 = 2, complex64 = 3, complex128 = 4

  !> As the MPI standard defines it. That makes it the same type as mpi_f08's, so that building this
  !> module needs none of MPI's.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type MPI_Comm

  !> A lattice of 1 to 6 axes, and this rank's box of it. Copies share one handle: free only one.
  type :: latkit_domain
    integer :: axes = 0
    !> For each axis: the sites on all ranks, the ranks, and this rank's first and last site.
    integer, allocatable :: extents(:), ranks(:), first(:), last(:)
    !> For the C library.
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, private :: create_on_handle, create_on_comm
    !> create(comm, extents [, first, last [, position]] [, ranks]), for the `comm` of `use mpi` or of
    !> `use mpi_f08`. The ranks' boxes from `first` to `last` must form a grid. `position` is the box's
    !> place in that, if empty boxes leave it open. Without a box, latkit cuts the axes into as many
    !> parts as `ranks` says, and chooses for a 0.
    generic :: create => create_on_handle, create_on_comm
    !> select(whole, axes) makes it the subdomain of those axes of `whole`, in that order.
    procedure :: select => select_axes
    !> resize(other, extents) gives it the ranks of `other`, and other extents.
    procedure :: resize
    procedure :: free => free_domain
  end type latkit_domain

  type, bind(c) :: c_padded
    type(c_ptr) :: data = c_null_ptr
    type(c_ptr) :: domain = c_null_ptr
    integer(c_int) :: type = 0
    integer(c_int) :: memory = 0
    integer(c_int) :: ghosts(max_axes) = 0
    integer(c_int) :: components = 0
    integer(c_int) :: axes_before_components = 0
  end type c_padded

  !> Describes an array of the caller's. The array and its domain must outlive its use.
  type :: latkit_padded
    integer :: axes = 0
    !> For the C library.
    type(c_padded) :: c
  end type latkit_padded

  !> latkit_wrap(domain, array [, component_index] [, on_device]) describes a contiguous target or
  !> pointer, real or complex, without a copy. Local. What its shape has beyond this rank's box are
  !> ghosts. It may have one index more than the domain has axes, for components: the last one, or
  !> number `component_index`. With `on_device`, its address is in a GPU's memory.
  interface latkit_wrap
    module procedure wrap_float32, wrap_float64, wrap_complex64, wrap_complex128
  end interface latkit_wrap

  type, bind(c) :: c_domain_options
    type(c_ptr) :: origin = c_null_ptr
    type(c_ptr) :: local_extents = c_null_ptr
    type(c_ptr) :: position = c_null_ptr
    type(c_ptr) :: ranks = c_null_ptr
  end type c_domain_options

  type, bind(c) :: c_domain_info
    integer(c_int) :: axes
    integer(c_int), dimension(max_axes) :: extents, ranks, origin, local_extents
  end type c_domain_info

  interface
    integer(c_int) function c_create(comm, axes, extents, options, domain) &
      bind(c, name='latkit_domain_create_fortran')
      import
      integer(c_int), value :: comm, axes
      integer(c_int), intent(in) :: extents(*)
      type(c_domain_options), intent(in) :: options
      type(c_ptr), intent(out) :: domain
    end function c_create

    integer(c_int) function c_select(domain, kept, count, subdomain) bind(c, name='latkit_domain_select')
      import
      type(c_ptr), value :: domain
      integer(c_int), intent(in) :: kept(*)
      integer(c_int), value :: count
      type(c_ptr), intent(out) :: subdomain
    end function c_select

    integer(c_int) function c_resize(domain, extents, resized) bind(c, name='latkit_domain_resize')
      import
      type(c_ptr), value :: domain
      integer(c_int), intent(in) :: extents(*)
      type(c_ptr), intent(out) :: resized
    end function c_resize

    integer(c_int) function c_describe(domain, info) bind(c, name='latkit_domain_describe')
      import
      type(c_ptr), value :: domain
      type(c_domain_info), intent(out) :: info
    end function c_describe

    subroutine c_free(domain) bind(c, name='latkit_domain_free')
      import
      type(c_ptr), value :: domain
    end subroutine c_free

    integer(c_int) function c_set_shape(array, extents, indices) bind(c, name='latkit_padded_set_shape')
      import
      type(c_padded), intent(inout) :: array
      integer(c_int64_t), intent(in) :: extents(*)
      integer(c_int), value :: indices
    end function c_set_shape
  end interface

contains

  subroutine create_on_comm(domain, comm, extents, first, last, position, ranks, status)
    class(latkit_domain), intent(out) :: domain
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in) :: extents(:)
    integer, intent(in), optional :: first(:), last(:), position(:), ranks(:)
    type(latkit_status), intent(out), optional :: status

    call create_on_handle(domain, comm%MPI_VAL, extents, first, last, position, ranks, status)
  end subroutine create_on_comm

  subroutine create_on_handle(domain, comm, extents, first, last, position, ranks, status)
    class(latkit_domain), intent(out) :: domain
    integer, intent(in) :: comm, extents(:)
    integer, intent(in), optional :: first(:), last(:), position(:), ranks(:)
    type(latkit_status), intent(out), optional :: status
    integer(c_int), dimension(size(extents)), target :: origin, local_extents, place, grid
    type(c_domain_options) :: options

    if (present(first) .neqv. present(last)) then
      call refuse('a box needs both first and last', status)
      return
    end if
    if (present(first)) then
      if (.not. has_size('first', size(first), size(extents), status)) return
      if (.not. has_size('last', size(last), size(extents), status)) return
      origin = first - 1
      local_extents = last - first + 1
      options%origin = c_loc(origin)
      options%local_extents = c_loc(local_extents)
    end if
    if (present(position)) then
      if (.not. has_size('position', size(position), size(extents), status)) return
      place = position
      options%position = c_loc(place)
    end if
    if (present(ranks)) then
      if (.not. has_size('ranks', size(ranks), size(extents), status)) return
      grid = ranks
      options%ranks = c_loc(grid)
    end if
    call report(c_create(comm, size(extents), extents, options, domain%handle), status)
    call read_box(domain)
  end subroutine create_on_handle

  subroutine select_axes(domain, whole, axes, status)
    class(latkit_domain), intent(out) :: domain
    type(latkit_domain), intent(in) :: whole
    integer, intent(in) :: axes(:)
    type(latkit_status), intent(out), optional :: status

    call report(c_select(whole%handle, axes - 1, size(axes), domain%handle), status)
    call read_box(domain)
  end subroutine select_axes

  subroutine resize(domain, other, extents, status)
    class(latkit_domain), intent(out) :: domain
    type(latkit_domain), intent(in) :: other
    integer, intent(in) :: extents(:)
    type(latkit_status), intent(out), optional :: status

    if (.not. has_size('extents', size(extents), other%axes, status)) return
    call report(c_resize(other%handle, extents, domain%handle), status)
    call read_box(domain)
  end subroutine resize

  subroutine read_box(domain)
    class(latkit_domain), intent(inout) :: domain
    type(c_domain_info) :: info

    if (.not. c_associated(domain%handle)) return
    call report(c_describe(domain%handle, info))
    domain%axes = info%axes
    domain%extents = info%extents(:info%axes)
    domain%ranks = info%ranks(:info%axes)
    domain%first = info%origin(:info%axes) + 1
    domain%last = info%origin(:info%axes) + info%local_extents(:info%axes)
  end subroutine read_box

  subroutine free_domain(domain)
    class(latkit_domain), intent(inout) :: domain

    call c_free(domain%handle)
    domain%handle = c_null_ptr
  end subroutine free_domain

  type(latkit_padded) function wrap_float32(domain, array, component_index, on_device, status) result(padded)
    type(latkit_domain), intent(in) :: domain
    real(c_float), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: component_index
    logical, intent(in), optional :: on_device
    type(latkit_status), intent(out), optional :: status

    padded%c%type = float32
    if (associated(array)) then
      call describe(padded, domain, array, component_index, on_device, status)
    else
      call refuse('latkit_wrap: the array is not allocated', status)
    end if
  end function wrap_float32

  type(latkit_padded) function wrap_float64(domain, array, component_index, on_device, status) result(padded)
    type(latkit_domain), intent(in) :: domain
    real(c_double), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: component_index
    logical, intent(in), optional :: on_device
    type(latkit_status), intent(out), optional :: status

    padded%c%type = float64
    if (associated(array)) then
      call describe(padded, domain, array, component_index, on_device, status)
    else
      call refuse('latkit_wrap: the array is not allocated', status)
    end if
  end function wrap_float64

  type(latkit_padded) function wrap_complex64(domain, array, component_index, on_device, status) result(padded)
    type(latkit_domain), intent(in) :: domain
    complex(c_float_complex), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: component_index
    logical, intent(in), optional :: on_device
    type(latkit_status), intent(out), optional :: status

    padded%c%type = complex64
    if (associated(array)) then
      call describe(padded, domain, array, component_index, on_device, status)
    else
      call refuse('latkit_wrap: the array is not allocated', status)
    end if
  end function wrap_complex64

  type(latkit_padded) function wrap_complex128(domain, array, component_index, on_device, status) result(padded)
    type(latkit_domain), intent(in) :: domain
    complex(c_double_complex), pointer, intent(in) :: array(..)
    integer, intent(in), optional :: component_index
    logical, intent(in), optional :: on_device
    type(latkit_status), intent(out), optional :: status

    padded%c%type = complex128
    if (associated(array)) then
      call describe(padded, domain, array, component_index, on_device, status)
    else
      call refuse('latkit_wrap: the array is not allocated', status)
    end if
  end function wrap_complex128

  !> Completes a description that has its type. After a failure, no call takes it.
  subroutine describe(padded, domain, array, component_index, on_device, status)
    type(latkit_padded), intent(inout) :: padded
    type(latkit_domain), intent(in) :: domain
    type(*), target :: array(..)
    integer, intent(in), optional :: component_index
    logical, intent(in), optional :: on_device
    type(latkit_status), intent(out), optional :: status
    integer(c_int) :: code

    if (size(array, kind=c_int64_t) > 0) then
      if (.not. is_contiguous(array)) then
        call refuse('latkit_wrap: the array is not contiguous', status)
        return
      end if
      padded%c%data = c_loc(array)
    end if
    padded%axes = domain%axes
    padded%c%domain = domain%handle
    padded%c%memory = flag_if(on_device, .true., 0)
    padded%c%axes_before_components = domain%axes
    if (present(component_index)) padded%c%axes_before_components = component_index - 1
    code = c_set_shape(padded%c, shape(array, c_int64_t), rank(array))
    if (code /= latkit_ok) padded%c%domain = c_null_ptr
    call report(code, status)
  end subroutine describe

end module latkit_domains
