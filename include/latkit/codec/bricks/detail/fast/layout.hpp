// Where the fast preset keeps a brick's samples, and in which order it codes them.
//
// The samples lie in a padded grid. Its lines along x are sorted by their bands along y and z, and
// taken eight at a time, as a bundle. A group is one coefficient of each line of a bundle, and a
// tile is eight groups in a row. docs/formats/brick-fast.md has the details.
#pragma once

#include <latkit/codec/bricks/detail/cells.hpp>
#include <latkit/codec/bricks/detail/fast/wavelet.hpp>

namespace latkit::detail::bricks::fast {

/// Corrections are listed for each chunk of so many values, so that one takes a byte with its sign.
inline constexpr int chunk_size = 128;

KOKKOS_FORCEINLINE_FUNCTION int groups_for(int count) {
  return (count + group_size - 1) / group_size;
}

/// It lies at the start of the memory that it describes, so that no thread holds a copy.
struct Layout {
  Coord<3> size;
  /// Without the padding of a folded line.
  int values;
  /// Each row is cut into so many lines: one, or a whole bundle where rows are too few to fill one.
  int cuts;
  Bands x;
  Bands y;
  Bands z;
  int row_pitch;
  int plane_pitch;
  int tiles_in_bundle;
  /// Those of coefficients come first, and then those that count each chunk's corrections.
  int coefficient_tiles;
  int tiles;
  int chunks;

  /// After it come lines that fill the last bundle.
  int32_t* grid;
  /// A column for each bundle, in which it is transformed along x.
  int32_t* columns;
  /// All tiles, as numbers that are not negative. A decoder holds only the counts.
  int32_t* numbers;
  /// For each group.
  int32_t* widths;
  /// For each line, and each coefficient of one.
  int32_t* line_places;
  int32_t* line_weights;
  int32_t* x_places;
  int32_t* x_weights;
  /// The tiles, in the order of their bytes.
  int32_t* order;
  /// For each tile, where its fields start; -1 if it has none.
  int32_t* first_bytes;
  /// For each tile in the order of its section: its least width, and the bits of their excess.
  int32_t* heads;
  /// Of the memory, with this at its start.
  int64_t bytes;

  /// With null it only finds `bytes`.
  KOKKOS_FUNCTION void arrange(BrickShape const& shape, uint8_t* memory) {
    constexpr int least_cut_length = 16;
    size = shape.size;
    values = shape.values;
    int const rows = size[1] * size[2];
    cuts = rows % group_size != 0 && size[0] / least_cut_length >= rows ? int{group_size} : 1;
    x = Bands(cuts > 1 ? groups_for(groups_for(size[0])) * group_size : size[0], true);
    y = Bands(size[1], shape.linked_axes > 1);
    z = Bands(size[2], shape.linked_axes > 2);
    tiles_in_bundle = groups_for(x.length);
    row_pitch = staggered(cuts * line_length());
    plane_pitch = staggered(row_pitch * size[1]);
    coefficient_tiles = bundles(0) * tiles_in_bundle;
    chunks = (values + chunk_size - 1) / chunk_size;
    tiles = coefficient_tiles + groups_for(groups_for(chunks));

    constexpr int cache_line = 64;
    bytes = divide_up(int64_t{sizeof(Layout)}, cache_line) * cache_line;
    auto const take = [&](int64_t count) {
      auto* const first = memory != nullptr ? reinterpret_cast<int32_t*>(memory + bytes) : nullptr;
      bytes += divide_up(count * int64_t{sizeof(int32_t)}, cache_line) * cache_line;
      return first;
    };
    widths = take(tiles * group_size);
    line_places = take(padded_lines());
    line_weights = take(padded_lines());
    x_places = take(line_length());
    x_weights = take(line_length());
    order = take(tiles);
    first_bytes = take(tiles);
    heads = take(tiles);
    grid = take(plane_pitch * size[2] + (group_size - 1) * line_length());
    columns = take(coefficient_tiles * tile_size);
    numbers = take(tiles * tile_size);
  }

  /// With its padding.
  KOKKOS_FORCEINLINE_FUNCTION int line_length() const { return tiles_in_bundle * group_size; }
  KOKKOS_FORCEINLINE_FUNCTION int padded_lines() const { return bundles(0) * group_size; }
  KOKKOS_FORCEINLINE_FUNCTION int32_t* counts() const {
    return numbers + coefficient_tiles * tile_size;
  }

