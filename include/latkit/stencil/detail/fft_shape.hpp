// What latkit asks of an FFT library: equally long lines, from one buffer to another.
#pragma once

#include <compare>
#include <cstdint>

namespace latkit::detail {

struct FftShape {
  /// The grid points of a line.
  int points = 1;
  bool is_real = false;
  /// From the grid to the modes.
  bool is_forward = true;
  std::int64_t lines = 1;
  /// Element j of line i is at `j * lines + i`. Otherwise the lines follow each other.
  bool is_interleaved = false;

  /// The modes of a line. Those that real values determine by symmetry are left out.
  int modes() const { return is_real ? points / 2 + 1 : points; }
  int inputs() const { return is_forward ? points : modes(); }
  int outputs() const { return is_forward ? modes() : points; }

  std::int64_t element_stride() const { return is_interleaved ? lines : 1; }
  std::int64_t line_stride(int length) const { return is_interleaved ? 1 : length; }

  auto operator<=>(FftShape const&) const = default;
};

}  // namespace latkit::detail
