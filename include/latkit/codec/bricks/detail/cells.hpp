// The skewed layout in which bands are transformed and coded.
//
// Sample x of row r is cell `lanes * x + row_stride * r`. The row stride is odd and above `lanes`,
// so each vector of cells holds samples of different rows, and a sample's earlier neighbours lie in
// earlier vectors, at distances that are the same for all samples.
#pragma once

#include <latkit/codec/bricks/detail/team.hpp>
#include <latkit/core/detail/streaming.hpp>

namespace latkit::detail::bricks {

/// Bits of a cell's flags. Those named for an axis are three: add the axis.
namespace flag {
inline constexpr int inside = 0;      ///< the cell holds a sample of the lowest band
inline constexpr int lacks_high = 1;  ///< an odd length has one more low sample than high ones
inline constexpr int before = 4;      ///< there is a sample one place back
inline constexpr int two_before = 7;  ///< and two places back
inline constexpr int after = 10;      ///< there is a sample one place on
inline constexpr int two_after = 13;  ///< and two places on
}  // namespace flag

/// A band's number has a bit for each axis along which it is the high half.
inline constexpr int bands_per_level = 1 << 3;

/// The flag in the sign bit, which is all that `select` reads.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V as_sign(V const& flags, int bit) {
  return flags << (31 - bit);
}

/// All ones where the flag is set.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V has(V const& flags, int bit) {
  return as_sign(flags, bit) >> 31;
}

/// The samples of a 3-D array, wherever they lie.
struct Strided {
  int32_t* first;
  Coord<3> strides;

  KOKKOS_FORCEINLINE_FUNCTION int32_t& operator()(int x, int y, int z) const {
    return first[std::ptrdiff_t{x} * strides[0] + (y * strides[1] + z * strides[2])];
  }
};

KOKKOS_INLINE_FUNCTION Coord<3> dense_strides(Coord<3> const& size) {
  return {1, size[0], size[0] * size[1]};
}

using WideStrides = Kokkos::Array<int64_t, 3>;

KOKKOS_INLINE_FUNCTION WideStrides wide_dense_strides(Coord<3> const& size) {
  return {1, size[0], int64_t{size[0]} * size[1]};
}

template <Team T>
KOKKOS_FUNCTION void copy_samples(T const& team, Coord<3> const& size, Strided to, Strided from) {
  team.assign(size, to, from);
}

/// One layer of `exchange_pairs` on a CPU. Inlined, its loop would run out of registers.
template <bool Merges>
[[gnu::noinline]] void exchange_layer(int width, int rows, Strided whole, Strided even,
                                      std::ptrdiff_t to_odd) {
  auto const move = [](int32_t& spread, int32_t& cell) {
    if (Merges) {
      spread = cell;
    } else {
      cell = spread;
    }
  };
  std::ptrdiff_t const spread_step = whole.strides[0];
  std::ptrdiff_t const cell_step = even.strides[0];
  for (int y = 0; y < rows; ++y) {
    int32_t* spread = &whole(0, y, 0);
    int32_t* cell = &even(0, y, 0);
    int32_t const* const end = cell + width / 2 * cell_step;
    for (; cell != end; cell += cell_step, spread += 2 * spread_step) {
      move(spread[0], cell[0]);
      move(spread[spread_step], cell[to_odd]);
    }
    if (width % 2 != 0) move(*spread, *cell);
  }
}

/// The even samples along x of `whole` are those of `even`, and the odd ones lie `to_odd` further.
template <bool Merges, Team T>
KOKKOS_FUNCTION void exchange_pairs(T const& team, Coord<3> const& size, Strided whole,
                                    Strided even, std::ptrdiff_t to_odd) {
  if constexpr (!std::same_as<T, Solo>) {
    auto const cell = [=](int x, int y, int z) -> int32_t& {
      return (&even(x >> 1, y, z))[(x & 1) * to_odd];
    };
    if constexpr (Merges) return team.assign(size, whole, cell);
    return team.assign(size, cell, whole);
  }
  KOKKOS_IF_ON_HOST((for (int z = 0; z < size[2]; ++z) {
    exchange_layer<Merges>(size[0], size[1], {&whole(0, 0, z), whole.strides},
                           {&even(0, 0, z), even.strides}, to_odd);
  }))
}

