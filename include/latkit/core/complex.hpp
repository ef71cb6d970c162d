// One way to read Kokkos::complex and std::complex in kernels.
#pragma once

#include <Kokkos_Core.hpp>
#include <complex>
#include <type_traits>

namespace latkit::detail {

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<Kokkos::complex<T>> = true;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

/// Real (0) or imaginary (1) part of either complex type, which both allow this access.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION auto& part_of(T& value, int part) {
  using Real = typename std::remove_const_t<T>::value_type;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, Real const, Real>*>(&value)[part];
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION Kokkos::complex<double> widen(T const& value) {
  if constexpr (is_complex<T>) {
    return {static_cast<double>(part_of(value, 0)), static_cast<double>(part_of(value, 1))};
  } else {
    return {static_cast<double>(value), 0.0};
  }
}

}  // namespace latkit::detail
