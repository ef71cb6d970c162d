// Several axes that a kernel counts through as one, and where each step leads in its operands.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/teams.hpp>

namespace latkit::detail {

/// Elements of the output and of the input, the number of a matrix, and an element of the input
/// that lies beyond the ends of this rank's lines.
struct MatrixOffsets {
  std::int64_t out = 0;
  std::int64_t in = 0;
  std::int64_t matrix = 0;
  std::int64_t beyond = 0;

  KOKKOS_FORCEINLINE_FUNCTION MatrixOffsets operator+(MatrixOffsets const& other) const {
    return {out + other.out, in + other.in, matrix + other.matrix, beyond + other.beyond};
  }
  KOKKOS_FORCEINLINE_FUNCTION MatrixOffsets operator*(std::int64_t count) const {
    return {out * count, in * count, matrix * count, beyond * count};
  }
};

class AxisGroup {
 public:
  /// The axis that is added first runs fastest.
  void add(int extent, MatrixOffsets const& step) {
    count_ *= extent;
    if (extent <= 1) return;
    extents_[axes_] = Divisor<std::int64_t>(extent);
    steps_[axes_] = step;
    ++axes_;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t count() const { return count_; }

  KOKKOS_FORCEINLINE_FUNCTION MatrixOffsets operator[](std::int64_t index) const {
    MatrixOffsets sum;
    LATKIT_NO_UNROLL
    for (int i = 0; i < axes_; ++i) sum = sum + steps_[i] * extents_[i].split(index);
    return sum;
  }

 private:
  std::int64_t count_ = 1;
  int axes_ = 0;
  // The components may take the place of the matrices' own axis.
  Divisor<std::int64_t> extents_[max_axes];
  MatrixOffsets steps_[max_axes];
};

}  // namespace latkit::detail
