// Points, extents and boxes. Axis 0 runs fastest in every linear index.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/error.hpp>
#include <optional>
#include <string>

namespace latkit {

/// The most axes that a lattice may have.
inline constexpr int max_axes = 6;

/// One integer per axis: a point, extents or flags. Its members are local, and throw nothing.
template <int N>
  requires(N >= 1 && N <= max_axes)
struct Coord {
  int values[N] = {};

  KOKKOS_FUNCTION constexpr int& operator[](int axis) { return values[axis]; }
  KOKKOS_FUNCTION constexpr int operator[](int axis) const { return values[axis]; }

  KOKKOS_FUNCTION static constexpr Coord filled(int value) {
    Coord result;
    for (int axis = 0; axis < N; ++axis) result[axis] = value;
    return result;
  }

  KOKKOS_FUNCTION friend constexpr bool operator==(Coord const& a, Coord const& b) {
    for (int axis = 0; axis < N; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }
  KOKKOS_FUNCTION friend constexpr Coord operator+(Coord a, Coord const& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] += b[axis];
    return a;
  }
  KOKKOS_FUNCTION friend constexpr Coord operator-(Coord a, Coord const& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] -= b[axis];
    return a;
  }
  KOKKOS_FUNCTION friend constexpr Coord operator*(Coord a, Coord const& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] *= b[axis];
    return a;
  }
  KOKKOS_FUNCTION friend constexpr Coord operator/(Coord a, Coord const& b) {
    for (int axis = 0; axis < N; ++axis) a[axis] /= b[axis];
    return a;
  }
};

/// The product of the extents. Local, and usable in kernels; throws nothing.
template <int N>
KOKKOS_FUNCTION constexpr std::int64_t volume(Coord<N> const& extents) {
  std::int64_t product = 1;
  for (int axis = 0; axis < N; ++axis) product *= extents[axis];
  return product;
}

/// The number of a point, with axis 0 fastest. Local, and usable in kernels; throws nothing.
template <int N>
KOKKOS_FUNCTION constexpr std::int64_t linear_index(Coord<N> const& point,
                                                    Coord<N> const& extents) {
  std::int64_t index = 0;
  for (int axis = N - 1; axis >= 0; --axis) index = index * extents[axis] + point[axis];
  return index;
}

/// The inverse of `linear_index`. Local, and usable in kernels; throws nothing.
template <int N>
KOKKOS_FUNCTION constexpr Coord<N> point_at(std::int64_t index, Coord<N> const& extents) {
  Coord<N> point;
  for (int axis = 0; axis < N - 1; ++axis) {
    point[axis] = static_cast<int>(index % extents[axis]);
    index /= extents[axis];
  }
  point[N - 1] = static_cast<int>(index);
  return point;
}

/// Entry i of the result is `point[axes[i]]`. Local, and usable in kernels; throws nothing.
template <int N, int M>
KOKKOS_FUNCTION constexpr Coord<M> select_axes(Coord<N> const& point, Coord<M> const& axes) {
  Coord<M> result;
  for (int axis = 0; axis < M; ++axis) result[axis] = point[axes[axis]];
  return result;
}

/// Whether every entry of `parts` is positive and divides that of `whole`. Local; throws nothing.
template <int N>
constexpr bool divides(Coord<N> const& parts, Coord<N> const& whole) {
  for (int axis = 0; axis < N; ++axis) {
    if (parts[axis] < 1 || whole[axis] % parts[axis] != 0) return false;
  }
  return true;
}

/// As "8.8.8.16". Local; throws nothing.
template <int N>
std::string to_string(Coord<N> const& point) {
  std::string text = detail::concat(point[0]);
  for (int axis = 1; axis < N; ++axis) text += detail::concat(".", point[axis]);
  return text;
}

/// The points from `origin` up to, but excluding, `origin + extents`. Its members are local, and
/// throw nothing.
template <int N>
struct Box {
  Coord<N> origin;
  Coord<N> extents;

