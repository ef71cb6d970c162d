! Checkpoints, and the attributes that they carry.
module latkit_checkpoints
  use, intrinsic :: iso_c_binding
  use latkit_calls
  use latkit_domains
  implicit none
  private
  public :: latkit_attributes, latkit_save, latkit_load

  integer(c_int), parameter :: an_integer = 0, a_real = 1, some_text = 2, some_integers = 3, some_reals = 4

  !> Values by name; empty at first. Its procedures are local. Copies share one handle: free only one.
  type :: latkit_attributes
    type(c_ptr) :: handle = c_null_ptr
  contains
    procedure, private :: set_int, set_int64, set_real, set_text, set_ints, set_reals
    procedure, private :: get_int, get_int64, get_real, get_text, get_ints, get_reals
    !> set(name, value), for an integer of 32 or 64 bits, a double, text, or a list of default integers
    !> or of doubles.
    generic :: set => set_int, set_int64, set_real, set_text, set_ints, set_reals
    !> get(name, value) fails if there is no such value, or if it does not fit. Text and lists are
    !> allocatable.
    generic :: get => get_int, get_int64, get_real, get_text, get_ints, get_reals
    !> has(name)
    procedure :: has
    procedure :: free => free_attributes
  end type latkit_attributes

  type, bind(c) :: c_attribute
    type(c_ptr) :: name = c_null_ptr
    integer(c_int) :: kind = 0
    type(c_ptr) :: values = c_null_ptr
    integer(c_int64_t) :: count = 0
  end type c_attribute

  interface
    integer(c_int) function c_create(attributes) bind(c, name='latkit_attributes_create')
      import
      type(c_ptr), intent(out) :: attributes
    end function c_create

    integer(c_int) function c_set(attributes, attribute) bind(c, name='latkit_attributes_set')
      import
      type(c_ptr), value :: attributes
      type(c_attribute), intent(in) :: attribute
    end function c_set

    integer(c_int) function c_get(attributes, name, attribute) bind(c, name='latkit_attributes_get')
      import
      type(c_ptr), value :: attributes
      character(kind=c_char), intent(in) :: name(*)
      type(c_attribute), intent(out) :: attribute
    end function c_get

    subroutine c_free(attributes) bind(c, name='latkit_attributes_free')
      import
      type(c_ptr), value :: attributes
    end subroutine c_free

    integer(c_int) function c_save(path, array, attributes, flags) bind(c, name='latkit_checkpoint_save')
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_padded), intent(in) :: array
      type(c_ptr), value :: attributes
      integer(c_int), value :: flags
    end function c_save

    integer(c_int) function c_load(path, array, flags, attributes) bind(c, name='latkit_checkpoint_load')
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_padded), intent(in) :: array
      integer(c_int), value :: flags
      type(c_ptr), intent(out) :: attributes
    end function c_load
  end interface

