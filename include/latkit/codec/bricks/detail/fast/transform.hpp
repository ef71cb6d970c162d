// From a brick's samples to its tiles of quantised coefficients, and back. Each axis has all its
// splits before the next, so a field that is smooth along only some of them still gains.
#pragma once

#include <latkit/codec/bricks/detail/band.hpp>
#include <latkit/codec/bricks/detail/fast/layout.hpp>

namespace latkit::detail::bricks::fast {

/// Along y and z.
template <bool Inverse, Team T>
LATKIT_FLAT_STAGE void lift_across(T const& team, Layout const& layout) {
  int const width = layout.cuts * layout.line_length();
  LATKIT_NO_UNROLL
  for (int turn = 0; turn < 2; ++turn) {
    bool const along_y = (turn == 0) != Inverse;
    Bands const bands = along_y ? layout.y : layout.z;
    if (bands.splits == 0) continue;
    int const stride = along_y ? layout.row_pitch : layout.plane_pitch;
    // The lines start in runs of `width`, which lie `pitch` apart.
    int const pitch = along_y ? layout.plane_pitch : layout.row_pitch;
    int const runs = along_y ? layout.size[2] : layout.size[1];
    each_in_lanes(team, width * runs, [=, grid = layout.grid](auto zeros, int line) {
      lift_line<Inverse, decltype(zeros)>(grid + line / width * pitch + line % width, stride,
                                          bands);
    });
  }
}

/// Some lines of a bundle, while they are transformed along x.
template <simd::IntLanes V>
struct Lines {
  int bundle;
  int lane;
  /// Their samples are `group_size` apart.
  int32_t* column;
  /// The brick's step, times their weights.
  V step;

  KOKKOS_FORCEINLINE_FUNCTION Lines(Layout const& layout, int first, int brick_step)
      : bundle(first / group_size),
        lane(first % group_size),
        // A thread that takes whole bundles keeps to one column, which stays in its cache.
        column(layout.columns +
               (V::lanes > 1 ? 0 : bundle * layout.tiles_in_bundle * tile_size + lane)),
        step(V::load(layout.line_weights + first) * brick_step >> weight_bits) {}

  /// In whole units, for a coefficient with this weight along x.
  KOKKOS_FORCEINLINE_FUNCTION V step_at(int weight) const {
    constexpr int shift = weight_bits + step_bits;
    return greatest((step * weight + (1 << (shift - 1))) >> shift, 1);
  }

