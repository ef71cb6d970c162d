// Vectors for kernels that run along rows, and the scalar operation that rounds as their lanes do.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <latkit/core/detail/simd_pack.hpp>

namespace latkit::detail::simd {

/// a * b + c, fused wherever the hardware can, so that it does not depend on the optimiser.
template <std::floating_point R>
KOKKOS_FORCEINLINE_FUNCTION R multiply_add(R a, R b, R c) {
#if defined(__FMA__) || defined(__FP_FAST_FMA) || defined(__aarch64__) || \
    defined(LATKIT_DEVICE_PASS)
  return Kokkos::fma(a, b, c);
#else
  return a * b + c;
#endif
}

/// Stops the compiler from deriving a pointer of its own for each offset from this one, which would
/// not fit the registers.
template <class T>
void keep_in_register([[maybe_unused]] T*& pointer) {
#ifndef LATKIT_DEVICE_PASS
  asm("" : "+r"(pointer));
#endif
}

/// `each(value)` has `value(i)` in lane i, and `swapped` exchanges real and imaginary parts.
template <std::floating_point R>
struct FusedPack : PortablePack<R, 16 / sizeof(R)> {
  using Base = PortablePack<R, 16 / sizeof(R)>;

  template <class Value>
  static FusedPack each(Value const& value) {
    return {Base::each(value)};
  }
  static FusedPack load(R const* from) { return {Base::load(from)}; }
  FusedPack swapped() const { return {Base::swapped()}; }
  FusedPack operator*(FusedPack const& b) const { return {Base::operator*(b)}; }
  void add_product(FusedPack const& a, FusedPack const& b) {
    *this = each([&](int i) { return multiply_add(a.lane[i], b.lane[i], this->lane[i]); });
  }
};

#if defined(LATKIT_SIMD_AVX2) && defined(__FMA__)

template <>
struct FusedPack<float> : Avx2Pack {
  template <class Value>
  static FusedPack each(Value const& value) {
    return {{_mm256_setr_ps(value(0), value(1), value(2), value(3), value(4), value(5), value(6),
                            value(7))}};
  }
  static FusedPack load(float const* from) { return {Avx2Pack::load(from)}; }
  FusedPack swapped() const { return {Avx2Pack::swapped()}; }
  FusedPack operator*(FusedPack b) const { return {Avx2Pack::operator*(b)}; }
};

template <>
struct FusedPack<double> {
  static constexpr int lanes = 4;
  __m256d v;

  template <class Value>
  static FusedPack each(Value const& value) {
    return {_mm256_setr_pd(value(0), value(1), value(2), value(3))};
  }
  static FusedPack halves(double const* low, double const* high) {
    return {_mm256_blend_pd(_mm256_broadcast_sd(low), _mm256_broadcast_sd(high), 0xC)};
  }
  static FusedPack load(double const* from) { return {_mm256_loadu_pd(from)}; }
  void store(double* to) const { _mm256_storeu_pd(to, v); }
  FusedPack swapped() const { return {_mm256_shuffle_pd(v, v, 5)}; }
  FusedPack operator*(FusedPack b) const { return {_mm256_mul_pd(v, b.v)}; }
  void add_product(FusedPack a, FusedPack b) { v = _mm256_fmadd_pd(a.v, b.v, v); }
};

#endif

/// Numbers that lie `stride` apart, each in `Repeats` neighbouring lanes.
template <int Repeats, std::floating_point R>
FusedPack<R> gather(R const* first, std::int64_t stride) {
  using Pack = FusedPack<R>;
  if constexpr (Pack::lanes == 2 * Repeats && requires { Pack::halves(first, first); }) {
    return Pack::halves(first, first + stride);
  } else {
    return Pack::each([=](int lane) { return first[lane / Repeats * stride]; });
  }
}

}  // namespace latkit::detail::simd
