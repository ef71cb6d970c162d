// How a field's components make the rows of matrices, and how those are applied.
#pragma once

#include <latkit/core/launch_shape.hpp>
#include <latkit/stencil/options.hpp>
#include <optional>

namespace latkit {

/// The diagonals of a banded matrix. Component k of row i is the entry in column `i - lower + k`.
struct Bands {
  /// The number of diagonals below the main one.
  int lower = 0;
  /// The number of diagonals above the main one.
  int upper = 0;
  /// Whether columns beyond the ends of the axis wrap around. Otherwise their entries are not read.
  bool cyclic = false;
};

/// Which matrices a field of entries stands for.
struct MatrixForm {
  /// Without bands the matrices are dense, and component j of row i is the entry in column j.
  std::optional<Bands> bands = {};
  /// Whether to take the conjugate transpose of each matrix.
  bool adjoint = false;
};

/// How `AxisMatrices` are applied.
struct MatrixOptions {
  /// Whether the result replaces the output or is added to it.
  Update update = Update::assign;
  /// How a GPU launches the kernel.
  LaunchShape launch = {};
};

}  // namespace latkit
