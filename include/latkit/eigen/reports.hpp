// What orthonormalising and compressing return.
#pragma once

#include <algorithm>
#include <cstdint>
#include <latkit/eigen/eigen_system.hpp>
#include <vector>

namespace latkit {

/// The linear dependence that `orthonormalize` met. The same on every rank.
struct OrthonormalizeReport {
  /// Blocks in which a vector lay, to rounding, in the span of those before it.
  std::int64_t deficient_blocks = 0;
  /// Such vectors, summed over the blocks. Each was replaced by another orthonormal one.
  std::int64_t dependent_vectors = 0;
};

/// What `compress` lost and saved. The same on every rank, with bytes summed over all of them. Its
/// members are local, and throw nothing.
struct CompressReport {
  /// For each vector, the norm of what was lost over its own. Saving in 16 bits adds about 3e-5.
  std::vector<double> errors;
  /// The size of the vectors as they came.
  std::int64_t original_bytes = 0;
  /// The size of the basis and the coefficients in memory.
  std::int64_t memory_bytes = 0;
  /// Their size when saved with CompressOptions::nsingle.
  std::int64_t file_bytes = 0;
  /// Blocks in which the first `nbasis` vectors were linearly dependent; 0 for an optimal basis.
  std::int64_t deficient_blocks = 0;

  /// How much smaller the files are than the vectors; negative if they are larger.
  std::int64_t saved_bytes() const { return original_bytes - file_bytes; }
  /// The largest of `errors`, or 0 if there are none.
  double max_error() const {
    return errors.empty() ? 0 : *std::max_element(errors.begin(), errors.end());
  }
};

/// An EigenSystem, with the report of its compression.
template <class T, int N, MemorySpace Memory>
struct Compressed : EigenSystem<T, N, Memory> {
  /// Each vector's error, and the sizes before and after.
  CompressReport report;
};

}  // namespace latkit
