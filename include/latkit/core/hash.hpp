// Hashing with XXH3.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#ifdef LATKIT_SEPARATE_COMPILATION
namespace latkit::detail {
std::uint64_t hash_memory(void const* data, std::size_t bytes, std::uint64_t seed);
}
#else
#include <latkit/core/detail/xxh3.hpp>
#endif

namespace latkit {

/// The 64-bit XXH3 hash of `bytes`; each `seed` gives another hash function. Local; throws nothing.
inline std::uint64_t xxh3(std::span<std::byte const> bytes, std::uint64_t seed = 0) {
  return detail::hash_memory(bytes.data(), bytes.size(), seed);
}

namespace detail {

template <class T>
std::uint64_t hash_value(T const& value, std::uint64_t seed) {
  if constexpr (requires { value.data(); }) {
    return hash_memory(value.data(), value.size() * sizeof(*value.data()), seed);
  } else {
    static_assert(std::has_unique_object_representations_v<T>);
    return hash_memory(&value, sizeof(T), seed);
  }
}

/// Chains the hashes of values without padding, and of strings and vectors of them.
template <class... Values>
std::uint64_t digest(Values const&... values) {
  std::uint64_t state = 0;
  ((state = hash_value(values, state)), ...);
  return state;
}

}  // namespace detail
}  // namespace latkit
