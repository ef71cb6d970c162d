// The memory behind a chain's intermediate results.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <latkit/core/concepts.hpp>
#include <latkit/stencil/detail/window_shape.hpp>
#include <string>

namespace latkit::detail {

/// The memory of one intermediate result.
template <MemorySpace Memory>
struct ScratchMemory {
  void const* chain;
  std::string label;
  std::size_t element_bytes;
  /// Its strides and memory are set for a largest block that starts at the local box's origin.
  WindowShape shape;
  Kokkos::View<unsigned char*, Memory> bytes = {};

  /// The slices of `block`, each as wide as this lattice has them.
  WideBox box_for(WideBox block, int inner_axes) const {
    for (int axis = 0; axis < inner_axes; ++axis) {
      block.origin[axis] = shape.owned.origin[axis];
      block.extents[axis] = shape.owned.extents[axis];
    }
    return block;
  }
};

}  // namespace latkit::detail
