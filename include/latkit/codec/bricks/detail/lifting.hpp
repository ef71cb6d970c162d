// A 9/7 wavelet whose factors are simple fractions, and cubic interpolation, in integers, between
// bands in the skewed layout.
#pragma once

#include <latkit/codec/bricks/detail/cells.hpp>

namespace latkit::detail::bricks {

/// 2^32 over 5 and over 6, rounded up: `multiply_high` by one of them divides.
inline constexpr int32_t one_fifth = 0x33333334;
inline constexpr int32_t one_sixth = 0x2AAAAAAB;
/// `inverse_norm` has so many fraction bits.
inline constexpr int norm_bits = 12;

/// The bands of one level, one after another.
struct LevelArrays {
  CellGrid const& grid;
  int32_t const* flags;
  int32_t* values;

  KOKKOS_FUNCTION int32_t* band(int number) const { return values + number * grid.cells; }
};

/// The magnitude of a step's factor times `sum`. The factors are -3/2, -1/16, 4/5 and 15/32.
template <int Step, simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V lifted(V const& sum) {
  if (Step == 0) return sum + (sum >> 1);
  if (Step == 1) return (sum + 8) >> 4;
  // Five of these make the sum positive, and come out of its fifth as one. The 2 rounds to nearest.
  constexpr int offset = 1 << 28;
  if (Step == 2) return sum - multiply_high(sum + (5 * offset + 2), one_fifth) + offset;
  return (sum - (sum >> 4)) >> 1;
}

/// Steps 0 and 2 change the high band, and 1 and 3 the low one. Edges are mirrored.
template <int Step, bool Inverse, Team T>
KOKKOS_FORCEINLINE_FUNCTION void lift_once(T const& team, LevelArrays const& level, int axis,
                                           int low_band, int first, int end) {
  first = Kokkos::max(first, 0);
  end = Kokkos::min(end, level.grid.cells);
  if (first >= end) return;
  int32_t* const low = level.band(low_band) + first;
  int32_t* const high = level.band(low_band | 1 << axis) + first;
  int32_t const* const flags = level.flags + first;
  int const stride = along(level.grid.strides, axis);
  team.each_vector(end - first, [=](auto wave, int cell) {
    auto const bits = wave.load(flags + cell);
    auto sum = wave.load((Step % 2 == 0 ? low : high) + cell);
    if (Step % 2 == 0) {
      sum = sum + as_sign(bits, flag::after + axis).select(wave.load(low + cell + stride), sum);
    } else {
      auto const before = wave.load(high + cell - stride);
      sum = as_sign(bits, flag::before + axis).select(before, sum) +
            as_sign(bits, flag::lacks_high + axis).select(before, sum);
    }
    int32_t* const changed = (Step % 2 == 0 ? high : low) + cell;
    auto const change = lifted<Step>(sum);
    wave.store(changed,
               Inverse != (Step < 2) ? wave.load(changed) - change : wave.load(changed) + change);
  });
}

/// All four steps on a pair of bands. A GPU has too little cache for the bands of all its bricks,
/// so there the steps follow each other through the cells, each a neighbour's distance behind the
/// last.
template <bool Inverse, Team T>
KOKKOS_FORCEINLINE_FUNCTION void lift_pair(T const& team, LevelArrays const& level, int axis,
                                           int low_band) {
  constexpr bool at_once = std::same_as<T, Solo>;
  int const run = at_once ? level.grid.cells : 1024;
  int const lag = at_once ? 0 : (along(level.grid.strides, axis) + 7) / 8 * 8;
  for (int first = 0; first < level.grid.cells + 3 * lag; first += run) {
    int const end = first + run;
    lift_once<Inverse ? 3 : 0, Inverse>(team, level, axis, low_band, first, end);
    lift_once<Inverse ? 2 : 1, Inverse>(team, level, axis, low_band, first - lag, end - lag);
    lift_once<Inverse ? 1 : 2, Inverse>(team, level, axis, low_band, first - 2 * lag,
                                        end - 2 * lag);
    lift_once<Inverse ? 0 : 3, Inverse>(team, level, axis, low_band, first - 3 * lag,
                                        end - 3 * lag);
  }
}

/// Along those of `axes` that the level splits.
template <bool Inverse, Team T>
LATKIT_STAGE void lift(T const& team, LevelArrays const& level, int axes) {
  for (int turn = 0; turn < 3; ++turn) {
    int const axis = Inverse ? 2 - turn : turn;
    for (int low = 0; low < bands_per_level && (axes & level.grid.split & 1 << axis) != 0; ++low) {
      if (level.grid.has_band(low) && (low >> axis & 1) == 0)
        lift_pair<Inverse>(team, level, axis, low);
    }
  }
}

/// One over the norm of the function that one coefficient stands for along an axis, after `splits`
/// splits of which the last gave the high half, or the low one.
KOKKOS_INLINE_FUNCTION int inverse_norm(int splits, bool high) {
  // Static, since a GPU would otherwise copy them to its stack.
  static constexpr int low_norms[] = {4096, 3624, 3118, 2724, 2400, 2119, 1873, 1655, 1463};
  static constexpr int high_norms[] = {4096, 4586, 4159, 3526, 3059, 2689, 2374, 2097, 1854};
  return high ? high_norms[splits] : low_norms[splits];
}

/// Adds `sign` times the band's interpolation from the bands before it: the mean of a cubic along
/// each axis on which its samples are the odd ones.
template <Team T>
LATKIT_STAGE void add_interpolation(T const& team, LevelArrays const& level, int band, int sign) {
  int const axes = (band & 1) + (band >> 1 & 1) + (band >> 2);
  int32_t const* const flags = level.flags;
  int32_t* const values = level.values;
  int const cells = level.grid.cells;
  Coord<3> const strides = level.grid.strides;
  team.template each_vector<2>(cells, [=](auto wave, int cell) {
    auto const bits = wave.load(flags + cell);
    auto const own = wave.load(values + band * cells + cell);
    auto middle = own * 0;
    auto bend = own * 0;
    for (int axis = 0; axis < 3; ++axis) {
      if ((band >> axis & 1) == 0) continue;
      int32_t const* const at = values + (band ^ 1 << axis) * cells + cell;
      int const stride = along(strides, axis);
      auto const has_before = has(bits, flag::before + axis);
      auto const has_far = has(bits, flag::two_after + axis);
      auto const left = wave.load(at);
      auto const rise = (left - wave.load(at - stride)) & has_before;
      auto const right = has(bits, flag::after + axis).select(wave.load(at + stride), left + rise);
      auto const left_bend = (right - left - rise) & has_before;
      auto const right_bend = (wave.load(at + 2 * stride) - right - right + left) & has_far;
      middle = middle + left + right;
      bend =
          bend + has_before.select(left_bend, right_bend) + has_far.select(right_bend, left_bend);
    }
    // The cubic's weights, (-1, 9, 9, -1) / 16, are the mean of the two nearest samples less a
    // sixteenth of their second differences. The sum over the axes is divided with rounding.
    auto const twice = middle - (bend >> 3);
    auto const guess = axes == 3
                           ? with_sign(multiply_high(absolute(twice) + 3, one_sixth), twice >> 31)
                           : (twice + axes) >> axes;
    wave.store(values + band * cells + cell, own + guess * sign);
  });
}

}  // namespace latkit::detail::bricks