contains

  !> Saves an array without its ghosts as one .npy file, atomically. By default it waits for the disk,
  !> and replaces a file that exists.
  subroutine latkit_save(path, array, attributes, sync, overwrite, status)
    character(*), intent(in) :: path
    type(latkit_padded), intent(in) :: array
    type(latkit_attributes), intent(in), optional :: attributes
    logical, intent(in), optional :: sync, overwrite
    type(latkit_status), intent(out), optional :: status
    type(c_ptr) :: handle

    handle = c_null_ptr
    if (present(attributes)) handle = attributes%handle
    call report(c_save(c_text(path), array%c, handle, &
      flag_if(sync, .false., no_sync_bit) + flag_if(overwrite, .false., no_overwrite_bit)), status)
  end subroutine latkit_save

  !> Fills an array, but not its ghosts, from a file in either precision, and replaces the `attributes`.
  !> By default it checks the CRC.
  subroutine latkit_load(path, array, attributes, verify, status)
    character(*), intent(in) :: path
    type(latkit_padded), intent(in) :: array
    type(latkit_attributes), intent(inout), optional :: attributes
    logical, intent(in), optional :: verify
    type(latkit_status), intent(out), optional :: status
    type(c_ptr) :: handle

    call report(c_load(c_text(path), array%c, flag_if(verify, .false., no_verify_bit), handle), status)
    if (present(attributes) .and. c_associated(handle)) then
      call attributes%free()
      attributes%handle = handle
    else
      call c_free(handle)
    end if
  end subroutine latkit_load

  subroutine store(attributes, name, kind, values, count, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: kind
    type(*), intent(in), target :: values(*)
    integer, intent(in) :: count
    type(latkit_status), intent(out), optional :: status
    character(kind=c_char), target :: letters(len_trim(name) + 1)
    type(c_attribute) :: attribute
    integer(c_int) :: code

    letters = transfer(c_text(name), letters)
    attribute = c_attribute(c_loc(letters), kind, c_null_ptr, count)
    if (count > 0) attribute%values = c_loc(values)
    code = latkit_ok
    if (.not. c_associated(attributes%handle)) code = c_create(attributes%handle)
    if (code == latkit_ok) code = c_set(attributes%handle, attribute)
    call report(code, status)
  end subroutine store

  subroutine set_int(attributes, name, value, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: value
    type(latkit_status), intent(out), optional :: status

    call set_int64(attributes, name, int(value, c_int64_t), status)
  end subroutine set_int

  subroutine set_int64(attributes, name, value, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: value
    type(latkit_status), intent(out), optional :: status

    call store(attributes, name, an_integer, [value], 1, status)
  end subroutine set_int64

  subroutine set_real(attributes, name, value, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    type(latkit_status), intent(out), optional :: status

    call store(attributes, name, a_real, [value], 1, status)
  end subroutine set_real

  subroutine set_text(attributes, name, value, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name, value
    type(latkit_status), intent(out), optional :: status

    call store(attributes, name, some_text, transfer(value, [0_c_int8_t]), len(value), status)
  end subroutine set_text

  subroutine set_ints(attributes, name, value, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name
    integer, intent(in) :: value(:)
    type(latkit_status), intent(out), optional :: status

    call store(attributes, name, some_integers, int(value, c_int64_t), size(value), status)
  end subroutine set_ints

  subroutine set_reals(attributes, name, value, status)
    class(latkit_attributes), intent(inout) :: attributes
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value(:)
    type(latkit_status), intent(out), optional :: status

    call store(attributes, name, some_reals, [value], size(value), status)
  end subroutine set_reals

  logical function has(attributes, name)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    type(c_attribute) :: attribute

    has = c_get(attributes%handle, c_text(name), attribute) == latkit_ok
  end function has

  !> Whether there is such an `attribute`, of one of the `kinds`. Otherwise the call has failed.
  logical function finds(attributes, name, kinds, wanted, attribute, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name, wanted
    integer(c_int), intent(in) :: kinds(:)
    type(c_attribute), intent(out) :: attribute
    type(latkit_status), intent(out), optional :: status

    finds = .false.
    if (c_get(attributes%handle, c_text(name), attribute) /= latkit_ok) then
      call refuse('there is no attribute "' // trim(name) // '"', status)
    else if (all(kinds /= attribute%kind)) then
      call refuse('the attribute "' // trim(name) // '" is not ' // wanted, status)
    else
      finds = .true.
      call report(latkit_ok, status)
    end if
  end function finds

  function integers_of(attribute) result(values)
    type(c_attribute), intent(in) :: attribute
    integer(c_int64_t) :: values(attribute%count)
    integer(c_int64_t), pointer :: stored(:)

    if (attribute%count == 0) return
    call c_f_pointer(attribute%values, stored, [attribute%count])
    values = stored
  end function integers_of

  !> Whether default integers can hold its values. Otherwise the call has failed.
  logical function fits(name, attribute, status)
    character(*), intent(in) :: name
    type(c_attribute), intent(in) :: attribute
    type(latkit_status), intent(inout), optional :: status
    integer(c_int64_t) :: values(attribute%count)

    values = integers_of(attribute)
    fits = all(values >= -1_c_int64_t - huge(0) .and. values <= huge(0))
    if (.not. fits) call refuse('the attribute "' // trim(name) // '" needs 64 bits', status)
  end function fits

  subroutine get_int(attributes, name, value, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    integer(c_int32_t), intent(inout) :: value
    type(latkit_status), intent(out), optional :: status
    type(c_attribute) :: attribute

    if (.not. finds(attributes, name, [an_integer], 'an integer', attribute, status)) return
    if (fits(name, attribute, status)) value = int(sum(integers_of(attribute)), c_int32_t)
  end subroutine get_int

  subroutine get_int64(attributes, name, value, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    integer(c_int64_t), intent(inout) :: value
    type(latkit_status), intent(out), optional :: status
    type(c_attribute) :: attribute

    if (finds(attributes, name, [an_integer], 'an integer', attribute, status)) value = sum(integers_of(attribute))
  end subroutine get_int64

  subroutine get_real(attributes, name, value, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    real(c_double), intent(inout) :: value
    type(latkit_status), intent(out), optional :: status
    type(c_attribute) :: attribute
    real(c_double), pointer :: stored

    if (.not. finds(attributes, name, [a_real, an_integer], 'a number', attribute, status)) return
    if (attribute%kind == an_integer) then
      value = real(sum(integers_of(attribute)), c_double)
    else
      call c_f_pointer(attribute%values, stored)
      value = stored
    end if
  end subroutine get_real

  subroutine get_text(attributes, name, value, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    character(:), allocatable, intent(inout) :: value
    type(latkit_status), intent(out), optional :: status
    type(c_attribute) :: attribute

    if (.not. finds(attributes, name, [some_text], 'text', attribute, status)) return
    value = fortran_text(attribute%values, int(attribute%count))
  end subroutine get_text

  subroutine get_ints(attributes, name, value, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    integer, allocatable, intent(inout) :: value(:)
    type(latkit_status), intent(out), optional :: status
    type(c_attribute) :: attribute

    if (.not. finds(attributes, name, [some_integers], 'a list of integers', attribute, status)) return
    if (fits(name, attribute, status)) value = int(integers_of(attribute))
  end subroutine get_ints

  subroutine get_reals(attributes, name, value, status)
    class(latkit_attributes), intent(in) :: attributes
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(inout) :: value(:)
    type(latkit_status), intent(out), optional :: status
    type(c_attribute) :: attribute
    real(c_double), pointer :: stored(:)

    if (.not. finds(attributes, name, [some_reals], 'a list of real numbers', attribute, status)) return
    value = [real(c_double) ::]
    if (attribute%count == 0) return
    call c_f_pointer(attribute%values, stored, [attribute%count])
    value = stored
  end subroutine get_reals

  subroutine free_attributes(attributes)
    class(latkit_attributes), intent(inout) :: attributes

    call c_free(attributes%handle)
    attributes%handle = c_null_ptr
  end subroutine free_attributes

end module latkit_checkpoints
