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

  /// A complex number counts as one.
  int whole_components() const { return components / (is_complex ? 2 : 1); }

  /// Whether the codec has such a type.
  bool has_valid_type() const {
    bool const is_floating = number_kind == codec::NumberKind::floating;
    return value_bytes <= 8 && std::has_single_bit<unsigned>(value_bytes) &&
           (is_complex ? is_floating && value_bytes >= 4 : !is_floating || value_bytes >= 2);
  }

  std::string type_text() const {
    if (number_kind == codec::NumberKind::floating)
      return value_bytes == 2 ? "halves" : value_bytes == 4 ? "floats" : "doubles";
    return concat(number_kind == codec::NumberKind::unsigned_integer ? "unsigned " : "",
                  8 * value_bytes, "-bit integers");
  }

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
    return concat(result, " ", type_text(),
                  components > 1 ? concat(" with ", components, " components") : "");
  }
};

struct Region {
  Sizes origin{};
  /// They count the points that it has.
  Sizes extents{};
  /// The distances between those.
  Sizes steps{1, 1, 1, 1, 1, 1, 1, 1};
};

/// The axes that a brick spans, and its edges along them. Along the others its edge is 1.
struct BrickCut {
  /// A bit for each of 1 to 3 axes.
  int spanned = all_axes;
  Coord<3> edges;

  /// In ascending order.
  std::vector<int> axes() const {
    std::vector<int> result;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      if ((spanned >> axis & 1) != 0) result.push_back(axis);
    }
    return result;
  }

  /// The array's extents along them, and then ones.
  std::array<int64_t, 3> extents_of(ArrayShape const& shape) const {
    std::array<int64_t, 3> extents{1, 1, 1};
    std::ranges::transform(axes(), extents.begin(), [&](int axis) { return shape.extents[axis]; });
    return extents;
  }
};

/// Fills in the zeros of `given`. Where an axis is thin, the others are longer.
inline BrickCut cut_along(ArrayShape const& shape, int spanned, Coord<3> const& given, int usual) {
  auto const extents = BrickCut{spanned}.extents_of(shape);
  Coord<3> edges;
  int growing = 0;
  int64_t values = 1;
  auto const grows = [&](int axis) { return given[axis] == 0 && extents[axis] > usual / 4; };
  for (int axis = 0; axis < 3; ++axis) {
    edges[axis] = given[axis] != 0 ? given[axis] : usual;
    values *= std::clamp<int64_t>(grows(axis) ? usual : extents[axis], 1, std::max(1, edges[axis]));
    growing += grows(axis) ? 1 : 0;
  }
  for (int doublings = 0; growing > 0 && (growing == 1 || doublings < 2); ++doublings) {
    if (values > usual * usual * usual >> growing) break;
    values <<= growing;
    for (int axis = 0; axis < 3; ++axis) edges[axis] *= grows(axis) ? 2 : 1;
  }
  return {spanned, edges};
}

/// Bricks start at multiples of their edges, and the last along an axis takes a remainder of less
/// than half an edge. Their numbers run through the components, and then the axes from x on.
class BrickGrid {
 public:
  BrickGrid(ArrayShape const& shape, BrickCut const& cut) : shape_(shape) {
    // Axes with an edge of 1 make up the number to three.
    for (int axis = 0, spanned = 0, others = std::popcount<unsigned>(cut.spanned);
         axis < most_array_axes; ++axis) {
      bool const is_spanned = (cut.spanned >> axis & 1) != 0;
      edges_[axis] = is_spanned ? cut.edges[spanned] : 1;
      int& place = is_spanned ? spanned : others;
      if (place < std::ssize(order_)) order_[place] = axis;
      ++place;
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
  static bool allows(ArrayShape const& shape, BrickCut const& cut) {
    if (cut.spanned == 0 || std::popcount<unsigned>(cut.spanned) > 3) return false;
    auto const extents = cut.extents_of(shape);
    Coord<3> const& edges = cut.edges;
    int64_t values = 1;
    for (int axis = 0; axis < 3; ++axis) {
      if (edges[axis] < shortest_edge || edges[axis] > most_brick_values) return false;
      values *= std::clamp<int64_t>(extents[axis], 1, edges[axis]);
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
    for (int axis = 0; axis < most_array_axes; ++axis) count *= count_along(box, axis);
    return count;
  }

  /// The number of the `index`th of them.
  int64_t number_in(Region const& box, int64_t index) const {
    int64_t number = index % shape_.components;
    int64_t stride = shape_.components;
    index /= shape_.components;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      int64_t const count = count_along(box, axis);
      // Points that lie further apart than an edge have a brick each.
      int64_t const distance = std::max(box.steps[axis], edges_[axis]);
      number += brick_at(box.origin[axis] + index % count * distance, axis) * stride;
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

  /// The points of `box` that lie in a brick, counted among those of the box.
  Region part_in(Region const& box, int64_t number) const {
    Region const own = region(number);
    Region part;
    for (int axis = 0; axis < most_array_axes; ++axis) {
      auto const points_before = [&](int64_t x) {
        return std::min(box.extents[axis],
                        divide_up(std::max<int64_t>(0, x - box.origin[axis]), box.steps[axis]));
      };
      part.origin[axis] = points_before(own.origin[axis]);
      part.extents[axis] = points_before(own.origin[axis] + own.extents[axis]) - part.origin[axis];
    }
    return part;
  }

  /// In an array that holds `box`; strides count values.
  BrickPlace place(int64_t number, Region const& box, Sizes const& strides,
                   int64_t component_stride) const {
    Region const own = region(number);
    Region const part = part_in(box, number);
    BrickPlace result{.offset = number % shape_.components * component_stride};
    for (int axis = 0; axis < most_array_axes; ++axis)
      result.offset += part.origin[axis] * strides[axis];
    for (int i = 0; i < 3; ++i) {
      int const axis = order_[i];
      result.size[i] = static_cast<int>(own.extents[axis]);
      result.part.origin[i] = static_cast<int>(
          box.origin[axis] + part.origin[axis] * box.steps[axis] - own.origin[axis]);
      result.part.extents[i] = static_cast<int>(part.extents[axis]);
      result.strides[i] = strides[axis];
      result.steps[i] = static_cast<int>(std::min(box.steps[axis], own.extents[axis]));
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
  int64_t brick_at(int64_t x, int axis) const {
    return std::min(x / edges_[axis], counts_[axis] - 1);
  }

  /// How many bricks along an axis hold points of `box`.
  int64_t count_along(Region const& box, int axis) const {
    int64_t const points = box.extents[axis];
    if (points <= 1) return points;
    auto const brick_of = [&](int64_t point) {
      return brick_at(box.origin[axis] + point * box.steps[axis], axis);
    };
    if (box.steps[axis] <= edges_[axis]) return brick_of(points - 1) - brick_of(0) + 1;
    // The last brick may be long enough for two.
    return points - (brick_of(points - 1) == brick_of(points - 2) ? 1 : 0);
  }

  ArrayShape shape_;
  Sizes edges_{};
  Sizes counts_{};
  std::array<int, 3> order_{0, 1, 2};
};

}  // namespace latkit::detail::bricks
