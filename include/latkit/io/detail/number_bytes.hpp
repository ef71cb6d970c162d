// Numbers as files hold them: their byte order and their precision.
#pragma once

#include <Kokkos_Core.hpp>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

namespace latkit::detail {

template <std::unsigned_integral Word>
Word load_word(std::byte const* from, bool big_endian) {
  Word word = 0;
  std::memcpy(&word, from, sizeof(Word));
  return big_endian ? Kokkos::byteswap(word) : word;
}

template <std::unsigned_integral Word>
void store_word(std::byte* to, Word word, bool big_endian) {
  if (big_endian) word = Kokkos::byteswap(word);
  std::memcpy(to, &word, sizeof(Word));
}

template <std::unsigned_integral Word>
void swap_words(std::byte* to, std::span<std::byte const> from) {
  std::byte const* const first = from.data();
  std::size_t const count = from.size() / sizeof(Word);
#ifdef _OPENMP
#pragma omp simd
#endif
  for (std::size_t i = 0; i < count; ++i)
    store_word(to + i * sizeof(Word), load_word<Word>(first + i * sizeof(Word), true), false);
}

/// Copies words of 1, 4 or 8 bytes, each with its bytes reversed. `to` may be where `from` is.
inline void swap_words(std::byte* to, std::span<std::byte const> from, int word_bytes) {
  if (word_bytes == 4) return swap_words<std::uint32_t>(to, from);
  if (word_bytes == 8) return swap_words<std::uint64_t>(to, from);
  if (to != from.data() && !from.empty()) std::memcpy(to, from.data(), from.size());
}

inline void widen_floats(std::span<std::byte const> floats, std::byte* doubles) {
  for (std::size_t i = 0; i < floats.size() / sizeof(float); ++i) {
    float narrow = 0;
    std::memcpy(&narrow, floats.data() + i * sizeof(float), sizeof(float));
    double const value = narrow;
    std::memcpy(doubles + i * sizeof(double), &value, sizeof(double));
  }
}

/// Returns whether a finite double has become infinite.
inline bool narrow_doubles(std::span<std::byte> floats, std::byte const* doubles) {
  constexpr double largest = std::numeric_limits<double>::max();
  constexpr double rounds_to_infinity = 0x1.ffffffp127;
  std::int64_t too_large = 0;
  for (std::size_t i = 0; i < floats.size() / sizeof(float); ++i) {
    double value = 0;
    std::memcpy(&value, doubles + i * sizeof(double), sizeof(double));
    auto const narrow = static_cast<float>(value);
    std::memcpy(floats.data() + i * sizeof(float), &narrow, sizeof(float));
    double const size = std::abs(value);
    too_large += (size >= rounds_to_infinity ? 1 : 0) - (size > largest ? 1 : 0);
  }
  return too_large != 0;
}

}  // namespace latkit::detail
