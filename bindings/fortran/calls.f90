! What surrounds every call of the C library: its status, its flags and its text.
module latkit_calls
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: latkit_status, latkit_finalize, report, refuse, has_size, flag_if, c_text, fortran_text

  !> The values of a status's code, as in latkit.h.
  integer, parameter, public :: latkit_ok = 0, latkit_error_usage = 1, latkit_error_format = 2, &
    latkit_error_corrupt = 3, latkit_error_io = 4, latkit_error_memory = 5

  !> The bits of the C library's flags.
  integer, parameter, public :: no_verify_bit = 0, no_sync_bit = 3, no_overwrite_bit = 4, &
    accumulate_bit = 20, interior_only_bit = 21, boundary_only_bit = 22, no_corners_bit = 23, &
    reproducible_bit = 24, cyclic_bit = 25, adjoint_bit = 26, no_measure_bit = 27

  !> How a call went.
  type :: latkit_status
    integer :: code = latkit_ok
    !> The cause of a failure. After a success it has any notices, one a line.
    character(:), allocatable :: message
  end type latkit_status

  interface
    !> Stops Kokkos if latkit started it, and never MPI. Local.
    subroutine latkit_finalize() bind(c, name='latkit_finalize')
    end subroutine latkit_finalize

    type(c_ptr) function c_last_message() bind(c, name='latkit_last_message')
      import
    end function c_last_message

    type(c_ptr) function c_last_notice(number) bind(c, name='latkit_last_notice')
      import
      integer(c_int), value :: number
    end function c_last_notice

    integer(c_size_t) function c_length(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function c_length
  end interface

contains

  !> Passes on the `code` that a C function has just returned.
  subroutine report(code, status)
    integer(c_int), intent(in) :: code
    type(latkit_status), intent(out), optional :: status
    integer :: number

    if (code /= latkit_ok) then
      call fail(code, fortran_text(c_last_message()), status)
    else if (present(status)) then
      status%message = ''
      number = 0
      do while (c_associated(c_last_notice(number)))
        if (number > 0) status%message = status%message // new_line('')
        status%message = status%message // fortran_text(c_last_notice(number))
        number = number + 1
      end do
    end if
  end subroutine report

  !> Fails for wrong arguments that the C library cannot see.
  subroutine refuse(cause, status)
    character(*), intent(in) :: cause
    type(latkit_status), intent(out), optional :: status

    call fail(latkit_error_usage, cause, status)
  end subroutine refuse

  subroutine fail(code, cause, status)
    integer, intent(in) :: code
    character(*), intent(in) :: cause
    type(latkit_status), intent(out), optional :: status

    if (.not. present(status)) error stop 'latkit: ' // cause
    status%code = code
    status%message = cause
  end subroutine fail

  !> Whether the list `name` has the `wanted` size. Otherwise the call has failed.
  logical function has_size(name, actual, wanted, status)
    character(*), intent(in) :: name
    integer, intent(in) :: actual, wanted
    type(latkit_status), intent(out), optional :: status
    character(80) :: sizes

    has_size = actual == wanted
    if (has_size) return
    write (sizes, '(a, i0, a, i0)') ' has ', actual, ' entries, not ', wanted
    call refuse(name // trim(sizes), status)
  end function has_size

  !> The flag with that `bit` if `option` is present and has the value `meaning`, and otherwise 0.
  pure integer(c_int) function flag_if(option, meaning, bit)
    logical, intent(in), optional :: option
    logical, intent(in) :: meaning
    integer, intent(in) :: bit

    flag_if = 0
    if (.not. present(option)) return
    if (option .eqv. meaning) flag_if = ibset(0, bit)
  end function flag_if

  !> Without trailing blanks, as for a file's name in `open`.
  pure function c_text(text)
    character(*), intent(in) :: text
    character(len=len_trim(text) + 1, kind=c_char) :: c_text

    c_text = trim(text) // c_null_char
  end function c_text

  !> The `length` bytes at `first`, or by default those before a null.
  function fortran_text(first, length) result(text)
    type(c_ptr), intent(in) :: first
    integer, intent(in), optional :: length
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    integer :: i, count

    if (present(length)) then
      count = length
    else
      count = int(c_length(first))
    end if
    call c_f_pointer(first, letters, [count])
    allocate (character(count) :: text)
    do i = 1, count
      text(i:i) = letters(i)
    end do
  end function fortran_text

end module latkit_calls