  /// From the column's coefficients to the grid.
  KOKKOS_FORCEINLINE_FUNCTION void synthesise(Layout const& layout) const {
    lift_line<true, V>(column, group_size, layout.x);
    exchange_rows<true, V>(layout.grid, layout.line_places + group_size * bundle + lane, column,
                           layout.line_length());
  }
};

/// Fills the tiles of coefficients, and leaves the grid as a decoder has it before
/// `finish_samples`.
template <Team T>
LATKIT_FLAT_STAGE void quantise_lines(T const& team, Layout const& layout, int brick_step) {
  // Quotients have so many fraction bits. They round up only from 37/64, which saves more bits
  // than it adds error.
  constexpr int fraction_bits = 6;
  constexpr int rounding = 27;
  // Larger ones are cut, and left to the corrections.
  constexpr float most_quotient = ((1 << (most_width - 1)) - 2) << fraction_bits;
  each_in_lanes(team, layout.padded_lines(), [&](auto zeros, int first) {
    using V = decltype(zeros);
    Lines<V> const lines(layout, first, brick_step);
    int const length = layout.x.length;
    int const padded = layout.line_length();
    int32_t const* const places = layout.x_places;
    int32_t* const numbers = layout.numbers + lines.bundle * padded * group_size + lines.lane;
    exchange_rows<false, V>(layout.grid, layout.line_places + first, lines.column, padded);
    lift_line<false, V>(lines.column, group_size, layout.x);
    for (int band = layout.x.splits, x = 0; band >= 0; --band) {
      V const step = lines.step_at(layout.x.weight(band));
      auto const scale =
          (V::all(1 << fraction_bits).template to<float>() / step.template to<float>()).held();
      for (int const end = layout.x.kept(band); x < end; ++x) {
        int32_t* const at = lines.column + group_size * places[x];
        V const coefficient = V::load(at);
        V const sign = coefficient >> 31;
        auto const quotient = with_sign(coefficient, sign).template to<float>() * scale;
        V const size = least(quotient, most_quotient).template to<int32_t>();
        V const steps = with_sign((size + rounding) >> fraction_bits, sign);
        (steps * step).store(at);
        (steps << 1 ^ steps >> 31).store(numbers + group_size * x);
      }
    }
    for (int x = length; x < padded; ++x) zeros.store(numbers + group_size * x);
    lines.synthesise(layout);
  });
}

/// From the fields of the tiles that `read_section` has found. A tile without a first byte is zero.
template <Team T>
LATKIT_FLAT_STAGE void unpack_lines(T const& team, Layout const& layout, int brick_step,
                                    uint8_t const* bytes) {
  each_in_lanes(team, layout.padded_lines(), [&](auto zeros, int first) {
    using V = decltype(zeros);
    Lines<V> const lines(layout, first, brick_step);
    int const tiles = layout.tiles_in_bundle;
    int32_t const* const first_bytes = layout.first_bytes + lines.bundle * tiles;
    int32_t const* const widths = layout.widths + lines.bundle * tiles * group_size;
    int32_t const* const places = layout.x_places;
    int32_t const* const weights = layout.x_weights;
    for (int tile = 0; tile < tiles; ++tile) {
      int const first_x = group_size * tile;
      if (first_bytes[tile] < 0) {
        for (int x = first_x; x < first_x + group_size; ++x)
          zeros.store(lines.column + group_size * places[x]);
        continue;
      }
      uint8_t const* fields = bytes + first_bytes[tile];
      for (int x = first_x; x < first_x + group_size; ++x) {
        int const width = widths[x];
        V const folded = unpack<V>(fields, width, lines.lane);
        V const steps = folded >> 1 ^ (zeros - (folded & 1));
        (steps * lines.step_at(weights[x])).store(lines.column + group_size * places[x]);
        fields += width;
      }
    }
    lines.synthesise(layout);
  });
}

KOKKOS_FORCEINLINE_FUNCTION WideStrides grid_strides(Layout const& layout) {
  return {1, layout.row_pitch, layout.plane_pitch};
}

/// From a grid that has been transformed back along x.
template <Team T>
LATKIT_STAGE void finish_samples(T const& team, Layout const& layout, int32_t* samples) {
  lift_across<true>(team, layout);
  copy_values(team, layout.size, samples, wide_dense_strides(layout.size), layout.grid,
              grid_strides(layout));
}

/// Fills the tiles from `targets`, with no corrections, and `samples` with what they decode to.
template <Team T>
LATKIT_OUTLINED_STAGE void quantise(T const& team, Layout const& layout, int step,
                                    int32_t const* targets, int32_t* samples) {
  Coord<3> const size = layout.size;
  copy_values(team, size, layout.grid, grid_strides(layout), targets, wide_dense_strides(size));
  // Rows go on as they end, and the lines that fill the last bundle are zeros.
  Strided const grid{layout.grid, {1, layout.row_pitch, layout.plane_pitch}};
  team.each({layout.cuts * layout.line_length() - size[0], size[1], size[2]},
            [=](int x, int y, int z) { grid(size[0] + x, y, z) = grid(size[0] - 1, y, z); });
  team.each((layout.padded_lines() - layout.lines(0)) * layout.line_length(),
            [=](int i) { grid(i, 0, size[2]) = 0; });
  team.each((layout.tiles - layout.coefficient_tiles) * tile_size,
            [counts = layout.counts()](int i) { counts[i] = 0; });
  lift_across<false>(team, layout);
  quantise_lines(team, layout, step);
  finish_samples(team, layout, samples);
}

}  // namespace latkit::detail::bricks::fast
