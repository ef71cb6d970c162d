// Arrays of wide integers over a whole brick: differences along its axes, and filling its holes.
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
KOKKOS_FUNCTION void for_each_line(T const& team, Coord<3> size, int axis, Body const& body) {
  Coord<3> const strides = dense_strides(size);
  int const length = size[axis];
  size[axis] = 1;
  team.each(size, [=](int x, int y, int z) {
    body(x + y * strides[1] + z * strides[2], strides[axis], length);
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
LATKIT_STAGE void undo_differences(T const& team, Coord<3> const& size, int orders, int64_t* wide) {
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

/// Takes differences for as long as they make the numbers shorter. Returns the orders.
template <Team T>
LATKIT_STAGE int take_best_differences(T const& team, BrickShape const& shape, int64_t* wide) {
  Coord<3> const size = shape.size;
  int64_t bits = team.template sum<int64_t>(
      shape.padded(), [=](int i) { return bit_length(magnitude_of(wide[i])); });
  int orders = 0;
  for (int order = 0; order < most_order; ++order) {
    for (int axis = 0; axis < shape.linked_axes; ++axis) {
      if (order_along(orders, axis) < order) continue;
      int const stride = dense_strides(size)[axis];
      int const period = stride * size[axis];
      int64_t const after = team.template sum<int64_t>(shape.padded(), [=](int i) {
        return bit_length(
            magnitude_of(wrapping_subtract(wide[i], i % period < stride ? 0 : wide[i - stride])));
      });
      if (after >= bits) continue;
      take_differences(team, size, axis, wide);
      bits = after;
      orders += 1 << order_bits * axis;
    }
  }
  return orders;
}

/// Gives the samples that have a label smooth values, so that they cost their neighbours few bits.
/// Lines between known samples come first, and are then relaxed.
template <Team T>
LATKIT_STAGE void fill_holes(T const& team, BrickShape const& shape, int32_t const* labels,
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
      for (int axis = 0; axis < axes; ++axis) {
        for (int side = -1; side <= 1; side += 2) {
          if (at[axis] + side < 0 || at[axis] + side >= size[axis]) continue;
          sum += samples[i + side * strides[axis]];
          ++count;
        }
      }
      samples[i] = sum / count;
    });
  }
}

}  // namespace latkit::detail::bricks
