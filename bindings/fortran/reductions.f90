! Extremes and sums over all sites and components of an array, without its ghosts. Results are doubles.
module latkit_reductions
  use, intrinsic :: iso_c_binding
  use latkit_calls
  use latkit_domains
  implicit none
  private
  public :: latkit_minimum, latkit_maximum, latkit_largest_magnitude, latkit_sum, latkit_inner_product

  !> latkit_sum(array, result [, reproducible]). A real `result` gets the real part. The bits of a
  !> reproducible sum depend on no rank, thread or back end.
  interface latkit_sum
    module procedure real_sum, complex_sum
  end interface latkit_sum

  !> latkit_inner_product(a, b, result [, reproducible]) is the same of conjg(a) * b.
  interface latkit_inner_product
    module procedure real_product, complex_product
  end interface latkit_inner_product

  abstract interface
    integer(c_int) function c_extreme(array, result) bind(c)
      import
      type(c_padded), intent(in) :: array
      real(c_double), intent(out) :: result
    end function c_extreme
  end interface

  procedure(c_extreme), bind(c, name='latkit_minimum') :: c_minimum
  procedure(c_extreme), bind(c, name='latkit_maximum') :: c_maximum
  procedure(c_extreme), bind(c, name='latkit_largest_magnitude') :: c_largest_magnitude

  interface
    integer(c_int) function c_sum(array, flags, result) bind(c, name='latkit_sum')
      import
      type(c_padded), intent(in) :: array
      integer(c_int), value :: flags
      complex(c_double_complex), intent(out) :: result
    end function c_sum

    integer(c_int) function c_inner_product(a, b, flags, result) bind(c, name='latkit_inner_product')
      import
      type(c_padded), intent(in) :: a, b
      integer(c_int), value :: flags
      complex(c_double_complex), intent(out) :: result
    end function c_inner_product
  end interface

contains

  !> Of a real array. NaN if it holds one.
  subroutine latkit_minimum(array, result, status)
    type(latkit_padded), intent(in) :: array
    real(c_double), intent(out) :: result
    type(latkit_status), intent(out), optional :: status

    call report(c_minimum(array%c, result), status)
  end subroutine latkit_minimum

  !> Of a real array. NaN if it holds one.
  subroutine latkit_maximum(array, result, status)
    type(latkit_padded), intent(in) :: array
    real(c_double), intent(out) :: result
    type(latkit_status), intent(out), optional :: status

    call report(c_maximum(array%c, result), status)
  end subroutine latkit_maximum

  !> The largest absolute value. NaN if the array holds one.
  subroutine latkit_largest_magnitude(array, result, status)
    type(latkit_padded), intent(in) :: array
    real(c_double), intent(out) :: result
    type(latkit_status), intent(out), optional :: status

    call report(c_largest_magnitude(array%c, result), status)
  end subroutine latkit_largest_magnitude

  subroutine complex_sum(array, result, reproducible, status)
    type(latkit_padded), intent(in) :: array
    complex(c_double_complex), intent(out) :: result
    logical, intent(in), optional :: reproducible
    type(latkit_status), intent(out), optional :: status

    call report(c_sum(array%c, flag_if(reproducible, .true., reproducible_bit), result), status)
  end subroutine complex_sum

  subroutine real_sum(array, result, reproducible, status)
    type(latkit_padded), intent(in) :: array
    real(c_double), intent(out) :: result
    logical, intent(in), optional :: reproducible
    type(latkit_status), intent(out), optional :: status
    complex(c_double_complex) :: total

    call complex_sum(array, total, reproducible, status)
    result = real(total)
  end subroutine real_sum

  subroutine complex_product(a, b, result, reproducible, status)
    type(latkit_padded), intent(in) :: a, b
    complex(c_double_complex), intent(out) :: result
    logical, intent(in), optional :: reproducible
    type(latkit_status), intent(out), optional :: status

    call report(c_inner_product(a%c, b%c, flag_if(reproducible, .true., reproducible_bit), result), status)
  end subroutine complex_product

  subroutine real_product(a, b, result, reproducible, status)
    type(latkit_padded), intent(in) :: a, b
    real(c_double), intent(out) :: result
    logical, intent(in), optional :: reproducible
    type(latkit_status), intent(out), optional :: status
    complex(c_double_complex) :: total

    call complex_product(a, b, total, reproducible, status)
    result = real(total)
  end subroutine real_product

end module latkit_reductions
