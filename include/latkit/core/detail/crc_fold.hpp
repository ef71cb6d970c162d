// Folding a long message into 128 bytes with the same CRC-32, by carry-less multiplication.
//
// ISA-L multiplies either 128 or 512 bits at a time, so on processors with the 256-bit instruction
// alone, such as AMD's Zen 3, this doubles its speed. On Skylake it does so by prefetching. The
// processor is asked at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <latkit/core/detail/streaming.hpp>
#include <span>

namespace latkit::detail::crc_fold {

inline constexpr std::size_t stride = 128;
using Folded = std::array<std::byte, stride>;

#ifdef LATKIT_SIMD_X86
#define LATKIT_CRC_FOLD

inline bool available() {
  return __builtin_cpu_supports("pclmul") != 0 && __builtin_cpu_supports("avx2") != 0;
}

/// The width of the processor's carry-less multiplication.
inline int product_bits() {
  if (__builtin_cpu_supports("vpclmulqdq") == 0) return 128;
  return __builtin_cpu_supports("avx512vl") != 0 ? 512 : 256;
}

/// x^power modulo the CRC's polynomial, bit-reflected, and shifted as a reflected product needs.
constexpr long long multiplier(int power) {
  std::uint32_t remainder = 0x80000000;
  for (int i = 0; i < power; ++i) remainder = (remainder >> 1) ^ (remainder % 2 * 0xEDB88320);
  return static_cast<long long>(remainder) << 1;
}

/// The CRC register after `bytes`, starting from `state`, equals that after the result, starting
/// from 0. `bytes` is one or more strides long.
template <int Bits>
[[gnu::target("avx2")]] Folded fold(std::uint32_t state, std::span<std::byte const> bytes) {
  constexpr long long low = multiplier(8 * stride + 32);
  constexpr long long high = multiplier(8 * stride - 32);
  constexpr int vectors = 8 * stride / Bits;
  using Words = simd::Register<long long, Bits / 64>;
  Words by{};
  for (int i = 0; i < Bits / 64; ++i) by[i] = i % 2 == 0 ? low : high;
  auto const* in = reinterpret_cast<simd::Unaligned<Words> const*>(bytes.data());
  auto const* const end = in + bytes.size() / stride * vectors;
  Words sums[vectors];
  LATKIT_UNROLL_ON_HOST
  for (int i = 0; i < vectors; ++i) sums[i] = in[i].value;
  sums[0] ^= Words{state};
  for (in += vectors; in != end; in += vectors) {
    simd::prefetch_ahead(in, stride);
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < vectors; ++i) {
      Words by_low;
      Words by_high;
      asm("vpclmulqdq $0x00, %2, %1, %0" : "=x"(by_low) : "x"(sums[i]), "x"(by));
      asm("vpclmulqdq $0x11, %2, %1, %0" : "=x"(by_high) : "x"(sums[i]), "x"(by));
      sums[i] = by_low ^ in[i].value ^ by_high;
    }
  }
  Folded result;
  std::memcpy(result.data(), sums, stride);
  return result;
}

#endif

}  // namespace latkit::detail::crc_fold
