// One way to read Kokkos::complex and std::complex in kernels.
#pragma once

#include <Kokkos_Core.hpp>
#include <complex>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/detail/wide.hpp>
#include <type_traits>

namespace latkit::detail {

template <class T>
inline constexpr bool is_complex = false;
template <class T>
inline constexpr bool is_complex<Kokkos::complex<T>> = true;
template <class T>
inline constexpr bool is_complex<std::complex<T>> = true;

template <class T>
struct RealOfType {
  using type = T;
};
template <class T>
  requires is_complex<T>
struct RealOfType<T> {
  using type = typename T::value_type;
};

template <class T>
using RealPartOf = typename RealOfType<std::remove_const_t<T>>::type;

template <class T>
inline constexpr int parts_of = is_complex<std::remove_const_t<T>> ? 2 : 1;

/// Real (0) or imaginary (1) part of either complex type, which both allow this access.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION auto& part_of(T& value, int part) {
  using Real = typename std::remove_const_t<T>::value_type;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, Real const, Real>*>(&value)[part];
}

/// Both parts of a complex number. A GPU moves them together where the type's alignment allows.
#ifdef LATKIT_DEVICE_PASS
template <class T>
using PartsOf = Wide<typename T::value_type, 2, alignof(T)>;
#else
template <class T>
using PartsOf = Wide<typename T::value_type, 2, alignof(typename T::value_type)>;
#endif

template <class T>
KOKKOS_FORCEINLINE_FUNCTION PartsOf<T> load_parts(T const& value) {
  return reinterpret_cast<PartsOf<T> const&>(value);
}

/// Rounds to the precision of `value`.
template <class T, class Number>
KOKKOS_FORCEINLINE_FUNCTION void store_parts(T& value, Number real, Number imaginary) {
  using Real = typename T::value_type;
  reinterpret_cast<PartsOf<T>&>(value) = {{static_cast<Real>(real), static_cast<Real>(imaginary)}};
}

/// Between complex numbers of any type and precision.
template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION void convert_into(To& to, From const& from) {
  auto const parts = load_parts(from);
  store_parts(to, parts.at[0], parts.at[1]);
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION Kokkos::complex<double> widen(T const& value) {
  if constexpr (is_complex<T>) {
    auto const parts = load_parts(value);
    return {static_cast<double>(parts.at[0]), static_cast<double>(parts.at[1])};
  } else {
    return {static_cast<double>(value), 0.0};
  }
}

KOKKOS_FORCEINLINE_FUNCTION double squared_modulus(Kokkos::complex<double> const& z) {
  return z.real() * z.real() + z.imag() * z.imag();
}

}  // namespace latkit::detail
