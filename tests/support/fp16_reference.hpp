// The 16-bit code as its definition reads, with logarithms and no table.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace latkit::test {

/// One rounding to float that no optimiser can merge with another.
inline float round_to_float(double value) {
  float const volatile rounded = static_cast<float>(value);
  return rounded;
}

inline float reference_scale(int word) {
  int const k = std::clamp(word - 32767, -400, 400);
  return round_to_float(std::ldexp((k & 1) != 0 ? std::sqrt(2.0) : 1.0, k >> 1));
}

inline int reference_exponent_word(float largest) {
  if (largest == 0) return 0;
  // The one float for which glibc's logf is not correctly rounded in a way that matters.
  if (std::bit_cast<std::uint32_t>(largest) == 0x303504FB) return 32767 - 61;
  return 32767 + static_cast<int>(
                     std::ceil(round_to_float(std::log(double{largest})) / 0x1.62e42fefa39f0p-2));
}

inline std::vector<std::uint16_t> reference_encode(std::span<float const> values,
                                                   std::size_t group) {
  std::vector<std::uint16_t> words;
  for (; !values.empty(); values = values.subspan(group)) {
    float largest = 0;
    for (float const x : values.first(group)) largest = std::max(largest, std::abs(x));
    words.push_back(static_cast<std::uint16_t>(reference_exponent_word(largest)));
    double const m = reference_scale(words.back());
    for (float const x : values.first(group)) {
      double const word =
          largest == 0 ? 32768 : 65536.0 * round_to_float(round_to_float(x + m) / (2 * m));
      words.push_back(static_cast<std::uint16_t>(std::clamp(word, 0.0, 65535.0)));
    }
  }
  return words;
}

inline std::vector<float> reference_decode(std::span<std::uint16_t const> words,
                                           std::size_t group) {
  std::vector<float> values;
  for (; !words.empty(); words = words.subspan(group + 1)) {
    double const m = reference_scale(words[0]);
    for (std::uint16_t const word : words.subspan(1, group)) {
      double const product = round_to_float((word + 0.5) * round_to_float(2 * m));
      values.push_back(round_to_float(product / 65536 - m));
    }
  }
  return values;
}

/// Groups of every magnitude that the code holds, a third of them at an exponent's boundary. Only
/// integer arithmetic makes them, so they are the same under any compiler flags.
inline std::vector<float> hard_groups(int groups, int group) {
  std::vector<float> values;
  std::uint64_t state = 1;
  auto const next = [&state] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::uint32_t>(state >> 32);
  };
  for (int g = 0; g < groups; ++g) {
    // Long stretches of ordinary groups let the widest path run too.
    bool const ordinary = g / 64 % 2 == 0;
    std::uint32_t top = (ordinary ? 100 + next() % 50 : next() % 237) << 23;
    top += !ordinary && g % 3 == 0 ? 0x3504F3 * (next() % 2) + 0x800000 + next() % 141 - 70
                                   : next() >> 9;
    if (!ordinary && g % 50 == 1) top = g % 100 == 1 ? 0 : next() >> (10 + next() % 22);
    std::uint32_t const leader = next() % group;
    for (std::uint32_t i = 0; std::cmp_less(i, group); ++i) {
      std::uint32_t const bits = i == leader ? top : top - std::min(top, next() >> 7);
      values.push_back(std::bit_cast<float>(bits | (next() & 0x80000000U)));
    }
  }
  return values;
}

/// XXH3 of the words, then the decoded floats, of `hard_groups(20000, size)` for sizes 24, 10
/// and 3.
inline constexpr std::uint64_t hard_groups_digest = 0x4676BB50E8BBCD1D;

}  // namespace latkit::test
