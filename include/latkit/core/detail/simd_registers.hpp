// The processor's vector registers, and the operations on one register that the compiler's vector
// types cannot express, or that GCC compiles badly from them.
//
// These use builtins and single instructions, since the headers of intrinsics are slow to compile
// and nvcc rejects Arm's. Devices, unknown processors and LATKIT_NO_SIMD get registers of one lane.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <latkit/core/detail/forms.hpp>

#if defined(LATKIT_NO_SIMD) || defined(LATKIT_DEVICE_PASS)
#elif defined(__x86_64__)
#define LATKIT_SIMD_X86
#ifdef __AVX2__
#define LATKIT_SIMD_AVX2
#endif
#elif defined(__aarch64__)
#define LATKIT_SIMD_NEON
#endif

// Before a short loop of constant length, which GCC would unroll only at -O3. nvcc rejects it.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define LATKIT_UNROLL_ON_HOST _Pragma("GCC unroll 16")
#else
#define LATKIT_UNROLL_ON_HOST
#endif

namespace latkit::detail::simd {

// Most kernels use registers of `register_bytes`: their rows are short, or latency binds them.
#if defined(LATKIT_SIMD_AVX2)
inline constexpr char const* name = "AVX2";
inline constexpr int register_bytes = 32;
#elif defined(LATKIT_SIMD_X86)
inline constexpr char const* name = "SSE2";
inline constexpr int register_bytes = 16;
#elif defined(LATKIT_SIMD_NEON)
inline constexpr char const* name = "NEON";
inline constexpr int register_bytes = 16;
#else
inline constexpr char const* name = "scalar";
inline constexpr int register_bytes = 0;
#endif

#if defined(LATKIT_SIMD_AVX2) && defined(__AVX512F__)
inline constexpr int widest_register_bytes = 64;
#else
inline constexpr int widest_register_bytes = register_bytes;
#endif

template <class T, int Width>
struct RegisterOf {
  using Type [[gnu::vector_size(Width * sizeof(T))]] = T;
};

template <class T>
struct RegisterOf<T, 1> {
  using Type = T;
};

/// `Width` numbers, with the operators of one.
template <class T, int Width>
using Register = typename RegisterOf<T, Width>::Type;

/// A register's worth of any memory. `memcpy` is not enough: GCC may split it into halves.
template <class R>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  R value;
};

/// Reads a value at any alignment.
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

/// The lanes `From...` of `a` followed by `b`.
template <int... From, class R>
KOKKOS_FORCEINLINE_FUNCTION R shuffle(R a, R b) {
#if defined(__clang__) || defined(__NVCOMPILER)
  constexpr int width = sizeof...(From);
  // Not `__builtin_shufflevector`, from whose arguments nvcc drops the `...`.
  return R{(From < width ? a : b)[From % width]...};
#else
  using Indices = decltype(a < b);
  return __builtin_shuffle(a, b, Indices{From...});
#endif
}

/// Hides how a register was computed, so that no later operation is fused with that. With it, bits
/// do not depend on what the compiler may contract or reorder.
template <class R>
KOKKOS_FORCEINLINE_FUNCTION R rounded(R value) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(R) == 4) asm("" : "+f"(value));
  if constexpr (sizeof(R) == 8) asm("" : "+d"(value));
#elif defined(__HIP_DEVICE_COMPILE__) || defined(__x86_64__)
  asm("" : "+v"(value));
#elif defined(__aarch64__)
  asm("" : "+w"(value));
#else
  asm("" : "+m"(value));
#endif
  return value;
}

/// A product that is rounded, and never fused with a sum.
KOKKOS_FORCEINLINE_FUNCTION float multiply(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fmul_rn(a, b);  // the assembler fuses plain multiplications on its own
#else
  return rounded(a * b);
#endif
}

/// Correctly rounded, for floats. On x86, fast maths would turn `/` into an estimated reciprocal.
template <class R>
KOKKOS_FORCEINLINE_FUNCTION R divide(R a, R b) {
#if defined(__CUDA_ARCH__)
  return __fdiv_rn(a, b);
#elif defined(LATKIT_DEVICE_PASS) || !defined(__x86_64__)
  return rounded(rounded(a) / rounded(b));
#elif defined(__AVX__)
  if constexpr (sizeof(R) == 4) asm("vdivss %1, %0, %0" : "+x"(a) : "x"(b));
  if constexpr (sizeof(R) > 4) asm("vdivps %1, %0, %0" : "+x"(a) : "x"(b));
  return a;
#else
  if constexpr (sizeof(R) == 4) asm("divss %1, %0" : "+x"(a) : "x"(b));
  if constexpr (sizeof(R) > 4) asm("divps %1, %0" : "+x"(a) : "x"(b));
  return a;
#endif
}

/// a * b + c, fused wherever the hardware can, so that it does not depend on the optimiser or the
/// width. Vector types have no operator for that.
template <class R>
KOKKOS_FORCEINLINE_FUNCTION R multiply_add(R a, R b, R c) {
#if defined(__FMA__) || defined(__FP_FAST_FMA) || defined(__aarch64__) || \
    defined(LATKIT_DEVICE_PASS)
  if constexpr (std::floating_point<R>) {
    return Kokkos::fma(a, b, c);
  } else {
    // GCC finds the instruction in the loop below only at -O3, and slowly.
    [[maybe_unused]] constexpr bool single = sizeof(a[0]) == sizeof(float);
#if defined(LATKIT_SIMD_X86) && !defined(__clang__) && !defined(__NVCOMPILER)
    if constexpr (sizeof(R) == 32 && single) return __builtin_ia32_vfmaddps256(a, b, c);
    if constexpr (sizeof(R) == 32 && !single) return __builtin_ia32_vfmaddpd256(a, b, c);
    if constexpr (sizeof(R) == 64 && widest_register_bytes == 64) {
      constexpr int current_rounding = 4;
      if constexpr (single) return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, current_rounding);
      if constexpr (!single) return __builtin_ia32_vfmaddpd512_mask(a, b, c, 255, current_rounding);
    }
#elif defined(LATKIT_SIMD_NEON) && !defined(__clang__) && !defined(__CUDACC__)
    if constexpr (sizeof(R) == 16 && single) return __builtin_aarch64_fmav4sf(a, b, c);
    if constexpr (sizeof(R) == 16 && !single) return __builtin_aarch64_fmav2df(a, b, c);
#endif
    for (unsigned i = 0; i < sizeof(R) / sizeof(a[0]); ++i) c[i] = Kokkos::fma(a[i], b[i], c[i]);
    return c;
  }
#else
  return a * b + c;
#endif
}

}  // namespace latkit::detail::simd
