// How an array is cut into bricks, and how they are numbered.
#pragma once

#include <algorithm>
#include <array>
#include <latkit/codec/bricks/detail/brick_coder.hpp>
#include <latkit/codec/bricks/number_kind.hpp>

namespace latkit::detail::bricks {

/// Limits of the format.
inline constexpr int most_array_axes = 8;
inline constexpr int shortest_edge = 4;
inline constexpr int most_brick_values = 1 << 21;
/// A brick's axes with at least so many values come first in its own order.
inline constexpr int long_edge = 16;

/// One number for each axis, x first.
using Sizes = std::array<int64_t, most_array_axes>;

struct ArrayShape {
  int axes = 1;
  /// 1 beyond `axes`.
  Sizes extents{1, 1, 1, 1, 1, 1, 1, 1};
  int components = 1;
  int value_bytes = 4;
  /// These two only say how to present the values in a .npy file.
  bool is_complex = false;
  bool is_fortran = false;
  codec::NumberKind number_kind = codec::NumberKind::floating;

  /// Nothing if that is above 2^60.
  std::optional<int64_t> bytes() const {
    std::optional<int64_t> product = int64_t{components} * value_bytes;
    for (int64_t const extent : extents)
      product = product ? checked_product({*product, extent}) : product;
    return product;
  }

  std::string text() const {
    std::string result = concat(extents[0]);
    for (int axis = 1; axis < axes; ++axis) result += concat("x", extents[axis]);
    return concat(result, value_bytes == 4 ? " floats" : " doubles",
                  components > 1 ? concat(" with ", components, " components") : "");
  }
};

struct Region {
  Sizes origin{};
  Sizes extents{};
};

/// Fills in the zeros of `given`. Where an axis is thin, the others are longer.
inline Coord<3> choose_edges(ArrayShape const& shape, Coord<3> const& given, int usual) {
  Coord<3> edges;
  int growing = 0;
  int64_t values = 1;
  auto const grows = [&](int axis) { return given[axis] == 0 && shape.extents[axis] > usual / 4; };
  for (int axis = 0; axis < 3; ++axis) {
    edges[axis] = given[axis] != 0 ? given[axis] : usual;
    values *=
        std::clamp<int64_t>(grows(axis) ? usual : shape.extents[axis], 1, std::max(1, edges[axis]));
    growing += grows(axis) ? 1 : 0;
  }
  for (int doublings = 0; growing > 0 && (growing == 1 || doublings < 2); ++doublings) {
    if (values > usual * usual * usual >> growing) break;
    values <<= growing;
    for (int axis = 0; axis < 3; ++axis) edges[axis] *= grows(axis) ? 2 : 1;
  }
  return edges;
}

/// Bricks start at multiples of their edges, and the last along an axis takes a remainder of less
/// than half an edge. Their numbers run through the components, then x, y, z and the batch.
class BrickGrid {
 public:
  BrickGrid(ArrayShape const& shape, Coord<3> const& edges) : shape_(shape) {
    for (int axis = 0; axis < most_array_axes; ++axis) {
      edges_[axis] = axis < 3 ? edges[axis] : 1;
      int64_t const extent = shape.extents[axis];
      counts_[axis] =
          std::max(std::min<int64_t>(extent, 1), (extent + edges_[axis] / 2) / edges_[axis]);
    }
    // Lanes fill best if a brick's first axis is long, and flat bricks must look alike.
    auto const rank = [&](int axis) {
      int64_t const extent = std::min(shape.extents[axis], edges_[axis]);
      return extent >= long_edge ? 0 : extent > 1 ? 1 : 2;
    };
    // An insertion sort, which is stable. The standard's takes long to compile.
    for (int i = 1; i < std::ssize(order_); ++i) {
      for (int j = i; j > 0 && rank(order_[j]) < rank(order_[j - 1]); --j)
        std::swap(order_[j], order_[j - 1]);
    }
  }

