// How a stencil or a sum is applied.
#pragma once

#include <cstdint>
#include <latkit/core/launch_shape.hpp>

namespace latkit {

/// Whether a stencil replaces its output or adds to it.
enum class Update { assign, accumulate };

/// Which of a rank's sites a stencil computes.
enum class Part {
  all,
  interior,  ///< those that read no ghost, and so can be computed during a halo exchange
  boundary   ///< the others
};

/// For `Stencil::apply`.
struct StencilOptions {
  Update update = Update::assign;
  Part part = Part::all;
  /// On a CPU, a tile of about this much output is swept along the axes that the stencil reaches
  /// along, before the next one starts. It changes no result.
  std::int64_t tile_bytes = 4096;
  LaunchShape launch = {};
};

}  // namespace latkit