/// For a brick's short rows, a call of `memcpy` would take longer than the copy.
[[gnu::always_inline]] inline void copy_row(void* to, void const* from, std::size_t bytes,
                                            std::uintptr_t to_ahead, std::uintptr_t from_ahead) {
  using Block = simd::Unaligned<simd::Register<int32_t, 8>>;
  constexpr std::size_t most_bytes = 16 * sizeof(Block);
  if (bytes < sizeof(Block) || bytes > most_bytes) {
    memcpy(to, from, bytes);
    return;
  }
  // A row may start within a cache line.
  simd::prefetch_ahead(to, bytes + 1, to_ahead);
  simd::prefetch_ahead(from, bytes + 1, from_ahead);
  for (std::size_t next = 0; next < bytes; next += sizeof(Block)) {
    // The last block may overlap the one before.
    std::size_t const at = Kokkos::min(next, bytes - sizeof(Block));
    reinterpret_cast<Block*>(static_cast<char*>(to) + at)->value =
        reinterpret_cast<Block const*>(static_cast<char const*>(from) + at)->value;
  }
}

/// Between a brick and the caller's array, whose strides may need 64 bits.
template <Team T, class Bits>
LATKIT_STAGE void copy_values(T const& team, Coord<3> const& size, Bits* to,
                              WideStrides const& to_strides, Bits const* from,
                              WideStrides const& from_strides) {
  if constexpr (!std::same_as<T, Solo>) {
    auto const in = [](auto* first, WideStrides const& strides) {
      return [=](int x, int y, int z) -> auto& {
        return first[x * strides[0] + y * strides[1] + z * strides[2]];
      };
    };
    return team.assign(size, in(to, to_strides), in(from, from_strides));
  }
  bool const by_rows = to_strides[0] == 1 && from_strides[0] == 1;
  std::size_t const bytes = sizeof(Bits) * size[0];
  // The rows lie too far apart for the processor to foresee them.
  auto const ahead = [&](WideStrides const& strides) {
    return static_cast<std::uintptr_t>(size[2] > 1 ? strides[2] : 4 * strides[1]) * sizeof(Bits);
  };
  std::uintptr_t const to_ahead = ahead(to_strides);
  std::uintptr_t const from_ahead = ahead(from_strides);
  team.each({by_rows ? 1 : size[0], size[1], size[2]}, [=](int x, int y, int z) {
    Bits* const out = to + (x * to_strides[0] + y * to_strides[1] + z * to_strides[2]);
    Bits const* const in = from + (x * from_strides[0] + y * from_strides[1] + z * from_strides[2]);
    if (by_rows) {
      KOKKOS_IF_ON_HOST((copy_row(out, in, bytes, to_ahead, from_ahead);))
    } else {
      memcpy(out, in, sizeof(Bits));
    }
  });
}

/// One geometry for all bands of an array that is split along the axes in `split`.
struct CellGrid {
  Coord<3> whole;
  /// Of the lowest band, which is the largest.
  Coord<3> size;
  Coord<3> strides;
  int split = 0;
  /// Axes from this one on hold unrelated rows.
  int linked_axes = 0;
  int cells = 0;

  CellGrid() = default;

  KOKKOS_FUNCTION CellGrid(Coord<3> const& extents, int split_axes, int linked, int lanes)
      : whole(extents), split(split_axes), linked_axes(linked) {
    for (int axis = 0; axis < 3; ++axis) size[axis] = whole[axis] - high_size(axis);
    int const row = Kokkos::max(lanes, size[0]) | 1;
    strides = {lanes, row, row * size[1]};
    cells = ((size[1] * size[2] - 1) * row / lanes + size[0]) * lanes;
  }

  KOKKOS_FUNCTION bool splits(int axis) const { return (split >> axis & 1) != 0; }
  KOKKOS_FUNCTION int high_size(int axis) const {
    return splits(axis) ? along(whole, axis) / 2 : 0;
  }

  KOKKOS_FUNCTION bool has_band(int band) const { return (band & ~split) == 0; }

  KOKKOS_FUNCTION Coord<3> band_size(int band) const {
    Coord<3> result;
    for (int axis = 0; axis < 3; ++axis) {
      result[axis] = (band >> axis & 1) != 0 ? high_size(axis) : size[axis];
    }
    return result;
  }

