// Rows of small complex matrices, in registers. Matrices in memory are row by row, with the real
// part of each number first.
#pragma once

#include <concepts>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail::simd {

/// Plain loops, for any size and for devices.
template <std::floating_point Real, int N>
struct MatrixRow {
  Real part[2 * N];

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load(Real const* row) {
    MatrixRow result;
    for (int i = 0; i < 2 * N; ++i) result.part[i] = row[i];
    return result;
  }

  /// The conjugate of the column that starts at `top`.
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load_adjoint(Real const* top) {
    MatrixRow result;
    for (int i = 0; i < N; ++i) {
      result.part[2 * i] = top[2 * N * i];
      result.part[2 * i + 1] = -top[2 * N * i + 1];
    }
    return result;
  }

  /// The sum of `rows[k]` times entry k of a row, or of the conjugate of a column.
  template <bool Adjoint>
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow combine(Real const* factors, MatrixRow const* rows) {
    MatrixRow result{};
    for (int k = 0; k < N; ++k) {
      Real const re = factors[Adjoint ? 2 * N * k : 2 * k];
      Real const im = Adjoint ? -factors[2 * N * k + 1] : factors[2 * k + 1];
      for (int i = 0; i < 2 * N; i += 2) {
        // One product a statement, so that each becomes one fused multiply-add.
        result.part[i] += re * rows[k].part[i];
        result.part[i] -= im * rows[k].part[i + 1];
        result.part[i + 1] += re * rows[k].part[i + 1];
        result.part[i + 1] += im * rows[k].part[i];
      }
    }
    return result;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Real* row) const {
    for (int i = 0; i < 2 * N; ++i) row[i] = part[i];
  }
  KOKKOS_FORCEINLINE_FUNCTION void add(MatrixRow const& b) {
    for (int i = 0; i < 2 * N; ++i) part[i] += b.part[i];
  }
  /// Part by part, not as complex numbers.
  KOKKOS_FORCEINLINE_FUNCTION void add_product(MatrixRow const& a, MatrixRow const& b) {
    for (int i = 0; i < 2 * N; ++i) part[i] += a.part[i] * b.part[i];
  }
};

#if defined(LATKIT_SIMD_AVX2) && defined(__FMA__)

#ifdef __AVX512DQ__

/// The last two lanes are zero.
template <>
struct MatrixRow<double, 3> {
  __m512d lanes;

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load(double const* row) {
    return {_mm512_maskz_loadu_pd(used, row)};
  }

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load_adjoint(double const* top) {
    __m512d column = _mm512_maskz_broadcast_f64x2(0x03, _mm_loadu_pd(top));
    column = _mm512_mask_broadcast_f64x2(column, 0x0C, _mm_loadu_pd(top + 6));
    column = _mm512_mask_broadcast_f64x2(column, 0x30, _mm_loadu_pd(top + 12));
    return {_mm512_mask_xor_pd(column, 0x2A, column, _mm512_set1_pd(-0.0))};
  }

  template <bool Adjoint>
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow combine(double const* factors,
                                                       MatrixRow const* rows) {
    constexpr int step = Adjoint ? 6 : 2;
    MatrixRow sum{_mm512_mul_pd(_mm512_set1_pd(factors[1]), rows[0].lanes)};
    sum.add_product({_mm512_set1_pd(factors[step + 1])}, rows[1]);
    sum.add_product({_mm512_set1_pd(factors[2 * step + 1])}, rows[2]);
    __m512d const swapped = _mm512_maskz_permute_pd(used, sum.lanes, 0x55);
    __m512d const factor = _mm512_set1_pd(factors[0]);
    sum = {Adjoint ? _mm512_fmsubadd_pd(factor, rows[0].lanes, swapped)
                   : _mm512_fmaddsub_pd(factor, rows[0].lanes, swapped)};
    sum.add_product({_mm512_set1_pd(factors[step])}, rows[1]);
    sum.add_product({_mm512_set1_pd(factors[2 * step])}, rows[2]);
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(double* row) const {
    _mm512_mask_storeu_pd(row, used, lanes);
  }
  KOKKOS_FORCEINLINE_FUNCTION void add(MatrixRow const& b) {
    lanes = _mm512_add_pd(lanes, b.lanes);
  }
  KOKKOS_FORCEINLINE_FUNCTION void add_product(MatrixRow const& a, MatrixRow const& b) {
    lanes = _mm512_fmadd_pd(a.lanes, b.lanes, lanes);
  }

 private:
  static constexpr __mmask8 used = 0x3F;
};

#else

/// The tail holds the third number twice: with a narrower one, GCC copies each factor.
template <>
struct MatrixRow<double, 3> {
  __m256d head;
  __m256d tail;

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load(double const* row) {
    return {_mm256_loadu_pd(row), number(row + 4)};
  }

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load_adjoint(double const* top) {
    __m256d const signs = _mm256_setr_pd(0.0, -0.0, 0.0, -0.0);
    return {_mm256_xor_pd(_mm256_loadu2_m128d(top + 6, top), signs),
            _mm256_xor_pd(number(top + 12), signs)};
  }

