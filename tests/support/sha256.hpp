// SHA-256 as in FIPS 180-4, for fixtures that state their results by hash.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <latkit/io/text.hpp>
#include <string>

namespace latkit::test {

inline std::string sha256(std::string message) {
  // The constants are the fractions of the primes' square and cube roots.
  auto const fraction = [](double root) {
    return static_cast<std::uint32_t>(std::fmod(root, 1) * 0x1p32);
  };
  std::array<std::uint32_t, 8> state{};
  std::array<std::uint32_t, 64> constants{};
  for (int number = 2, found = 0; found < 64; ++number) {
    int divisor = 2;
    while (number % divisor != 0) ++divisor;
    if (divisor < number) continue;
    if (found < 8) state[found] = fraction(std::sqrt(number));
    constants[found++] = fraction(std::cbrt(number));
  }
  std::uint64_t const bits = 8 * message.size();
  message += '\x80';
  while (message.size() % 64 != 56) message += '\0';
  for (int shift = 56; shift >= 0; shift -= 8) message += static_cast<char>(bits >> shift);
  for (std::size_t at = 0; at < message.size(); at += 64) {
    std::array<std::uint32_t, 64> w{};
    for (int i = 0; i < 64; ++i)
      w[i / 4] = w[i / 4] << 8 | static_cast<unsigned char>(message[at + i]);
    for (int i = 16; i < 64; ++i) {
      w[i] = w[i - 16] + (std::rotr(w[i - 15], 7) ^ std::rotr(w[i - 15], 18) ^ w[i - 15] >> 3) +
             w[i - 7] + (std::rotr(w[i - 2], 17) ^ std::rotr(w[i - 2], 19) ^ w[i - 2] >> 10);
    }
    auto v = state;
    for (int i = 0; i < 64; ++i) {
      auto const [a, b, c, d, e, f, g, h] = v;
      std::uint32_t const t = h + (std::rotr(e, 6) ^ std::rotr(e, 11) ^ std::rotr(e, 25)) +
                              ((e & f) ^ (~e & g)) + constants[i] + w[i];
      std::uint32_t const u =
          (std::rotr(a, 2) ^ std::rotr(a, 13) ^ std::rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      v = {t + u, a, b, c, d + t, e, f, g};
    }
    for (int i = 0; i < 8; ++i) state[i] += v[i];
  }
  std::string text;
  for (std::uint64_t const word : state)
    text += detail::format_number(word + (1ULL << 32), 16).substr(1);
  return text;
}

}  // namespace latkit::test
