// How both forms of orthonormalising judge, replace and count dependent vectors.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>

namespace latkit::detail {

/// For the fraction of a vector's length that lies outside the span of those before it.
template <std::floating_point Real>
struct DependenceLimits {
  static constexpr double epsilon = sizeof(Real) == 4 ? 1.2e-7 : 2.3e-16;
  /// Below this, what is left is rounding.
  static constexpr double dependent = 16 * epsilon;
  /// Below this, not even rounding gives a direction, so the vector is replaced.
  static constexpr double vanished = epsilon * epsilon;
};

/// Element `k` of a vector that no data resembles. Its parts are at most 32768.
template <class T>
KOKKOS_FUNCTION T arbitrary_element(std::int64_t k, int seed) {
  std::uint64_t bits = (k + 1) * 0x9E3779B97F4A7C15U + seed * 0xD1B54A32D192ED03U;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 32)) * 0x94D049BB133111EBU;
  return T(static_cast<std::int16_t>(bits >> 48), static_cast<std::int16_t>(bits >> 32));
}

/// Counts, in this order, deficient blocks, dependent vectors and blocks that are not finite.
/// `dependent` is one block's number of such vectors, or -1 for NaN or infinity.
KOKKOS_INLINE_FUNCTION void count_outcome(std::int64_t* counts, int dependent) {
  if (dependent == 0) return;
  Kokkos::atomic_add(counts + (dependent > 0 ? 0 : 2), std::int64_t{1});
  if (dependent > 0) Kokkos::atomic_add(counts + 1, std::int64_t{dependent});
}

}  // namespace latkit::detail
