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
#include <span>
#include <type_traits>

namespace latkit {

/// The 64-bit XXH3 hash of `bytes`; each `seed` gives another hash function. Local; throws nothing.
inline std::uint64_t xxh3(std::span<std::byte const> bytes, std::uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

namespace detail {

/// Chains the hashes of values without padding, and of strings and vectors of them.
template <class... Values>
std::uint64_t digest(Values const&... values) {
  std::uint64_t state = 0;
  auto const add = [&state]<class T>(T const& value) {
    if constexpr (requires { value.data(); }) {
      state = xxh3(std::as_bytes(std::span(value.data(), value.size())), state);
    } else {
      static_assert(std::has_unique_object_representations_v<T>);
      state = xxh3(std::as_bytes(std::span<T const>(&value, 1)), state);
    }
  };
  (add(values), ...);
  return state;
}

}  // namespace detail
}  // namespace latkit
