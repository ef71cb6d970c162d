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

/// Each of a brick's samples becomes a sum over its line along `axis`, in `sums`.
template <Team T>
LATKIT_STAGE void multiply_lines(T const& team, Coord<3> const size, int axis,
                                 int32_t const* samples, double const* matrix, double* sums) {
  int const n = along(size, axis);
  int const width = size[0];
  int const stride = along(dense_strides(size), axis);
  if constexpr (std::same_as<T, Solo>) {
    team.each({1, size[1], size[2]}, [=](int, int y, int z) {
      int const row = (y + z * size[1]) * width;
      double* const out = sums + row;
      for (int x = 0; x < width; ++x) out[x] = 0;
      int const own = axis == 1 ? y : z;
      for (int from = 0; from < n && axis == 0; ++from) {
        double const sample = samples[row + from];
        for (int x = 0; x < width; ++x) out[x] += sample * matrix[from * n + x];
      }
      for (int from = 0; from < n && axis != 0; ++from) {
        int32_t const* const in = samples + row + (from - own) * stride;
        double const factor = matrix[from * n + own];
        for (int x = 0; x < width; ++x) out[x] += factor * in[x];
      }
    });
  } else {
    team.each(size, [=](int x, int y, int z) {
      int const i = x + (y + z * size[1]) * width;
      int const own = along({x, y, z}, axis);
      double sum = 0;
      for (int from = 0; from < n; ++from)
        sum += matrix[from * n + own] * samples[i + (from - own) * stride];
      sums[i] = sum;
    });
  }
}

/// `matrix` has room for the square of the longest of the `axes`, and `spare` for the brick.
template <Team T>
LATKIT_STAGE void cosine_transform(T const& team, Coord<3> const& size, int axes, bool inverse,
                                   int32_t* samples, double* spare, double* matrix) {
  for (int turn = 0; turn < 3; ++turn) {
    int const axis = inverse ? 2 - turn : turn;
    int const n = along(size, axis);
    if ((axes >> axis & 1) == 0 || n == 1) continue;
    int64_t const first_norm = integer_root((int64_t{1} << 2 * cosine_bits) / n);
    int64_t const other_norm = integer_root((int64_t{2} << 2 * cosine_bits) / n);
    team.each({n, n, 1}, [=](int to, int from, int) {
      int const place = inverse ? to : from;
      int const wave = inverse ? from : to;
      int64_t const product =
          fixed_cosine((2 * place + 1) * wave, n) * (wave == 0 ? first_norm : other_norm);
      matrix[from * n + to] =
          static_cast<double>(((product >> (2 * cosine_bits - matrix_bits - 1)) + 1) >> 1);
    });
    multiply_lines(team, size, axis, samples, matrix, spare);
    team.assign(static_cast<int>(volume(size)), samples, [=](int i) {
      return static_cast<int32_t>(((static_cast<int64_t>(spare[i]) >> (matrix_bits - 1)) + 1) >> 1);
    });
  }
}

}  // namespace latkit::detail::bricks
