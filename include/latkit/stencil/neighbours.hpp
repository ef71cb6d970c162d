// How a functor of `for_each_site` reads a field around its site.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/stencil/window.hpp>
#include <type_traits>

namespace latkit {

/// Read access to a field around one site. Offsets that are literals cost nothing at run time. They
/// must stay within the reach given to `around`, and lead to sites of the field's parity; only a
/// Kokkos that checks bounds checks that. Local, and usable in kernels; throws nothing.
template <class T, int N>
class Neighbours {
 public:
  /// @cond
  // For latkit's own use.
  KOKKOS_FUNCTION Neighbours(T const* data, detail::WindowShape const& shape, bool halved,
                             Coord<N> const& point)
      : data_(data),
        shape_(&shape),
        halved_(halved),
        point_(point),
        position_(shape.addressing.position(point)),
        step_(shape.addressing.strides[0]) {}
  // In a field of both parities. A constant `step` along axis 0 lets a row's loop be vectorised.
  KOKKOS_FUNCTION Neighbours(T const* site, detail::WindowShape const& shape, Coord<N> const& point,
                             std::int64_t step)
      : data_(site), shape_(&shape), halved_(false), point_(point), position_(0), step_(step) {}
  /// @endcond

  /// Where the site itself is, in global coordinates.
  KOKKOS_FUNCTION Coord<N> const& point() const { return point_; }

  /// The site that lies `offset` away.
  KOKKOS_FORCEINLINE_FUNCTION Site<T const, N> at(Coord<N> const& offset) const {
    detail::Addressing const& addressing = shape_->addressing;
#if defined(KOKKOS_ENABLE_DEBUG) || defined(KOKKOS_ENABLE_DEBUG_BOUNDS_CHECK)
    KOKKOS_ASSERT(holds(point_ + offset));
#endif
    std::int64_t there = position_ + offset[0] * step_;
    LATKIT_UNROLL_ON_HOST
    for (int axis = 1; axis < N; ++axis) there += offset[axis] * addressing.strides[axis];
    return {data_ + (halved_ ? addressing.halved_index(there, point_ + offset) : there),
            addressing.component_stride, point_ + offset};
  }

  /// The element `component` of the site that lies `offset` away.
  KOKKOS_FORCEINLINE_FUNCTION T const& operator()(Coord<N> const& offset, int component = 0) const {
    return at(offset)[component];
  }

  /// The site that lies `distance` away along `axis`.
  KOKKOS_FORCEINLINE_FUNCTION Site<T const, N> along(int axis, int distance) const {
    Coord<N> offset;
    for (int i = 0; i < N; ++i) offset[i] = i == axis ? distance : 0;
    return at(offset);
  }

  /// The element `component` of the site itself.
  KOKKOS_FORCEINLINE_FUNCTION T const& operator[](int component) const { return at({})[component]; }

 private:
  KOKKOS_FUNCTION bool holds(Coord<N> const& there) const {
    auto const full = detail::resized<max_axes>(there) * shape_->addressing.has;
    return shape_->padded().contains(full) && shape_->addressing.rows.selects(full);
  }

  T const* data_;
  detail::WindowShape const* shape_;
  bool halved_;
  Coord<N> point_;
  std::int64_t position_;
  std::int64_t step_;
};

/// A field that a functor reads around each site: the result of `around`.
template <class T, int N, MemorySpace Memory>
struct Around {
  /// The number of axes.
  static constexpr int axes = N;
  /// Where the field's elements lie.
  using memory_space = Memory;

  /// What is read.
  Window<T const, N, Memory> field;
  /// How many sites away it is read, at most, along each axis.
  Coord<N> reach;
};

/// Marks `field` as one that a functor of `for_each_site` reads up to `reach` sites away along each
/// axis. The field must outlive the result. Local; throws nothing.
template <StencilOperand F>
Around<std::remove_const_t<typename F::value_type>, F::axes, typename F::memory_space> around(
    F const& field, Coord<F::axes> const& reach) {
  auto const whole = window(field);
  return {{whole.data(), whole.shape()}, reach};
}

}  // namespace latkit
