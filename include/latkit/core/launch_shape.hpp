// How many threads a GPU gives to each team of a kernel.
#pragma once

namespace latkit {

/// How a GPU shares out a kernel's work; `tune_launch` finds the fastest. It changes no result, and
/// a CPU ignores it. A number is rounded down to a power of two that the kernel allows, and 0 is
/// the kernel's own choice.
struct LaunchShape {
  /// The threads of a team, which is a CUDA thread block or a HIP work-group.
  int threads = 0;
  /// How many of them a stencil lays along axis 0. The others spread along its offsets.
  int row_threads = 0;

  bool operator==(LaunchShape const&) const = default;
};

}  // namespace latkit
