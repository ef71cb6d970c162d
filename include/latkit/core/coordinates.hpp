// Points, extents and boxes. Axis 0 runs fastest in every linear index.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/sizes.hpp>
#include <latkit/core/error.hpp>
#include <optional>
#include <string>

namespace latkit {

/// The most axes that a lattice may have.
inline constexpr int max_axes = 6;

/// One integer per axis: a point, extents or flags. Arithmetic works axis by axis. Its members are
/// local, are usable in kernels, and throw nothing.
template <int N>
  requires(N >= 1 && N <= max_axes)
struct Coord {
  /// The entry of each axis; zero by default.
  int values[N] = {};

  KOKKOS_FUNCTION constexpr int& operator[](int axis) { return values[axis]; }
  KOKKOS_FUNCTION constexpr int operator[](int axis) const { return values[axis]; }

  /// `value` on every axis.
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

/// The product of the `extents`. Local, and usable in kernels; throws nothing.
template <int N>
KOKKOS_FUNCTION constexpr std::int64_t volume(Coord<N> const& extents) {
  std::int64_t product = 1;
  for (int axis = 0; axis < N; ++axis) product *= extents[axis];
  return product;
}

/// The number of `point` in a box of these `extents` that starts at 0, with axis 0 fastest. Local,
/// and usable in kernels; throws nothing.
template <int N>
KOKKOS_FUNCTION constexpr std::int64_t linear_index(Coord<N> const& point,
                                                    Coord<N> const& extents) {
  std::int64_t index = 0;
  for (int axis = N - 1; axis >= 0; --axis) index = index * extents[axis] + point[axis];
  return index;
}

/// The point with number `index` in a box of these `extents`: the inverse of `linear_index`. Local,
/// and usable in kernels; throws nothing.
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

/// The entries of `point` joined by dots, as in "8.8.8.16". Local; throws nothing.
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
  Coord<N> origin;   ///< The lowest corner.
  Coord<N> extents;  ///< The number of points along each axis.

  /// The number of points.
  KOKKOS_FUNCTION constexpr std::int64_t volume() const { return latkit::volume(extents); }

  /// Whether `point` lies in the box.
  KOKKOS_FUNCTION constexpr bool contains(Coord<N> const& point) const {
    for (int axis = 0; axis < N; ++axis) {
      if (point[axis] < origin[axis] || point[axis] - origin[axis] >= extents[axis]) return false;
    }
    return true;
  }

  /// The point with number `index`, from 0 to below `volume()`, with axis 0 fastest.
  KOKKOS_FUNCTION constexpr Coord<N> point(std::int64_t index) const {
    return origin + point_at(index, extents);
  }

  /// The number of `point`, which must lie in the box.
  KOKKOS_FUNCTION constexpr std::int64_t index(Coord<N> const& point) const {
    return linear_index(point - origin, extents);
  }

  KOKKOS_FUNCTION friend constexpr bool operator==(Box const& a, Box const& b) {
    return a.origin == b.origin && a.extents == b.extents;
  }
};

/// The points that are in both `a` and `b`; an extent is 0 if there are none. Local, and usable in
/// kernels; throws nothing.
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

// A constant, because GCC 12 crashes on a call in a default that another default triggers.
template <int N>
inline constexpr Coord<N> ones = Coord<N>::filled(1);

/// 0, 1, 2 and so on.
template <int N>
inline constexpr Coord<N> ascending = [] {
  Coord<N> axes;
  for (int axis = 0; axis < N; ++axis) axes[axis] = axis;
  return axes;
}();

/// The volume, or nothing if it exceeds `max_size`.
template <int N>
std::optional<std::int64_t> checked_volume(Coord<N> const& extents) {
  std::optional<std::int64_t> product = 1;
  for (int axis = 0; axis < N && product; ++axis) {
    product = checked_product({*product, extents[axis]});
  }
  return product;
}

}  // namespace detail
}  // namespace latkit
