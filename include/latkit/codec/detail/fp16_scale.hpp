// The exponent of the 16-bit code: which one a group gets, and the scale that it stands for.
//
// An exponent word is `exponent_bias + k`, and its scale is sqrt(2)^k rounded to float.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

namespace latkit::detail::fp16 {

inline constexpr int exponent_bias = 32767;
/// The exponent of the smallest subnormal.
inline constexpr int min_exponent = -298;
/// Above this, decoding overflows.
inline constexpr int max_exponent = 222;
/// From here up, decoding meets no subnormal.
inline constexpr int min_ordinary_exponent = -200;
inline constexpr int min_normal_exponent = -252;
inline constexpr int infinite_exponent = 256;
/// No `boundary_offset` is larger in magnitude.
inline constexpr int max_boundary_offset = 61;

KOKKOS_FORCEINLINE_FUNCTION constexpr bool is_ordinary(int k) {
  return static_cast<unsigned>(k - min_ordinary_exponent) <= max_exponent - min_ordinary_exponent;
}

/// The bits of scale k, where that is a normal number.
KOKKOS_FORCEINLINE_FUNCTION constexpr std::uint32_t normal_scale_bits(int k) {
  constexpr std::uint32_t sqrt2_mantissa = 0x3504F3;
  auto const biased = static_cast<std::uint32_t>(k + 254);
  return (biased >> 1 << 23) + (biased & 1) * sqrt2_mantissa;
}

KOKKOS_INLINE_FUNCTION constexpr std::uint32_t scale_bits(int k) {
  if (k >= infinite_exponent) return 0x7F800000;
  if (k >= min_normal_exponent) return normal_scale_bits(k);
  if (k < min_exponent - 1) return 0;
  // In units of the smallest subnormal, rounded to nearest, from 32 fraction bits.
  std::uint64_t const mantissa = (k & 1) != 0 ? 0x16A09E668 : 0x100000000;
  int const shift = 32 - ((k >> 1) + 149);
  return static_cast<std::uint32_t>((mantissa + (std::uint64_t{1} << (shift - 1))) >> shift);
}

/// How many floats above scale k the largest magnitude lies that GPT gives an exponent of at most
/// k. GPT takes a single-precision logarithm, whose rounding moves these boundaries and differs
/// between maths libraries; the table records it with glibc 2.36.
KOKKOS_FORCEINLINE_FUNCTION int boundary_offset(int k) {
  static constexpr std::int16_t offsets[max_exponent - min_exponent + 1] = {
      0,   0,   0,   -1,  0,   -1,  -1,  0,   -1,  -1,  0,   0,   0,   -1,  0,   0,   -1,  0,   -1,
      0,   -1,  0,   0,   0,   0,   -1,  -1,  0,   -1,  0,   -1,  0,   0,   0,   0,   -1,  0,   -1,
      -1,  -2,  -3,  -5,  7,   8,   8,   8,   5,   0,   -12, -17, -36, -34, -60, 39,  22,  22,  10,
      5,   -4,  -11, -28, -28, -52, -45, 26,  28,  14,  11,  2,   -6,  -20, -23, -44, -40, 30,  34,
      18,  17,  6,   0,   -12, -17, -36, -34, -60, 40,  22,  23,  10,  6,   -4,  -11, -28, -28, -52,
      -45, 26,  29,  14,  12,  2,   -5,  -20, -22, -44, -39, 30,  34,  18,  17,  6,   0,   -11, -17,
      -3,  -11, -27, 17,  6,   1,   -11, -16, 14,  12,  2,   -5,  -19, -22, 10,  6,   -3,  -11, -27,
      18,  6,   1,   -11, -16, 14,  12,  2,   -5,  -19, -22, 10,  6,   -3,  -10, -27, 18,  6,   1,
      -11, -16, 14,  12,  2,   -5,  -19, -22, 10,  7,   -3,  -10, -27, 18,  6,   1,   -11, -16, 14,
      12,  2,   -5,  -18, -21, 11,  7,   -2,  -10, -26, 18,  7,   1,   -10, -16, 15,  13,  3,   -4,
      -18, -21, 11,  7,   -2,  -10, -26, 18,  7,   1,   -10, -16, 15,  13,  3,   -4,  -2,  -10, 3,
      -4,  7,   2,   -10, 7,   -2,  -10, 3,   -4,  7,   2,   -10, 7,   -2,  -10, 3,   -4,  7,   2,
      -10, 7,   -2,  -10, 3,   -4,  7,   2,   -9,  8,   -1,  -9,  3,   -4,  7,   2,   -9,  8,   -1,
      -9,  3,   -4,  7,   2,   -1,  2,   3,   -4,  -1,  2,   3,   -4,  -1,  2,   3,   -4,  -1,  2,
      3,   -3,  -1,  2,   3,   -3,  -1,  2,   3,   -1,  1,   -1,  1,   -1,  1,   0,   1,   0,   1,
      0,   1,   1,   0,   1,   0,   1,   0,   0,   0,   0,   0,   0,   0,   0,   -1,  -1,  -1,  -1,
      -2,  -2,  -2,  -2,  -2,  -2,  -4,  0,   -4,  0,   -4,  0,   -4,  0,   -4,  0,   -4,  0,   -8,
      -3,  0,   3,   -8,  -3,  0,   3,   -8,  -3,  0,   3,   -8,  -3,  0,   3,   -8,  -3,  0,   3,
      -8,  -3,  0,   -3,  -16, 3,   -8,  9,   0,   -8,  4,   -3,  -16, 3,   -8,  9,   0,   -8,  4,
      -2,  -15, 3,   -7,  9,   0,   -8,  4,   -2,  -15, 3,   -7,  9,   0,   -8,  4,   -2,  -15, 3,
      -7,  9,   0,   -8,  4,   -2,  -15, 4,   -7,  9,   0,   4,   -7,  -13, -31, 15,  4,   -2,  -15,
      -19, 12,  9,   0,   -8,  -23, 21,  8,   4,   -7,  -13, -31, 15,  4,   -2,  -15, -19, 12,  10,
      0,   -7,  -23, 21,  8,   4,   -6,  -13, -30, 15,  5,   -2,  -14, -19, 13,  10,  1,   -7,  -22,
      21,  9,   4,   -6,  -13, -30, 15,  5,   -1,  -14, -18, 13,  10,  1,   -7,  -22, 21,  9,   4,
      -6,  -13, -30, 16,  5,   -1,  -14, -18, 13,  10,  1,   -7,  -22, 21,  9,   4,   -6,  -12, -30,
      16,  5,   -1,  -14, -18, 13,  10,  1,   16,  5,   -1,  -13, -18, -37, -35, -61, 39,  21,  22,
      9,   5,   -5,  -12, -29, -29, -53, 44,  25,  27,  13,  11,  1,   -6,  -21, -23, -45, -40, 29,
      33,  17,  16,  5,   -1,  -13, -18, -37};
  return offsets[k - min_exponent];
}

KOKKOS_INLINE_FUNCTION std::uint32_t boundary_bits(int k) {
  return scale_bits(k) + boundary_offset(k);
}

/// The boundary nearest to a normal magnitude: each half-binade, shifted by a quarter, holds one.
KOKKOS_FORCEINLINE_FUNCTION constexpr int nearest_boundary(std::uint32_t magnitude_bits) {
  return static_cast<int>((magnitude_bits + 0x200000) >> 22) - 254;
}

/// The exponent of a group whose largest magnitude has these bits. It is `-exponent_bias` for a
/// group of zeros, and above `max_exponent` for what the code cannot hold.
KOKKOS_FORCEINLINE_FUNCTION int exponent_for(std::uint32_t magnitude_bits) {
  int k = nearest_boundary(magnitude_bits);
  if (k >= min_normal_exponent && k <= max_exponent) {
    return k + (magnitude_bits > normal_scale_bits(k) + boundary_offset(k) ? 1 : 0);
  }
  if (k > max_exponent) return k;
  if (magnitude_bits == 0) return -exponent_bias;
  for (k = min_exponent; magnitude_bits > boundary_bits(k);) ++k;
  return k;
}

}  // namespace latkit::detail::fp16
