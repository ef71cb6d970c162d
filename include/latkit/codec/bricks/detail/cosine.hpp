// The orthonormal DCT-II along whole axes of a brick. Its doubles hold integers below 2^53, so no
// order of additions and no fusing changes a bit.
#pragma once

#include <latkit/codec/bricks/detail/cells.hpp>

namespace latkit::detail::bricks {

/// A brick with a DCT has no longer axis, since the work and the matrix grow with the square.
inline constexpr int longest_cosine = 384;
/// Cosines and norms have so many fraction bits, and the matrix that they make has the second.
inline constexpr int cosine_bits = 30;
inline constexpr int matrix_bits = 19;

/// cos(pi * angle / (2 * length)) with `cosine_bits`, by a Taylor series in the first quadrant.
KOKKOS_INLINE_FUNCTION int64_t fixed_cosine(int angle, int length) {
  constexpr int64_t one = 1 << cosine_bits;
  constexpr int64_t half_pi = 1686629713;
  constexpr int degree = 16;
  angle %= 4 * length;
  angle = Kokkos::min(angle, 4 * length - angle);
  int64_t const x = half_pi * Kokkos::min(angle, 2 * length - angle) / length;
  int64_t const square = x * x >> cosine_bits;
  int64_t sum = one;
  for (int n = degree; n > 0; n -= 2) sum = one - (square * sum >> cosine_bits) / (n * (n - 1));
  return angle > length ? -sum : sum;
}

/// The square root of a number below 2^62, rounded down.
KOKKOS_INLINE_FUNCTION int64_t integer_root(int64_t value) {
  int64_t root = 0;
  for (int64_t bit = int64_t{1} << 30; bit > 0; bit /= 2) {
    if ((root + bit) * (root + bit) <= value) root += bit;
  }
  return root;
}

/// `matrix` has room for the square of the longest of the `axes`, and `spare` for the brick.
template <Team T>
LATKIT_STAGE void cosine_transform(T const& team, Coord<3> const& size, int axes, bool inverse,
                                   int32_t* samples, double* spare, double* matrix) {
  for (int turn = 0; turn < 3; ++turn) {
    int const axis = inverse ? 2 - turn : turn;
    int const n = size[axis];
    if ((axes >> axis & 1) == 0 || n == 1) continue;
    int64_t const first_norm = integer_root((int64_t{1} << 2 * cosine_bits) / n);
    int64_t const other_norm = integer_root((int64_t{2} << 2 * cosine_bits) / n);
    team.each(n * n, [=](int entry) {
      int const place = inverse ? entry % n : entry / n;
      int const wave = inverse ? entry / n : entry % n;
      int64_t const product =
          fixed_cosine((2 * place + 1) * wave, n) * (wave == 0 ? first_norm : other_norm);
      matrix[entry] =
          static_cast<double>(((product >> (2 * cosine_bits - matrix_bits - 1)) + 1) >> 1);
    });
    int const rows = size[1] * size[2];
    int const width = size[0];
    int const row_step = axis == 1 ? 1 : size[1];
    team.each(rows, [=](int row) {
      double* const out = spare + row * width;
      for (int x = 0; x < width; ++x) out[x] = 0;
      int const own = row / row_step % n;
      for (int from = 0; from < n && axis == 0; ++from) {
        double const sample = samples[row * width + from];
        for (int x = 0; x < width; ++x) out[x] += sample * matrix[from * n + x];
      }
      for (int from = 0; from < n && axis != 0; ++from) {
        int32_t const* const in = samples + (row + (from - own) * row_step) * width;
        double const factor = matrix[from * n + own];
        for (int x = 0; x < width; ++x) out[x] += factor * in[x];
      }
    });
    team.each(rows * width, [=](int i) {
      samples[i] =
          static_cast<int32_t>(((static_cast<int64_t>(spare[i]) >> (matrix_bits - 1)) + 1) >> 1);
    });
  }
}

}  // namespace latkit::detail::bricks
