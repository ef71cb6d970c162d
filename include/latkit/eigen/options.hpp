// The options of block algebra, deflation and compression.
#pragma once

#include <cstdint>
#include <latkit/core/launch.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/plan/transport.hpp>
#include <optional>

namespace latkit {

/// For `project`, `promote`, `set_vectors`, `orthonormalize` and `reconstruct`. All ranks pass the
/// same ones.
struct AlgebraOptions {
  /// A basis or coefficients that the execution space cannot reach stream through buffers of this
  /// size, or of two blocks or two coarse vectors if that is more. A GPU takes as much again to
  /// arrange fields by block.
  std::int64_t buffer_bytes = 256 << 20;
  /// `staged` streams them even where they can be reached.
  Transport transport = Transport::automatic;
  /// How a GPU shares out the products. It changes no result.
  LaunchShape launch = {};
};

/// For `deflate` and `apply_spectral`. All ranks pass the same ones.
struct DeflateOptions {
  /// Use only so many eigenvectors, the first ones. By default all are used.
  std::optional<int> modes = {};
  /// The size of the buffers for a set that the execution space cannot reach; see AlgebraOptions.
  std::int64_t buffer_bytes = AlgebraOptions().buffer_bytes;
  /// `staged` streams the set through those buffers even where it can be reached.
  Transport transport = Transport::automatic;
  /// How a GPU shares out the products. It changes no result.
  LaunchShape launch = {};
};

/// For `amplitudes`, `combine` and `modes_of`. All ranks pass the same ones.
struct ModeOptions {
  /// The number of the first eigenvector that is used, from 0.
  int first = 0;
  /// How many are used. By default `combine` takes one for each coefficient, and the others all
  /// from `first` on.
  std::optional<int> modes = {};
  /// How a set that the execution space cannot reach is streamed, and the launch shape.
  AlgebraOptions algebra = {};
};

/// For `precondition`. All ranks pass the same ones.
struct PreconditionOptions {
  /// Eigenvalues below this are lifted to it. By default it is the largest that is used.
  std::optional<double> ceiling = {};
  /// Use only so many eigenvectors, the first ones. By default all are used.
  std::optional<int> modes = {};
  /// How a set that the execution space cannot reach is streamed, and the launch shape.
  AlgebraOptions algebra = {};
};

/// For `compress` and `smallest_basis`. All ranks pass the same ones.
struct CompressOptions {
  /// The number of basis vectors: at least 1, and no more than the source has vectors, or one
  /// vector has elements in a block. Only `smallest_basis` accepts the default.
  int nbasis = 0;
  /// Whether the basis is the first `nbasis` vectors, or is fitted to all of them.
  BasisKind kind = BasisKind::leading;
  /// How many basis vectors a later save will keep in 32 bits; by default all. It affects only the
  /// reported size of the files, and which sizes `smallest_basis` takes GPT to read.
  std::optional<int> nsingle = {};
  /// Vectors read at a time; at least 1. Twice as many fine fields are held.
  int batch = 16;
  /// Directions that the search for an optimal basis keeps: at least `nbasis`; by default twice
  /// that and at least 128. The result is exact if there are no more vectors than that. The search
  /// needs memory for half as many again.
  std::optional<int> search = {};
  /// `staged` streams the basis through buffers, as in AlgebraOptions.
  Transport transport = Transport::automatic;
  /// How a GPU shares out the products. It changes no result.
  LaunchShape launch = {};
};

}  // namespace latkit
