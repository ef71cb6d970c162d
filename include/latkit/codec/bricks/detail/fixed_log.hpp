// Logarithms in integers, since a stream must not depend on a maths library.
#pragma once

#include <bit>
#include <cstdint>

namespace latkit::detail::bricks {

/// A logarithm to base 2 counts in units of the inverse of this.
inline constexpr std::int64_t log_one = 1 << 20;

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

/// 2^fraction in the same units, for a fraction below one: increasing, and right to 0.3%.
inline std::int64_t fixed_power(std::int64_t fraction) {
  return log_one + fraction * (688 * log_one + 360 * fraction) / (1048 * log_one);
}

}  // namespace latkit::detail::bricks
