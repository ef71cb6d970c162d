// Logarithms in integers, since a stream must not depend on a maths library.
#pragma once

#include <bit>
#include <cstdint>

namespace latkit::detail::bricks {

/// A logarithm is to base 2, and has so many fraction bits.
inline constexpr int log_bits = 20;
inline constexpr std::int64_t log_one = 1 << log_bits;

/// Of a positive number; at most two units too low.
inline std::int64_t fixed_log(std::uint64_t value) {
  int const whole = 63 - std::countl_zero(value);
  std::uint64_t rest = value << (63 - whole) >> 32;
  std::int64_t result = whole;
  for (std::int64_t done = 1; done < log_one; done *= 2) {
    rest = rest * rest >> 31;
    result = 2 * result + static_cast<std::int64_t>(rest >> 32);
    rest >>= rest >> 32;
  }
  return result;
}

/// 2^fraction in the same units, for a fraction below one: increasing, and right to 0.3%. It
/// is a parabola through (0, 1) and (1, 2).
inline std::int64_t fixed_power(std::int64_t fraction) {
  constexpr int linear = 688;
  constexpr int quadratic = 360;
  return log_one +
         fraction * (linear * log_one + quadratic * fraction) / ((linear + quadratic) * log_one);
}

}  // namespace latkit::detail::bricks
