// Vectors for complex arithmetic that need not give the same bits everywhere: as wide as the
// processor has them, with fused multiply-add. Neighbouring lanes are a real and an imaginary part.
#pragma once

#include <concepts>
#include <cstdint>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail::simd {

/// Plain loops, which compilers vectorise for any processor.
template <std::floating_point R, int Lanes>
struct PortablePack {
  using Real = R;
  static constexpr int lanes = Lanes;
  R lane[Lanes];

  template <class Value>
  static PortablePack each(Value const& value) {
    PortablePack result;
    for (int i = 0; i < Lanes; ++i) result.lane[i] = value(i);
    return result;
  }
  static PortablePack all(R value) {
    return each([=](int) { return value; });
  }
  static PortablePack load(R const* from) {
    return each([=](int i) { return from[i]; });
  }
  static PortablePack pairs(R const* pair) {
    return each([=](int i) { return pair[i % 2]; });
  }
  static PortablePack words(std::uint16_t const* from) {
    return each([=](int i) { return static_cast<R>(from[i]); });
  }
  /// Each number's real or imaginary part, in both of its lanes.
  static PortablePack reals(R const* from) {
    return each([=](int i) { return from[i & ~1]; });
  }
  static PortablePack imaginaries(R const* from) {
    return each([=](int i) { return from[i | 1]; });
  }
  void store(R* to) const {
    for (int i = 0; i < Lanes; ++i) to[i] = lane[i];
  }
  /// Keeps the compiler from loading the vector again for each use.
  PortablePack in_register() const { return *this; }
  PortablePack swapped() const {
    return each([this](int i) { return lane[i ^ 1]; });
  }
  PortablePack operator+(PortablePack const& b) const {
    return each([&](int i) { return lane[i] + b.lane[i]; });
  }
  PortablePack operator*(PortablePack const& b) const {
    return each([&](int i) { return lane[i] * b.lane[i]; });
  }
  void add_product(PortablePack const& a, PortablePack const& b) { *this = *this + a * b; }
};

#if defined(LATKIT_SIMD_AVX2) && defined(__FMA__)

struct Avx2Pack {
  using Real = float;
  static constexpr int lanes = 8;
  __m256 v;

  static Avx2Pack all(float value) { return {_mm256_set1_ps(value)}; }
  static Avx2Pack load(float const* from) { return {_mm256_loadu_ps(from)}; }
  static Avx2Pack pairs(float const* pair) {
    return {_mm256_castpd_ps(_mm256_set1_pd(load_unaligned<double>(pair)))};
  }
  static Avx2Pack words(std::uint16_t const* from) { return {load_words(from)}; }
  static Avx2Pack reals(float const* from) { return {_mm256_moveldup_ps(_mm256_loadu_ps(from))}; }
  static Avx2Pack imaginaries(float const* from) {
    return {_mm256_movehdup_ps(_mm256_loadu_ps(from))};
  }
  void store(float* to) const { _mm256_storeu_ps(to, v); }
  Avx2Pack in_register() const {
    auto held = v;
    asm("" : "+v"(held));
    return {held};
  }
  Avx2Pack swapped() const { return {_mm256_shuffle_ps(v, v, 0xB1)}; }
  Avx2Pack operator+(Avx2Pack b) const { return {_mm256_add_ps(v, b.v)}; }
  Avx2Pack operator*(Avx2Pack b) const { return {_mm256_mul_ps(v, b.v)}; }
  void add_product(Avx2Pack a, Avx2Pack b) { v = _mm256_fmadd_ps(a.v, b.v, v); }
};

/// Its lanes divide the 24 floats of a site.
using SitePack = Avx2Pack;

#ifdef __AVX512F__
struct Avx512Pack {
  using Real = float;
  static constexpr int lanes = 16;
  __m512 v;

  static Avx512Pack all(float value) { return {_mm512_set1_ps(value)}; }
  static Avx512Pack load(float const* from) { return {_mm512_loadu_ps(from)}; }
  static Avx512Pack pairs(float const* pair) {
    return {_mm512_castpd_ps(_mm512_set1_pd(load_unaligned<double>(pair)))};
  }
  static Avx512Pack reals(float const* from) {
    return {_mm512_maskz_moveldup_ps(0xFFFF, _mm512_loadu_ps(from))};
  }
  static Avx512Pack imaginaries(float const* from) {
    return {_mm512_maskz_movehdup_ps(0xFFFF, _mm512_loadu_ps(from))};
  }
  void store(float* to) const { _mm512_storeu_ps(to, v); }
  Avx512Pack in_register() const {
    auto held = v;
    asm("" : "+v"(held));
    return {held};
  }
  Avx512Pack swapped() const { return {_mm512_shuffle_ps(v, v, 0xB1)}; }
  Avx512Pack operator+(Avx512Pack b) const { return {_mm512_add_ps(v, b.v)}; }
  Avx512Pack operator*(Avx512Pack b) const { return {_mm512_mul_ps(v, b.v)}; }
  void add_product(Avx512Pack a, Avx512Pack b) { v = _mm512_fmadd_ps(a.v, b.v, v); }
};
using FloatPack = Avx512Pack;
#else
using FloatPack = Avx2Pack;
#endif
using DoublePack = PortablePack<double, 4>;

#else

using SitePack = PortablePack<float, 4>;
using FloatPack = SitePack;
using DoublePack = PortablePack<double, 2>;

#endif

template <std::floating_point R>
using Pack = std::conditional_t<std::same_as<R, float>, FloatPack, DoublePack>;

}  // namespace latkit::detail::simd
