// Folding a long message into 128 bytes with the same CRC-32, by 256-bit carry-less multiplication.
//
// ISA-L multiplies either 128 or 512 bits at a time, so on processors with the 256-bit instruction
// alone, such as AMD's Zen 3, this doubles its speed. The processor is asked at run time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <latkit/core/detail/simd.hpp>
#include <span>

namespace latkit::detail::crc_fold {

inline constexpr std::size_t stride = 128;
using Folded = std::array<std::byte, stride>;

#if defined(LATKIT_SIMD_AVX2) || defined(LATKIT_SIMD_SSE2)
#define LATKIT_CRC_FOLD

inline bool available() {
  return __builtin_cpu_supports("vpclmulqdq") != 0 && __builtin_cpu_supports("avx2") != 0;
}

inline bool has_avx512() { return __builtin_cpu_supports("avx512vl") != 0; }

/// x^power modulo the CRC's polynomial, bit-reflected, and shifted as a reflected product needs.
constexpr long long multiplier(int power) {
  std::uint32_t remainder = 0x80000000;
  for (int i = 0; i < power; ++i) remainder = (remainder >> 1) ^ (remainder % 2 * 0xEDB88320);
  return static_cast<long long>(remainder) << 1;
}

/// The CRC register after `bytes`, starting from `state`, equals that after the result, starting
/// from 0. `bytes` is one or more strides long.
[[gnu::target("avx2,vpclmulqdq")]] inline Folded fold(std::uint32_t state,
                                                      std::span<std::byte const> bytes) {
  constexpr long long low = multiplier(8 * stride + 32);
  constexpr long long high = multiplier(8 * stride - 32);
  constexpr int vectors = stride / 32;
  __m256i const by = _mm256_set_epi64x(high, low, high, low);
  auto const* in = reinterpret_cast<__m256i const*>(bytes.data());
  auto const* const end = in + bytes.size() / 32;
  __m256i sums[vectors];
  for (__m256i& sum : sums) sum = _mm256_loadu_si256(in++);
  sums[0] = _mm256_xor_si256(sums[0], _mm256_set_epi64x(0, 0, 0, state));
  while (in != end) {
    simd::prefetch_ahead(in, stride);
    for (__m256i& sum : sums) {
      sum = _mm256_xor_si256(
          _mm256_xor_si256(_mm256_clmulepi64_epi128(sum, by, 0x00), _mm256_loadu_si256(in++)),
          _mm256_clmulepi64_epi128(sum, by, 0x11));
    }
  }
  Folded result;
  for (int i = 0; i < vectors; ++i) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(result.data()) + i, sums[i]);
  }
  return result;
}

#endif

}  // namespace latkit::detail::crc_fold
