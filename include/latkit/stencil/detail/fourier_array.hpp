// The operands of a transform along one axis, without their types.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/stencil/detail/window_shape.hpp>

namespace latkit::detail {

/// A box of real or complex numbers. Strides count reals.
template <class Real>
struct FourierArray {
  Real* data = nullptr;
  WideBox box;
  std::int64_t strides[max_axes] = {};
  std::int64_t component_stride = 0;
  int components = 1;
  /// 1 for real numbers, and 2 for complex ones.
  int parts = 2;

  /// `offset` counts from the box's origin.
  KOKKOS_FORCEINLINE_FUNCTION Real* at(WideCoord const& offset, int component) const {
    std::int64_t index = component * component_stride;
    for (int axis = 0; axis < max_axes; ++axis) index += offset[axis] * strides[axis];
    return data + index;
  }

  /// Leaves no gaps, with axis 0 fastest.
  void make_dense(bool site_major) {
    std::int64_t stride = site_major ? std::int64_t{components} * parts : parts;
    for (int axis = 0; axis < max_axes; ++axis) {
      strides[axis] = stride;
      stride *= box.extents[axis];
    }
    component_stride = site_major ? parts : stride;
  }

  bool is_dense_site_major() const {
    FourierArray dense = *this;
    dense.make_dense(true);
    bool same = components == 1 || component_stride == dense.component_stride;
    for (int axis = 0; axis < max_axes; ++axis) {
      same &= box.extents[axis] == 1 || strides[axis] == dense.strides[axis];
    }
    return same;
  }
};

/// Which elements of an FFT's line an array holds: the `first` ones and the last ones.
struct KeptElements {
  int length;
  int first;
  int count;

  KOKKOS_FUNCTION int dropped() const { return length - count; }
};

/// A transform along one axis.
struct FourierAxis {
  int axis = 0;
  int points = 1;
  /// Those that are kept.
  int modes = 1;
  bool is_real = false;
  double forward_scale = 1;
  double backward_scale = 1;

  int grid_parts() const { return is_real ? 1 : 2; }
  KeptElements kept_points() const { return {points, points, points}; }
  KeptElements kept_modes() const {
    if (is_real) return {points / 2 + 1, modes, modes};
    return {points, (modes + 1) / 2, modes};
  }

  /// The extents of the lines that make up `box`.
  WideCoord lines_of(WideBox const& box) const {
    WideCoord extents = box.extents;
    extents[axis] = 1;
    return extents;
  }

  /// Whether `mode` has a real amplitude. cuFFT's result is undefined unless it does.
  KOKKOS_FUNCTION bool is_own_conjugate(int mode) const {
    return is_real && (mode == 0 || 2 * mode == points);
  }
};

/// The grid values between the two transforms of `FourierPlan::pointwise`. Strides count elements.
template <class Real>
struct GridLines {
  Real* out;
  /// The components of all inputs, in order.
  Real const* in;
  std::int64_t component_stride;
  /// One line on a CPU, and all lines on a GPU.
  WideBox box;
  int axis;
  bool is_interleaved;
};

}  // namespace latkit::detail
