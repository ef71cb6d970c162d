// Arrays of integers over a whole brick: predicting them from their neighbours, and filling holes.
#pragma once

#include <latkit/codec/bricks/detail/cells.hpp>
#include <latkit/codec/bricks/detail/values.hpp>

namespace latkit::detail::bricks {

/// "Orders" say how often each axis is differenced, in so many bits each, the first axis lowest.
inline constexpr int order_bits = 2;
inline constexpr int most_order = (1 << order_bits) - 1;

KOKKOS_FORCEINLINE_FUNCTION int order_along(int orders, int axis) {
  return orders >> order_bits * axis & most_order;
}

KOKKOS_FORCEINLINE_FUNCTION int64_t wrapping_add(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

KOKKOS_FORCEINLINE_FUNCTION int64_t wrapping_subtract(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

/// `body(first, stride, length)` for each line along `axis`.
template <Team T, class Body>
LATKIT_STAGE void for_each_line(T const& team, Coord<3> size, int axis, Body const& body) {
  Coord<3> const strides = dense_strides(size);
  int const length = along(size, axis);
  int const stride = along(strides, axis);
  for (int i = 0; i < 3; ++i) size[i] = i == axis ? 1 : size[i];
  team.each(size, [=](int x, int y, int z) {
    body(x + y * strides[1] + z * strides[2], stride, length);
  });
}

template <Team T>
LATKIT_STAGE void take_differences(T const& team, Coord<3> const& size, int axis, int64_t* wide) {
  for_each_line(team, size, axis, [=](int first, int stride, int length) {
    for (int i = first + (length - 1) * stride; i > first; i -= stride) {
      wide[i] = wrapping_subtract(wide[i], wide[i - stride]);
    }
  });
}

template <Team T>
LATKIT_OUTLINED_STAGE void undo_differences(T const& team, Coord<3> const& size, int orders,
                                            int64_t* wide) {
  for (int axis = 0; axis < 3; ++axis) {
    for (int order = 0; order < order_along(orders, axis); ++order) {
      for_each_line(team, size, axis, [=](int first, int stride, int length) {
        for (int i = first + stride; i < first + length * stride; i += stride) {
          wide[i] = wrapping_add(wide[i], wide[i - stride]);
        }
      });
    }
  }
}

/// The sizes of a row's numbers.
struct RowBits {
  int total = 0;
  int nonzero = 0;
  uint64_t joined = 0;

  KOKKOS_FORCEINLINE_FUNCTION void add(int64_t number) {
    total += bit_length(magnitude_of(number));
    nonzero += number != 0 ? 1 : 0;
    joined |= static_cast<uint64_t>(number);
  }
  /// The low bits that are zero in all.
  KOKKOS_FORCEINLINE_FUNCTION int shift() const {
    return Kokkos::Experimental::countr_zero_builtin(joined) % 64;
  }
};

/// About how many bits the numbers have once they are differenced along `axis`, or as they are if
/// that is negative. It looks at a sample of the rows.
template <Team T>
LATKIT_STAGE int64_t estimate_bits(T const& team, Coord<3> const size, int axis,
                                   int64_t const* wide) {
  int const rows = size[1] * size[2];
  int const skip = rows < 64 ? 1 : size[1] % 3 != 0 ? 3 : 5;
  int const stride = axis < 0 ? 0 : along(dense_strides(size), axis);
  return skip * team.template sum<int64_t>(rows / skip, [=](int sampled) {
    int const row = sampled * skip + skip / 2;
    int64_t const* const own = wide + row * size[0];
    bool const has_before =
        axis == 0 || (axis > 0 && (axis == 1 ? row % size[1] : row / size[1]) > 0);
    auto const at = [=](int x) {
      return wrapping_subtract(own[x], has_before ? own[x - stride] : 0);
    };
    RowBits bits;
    for (int x = 1; x < size[0]; ++x) bits.add(at(x));
    return bit_length(magnitude_of(axis == 0 ? own[0] : at(0))) + bits.total -
           bits.shift() * bits.nonzero;
  });
}

struct Differences {
  int orders;
  int64_t bits;
};

/// Takes differences for as long as they make the numbers shorter.
template <Team T>
LATKIT_OUTLINED_STAGE Differences take_best_differences(T const& team, BrickShape const& shape,
                                                        int64_t* wide) {
  Differences best{0, estimate_bits(team, shape.size, -1, wide)};
  for (int order = 0; order < most_order; ++order) {
    for (int axis = 0; axis < shape.linked_axes; ++axis) {
      if (order_along(best.orders, axis) < order) continue;
      int64_t const bits = estimate_bits(team, shape.size, axis, wide);
      if (bits >= best.bits) continue;
      take_differences(team, shape.size, axis, wide);
      best = {best.orders + (1 << order_bits * axis), bits};
    }
  }
  return best;
}

/// Predicts a vector of cells as the median of three earlier neighbours, which keeps a mask's edges
/// sharp. In the first layer the third is the plane through the nearest ones.
template <Wave W>
KOKKOS_FORCEINLINE_FUNCTION auto median_before(W const& wave, int32_t const* at,
                                               Coord<3> const& strides,
                                               typename W::Ints const& flags) {
  auto const has_left = has(flags, flag::before);
  auto const has_up = has(flags, flag::before + 1);
  auto const has_back = has(flags, flag::before + 2);
  auto const back = wave.load(at - strides[2]) & has_back;
  auto const up = has_up.select(wave.load(at - strides[1]), back);
  auto const left = has_left.select(wave.load(at - strides[0]), up);
  auto const corner = (has_left & has_up).select(wave.load(at - strides[0] - strides[1]), up);
  auto const third = has_back.select(back, left + up - corner);
  return greatest(least(left, up), least(greatest(left, up), third));
}

template <Team T>
LATKIT_FLAT_STAGE void subtract_medians(T const& team, CellGrid const& grid, int32_t const* flags,
                                        int32_t const* from, int32_t* to) {
  team.each_vector(grid.cells, [=, strides = grid.strides](auto wave, int cell) {
    auto const median = median_before(wave, from + cell, strides, wave.load(flags + cell));
    wave.store(to + cell, wave.load(from + cell) - median);
  });
}

/// The inverse, in place.
template <Team T>
LATKIT_FLAT_STAGE void add_medians(T const& team, CellGrid const grid, int32_t const* flags,
                                   int32_t* values) {
  team.in_lanes(grid.strides[0], [&](auto const wave) {
    for (int cell = 0; cell < grid.cells; cell += wave.lanes()) {
      auto const median = median_before(wave, values + cell, grid.strides, wave.load(flags + cell));
      wave.store(values + cell, wave.load(values + cell) + median);
      wave.sync();
    }
  });
}

/// Gives the samples that have a label smooth values, so that they cost their neighbours few bits.
/// Lines between known samples come first, and are then relaxed.
template <Team T>
LATKIT_OUTLINED_STAGE void fill_holes(T const& team, BrickShape const& shape, int32_t const* labels,
                                      int32_t* samples, int32_t* unknown) {
  Coord<3> const size = shape.size;
  team.each(shape.padded(), [=](int i) { unknown[i] = labels[i]; });
  for (int axis = 0; axis < 3; ++axis) {
    for_each_line(team, size, axis, [=](int first, int stride, int length) {
      int last = -1;
      for (int next = 0; next <= length; ++next) {
        if (next < length ? unknown[first + next * stride] != 0 : last < 0) continue;
        int64_t const from = samples[first + (last < 0 ? next : last) * stride];
        int64_t const to = next < length ? samples[first + next * stride] : from;
        for (int i = last + 1; i < next; ++i) {
          samples[first + i * stride] =
              static_cast<int32_t>(from + (to - from) * (i - last) / (next - last));
          unknown[first + i * stride] = 0;
        }
        last = next;
      }
    });
  }
  Coord<3> const strides = dense_strides(size);
  int const axes = shape.linked_axes;
  constexpr int sweeps = 16;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    team.each(size, [=](int x, int y, int z) {
      int const i = x + y * strides[1] + z * strides[2];
      if ((x + y + z + sweep) % 2 != 0 || labels[i] == 0) return;
      Coord<3> const at{x, y, z};
      int sum = 0;
      int count = 0;
      for (int axis = 0; axis < 3; ++axis) {
        for (int side = -1; side <= 1; side += 2) {
          if (axis >= axes || at[axis] + side < 0 || at[axis] + side >= size[axis]) continue;
          sum += samples[i + side * strides[axis]];
          ++count;
        }
      }
      samples[i] = sum / count;
    });
  }
}

}  // namespace latkit::detail::bricks