  template <bool Adjoint>
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow combine(double const* factors,
                                                       MatrixRow const* rows) {
    constexpr int step = Adjoint ? 6 : 2;
    __m256d factor = _mm256_set1_pd(factors[1]);
    MatrixRow sum{_mm256_mul_pd(factor, rows[0].head), _mm256_mul_pd(factor, rows[0].tail)};
    sum.add_product(all(factors[step + 1]), rows[1]);
    sum.add_product(all(factors[2 * step + 1]), rows[2]);
    factor = _mm256_set1_pd(factors[0]);
    sum = {add_turned<Adjoint>(factor, rows[0].head, sum.head),
           add_turned<Adjoint>(factor, rows[0].tail, sum.tail)};
    sum.add_product(all(factors[step]), rows[1]);
    sum.add_product(all(factors[2 * step]), rows[2]);
    return sum;
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(double* row) const {
    _mm256_storeu_pd(row, head);
    _mm_storeu_pd(row + 4, _mm256_castpd256_pd128(tail));
  }
  KOKKOS_FORCEINLINE_FUNCTION void add(MatrixRow const& b) {
    *this = {_mm256_add_pd(head, b.head), _mm256_add_pd(tail, b.tail)};
  }
  KOKKOS_FORCEINLINE_FUNCTION void add_product(MatrixRow const& a, MatrixRow const& b) {
    *this = {_mm256_fmadd_pd(a.head, b.head, head), _mm256_fmadd_pd(a.tail, b.tail, tail)};
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static __m256d number(double const* parts) {
    return _mm256_broadcast_pd(reinterpret_cast<__m128d const*>(parts));
  }
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow all(double value) {
    return {_mm256_set1_pd(value), _mm256_set1_pd(value)};
  }
  /// a * b + i * c, or a * b - i * c.
  template <bool Minus>
  KOKKOS_FORCEINLINE_FUNCTION static __m256d add_turned(__m256d a, __m256d b, __m256d c) {
    __m256d const swapped = _mm256_permute_pd(c, 5);
    return Minus ? _mm256_fmsubadd_pd(a, b, swapped) : _mm256_fmaddsub_pd(a, b, swapped);
  }
};

#endif

/// The last two lanes repeat the third number.
template <>
struct MatrixRow<float, 3> {
  __m256 lanes;

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load(float const* row) {
    return {_mm256_blend_ps(_mm256_castps128_ps256(_mm_loadu_ps(row)), number(row + 4), 0xF0)};
  }

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load_adjoint(float const* top) {
    __m256 const column = _mm256_blend_ps(_mm256_blend_ps(number(top), number(top + 6), 0x0C),
                                          number(top + 12), 0xF0);
    return {_mm256_xor_ps(column, _mm256_castsi256_ps(_mm256_set1_epi64x(INT64_MIN)))};
  }

  template <bool Adjoint>
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow combine(float const* factors,
                                                       MatrixRow const* rows) {
    constexpr int step = Adjoint ? 6 : 2;
    MatrixRow re{_mm256_mul_ps(_mm256_set1_ps(factors[0]), rows[0].lanes)};
    MatrixRow im{_mm256_mul_ps(_mm256_set1_ps(factors[1]), rows[0].lanes)};
    for (int k = 1; k < 3; ++k) {
      re.add_product({_mm256_set1_ps(factors[k * step])}, rows[k]);
      im.add_product({_mm256_set1_ps(factors[k * step + 1])}, rows[k]);
    }
    __m256 const swapped = _mm256_shuffle_ps(im.lanes, im.lanes, 0xB1);
    return {_mm256_addsub_ps(re.lanes, Adjoint ? -swapped : swapped)};
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(float* row) const {
    _mm_storeu_ps(row, _mm256_castps256_ps128(lanes));
    store_unaligned(row + 4, _mm_cvtsd_f64(_mm_castps_pd(_mm256_extractf128_ps(lanes, 1))));
  }
  KOKKOS_FORCEINLINE_FUNCTION void add(MatrixRow const& b) {
    lanes = _mm256_add_ps(lanes, b.lanes);
  }
  KOKKOS_FORCEINLINE_FUNCTION void add_product(MatrixRow const& a, MatrixRow const& b) {
    lanes = _mm256_fmadd_ps(a.lanes, b.lanes, lanes);
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION static __m256 number(float const* parts) {
    return _mm256_castpd_ps(_mm256_set1_pd(load_unaligned<double>(parts)));
  }
};

#endif

}  // namespace latkit::detail::simd
