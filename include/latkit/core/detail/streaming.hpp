// Moving memory on the host: prefetches, and streaming stores, which go around the cache.
#pragma once

#include <cstddef>
#include <latkit/core/detail/simd_registers.hpp>

namespace latkit::detail::simd {

inline constexpr std::size_t vector_bytes = register_bytes > 0 ? register_bytes : sizeof(float);
using Vector = Register<float, vector_bytes / sizeof(float)>;

/// Stores to an aligned address. Only x86 needs an instruction for it: Arm's cores detect that
/// whole cache lines are written.
template <class Floats>
[[gnu::always_inline]] inline void stream(void* to, Floats value) {
#if defined(LATKIT_SIMD_X86) && defined(__AVX__)
  asm("vmovntps %1, %0" : "=m"(static_cast<Unaligned<Floats>*>(to)->value) : "x"(value));
#elif defined(LATKIT_SIMD_X86)
  asm("movntps %1, %0" : "=m"(static_cast<Unaligned<Floats>*>(to)->value) : "x"(value));
#else
  store_unaligned(to, value);
#endif
}

/// Copies to an address that is a multiple of 16.
[[gnu::always_inline]] inline void stream_16_bytes(std::byte* to, std::byte const* from) {
#ifdef LATKIT_SIMD_X86
  stream(to, reinterpret_cast<Unaligned<Register<float, 4>> const*>(from)->value);
#else
  std::memcpy(to, from, 16);
#endif
}

/// Orders streaming stores before whatever the thread does next.
inline void finish_streaming() {
#ifdef LATKIT_SIMD_X86
  asm volatile("sfence" ::: "memory");
#endif
}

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
  if (register_bytes > 0 && streaming && bytes >= vector_bytes) {
    at = -reinterpret_cast<std::uintptr_t>(to) % vector_bytes;
    if (at > 0) std::memcpy(out, in, at);
    for (; at + vector_bytes <= bytes; at += vector_bytes) {
      stream(out + at, reinterpret_cast<Unaligned<Vector> const*>(in + at)->value);
    }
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
    std::memcpy(out + at, in + at, 64);
  }
  if (at < bytes) std::memcpy(out + at, in + at, bytes - at);
}

}  // namespace latkit::detail::simd
