// Random numbers that depend on a seed and a place alone, and so not on ranks or threads.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace latkit::detail {

/// SplitMix64's increment: 2^64 over the golden ratio.
inline constexpr std::uint64_t golden_increment = 0x9E3779B97F4A7C15;

/// SplitMix64's finaliser, which is one to one.
KOKKOS_FORCEINLINE_FUNCTION std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

/// A stretch of one SplitMix64 sequence, as complex normal numbers with a mean square of 1.
class GaussianStream {
 public:
  /// Each place has room for `count` numbers.
  KOKKOS_FUNCTION GaussianStream(std::uint64_t seed, std::uint64_t place, std::uint64_t count)
      : state_(scramble(seed + golden_increment) + place * 2 * count * golden_increment) {}

  KOKKOS_FUNCTION Kokkos::complex<double> next() {
    // The Box-Muller transform, of u in (0, 1] and v in [0, 1).
    constexpr double two_pi = 6.283185307179586;
    double const u = static_cast<double>(next_53_bits() + 1) * 0x1p-53;
    double const v = static_cast<double>(next_53_bits()) * 0x1p-53;
    return Kokkos::polar(Kokkos::sqrt(-Kokkos::log(u)), two_pi * v);
  }

 private:
  /// As many as a double holds.
  KOKKOS_FUNCTION std::uint64_t next_53_bits() {
    state_ += golden_increment;
    return scramble(state_) >> (64 - 53);
  }

  std::uint64_t state_;
};

}  // namespace latkit::detail
