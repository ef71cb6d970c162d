// The 13/7 wavelet of Deslauriers and Dubuc along one line, in integers and in place. Each lane of
// a pack has a line of its own.
#pragma once

#include <latkit/codec/bricks/detail/fast/groups.hpp>

namespace latkit::detail::bricks::fast {

inline constexpr int most_splits = 8;
/// A weight scales the step, and has so many fraction bits.
inline constexpr int weight_bits = 12;

/// The bands of a line. Those below `splits` are the high halves of its splits, the finest first,
/// and band `splits` is what remains.
struct Bands {
  int length = 1;
  int splits = 0;

  KOKKOS_FUNCTION Bands() : Bands(1, false) {}

  KOKKOS_FUNCTION Bands(int samples, bool is_linked) : length(samples) {
    // Splitting a single group would only put unlike coefficients into one tile.
    while (is_linked && splits < most_splits && kept(splits) > group_size) ++splits;
  }

  /// The coefficients that a preview at `level` needs.
  KOKKOS_FORCEINLINE_FUNCTION int kept(int level) const {
    return ((length - 1) >> Kokkos::min(level, splits)) + 1;
  }
  /// With the coarsest band first.
  KOKKOS_FORCEINLINE_FUNCTION int start(int band) const {
    return band < splits ? kept(band + 1) : 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION int size(int band) const { return kept(band) - start(band); }
  /// Where lifting leaves a band's coefficient.
  KOKKOS_FORCEINLINE_FUNCTION int place(int band, int index) const {
    return (band < splits ? 2 * index + 1 : index) << band;
  }

  /// One over the norm of the function that a coefficient stands for. After the first split, that
  /// falls by the root of two with each.
  KOKKOS_FORCEINLINE_FUNCTION int weight(int band) const {
    if (band == 0) return splits > 0 ? 5061 : 1 << weight_bits;
    int const odd = band < splits ? 4300 : 3236;
    int const even = band < splits ? 6100 : 4577;
    return (band % 2 != 0 ? odd : even) >> band / 2;
  }
};

/// Changes each sample of one half by a cubic through the four nearest of the other. That is all of
/// the cubic for the high half, and half of it for the low one. Past its ends, a half repeats them.
template <bool ChangesLow, bool Adds, simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION void lift_half(int32_t* line, std::ptrdiff_t stride, int length) {
  constexpr int shift = ChangesLow ? 2 : 1;
  int const changed_count = ChangesLow ? (length + 1) >> 1 : length >> 1;
  std::ptrdiff_t const step = 2 * stride;
  int32_t* changed = ChangesLow ? line : line + stride;
  int32_t const* next = ChangesLow ? line + stride : line;
  int32_t const* const last = next + (length - changed_count - 1) * step;
  V far_before = V::load(next);
  V before = far_before;
  if (!ChangesLow) next += step;
  V after = V::load(next);
  for (int left = changed_count; left > 0; --left, changed += step) {
    next += next != last ? step : 0;
    V const far_after = V::load(next);
    V const inner = before + after;
    V const change = (inner + ((inner - far_before - far_after) >> 3) + (1 << shift >> 1)) >> shift;
    (Adds ? V::load(changed) + change : V::load(changed) - change).store(changed);
    far_before = before;
    before = after;
    after = far_after;
  }
}

template <bool Inverse, simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION void lift_line(int32_t* line, std::ptrdiff_t stride,
                                           Bands const bands) {
  for (int turn = 0; turn < bands.splits; ++turn) {
    int const level = Inverse ? bands.splits - 1 - turn : turn;
    lift_half<Inverse, false, V>(line, stride << level, bands.kept(level));
    lift_half<!Inverse, true, V>(line, stride << level, bands.kept(level));
  }
}

}  // namespace latkit::detail::bricks::fast