  /// Whether a brick with these edges is within the limits.
  static bool allows(ArrayShape const& shape, Coord<3> const& edges) {
    int64_t values = 1;
    for (int axis = 0; axis < 3; ++axis) {
      if (edges[axis] < shortest_edge || edges[axis] > most_brick_values) return false;
      values *= std::clamp<int64_t>(shape.extents[axis], 1, edges[axis]);
      if (values > most_brick_values) return false;
    }
    return true;
  }

  ArrayShape const& shape() const { return shape_; }
  Region whole() const { return {{}, shape_.extents}; }
  int64_t size() const { return count_in(whole()); }

  /// How many bricks touch `box`.
  int64_t count_in(Region const& box) const {
    int64_t count = shape_.components;
    for (int axis = 0; axis < most_array_axes; ++axis) count *= span_of(box, axis).second;
    return count;
  }

  /// The number of the `index`th of them.
  int64_t number_in(Region const& box, int64_t index) const {
    int64_t number = index % shape_.components;
    int64_t stride = shape_.components;
    index /= shape_.components;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      auto const [first, count] = span_of(box, axis);
      number += (first + index % count) * stride;
      index /= count;
      stride *= counts_[axis];
    }
    return number;
  }

  Region region(int64_t number) const {
    Region result;
    number /= shape_.components;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      int64_t const at = number % counts_[axis];
      number /= counts_[axis];
      result.origin[axis] = at * edges_[axis];
      result.extents[axis] =
          at + 1 < counts_[axis] ? edges_[axis] : shape_.extents[axis] - at * edges_[axis];
    }
    return result;
  }

  /// In an array that holds `box`; strides count values.
  BrickPlace place(int64_t number, Region const& box, Sizes const& strides,
                   int64_t component_stride) const {
    Region const own = region(number);
    BrickPlace result{.offset = number % shape_.components * component_stride};
    for (int axis = 0; axis < most_array_axes; ++axis) {
      result.offset += std::max<int64_t>(0, own.origin[axis] - box.origin[axis]) * strides[axis];
    }
    for (int i = 0; i < 3; ++i) {
      int const axis = order_[i];
      int64_t const first = std::max<int64_t>(0, box.origin[axis] - own.origin[axis]);
      int64_t const end =
          std::min(own.extents[axis], box.origin[axis] + box.extents[axis] - own.origin[axis]);
      result.size[i] = static_cast<int>(own.extents[axis]);
      result.part.origin[i] = static_cast<int>(first);
      result.part.extents[i] = static_cast<int>(end - first);
      result.strides[i] = strides[axis];
    }
    return result;
  }

  /// The array's axis that is a brick's `i`th.
  int axis(int i) const { return order_[i]; }

  WorkspaceSize workspace_size(int lanes) const {
    WorkspaceSize result;
    for (int corner = 0; corner < 8 && size() > 0; ++corner) {
      Coord<3> extents;
      for (int i = 0; i < 3; ++i) {
        int const own = order_[i];
        bool const is_last = (corner >> i & 1) != 0 || counts_[own] == 1;
        extents[i] = static_cast<int>(
            is_last ? shape_.extents[own] - (counts_[own] - 1) * edges_[own] : edges_[own]);
      }
      result.include(BrickShape(extents), lanes);
    }
    return result;
  }

  /// As "x 32:64, y 0:32", for a message.
  std::string describe(int64_t number) const {
    Region const own = region(number);
    std::string text = concat("brick ", number, " (");
    for (int axis = 0; axis < shape_.axes; ++axis) {
      text +=
          concat(axis > 0 ? "," : "", own.origin[axis], ":", own.origin[axis] + own.extents[axis]);
    }
    return text + ")";
  }

 private:
  /// The first brick along an axis that touches `box`, and how many do.
  std::pair<int64_t, int64_t> span_of(Region const& box, int axis) const {
    if (box.extents[axis] == 0) return {0, 0};
    auto const at = [&](int64_t x) { return std::min(x / edges_[axis], counts_[axis] - 1); };
    int64_t const first = at(box.origin[axis]);
    return {first, at(box.origin[axis] + box.extents[axis] - 1) - first + 1};
  }

  ArrayShape shape_;
  Sizes edges_{};
  Sizes counts_{};
  std::array<int, 3> order_{0, 1, 2};
};

}  // namespace latkit::detail::bricks