  /// Sections go from this level down to 0. Each adds what a preview at its level needs.
  KOKKOS_FORCEINLINE_FUNCTION int top_level() const {
    return Kokkos::max(x.splits, Kokkos::max(y.splits, z.splits));
  }
  /// What a preview at `level` needs: so many lines, in so many bundles, and so many tiles of each.
  KOKKOS_FORCEINLINE_FUNCTION int lines(int level) const {
    return y.kept(level) * z.kept(level) * cuts;
  }
  KOKKOS_FORCEINLINE_FUNCTION int bundles(int level) const { return groups_for(lines(level)); }
  KOKKOS_FORCEINLINE_FUNCTION int breadth(int level) const { return groups_for(x.kept(level)); }
  /// Where a level's section ends in `order`.
  KOKKOS_FORCEINLINE_FUNCTION int section_end(int level) const {
    if (level > top_level()) return 0;
    return level == 0 ? tiles : bundles(level) * breadth(level);
  }

 private:
  /// Rows that lie a power of two apart would crowd the cache.
  KOKKOS_FORCEINLINE_FUNCTION static int staggered(int pitch) {
    constexpr int crowded = 64;
    constexpr int stagger = 16;
    return pitch % crowded == 0 ? pitch + stagger : pitch;
  }
};

/// The lines of one band along y and one along z, from `first` on. They go through slabs of four
/// layers, so that those of a bundle are neighbours.
template <Team T>
LATKIT_STAGE void order_lines(T const& team, Layout const& layout, int y_band, int z_band,
                              int first) {
  constexpr int slab_layers = 4;
  Coord<3> const size{layout.y.size(y_band), layout.z.size(z_band), layout.cuts};
  int const weight = layout.y.weight(y_band) * layout.z.weight(z_band) >> weight_bits;
  team.each(
      size, [=, y_bands = layout.y, z_bands = layout.z, row_pitch = layout.row_pitch,
             plane_pitch = layout.plane_pitch, length = layout.line_length(),
             places = layout.line_places, weights = layout.line_weights](int y, int z, int cut) {
        int const slab = z & -slab_layers;
        int const row = slab * size[0] + y * Kokkos::min(+slab_layers, size[1] - slab) + z - slab;
        int const line = first + row * size[2] + cut;
        places[line] = z_bands.place(z_band, z) * plane_pitch +
                       y_bands.place(y_band, y) * row_pitch + cut * length;
        weights[line] = weight;
      });
}

/// Puts a layout for `shape` at the start of `memory`, and fills its tables.
template <Team T>
LATKIT_OUTLINED_STAGE void set_layout(T const& team, BrickShape const& shape, uint8_t* memory) {
  team.once([&] { (new (memory) Layout)->arrange(shape, memory); });
  auto const& layout = *reinterpret_cast<Layout const*>(memory);
  int const top = layout.top_level();
  int lines = 0;
  for (int level = top; level >= 0; --level) {
    for (int z = layout.z.splits; z >= Kokkos::min(level, layout.z.splits); --z) {
      for (int y = layout.y.splits; y >= Kokkos::min(level, layout.y.splits); --y) {
        bool const is_new = level == top || (z == level && z < layout.z.splits) ||
                            (y == level && y < layout.y.splits);
        if (!is_new) continue;
        order_lines(team, layout, y, z, lines);
        lines += layout.y.size(y) * layout.z.size(z) * layout.cuts;
      }
    }
    int const old_bundles = level < top ? layout.bundles(level + 1) : 0;
    int const old_breadth = level < top ? layout.breadth(level + 1) : 0;
    int const breadth = layout.breadth(level);
    team.each({breadth, layout.bundles(level), 1}, [&](int tile, int bundle, int) {
      if (bundle < old_bundles && tile < old_breadth) return;
      // The tiles of earlier sections that lie after this one go before it.
      int const later = Kokkos::max(0, old_bundles - bundle - 1) * old_breadth;
      layout.order[bundle * breadth + tile + later] = bundle * layout.tiles_in_bundle + tile;
    });
  }
  team.each(layout.tiles - layout.coefficient_tiles, [&](int i) {
    layout.order[layout.coefficient_tiles + i] = layout.coefficient_tiles + i;
  });
  team.each(layout.padded_lines() - lines, [&](int i) {
    layout.line_places[lines + i] = layout.plane_pitch * layout.size[2] + i * layout.line_length();
    layout.line_weights[lines + i] = 0;
  });
  team.each(layout.line_length(), [&](int i) {
    int band = layout.x.splits;
    while (band > 0 && i >= layout.x.kept(band)) --band;
    layout.x_places[i] = i < layout.x.length ? layout.x.place(band, i - layout.x.start(band)) : i;
    layout.x_weights[i] = layout.x.weight(band);
  });
}

/// The memory that `set_layout` needs.
inline int64_t layout_bytes(BrickShape const& shape) {
  Layout layout;
  layout.arrange(shape, nullptr);
  return layout.bytes;
}

}  // namespace latkit::detail::bricks::fast