  KOKKOS_FUNCTION constexpr std::int64_t volume() const { return latkit::volume(extents); }

  KOKKOS_FUNCTION constexpr bool contains(Coord<N> const& point) const {
    for (int axis = 0; axis < N; ++axis) {
      if (point[axis] < origin[axis] || point[axis] - origin[axis] >= extents[axis]) return false;
    }
    return true;
  }

  KOKKOS_FUNCTION constexpr Coord<N> point(std::int64_t index) const {
    return origin + point_at(index, extents);
  }

  KOKKOS_FUNCTION constexpr std::int64_t index(Coord<N> const& point) const {
    return linear_index(point - origin, extents);
  }

  KOKKOS_FUNCTION friend constexpr bool operator==(Box const& a, Box const& b) {
    return a.origin == b.origin && a.extents == b.extents;
  }
};

/// The points that are in both. Local, and usable in kernels; throws nothing.
template <int N>
KOKKOS_FUNCTION constexpr Box<N> intersect(Box<N> const& a, Box<N> const& b) {
  Box<N> common;
  for (int axis = 0; axis < N; ++axis) {
    int const end = Kokkos::min(a.origin[axis] + a.extents[axis], b.origin[axis] + b.extents[axis]);
    common.origin[axis] = Kokkos::max(a.origin[axis], b.origin[axis]);
    common.extents[axis] = Kokkos::max(0, end - common.origin[axis]);
  }
  return common;
}

namespace detail {

/// Sizes up to this leave room for sums of a few of them in 64 bits.
inline constexpr std::int64_t max_size = std::int64_t{1} << 60;

/// The product of non-negative factors, or nothing if it exceeds `max_size`.
inline std::optional<std::int64_t> checked_product(std::initializer_list<std::int64_t> factors) {
  std::int64_t product = 1;
  for (std::int64_t const factor : factors) {
    if (factor != 0 && product > max_size / factor) return std::nullopt;
    product *= factor;
  }
  return product;
}

template <int N>
std::optional<std::int64_t> checked_volume(Coord<N> const& extents) {
  std::optional<std::int64_t> product = 1;
  for (int axis = 0; axis < N && product; ++axis) {
    product = checked_product({*product, extents[axis]});
  }
  return product;
}

KOKKOS_INLINE_FUNCTION constexpr std::int64_t divide_up(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

/// Where share `part` of `parts` nearly equal shares of `count` things starts.
KOKKOS_INLINE_FUNCTION constexpr std::int64_t share_start(std::int64_t count, std::int64_t part,
                                                          std::int64_t parts) {
  return count / parts * part + Kokkos::min(part, count % parts);
}

/// Cuts a box into tiles of bounded volume that are each a run of the box's linear order.
template <int N>
class Tiling {
 public:
  Tiling(Box<N> const& box, std::int64_t max_volume) : box_(box) {
    for (int axis = 0; axis < N; ++axis) {
      int const extent = box.extents[axis];
      tile_[axis] = static_cast<int>(
          Kokkos::max<std::int64_t>(1, Kokkos::min<std::int64_t>(extent, max_volume)));
      max_volume = extent > 0 ? max_volume / extent : 0;
      counts_[axis] = static_cast<int>(divide_up(extent, tile_[axis]));
    }
  }

  std::int64_t size() const { return volume(counts_); }
  std::int64_t max_volume() const { return size() > 0 ? volume(tile_) : 0; }

  /// Empty from `size()` on, so that ranks with few tiles can keep step with the others.
  Box<N> operator[](std::int64_t index) const {
    if (index >= size()) return {};
    return intersect(box_, Box<N>{box_.origin + point_at(index, counts_) * tile_, tile_});
  }

 private:
  Box<N> box_;
  Coord<N> tile_;
  Coord<N> counts_;
};

}  // namespace detail
}  // namespace latkit
