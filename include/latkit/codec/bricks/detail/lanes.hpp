// What the codec needs of packs of 32-bit integers, with the same results at every width. A lane is
// "set" if its sign bit is.
//
// Vector types have no widening product, no mask of the sign bits and no shuffle by a table, so
// AVX2 has forms of its own, which do not visit each lane.
#pragma once

#include <array>
#include <bit>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail::bricks {

using std::int32_t;
using std::int64_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

/// The bits of each lane as a float, which is exact up to 2^24.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V float_bits(V const& value) {
  return value.template to<float>().template as<int32_t>();
}

/// `value`, negated in the lanes where `sign` is all ones.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V with_sign(V const& value, V const& sign) {
  return (value ^ sign) - sign;
}

template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V absolute(V const& value) {
  return with_sign(value, value >> 31);
}

/// The lowest `count` bits.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V low_bits(V const& value, V const& count) {
  return value & ((V::all(1) << count) - 1);
}

/// The high half of the unsigned product.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V multiply_high(V const& a, int32_t b) {
#ifdef LATKIT_SIMD_AVX2
  if constexpr (V::lanes == 8) {
    using Part = typename V::Part;
    using Pairs = simd::Register<uint64_t, 4>;
    Part const factor = V::all(b).part[0];
    auto const even = Pairs(__builtin_ia32_pmuludq256(a.part[0], factor));
    auto const odd = __builtin_ia32_pmuludq256(Part(Pairs(a.part[0]) >> 32), factor);
    return V{{simd::shuffle<0, 9, 2, 11, 4, 13, 6, 15>(Part(even >> 32), Part(odd))}};
  }
#endif
  return V::each([&](int i) { return uint64_t{static_cast<uint32_t>(a[i])} * b >> 32; });
}

/// Unsigned, for divisors up to 2^15 and quotients below 2^20.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V quotient(V const& a, V const& b) {
  // Vectors divide only floats, and so does a GPU. Their estimate is within one of the quotient,
  // and is made exact.
  V guess;
  if constexpr (V::width == 1) {
    guess = V::each([&](int i) {
      auto const dividend = static_cast<float>(static_cast<uint32_t>(a[i]));
#ifdef __CUDA_ARCH__
      return __fdividef(dividend, static_cast<float>(b[i]));  // within two last places
#else
      return dividend / static_cast<float>(b[i]);
#endif
    });
  } else {
    auto const half = shift_unsigned(a, 1).template to<float>();
    guess = ((half + half) / b.template to<float>()).template to<int32_t>();
  }
  V const rest = a - guess * b;
  return guess + (rest >> 31) + (exceeds(b, rest) + 1);
}

/// `address(lane of a, lane of b)` points to each lane's result. Single loads are faster than a
/// gather instruction, above all for two tables in a row.
template <simd::IntLanes V, class Address>
KOKKOS_FORCEINLINE_FUNCTION V look_up(V const& a, V const& b, Address const& address) {
  int32_t keys[2][V::lanes];
  a.store(keys[0]);
  b.store(keys[1]);
#ifdef LATKIT_SIMD_AVX2
  if constexpr (V::width == 8) {
    // Reading the keys from memory and blending the results is faster than moving lanes about.
    asm("" : "+m"(keys));
    using Eight = simd::Ints<8>;
    auto const pair = [&](int i) __attribute__((always_inline)) {
      Eight const even = Eight::all(*address(keys[0][i], keys[1][i]));
      Eight const odd = Eight::all(*address(keys[0][i + 1], keys[1][i + 1]));
      return Eight{{simd::shuffle<0, 9, 2, 11, 4, 13, 6, 15>(even.part[0], odd.part[0])}}.held();
    };
    V result;
    simd::unrolled<V::lanes / 8>([&](int r) __attribute__((always_inline)) {
      Eight const low = pair(8 * r).template blend<2>(pair(8 * r + 2));
      Eight const high = pair(8 * r + 4).template blend<6>(pair(8 * r + 6));
      result.part[r] = low.blend<4>(high).part[0];
    });
    return result;
  }
#endif
  return V::each([&](int i) { return *address(keys[0][i], keys[1][i]); });
}

/// The same in one table.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V look_up(int32_t const* table, V const& index) {
  return look_up(index, index, [=](uint32_t at, uint32_t) { return table + at; });
}

#ifdef LATKIT_SIMD_AVX2

