// How a stencil or a sum is applied.
#pragma once

#include <cstdint>
#include <latkit/core/launch_shape.hpp>

namespace latkit {

/// Whether a stencil replaces its output or adds to it.
enum class Update {
  assign,     ///< out = result
  accumulate  ///< out += result
};

/// Which of a rank's sites a stencil computes.
enum class Part {
  all,       ///< every site
  interior,  ///< those that read no ghost, and so can be computed during a halo exchange
  boundary   ///< the others
};

/// How `Stencil::apply` runs.
struct StencilOptions {
  /// Whether the result replaces the output or is added to it.
  Update update = Update::assign;
  /// Which sites are computed. The others stay as they are.
  Part part = Part::all;
  /// On a CPU, a tile of about this much output is swept along the axes that the stencil reaches
  /// along, before the next one starts. It must be positive, and changes no result.
  std::int64_t tile_bytes = 4096;
  /// On a GPU, the shape of a tile.
  LaunchShape launch = {};
};

}  // namespace latkit
