// The few vector operations that the codecs need: AVX2, SSE2, or one lane for everything else.
//
// Each operation rounds exactly once, whatever the compiler may contract or approximate, so that
// results do not depend on the width or on flags. LATKIT_NO_SIMD selects the one-lane form.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <latkit/core/detail/forms.hpp>

#if !defined(LATKIT_NO_SIMD) && !defined(LATKIT_DEVICE_PASS) && defined(__x86_64__)
// GCC 12 wrongly finds uninitialised values in its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#ifdef __AVX2__
#define LATKIT_SIMD_AVX2
#else
#define LATKIT_SIMD_SSE2
#endif
#endif

namespace latkit::detail::simd {

/// Hides how `value` was computed, so that no later operation is fused with that.
KOKKOS_FORCEINLINE_FUNCTION float rounded(float value) {
#if defined(__CUDA_ARCH__)
  asm("" : "+f"(value));
#elif defined(__HIP_DEVICE_COMPILE__)
  asm("" : "+v"(value));
#elif defined(__x86_64__)
  asm("" : "+x"(value));
#elif defined(__aarch64__)
  asm("" : "+w"(value));
#else
  asm("" : "+m"(value));
#endif
  return value;
}

KOKKOS_FORCEINLINE_FUNCTION float multiply(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);  // the assembler fuses plain multiplications on its own
#else
  return rounded(a * b);
#endif
}

KOKKOS_FORCEINLINE_FUNCTION float divide(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdiv_rn(a, b);
#elif defined(__x86_64__) && !defined(LATKIT_DEVICE_PASS) && defined(__AVX__)
  asm("vdivss %1, %0, %0" : "+x"(a) : "x"(b));
  return a;
#elif defined(__x86_64__) && !defined(LATKIT_DEVICE_PASS)
  asm("divss %1, %0" : "+x"(a) : "x"(b));
  return a;
#else
  return rounded(a / rounded(b));
#endif
}

/// Reads a value at any alignment that is a multiple of 2.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T load_unaligned(void const* from) {
  T value;
  memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void store_unaligned(void* to, T value) {
  memcpy(to, &value, sizeof(T));
}

#if defined(LATKIT_SIMD_AVX2) || defined(LATKIT_SIMD_SSE2)
/// Orders streaming stores before whatever the thread does next.
inline void finish_streaming() { _mm_sfence(); }
#else
inline void finish_streaming() {}
#endif

// In each form, `larger` compares magnitudes by their bits, so that NaN exceeds everything; lane i
// of `largest_of_each` is the largest lane of v[i]; and `store_words` truncates and clamps to 16
// bits.
#if defined(LATKIT_SIMD_AVX2)

inline namespace avx2 {
inline constexpr int lanes = 8;
inline constexpr char const* name = "AVX2";
using Floats = __m256;

inline Floats rounded(Floats a) {
  asm("" : "+x"(a));
  return a;
}
inline Floats broadcast(float value) { return _mm256_set1_ps(value); }
inline Floats load(void const* from) { return _mm256_loadu_ps(static_cast<float const*>(from)); }
inline void store(void* to, Floats a) { _mm256_storeu_ps(static_cast<float*>(to), a); }
inline void stream(void* to, Floats a) { _mm256_stream_ps(static_cast<float*>(to), a); }
inline Floats add(Floats a, Floats b) { return rounded(_mm256_add_ps(a, b)); }
inline Floats multiply(Floats a, Floats b) { return rounded(_mm256_mul_ps(a, b)); }
inline Floats divide(Floats a, Floats b) {
  asm("vdivps %1, %0, %0" : "+x"(a) : "x"(b));
  return a;
}
inline Floats load_words(void const* from) {
  return _mm256_cvtepi32_ps(
      _mm256_cvtepu16_epi32(_mm_loadu_si128(static_cast<__m128i const*>(from))));
}
inline void store_words(void* to, Floats a) {
  __m256i const whole = _mm256_cvttps_epi32(a);
  _mm_storeu_si128(static_cast<__m128i*>(to), _mm_packus_epi32(_mm256_castsi256_si128(whole),
                                                               _mm256_extracti128_si256(whole, 1)));
}
inline Floats magnitude(Floats a) {
  return _mm256_andnot_ps(_mm256_castsi256_ps(_mm256_set1_epi32(INT32_MIN)), a);
}
inline Floats larger(Floats a, Floats b) {
  return _mm256_castsi256_ps(_mm256_max_epi32(_mm256_castps_si256(a), _mm256_castps_si256(b)));
}
inline Floats largest_of_each(Floats const* v) {
  auto const merge = [](Floats a, Floats b) {
    return larger(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD));
  };
  Floats const low = merge(merge(v[0], v[1]), merge(v[2], v[3]));
  Floats const high = merge(merge(v[4], v[5]), merge(v[6], v[7]));
  return larger(_mm256_blend_ps(low, high, 0xF0), _mm256_permute2f128_ps(low, high, 0x21));
}
}  // namespace avx2

#elif defined(LATKIT_SIMD_SSE2)

