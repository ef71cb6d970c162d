! Fourier transforms along axes.
module latkit_transforms
  use, intrinsic :: iso_c_binding
  use latkit_calls
  use latkit_domains
  implicit none
  private
  public :: latkit_fourier, latkit_has_fourier

  !> Which direction is divided by the number of grid points: forward, so that modes are amplitudes;
  !> backward, as in NumPy; both, by its square root; or neither, as in FFTW.
  integer, parameter, public :: latkit_scale_forward = 0, latkit_scale_backward = 1, &
    latkit_scale_unitary = 2, latkit_scale_none = 3

  !> A plan between values on a grid and their modes. Copies share one handle: free only one.
  type :: latkit_fourier
    type(c_ptr) :: handle = c_null_ptr
  contains
    !> create(values, modes, axes [, scaling] [, measure]) for arrays with the domains and the type of
    !> these, whose data it does not use. For real values, axes(1) has only the wave numbers from 0 up.
    !> There may be fewer modes than the grid resolves. Without `measure`, FFTW guesses its algorithm.
    procedure :: create
    !> forward(modes, values) sets the modes, with the factor exp(-2 pi i k x / n).
    procedure :: forward
    !> backward(values, modes) sets the values.
    procedure :: backward
    procedure :: free => free_fourier
  end type latkit_fourier

  abstract interface
    integer(c_int) function c_transform(fourier, out, in) bind(c)
      import
      type(c_ptr), value :: fourier
      type(c_padded), intent(in) :: out, in
    end function c_transform
  end interface

  procedure(c_transform), bind(c, name='latkit_fourier_forward') :: c_forward
  procedure(c_transform), bind(c, name='latkit_fourier_backward') :: c_backward

  interface
    integer(c_int) function c_has_fourier() bind(c, name='latkit_has_fourier')
      import
    end function c_has_fourier

    integer(c_int) function c_create(grid, modes, type, axes, count, scaling, flags, fourier) &
      bind(c, name='latkit_fourier_create')
      import
      type(c_ptr), value :: grid, modes
      integer(c_int), value :: type, count, scaling, flags
      integer(c_int), intent(in) :: axes(*)
      type(c_ptr), intent(out) :: fourier
    end function c_create

    subroutine c_free(fourier) bind(c, name='latkit_fourier_free')
      import
      type(c_ptr), value :: fourier
    end subroutine c_free
  end interface

contains

  !> Whether the library was built with FFTW, cuFFT or hipFFT, which a plan needs. Local.
  logical function latkit_has_fourier()
    latkit_has_fourier = c_has_fourier() /= 0
  end function latkit_has_fourier

  subroutine create(fourier, values, modes, axes, scaling, measure, status)
    class(latkit_fourier), intent(out) :: fourier
    type(latkit_padded), intent(in) :: values, modes
    integer, intent(in) :: axes(:)
    integer, intent(in), optional :: scaling
    logical, intent(in), optional :: measure
    type(latkit_status), intent(out), optional :: status
    integer(c_int) :: chosen

    chosen = latkit_scale_forward
    if (present(scaling)) chosen = scaling
    call report(c_create(values%c%domain, modes%c%domain, values%c%type, axes - 1, size(axes), chosen, &
      flag_if(measure, .false., no_measure_bit), fourier%handle), status)
  end subroutine create

  subroutine forward(fourier, modes, values, status)
    class(latkit_fourier), intent(in) :: fourier
    type(latkit_padded), intent(in) :: modes, values
    type(latkit_status), intent(out), optional :: status

    call report(c_forward(fourier%handle, modes%c, values%c), status)
  end subroutine forward

  subroutine backward(fourier, values, modes, status)
    class(latkit_fourier), intent(in) :: fourier
    type(latkit_padded), intent(in) :: values, modes
    type(latkit_status), intent(out), optional :: status

    call report(c_backward(fourier%handle, values%c, modes%c), status)
  end subroutine backward

  subroutine free_fourier(fourier)
    class(latkit_fourier), intent(inout) :: fourier

    call c_free(fourier%handle)
    fourier%handle = c_null_ptr
  end subroutine free_fourier

end module latkit_transforms