/// For each set of 8 lanes, the byte shuffle that spreads words over them, or packs theirs at the
/// end.
template <bool Spread>
inline constexpr auto word_shuffles = [] {
  std::array<char[16], 256> table{};
  for (unsigned set = 0; set < 256; ++set) {
    int word = Spread ? 0 : 8 - std::popcount(set);
    for (int lane = 0; lane < 8; ++lane) {
      if ((set >> lane & 1) == 0) continue;
      for (int byte = 0; byte < 2; ++byte) {
        table[set][2 * (Spread ? lane : word) + byte] =
            static_cast<char>(2 * (Spread ? word : lane) + byte);
      }
      ++word;
    }
  }
  return table;
}();

[[gnu::always_inline]] inline unsigned set_lanes(simd::Register<int32_t, 8> set) {
  return __builtin_ia32_movmskps256(simd::Register<float, 8>(set));
}

template <bool Spread>
[[gnu::always_inline]] inline auto shuffle_words(void const* words, unsigned set) {
  using Bytes = simd::Register<char, 16>;
  return __builtin_ia32_pshufb128(simd::load_unaligned<Bytes>(words),
                                  simd::load_unaligned<Bytes>(word_shuffles<Spread>[set]));
}

#endif

/// The lanes that one thread holds, and how it exchanges 16-bit words with the shared stream.
template <simd::IntLanes V>
struct VectorWave {
  using Ints = V;
  static constexpr int registers = V::lanes / V::width;

  KOKKOS_FORCEINLINE_FUNCTION static int lanes() { return V::lanes; }
  KOKKOS_FORCEINLINE_FUNCTION static V load(int32_t const* from) { return V::load(from); }
  KOKKOS_FORCEINLINE_FUNCTION static void store(int32_t* to, V const& value) { value.store(to); }
  KOKKOS_FORCEINLINE_FUNCTION static void sync() {}

  /// `body(pack, first lane)` for this thread's lanes, in packs whose type is the same for any
  /// number of lanes. Only that type counts.
  template <class Body>
  KOKKOS_FORCEINLINE_FUNCTION static void each_part(Body const& body) {
    for (int lane = 0; lane < V::lanes; lane += 8) body(simd::Ints<8>(), lane);
  }

  KOKKOS_FORCEINLINE_FUNCTION static bool any(V const& set) {
    simd::Ints<V::width> joined{};
    LATKIT_UNROLL_ON_HOST
    for (int r = 0; r < registers; ++r) joined.part[0] |= set.part[r];
#ifdef LATKIT_SIMD_AVX2
    if constexpr (V::width == 8) return set_lanes(joined.part[0]) != 0;
#endif
    int32_t bits = 0;
    for (int i = 0; i < V::width; ++i) bits |= joined[i];
    return bits < 0;
  }

  /// Set lanes take the next words in turn; the others are unspecified. It may read 16 bytes
  /// further.
  KOKKOS_FORCEINLINE_FUNCTION static V take_words(V const& set, uint8_t const*& at) {
#ifdef LATKIT_SIMD_AVX2
    if constexpr (V::width == 8) {
      V words;
      LATKIT_UNROLL_ON_HOST
      for (int r = 0; r < registers; ++r) {
        unsigned const taking = set_lanes(set.part[r]);
        asm("vpmovzxwd %1, %0" : "=x"(words.part[r]) : "x"(shuffle_words<true>(at, taking)));
        at += 2 * std::popcount(taking);
      }
      return words;
    }
#endif
    return V::each([&](int i) {
      auto const word = simd::load_unaligned<std::uint16_t>(at);
      at += set[i] < 0 ? 2 : 0;
      return word;
    });
  }

  /// The reverse: it moves `at` back, and may spoil the 16 bytes before.
  KOKKOS_FORCEINLINE_FUNCTION static void put_words(V const& set, V const& words, uint8_t*& at) {
#ifdef LATKIT_SIMD_AVX2
    if constexpr (V::width == 8) {
      LATKIT_UNROLL_ON_HOST
      for (int r = registers - 1; r >= 0; --r) {
        unsigned const giving = set_lanes(set.part[r]);
        auto const low = words.part[r] & 0xFFFF;
        auto const halves = simd::load_unaligned<simd::Pack<int32_t, 8, 4>>(&low);
        auto const narrow = __builtin_ia32_packusdw128(halves.part[0], halves.part[1]);
        simd::store_unaligned(at - 16, shuffle_words<false>(&narrow, giving));
        at -= 2 * std::popcount(giving);
      }
      return;
    }
#endif
    for (int i = V::lanes - 1; i >= 0; --i) {
      simd::store_unaligned(at - 2, static_cast<std::uint16_t>(words[i]));
      at -= set[i] < 0 ? 2 : 0;
    }
  }
};

}  // namespace latkit::detail::bricks