  /// How far a masked load may reach beyond the cells.
  KOKKOS_FUNCTION int margin() const { return 2 * (strides[0] + strides[1] + strides[2]); }

  template <Team T>
  LATKIT_OUTLINED_STAGE void set_flags(T const& team, int32_t* flags) const {
    team.each(cells, [=](int cell) { flags[cell] = 0; });
    CellGrid const grid = *this;
    team.each({1, size[1], size[2]}, [=](int, int y, int z) {
      int32_t* const row = &Strided{flags, grid.strides}(0, y, z);
      int const bits = grid.axis_flags(1, y) | grid.axis_flags(2, z) | 1 << flag::inside;
      int const width = grid.size[0];
      std::ptrdiff_t const step = grid.strides[0];
      int const middle = bits | grid.axis_flags(0, 2);
      for (int x = 2; x < width - 2; ++x) row[x * step] = middle;
      for (int x = 0; x < width; x = x == 1 ? Kokkos::max(2, width - 2) : x + 1) {
        row[x * step] = bits | grid.axis_flags(0, x);
      }
    });
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION int axis_flags(int axis, int at) const {
    if (axis >= linked_axes) return 0;
    int const left = size[axis] - 1 - at;
    return (int{splits(axis) && at >= high_size(axis)} << flag::lacks_high |
            int{at > 0} << flag::before | int{at > 1} << flag::two_before |
            int{left > 0} << flag::after | int{left > 1} << flag::two_after)
           << axis;
  }
};

/// All ones in the cells that hold a sample of `band`.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V holds_sample(V const& flags, int band) {
  return equals(flags & (1 << flag::inside | band << flag::lacks_high), 1 << flag::inside);
}

/// A brick's own shape. One that is a single line is folded into unrelated rows, which fills the
/// lanes; the last row is padded.
struct BrickShape {
  Coord<3> size;
  int linked_axes = 3;
  /// Without the padding.
  int values = 0;

  BrickShape() = default;

  KOKKOS_FUNCTION explicit BrickShape(Coord<3> const& extents)
      : size(extents), values(static_cast<int>(volume(extents))) {
    constexpr int longest_row = 512;
    if (values != size[0]) return;
    size[1] = static_cast<int>(divide_up(values, longest_row));
    size[0] = static_cast<int>(divide_up(values, size[1]));
    linked_axes = 1;
  }

  KOKKOS_FUNCTION int padded() const { return static_cast<int>(volume(size)); }
  /// The longest list of corrections that a brick may have.
  KOKKOS_FUNCTION int most_corrections() const { return values / 2; }
};

/// The layout of a list of `count` numbers: a row for each lane, one after another.
KOKKOS_INLINE_FUNCTION CellGrid list_grid(int count, int lanes) {
  return {{static_cast<int>(divide_up(count, lanes)), lanes, 1}, 0, 1, lanes};
}

/// The levels of a brick, the finest first, with the places of their arrays.
struct Pyramid {
  static constexpr int most_levels = 8;
  /// An axis with fewer samples is not split again.
  static constexpr int shortest_split = 5;

  struct Level : CellGrid {
    int first_flag = 0;
    int first_value = 0;
  };

  /// The whole brick as one band.
  CellGrid plane;
  Level levels[most_levels];
  int count = 0;
  int flag_cells = 0;
  int value_cells = 0;

  Pyramid() = default;

  KOKKOS_FUNCTION Pyramid(BrickShape const& shape, int lanes)
      : plane(shape.size, 0, shape.linked_axes, lanes) {
    for (Coord<3> size = shape.size; count < most_levels; ++count) {
      int split = 0;
      for (int axis = 0; axis < 3; ++axis) {
        split |= int{axis < shape.linked_axes && size[axis] >= shortest_split} << axis;
      }
      if (split == 0 && count > 0) break;
      CellGrid const grid(size, split, shape.linked_axes, lanes);
      levels[count] = {grid, flag_cells, value_cells};
      flag_cells += grid.cells;
      value_cells += (split + 1) * grid.cells;
      size = grid.size;
    }
  }
};

}  // namespace latkit::detail::bricks
