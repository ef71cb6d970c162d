// Arithmetic on sizes: products that cannot overflow, and even shares.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <initializer_list>
#include <optional>

namespace latkit::detail {

/// Sizes up to this leave room for sums of a few of them in 64 bits.
inline constexpr std::int64_t max_size = std::int64_t{1} << 60;

/// The product of non-negative factors, or nothing if it exceeds `max_size`.
inline std::optional<std::int64_t> checked_product(std::initializer_list<std::int64_t> factors) {
  std::int64_t product = 1;
  for (std::int64_t const factor : factors) {
    if (factor != 0 && product > max_size / factor) return std::nullopt;
    product *= factor;
  }
  return product;
}

KOKKOS_INLINE_FUNCTION constexpr std::int64_t divide_up(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

/// Where share `part` of `parts` nearly equal shares of `count` things starts.
KOKKOS_INLINE_FUNCTION constexpr std::int64_t share_start(std::int64_t count, std::int64_t part,
                                                          std::int64_t parts) {
  return count / parts * part + Kokkos::min(part, count % parts);
}

}  // namespace latkit::detail
