// Where a window's elements lie. It always has six axes, so that this code compiles only once.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/core/detail/simd_registers.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/detail/patch_finder.hpp>

namespace latkit::detail {

template <int To, int From>
KOKKOS_FUNCTION constexpr Coord<To> resized(Coord<From> const& point, int fill = 0) {
  Coord<To> result = Coord<To>::filled(fill);
  for (int axis = 0; axis < (To < From ? To : From); ++axis) result[axis] = point[axis];
  return result;
}

template <int To, int From>
KOKKOS_FUNCTION constexpr Box<To> resized(Box<From> const& box) {
  return {resized<To>(box.origin), resized<To>(box.extents, 1)};
}

/// Whether an accessor's rows are in the linear order of a box, as a Window needs.
template <class A, int N>
inline constexpr bool has_linear_rows = false;
template <class T, int N>
inline constexpr bool has_linear_rows<StridedAccessor<T, SameOrder>, N> = true;
template <class T, int N>
inline constexpr bool has_linear_rows<StridedAccessor<T, PaddedOrder<N>>, N> = true;

/// From global points to elements. A point's position is linear in its coordinates. It is the
/// element's index, or in a field of one parity, the point's index among those of both parities.
struct Addressing {
  std::int64_t strides[max_axes] = {};
  std::int64_t origin = 0;
  std::int64_t component_stride = 0;
  /// 1 on the axes that the field has.
  WideCoord has;

  // Only for a field of one parity.
  SiteIndexer<max_axes> rows;
  std::int64_t row_stride = 0;
  bool rows_are_paired = false;

  KOKKOS_FUNCTION bool is_halved() const { return rows.parity() != Parity::all; }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t distance(Coord<N> const& offset) const {
    std::int64_t sum = 0;
    // Unrolled, the terms of the slower axes move out of a loop along a row.
    LATKIT_UNROLL_ON_HOST
    for (int axis = 0; axis < N; ++axis) sum += offset[axis] * strides[axis];
    return sum;
  }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t position(Coord<N> const& point) const {
    return origin + distance(point);
  }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t halved_index(std::int64_t at,
                                                        Coord<N> const& point) const {
    return (rows_are_paired ? at >> 1 : counted_row(resized<max_axes>(point))) * row_stride;
  }

  template <int N>
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t index(Coord<N> const& point) const {
    return is_halved() ? halved_index(position(point), point) : position(point);
  }

  // Long and rare, and a stencil would inline it once for each neighbour.
  __attribute__((noinline)) KOKKOS_FUNCTION std::int64_t counted_row(WideCoord point) const {
    return rows.index(point * has);
  }
};

struct WindowShape {
  Addressing addressing;
  /// The sites that a kernel visits: `owned`, or a part of it.
  WideBox box;
  /// The sites that the memory holds, without ghosts.
  WideBox owned;
  WideCoord ghosts;
  WideCoord checkerboard;
  /// Of the lattice.
  WideCoord extents;
  /// A hash of each axis's cuts, so that every rank notices another decomposition.
  WideCoord cuts;
  int components = 1;
  /// The first element of the whole field, and which of its components is this window's first.
  void const* memory = nullptr;
  int first_component = 0;
  std::int64_t memory_bytes = 0;

  KOKKOS_FUNCTION Parity parity() const { return addressing.rows.parity(); }
  KOKKOS_FUNCTION WideBox padded() const {
    return {owned.origin - ghosts, owned.extents + ghosts + ghosts};
  }

  /// Places the first ghost at element 0, with these strides between neighbours and components.
  void set_strides(std::int64_t const* strides, std::int64_t component_stride) {
    std::copy_n(strides, max_axes, addressing.strides);
    addressing.origin = -addressing.distance(padded().origin);
    addressing.component_stride = component_stride;
  }

  /// The same for rows in the linear order of the padded box.
  void set_rows(Parity held, std::int64_t row_stride, std::int64_t component_stride) {
    std::int64_t strides[max_axes] = {held == Parity::all ? row_stride : 1};
    for (int axis = 1; axis < max_axes; ++axis) {
      strides[axis] = strides[axis - 1] * padded().extents[axis - 1];
    }
    set_strides(strides, component_stride);
    addressing.rows = {padded(), checkerboard, held};
    addressing.row_stride = row_stride;
    addressing.rows_are_paired = checkerboard[0] != 0 && padded().extents[0] % 2 == 0;
  }

  void set_memory(void const* first, std::size_t element_bytes) {
    std::int64_t const last = addressing.is_halved()
                                  ? (addressing.rows.size() - 1) * addressing.row_stride
                                  : addressing.distance(padded().extents - ones<max_axes>);
    std::int64_t const elements = last + (components - 1) * addressing.component_stride + 1;
    memory = first;
    memory_bytes = owned.volume() > 0 ? std::max<std::int64_t>(elements, 0) * element_bytes : 0;
  }
};

/// A shape that still needs its strides and memory.
template <int N>
WindowShape shape_on(Lattice<N> const& lattice, int components, Coord<N> const& ghosts) {
  WindowShape shape;
  shape.addressing.has = resized<max_axes>(ones<N>);
  shape.box = shape.owned = resized<max_axes>(lattice.local_box());
  shape.ghosts = resized<max_axes>(ghosts);
  shape.checkerboard = resized<max_axes>(lattice.checkerboard());
  shape.extents = resized<max_axes>(lattice.extents(), 1);
  shape.components = components;
  for (int axis = 0; axis < N; ++axis) {
    shape.cuts[axis] = static_cast<int>(digest(lattice.decomposition().cuts()[axis]));
  }
  return shape;
}

/// `from`, with its axis i as axis `axes[i]`, for i below `count`.
inline WindowShape spread_axes(WindowShape const& from, WideCoord const& axes, int count) {
  auto const spread = [&](WideCoord const& values, int fill) {
    WideCoord result = WideCoord::filled(fill);
    for (int i = 0; i < count; ++i) result[axes[i]] = values[i];
    return result;
  };
  WindowShape shape = from;
  shape.box = {spread(from.box.origin, 0), spread(from.box.extents, 1)};
  shape.owned = {spread(from.owned.origin, 0), spread(from.owned.extents, 1)};
  shape.ghosts = spread(from.ghosts, 0);
  shape.checkerboard = spread(from.checkerboard, 0);
  shape.extents = spread(from.extents, 1);
  shape.cuts = spread(from.cuts, 0);
  shape.addressing.has = spread(from.addressing.has, 0);
  shape.addressing.rows = {shape.padded(), shape.checkerboard, from.parity()};
  std::fill_n(shape.addressing.strides, max_axes, 0);
  for (int i = 0; i < count; ++i) shape.addressing.strides[axes[i]] = from.addressing.strides[i];
  if (from.parity() != Parity::all && !std::is_sorted(axes.values, axes.values + count)) {
    fail_usage("broadcast: the axes of a field of one parity must be in ascending order");
  }
  return shape;
}

}  // namespace latkit::detail
