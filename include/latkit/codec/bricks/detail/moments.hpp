// The sums from which predictor taps are fitted. They are integers, so their order does not matter.
#pragma once

#include <latkit/codec/bricks/detail/band.hpp>
#include <latkit/codec/bricks/detail/workspace.hpp>

namespace latkit::detail::bricks {

/// A sample's neighbours, and then the sample.
inline constexpr int feature_count = tap_count + 1;
/// For one set of taps: the products of all pairs of features, then how many samples they stand
/// for.
inline constexpr int moment_count = feature_count * (feature_count + 1) / 2 + 1;

/// A feature is scaled by a power of two that brings its neighbours' total size to so many bits.
inline constexpr int feature_bits = 8;
/// It is then clamped to this, so that `fitted_cells` products add up within 32 bits.
inline constexpr int most_feature = 1023;

KOKKOS_INLINE_FUNCTION int moment_index(int a, int b) {
  return a < b ? b * (b + 1) / 2 + a : a * (a + 1) / 2 + b;
}

/// Looks at a run of the band's cells, which `turn` chooses. Each sample is scaled to the size of
/// its neighbours, or a few large ones would decide the fit.
template <Team T>
LATKIT_FLAT_STAGE void add_moments(T const& team, Band const& band, int64_t turn,
                                   Workspace const& memory, int64_t* moments) {
  int32_t* const wide = memory.wide_features;
  std::int16_t* const features = memory.features;
  int const cells = Kokkos::min(band.grid.cells, int{fitted_cells});
  // The run starts at one of nine even places, scrambled so that bricks and bands differ.
  auto const first =
      static_cast<int>((band.grid.cells - cells) / 8 * ((turn * 5 + band.number * 3 + 4) % 9));
  int const step = band.step >> step_bits;
  // The decoder sees values up to this as zeros.
  int const dead = step * 5 / 8;
  // A floor under the neighbours' size, so that noise is not magnified.
  int const least_size = step * 6;
  team.template each_vector<1>(cells, [=](auto wave, int cell) {
    using V = typename decltype(wave)::Ints;
    V const flags = wave.load(band.flags + first + cell);
    // These keep sizes where a float is exact.
    constexpr int most_size = 1 << (float_fraction_bits + 1);
    constexpr int most_magnitude = most_size / 16;
    V all[feature_count];
    V size = V::all(0);
    for_each_neighbour(wave, band.values + first + cell, band.grid.strides, flags,
                       [&](int tap, V const& value) {
                         V const magnitude = least(absolute(value) & INT32_MAX, most_magnitude);
                         V const seen = exceeds(magnitude, dead);
                         all[tap] = value & seen;
                         size = size + (magnitude & seen);
                       });
    all[tap_count] = wave.load(band.values + first + cell);
    V const counts = holds_sample(flags, band.number) & exceeds(size, 0);
    V const log =
        (float_bits(least(size + least_size, most_size)) >> float_fraction_bits) - float_bias;
    // The smallest are raised by so many bits, one of which the rounding takes again.
    constexpr int raised_bits = 5;
    V const shift = greatest(log - (feature_bits - raised_bits), 0);
    for (int i = 0; i < feature_count; ++i) {
      V const feature = least(
          greatest((((all[i] << raised_bits) >> shift) + 1) >> 1, -most_feature), most_feature);
      wave.store(wide + i * fitted_cells + cell, feature & counts);
    }
  });
  // Products of 16 bits are twice as fast.
  for (int i = 0; i < feature_count; ++i) {
    team.each(cells, [=](int cell) {
      features[i * fitted_cells + cell] = static_cast<std::int16_t>(wide[i * fitted_cells + cell]);
    });
  }
  auto const add = [&](int index, int64_t sum) {
    if (team.leads()) moments[index] += sum * band.grid.cells / cells;
  };
  for (int a = 0; a < feature_count; ++a) {
    for (int b = 0; b <= a; ++b) {
      add(moment_index(a, b), team.template sum<int32_t>(cells, [=](int i) {
        return features[a * fitted_cells + i] * features[b * fitted_cells + i];
      }));
    }
  }
  add(moment_count - 1, team.template sum<int32_t>(cells, [=](int i) {
    return features[tap_count * fitted_cells + i] != 0 ? 1 : 0;
  }));
}

}  // namespace latkit::detail::bricks
