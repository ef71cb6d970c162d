// Logarithms and powers of two for pointwise targets: right to 2^-40, and in integers, so that they
// are the same everywhere.
#pragma once

#include <latkit/codec/bricks/detail/values.hpp>

namespace latkit::detail::bricks {

/// A value's logarithm has so many fraction bits, which leaves it exact in a double.
inline constexpr int fine_log_bits = 42;
/// A mantissa lies from 1 up to 2, and has so many fraction bits.
inline constexpr int mantissa_bits = 61;

/// The high half of the product.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
  __extension__ using Product = unsigned __int128;
  return static_cast<std::uint64_t>(Product{a} * b >> 64);
}

/// Horner's rule for the terms of e^t from the `Term`th on. `t` has 64 fraction bits.
template <int Term = 0, std::uint64_t Coefficient = std::uint64_t{1} << mantissa_bits>
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t exponential_series(std::uint64_t t) {
  constexpr int last_term = 13;
  if constexpr (Term == last_term) {
    return Coefficient;
  } else {
    return Coefficient + high_product(t, exponential_series<Term + 1, Coefficient / (Term + 1)>(t));
  }
}

/// The same for ln(1 + t) / t, with 63 fraction bits, for t up to 1/16.
template <int Term = 1>
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t logarithm_series(std::uint64_t t) {
  constexpr int last_term = 10;
  constexpr std::uint64_t coefficient = (std::uint64_t{1} << 63) / Term;
  if constexpr (Term == last_term) {
    return coefficient;
  } else {
    return coefficient - high_product(t, logarithm_series<Term + 1>(t));
  }
}

/// 2 to the power of a fraction of 64 bits, as a mantissa.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t fine_power(std::uint64_t fraction) {
  constexpr std::uint64_t ln_2 = 0xB17217F7D1CF79AB;
  return exponential_series(high_product(fraction, ln_2));
}

/// Of a positive whole number.
KOKKOS_FORCEINLINE_FUNCTION std::int64_t fine_log(std::uint64_t value) {
  constexpr std::uint64_t half_over_ln_2 = 0xB8AA3B295C17F0BB;
  int const whole = bit_length(value) - 1;
  std::uint64_t const normalised = value << (63 - whole);
  // A mantissa's fraction is at most 0.09 below its logarithm. What is left of the mantissa once
  // that power is divided out is near enough to one for a short series.
  std::uint64_t const guess = normalised << 1;
  std::uint64_t const rest = high_product(normalised, fine_power(~guess));
  constexpr std::uint64_t one = std::uint64_t{1} << mantissa_bits;
  std::uint64_t const excess = (rest > one ? rest - one : 0) << (64 - mantissa_bits);
  std::uint64_t const gain =
      high_product(high_product(excess, logarithm_series(excess)), half_over_ln_2);
  // The gain has 62 fraction bits.
  constexpr int dropped = 62 - fine_log_bits;
  std::uint64_t const fraction = ((guess >> 2) + gain + (1 << (dropped - 1))) >> dropped;
  return (std::int64_t{whole} << fine_log_bits) + static_cast<std::int64_t>(fraction);
}

}  // namespace latkit::detail::bricks