inline namespace sse2 {
inline constexpr int lanes = 4;
inline constexpr char const* name = "SSE2";
using Floats = __m128;

inline Floats rounded(Floats a) {
  asm("" : "+x"(a));
  return a;
}
inline Floats broadcast(float value) { return _mm_set1_ps(value); }
inline Floats load(void const* from) { return _mm_loadu_ps(static_cast<float const*>(from)); }
inline void store(void* to, Floats a) { _mm_storeu_ps(static_cast<float*>(to), a); }
inline void stream(void* to, Floats a) { _mm_stream_ps(static_cast<float*>(to), a); }
inline Floats add(Floats a, Floats b) { return rounded(_mm_add_ps(a, b)); }
inline Floats multiply(Floats a, Floats b) { return rounded(_mm_mul_ps(a, b)); }
inline Floats divide(Floats a, Floats b) {
  asm("divps %1, %0" : "+x"(a) : "x"(b));
  return a;
}
inline Floats load_words(void const* from) {
  return _mm_cvtepi32_ps(
      _mm_unpacklo_epi16(_mm_loadl_epi64(static_cast<__m128i const*>(from)), _mm_setzero_si128()));
}
inline void store_words(void* to, Floats a) {
  // SSE2 can only pack with signed saturation.
  __m128i const centred = _mm_sub_epi32(_mm_cvttps_epi32(a), _mm_set1_epi32(32768));
  _mm_storel_epi64(static_cast<__m128i*>(to),
                   _mm_xor_si128(_mm_packs_epi32(centred, centred), _mm_set1_epi16(-32768)));
}
inline Floats magnitude(Floats a) {
  return _mm_andnot_ps(_mm_castsi128_ps(_mm_set1_epi32(INT32_MIN)), a);
}
inline Floats larger(Floats a, Floats b) {
  Floats const a_wins = _mm_castsi128_ps(_mm_cmpgt_epi32(_mm_castps_si128(a), _mm_castps_si128(b)));
  return _mm_or_ps(_mm_and_ps(a_wins, a), _mm_andnot_ps(a_wins, b));
}
inline Floats largest_of_each(Floats const* v) {
  auto const merge = [](Floats a, Floats b) {
    return larger(_mm_shuffle_ps(a, b, 0x88), _mm_shuffle_ps(a, b, 0xDD));
  };
  return merge(merge(v[0], v[1]), merge(v[2], v[3]));
}
}  // namespace sse2

#else

inline namespace scalar {
inline constexpr int lanes = 1;
inline constexpr char const* name = "scalar";
using Floats = float;

inline Floats broadcast(float value) { return value; }
inline Floats load(void const* from) { return load_unaligned<float>(from); }
inline void store(void* to, Floats a) { store_unaligned(to, a); }
inline void stream(void* to, Floats a) { store_unaligned(to, a); }
inline Floats add(Floats a, Floats b) { return rounded(a + b); }
inline Floats load_words(void const* from) { return load_unaligned<std::uint16_t>(from); }
inline void store_words(void* to, Floats a) {
  store_unaligned(to, static_cast<std::uint16_t>(Kokkos::clamp(static_cast<int>(a), 0, 65535)));
}
inline Floats magnitude(Floats a) {
  return Kokkos::bit_cast<float>(Kokkos::bit_cast<int>(a) & INT32_MAX);
}
inline Floats larger(Floats a, Floats b) {
  return Kokkos::bit_cast<int>(a) > Kokkos::bit_cast<int>(b) ? a : b;
}
inline Floats largest_of_each(Floats const* v) { return v[0]; }
}  // namespace scalar

#endif

inline constexpr std::size_t vector_bytes = lanes * sizeof(float);

/// Output larger than this would not stay in cache, so it is written around the cache.
inline constexpr std::int64_t streaming_threshold_bytes = std::int64_t{16} << 20;

/// Asks for the memory that a loop over `bytes` bytes from `now` will soon read. The processor's
/// own prefetcher stops at page boundaries and does not keep up with a loop that also computes.
[[gnu::always_inline]] inline void prefetch_ahead(void const* now, std::size_t bytes,
                                                  std::uintptr_t distance = 4096) {
  // An integer, since the address may be past the end of the array.
  std::uintptr_t const ahead = reinterpret_cast<std::uintptr_t>(now) + distance;
  for (std::size_t at = 0; at < bytes; at += 64) {
    __builtin_prefetch(reinterpret_cast<void*>(ahead + at));  // NOLINT(performance-no-int-to-ptr)
  }
}

inline bool can_stream_to(void const* to) {
  return reinterpret_cast<std::uintptr_t>(to) % vector_bytes == 0;
}

/// memcpy, with streaming stores if asked for and possible. Call `finish_streaming` afterwards.
inline void copy_bytes(void* to, void const* from, std::size_t bytes, bool streaming) {
  auto* const out = static_cast<std::byte*>(to);
  auto const* const in = static_cast<std::byte const*>(from);
  std::size_t at = 0;
  if (lanes > 1 && streaming && bytes >= vector_bytes) {
    at = -reinterpret_cast<std::uintptr_t>(to) % vector_bytes;
    if (at > 0) std::memcpy(out, in, at);
    for (; at + vector_bytes <= bytes; at += vector_bytes) stream(out + at, load(in + at));
  }
  if (at < bytes) std::memcpy(out + at, in + at, bytes - at);
}

/// memcpy from main memory into cache.
inline void fetch_bytes(void* to, void const* from, std::size_t bytes) {
  auto* const out = static_cast<std::byte*>(to);
  auto const* const in = static_cast<std::byte const*>(from);
  std::size_t at = 0;
  for (; at + 64 <= bytes; at += 64) {
    prefetch_ahead(in + at, 64);
    for (std::size_t i = at; i < at + 64; i += vector_bytes) store(out + i, load(in + i));
  }
  if (at < bytes) std::memcpy(out + at, in + at, bytes - at);
}

}  // namespace latkit::detail::simd
