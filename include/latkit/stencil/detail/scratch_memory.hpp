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
};

}  // namespace latkit::detail
