// Rows of small complex matrices, in registers. Matrices in memory are row by row, with the real
// part of each number first.
#pragma once

#include <algorithm>
#include <bit>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail {

/// `N` complex numbers. Lanes beyond them fill the last register, and are never stored.
template <std::floating_point Real, int N>
struct MatrixRow {
  static constexpr int width = std::min(simd::width_of<Real, simd::widest_register_bytes>,
                                        static_cast<int>(std::bit_ceil(2U * N)));
  using Pack = simd::Pack<Real, (2 * N + width - 1) / width * width, width>;
  Pack parts;

  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load(Real const* row) {
#ifdef LATKIT_SIMD_AVX2
    if constexpr (N == 3 && sizeof(typename Pack::Part) == 64) {  // one load instead of three
      return MatrixRow{Pack{{__builtin_ia32_loadupd512_mask(row, typename Pack::Part{}, 0x3F)}}};
    }
#endif
    // Whole registers are loaded as they are, and the other numbers one by one.
    constexpr int whole = 2 * N / width;
    Pack parts = gather(row, 2);
    LATKIT_UNROLL_ON_HOST
    for (int r = 0; r < whole; ++r) {
      parts.part[r] = simd::Pack<Real, width, width>::load(row + r * width).part[0];
    }
    return MatrixRow{parts};
  }

  /// The conjugate of the column that starts at `top`.
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow load_adjoint(Real const* top) {
    return MatrixRow{gather(top, 2 * N).conjugate()};
  }

  /// The sum of `rows[k]` times entry k of a row, or of the conjugate of a column.
  template <bool Adjoint>
  KOKKOS_FORCEINLINE_FUNCTION static MatrixRow combine(Real const* factors, MatrixRow const* rows) {
    constexpr int step = Adjoint ? 2 * N : 2;
    // What the factors' imaginary parts give is multiplied by i or -i once, as a whole.
    Pack sum = rows[0].parts * factors[1];
    LATKIT_UNROLL_ON_HOST
    for (int k = 1; k < N; ++k) sum.add_product(Pack::all(factors[k * step + 1]), rows[k].parts);
    sum = add_turned<Adjoint>(Pack::all(factors[0]), rows[0].parts, sum);
    LATKIT_UNROLL_ON_HOST
    for (int k = 1; k < N; ++k) sum.add_product(Pack::all(factors[k * step]), rows[k].parts);
    return MatrixRow{sum};
  }

  /// Part by part, not as complex numbers.
  KOKKOS_FORCEINLINE_FUNCTION void add_product(MatrixRow const& a, MatrixRow const& b) {
    parts.add_product(a.parts, b.parts);
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(Real* row) const {
    if constexpr (Pack::lanes == 2 * N) {
      parts.store(row);
    } else {
      // Number by number, since a copy of some of the bytes would go through the stack.
      using Number = simd::Pack<Real, 2>;
      auto const numbers = simd::load_unaligned<Kokkos::Array<Number, Pack::lanes / 2>>(&parts);
      LATKIT_UNROLL_ON_HOST
      for (int k = 0; k < N; ++k) numbers[k].store(row + 2 * k);
    }
  }

 private:
  /// a * b + i * z, or with `Minus` a * b - i * z.
  template <bool Minus>
  KOKKOS_FORCEINLINE_FUNCTION static Pack add_turned(Pack const& a, Pack const& b, Pack const& z) {
#if defined(LATKIT_SIMD_AVX2) && defined(__FMA__)
    // x86 changes the signs as it adds, which saves one operation in eight.
    if constexpr (std::same_as<Real, double>) {
      Pack sum = z.swapped();
      LATKIT_UNROLL_ON_HOST
      for (int r = 0; r < Pack::lanes / width; ++r) {
        auto& c = sum.part[r];
        if constexpr (Minus)
          asm("vfmsubadd231pd %2, %1, %0" : "+v"(c) : "v"(a.part[r]), "v"(b.part[r]));
        if constexpr (!Minus)
          asm("vfmaddsub231pd %2, %1, %0" : "+v"(c) : "v"(a.part[r]), "v"(b.part[r]));
      }
      return sum;
    }
#endif
    Pack sum = Minus ? z.swapped().conjugate() : z.conjugate().swapped();
    sum.add_product(a, b);
    return sum;
  }

  /// The first `Count` numbers that lie `stride` reals apart.
  template <int Count = N>
  KOKKOS_FORCEINLINE_FUNCTION static Pack gather(Real const* first, int stride) {
    Pack const last = Pack::pairs(first + (Count - 1) * stride);
    if constexpr (Count == 1) {
      return last;
    } else {
      return gather<Count - 1>(first, stride).template blend<2 * (Count - 1)>(last);
    }
  }
};

}  // namespace latkit::detail
