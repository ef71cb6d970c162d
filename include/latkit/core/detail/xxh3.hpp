// XXH3, compiled in so that it uses the caller's vector instructions.
#pragma once

// On Arm the inline code includes <arm_neon.h>, which nvcc rejects; there the library serves.
#if !defined(XXH_INLINE_ALL) && !(defined(__CUDACC__) && defined(__aarch64__))
#define XXH_INLINE_ALL
#endif
// GCC 12 wrongly finds uninitialised values in its own AVX-512 intrinsics.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <xxhash.h>
#pragma GCC diagnostic pop
#else
#include <xxhash.h>
#endif

#include <cstddef>
#include <cstdint>
#include <latkit/core/detail/compiled.hpp>

namespace latkit::detail {

[[gnu::noinline]] LATKIT_ENTRY_POINT std::uint64_t hash_memory(void const* data, std::size_t bytes,
                                                               std::uint64_t seed) {
  return XXH3_64bits_withSeed(data, bytes, seed);
}

}  // namespace latkit::detail
