// A maximum and a sum of doubles as integers, which give the same bits in any order.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <cstdint>
#include <latkit/core/communicator.hpp>
#include <limits>
#include <span>

namespace latkit::detail {

/// The largest of some doubles, as an integer in the same order, in which NaN comes last. Kokkos
/// joins two of these by `+=`.
struct Largest {
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;

  std::uint64_t key = 0;

  KOKKOS_FORCEINLINE_FUNCTION static Largest of(double number) {
    constexpr std::uint64_t infinity = std::uint64_t{0x7FF} << 52;
    auto const bits = Kokkos::bit_cast<std::uint64_t>(number);
    if ((bits & ~sign_bit) > infinity) return {~std::uint64_t{0}};
    return {(bits & sign_bit) != 0 ? ~bits : bits | sign_bit};
  }

  double number() const {
    return Kokkos::bit_cast<double>((key & sign_bit) != 0 ? key ^ sign_bit : ~key);
  }

  KOKKOS_FORCEINLINE_FUNCTION Largest& operator+=(Largest const& other) {
    if (other.key > key) key = other.key;
    return *this;
  }
};

/// The real sum, and with two `Parts` the imaginary one, as integers. Each has its least digit
/// first, and a digit has room for the carries of 2^39 terms.
template <int Parts>
struct DigitSums {
  static constexpr int digit_bits = 24;
  /// The last is for carries alone.
  static constexpr int digits = 5;
  static constexpr std::int64_t digit_mask = (1 << digit_bits) - 1;

  std::int64_t at[Parts][digits] = {};

  /// Adds a term below 2^48, cut off 48 bits after its point. No step rounds, so a fused
  /// multiply-add changes nothing.
  KOKKOS_FORCEINLINE_FUNCTION void add(int part, double term) {
    auto const whole = static_cast<std::int64_t>(term);
    auto const fraction = static_cast<std::int64_t>((term - static_cast<double>(whole)) * 0x1p48);
    at[part][0] += fraction & digit_mask;
    at[part][1] += fraction >> digit_bits;
    at[part][2] += whole & digit_mask;
    at[part][3] += whole >> digit_bits;
  }

  KOKKOS_FORCEINLINE_FUNCTION DigitSums& operator+=(DigitSums const& other) {
    for (int part = 0; part < Parts; ++part) {
      for (int digit = 0; digit < digits; ++digit) at[part][digit] += other.at[part][digit];
    }
    return *this;
  }
};

/// The power of two that takes the `largest` term to just below 2^48.
inline int digit_shift(double largest) { return 47 - std::ilogb(largest); }

/// Leaves the sign to the last digit alone.
inline void carry_digits(std::span<std::int64_t> digits) {
  for (std::size_t i = 0; i + 1 < digits.size(); ++i) {
    digits[i + 1] += digits[i] >> DigitSums<1>::digit_bits;
    digits[i] &= DigitSums<1>::digit_mask;
  }
}

/// The value of `sums`, whose terms were shifted for the `largest` of them.
template <int Parts>
Kokkos::complex<double> total_of_digits(DigitSums<Parts> sums, double largest) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  if (!std::isfinite(largest)) return {nan, nan};
  if (largest == 0) return {};
  double totals[2] = {};
  for (int part = 0; part < Parts; ++part) {
    std::span<std::int64_t> const digits(sums.at[part]);
    // As a magnitude, so that the digits do not cancel.
    carry_digits(digits);
    int const sign = digits.back() < 0 ? -1 : 1;
    for (std::int64_t& digit : digits) digit *= sign;
    carry_digits(digits);
    double unit = sign;
    for (std::int64_t const digit : digits) {
      totals[part] += static_cast<double>(digit) * unit;
      unit *= 1 << DigitSums<1>::digit_bits;
    }
    totals[part] = std::ldexp(totals[part], -digit_shift(largest) - 48);
  }
  return {totals[0], totals[1]};
}

/// Collective. Each becomes the largest of all ranks'.
inline void share_largest(Communicator const& comm, std::span<Largest> all) {
  // As signed numbers, since some MPI libraries compare unsigned ones as if they were.
  for (Largest& largest : all) largest.key ^= Largest::sign_bit;
  comm.all_reduce(std::span(reinterpret_cast<std::int64_t*>(all.data()), all.size()), MPI_MAX);
  for (Largest& largest : all) largest.key ^= Largest::sign_bit;
}

/// Collective. Each becomes the sum of all ranks'.
template <int Parts>
void share_digits(Communicator const& comm, std::span<DigitSums<Parts>> all) {
  for (DigitSums<Parts>& sums : all) {
    for (auto& digits : sums.at) carry_digits(digits);
  }
  comm.all_reduce(std::span(reinterpret_cast<std::int64_t*>(all.data()),
                            all.size_bytes() / sizeof(std::int64_t)),
                  MPI_SUM);
}

}  // namespace latkit::detail

/// @cond
template <>
struct Kokkos::reduction_identity<latkit::detail::Largest> {
  KOKKOS_FORCEINLINE_FUNCTION static latkit::detail::Largest sum() { return {}; }
};

template <int Parts>
struct Kokkos::reduction_identity<latkit::detail::DigitSums<Parts>> {
  KOKKOS_FORCEINLINE_FUNCTION static latkit::detail::DigitSums<Parts> sum() { return {}; }
};
/// @endcond
