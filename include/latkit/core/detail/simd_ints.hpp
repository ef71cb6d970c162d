// Lanes of 32-bit integers whose arithmetic wraps, with the same results in every form.
#pragma once

#include <array>
#include <bit>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail::simd {

/// Comparisons are signed, and give all ones or zero. Shifts count from 0 to 31. `divide` is
/// unsigned, for divisors up to 2^12 and quotients below 2^20.
enum class IntOp {
  add,
  subtract,
  multiply,
  multiply_high,
  divide,
  bit_and,
  bit_or,
  bit_xor,
  minimum,
  maximum,
  greater,
  equal,
  shift_left,
  shift_right,
  shift_unsigned
};

template <IntOp Op>
KOKKOS_FORCEINLINE_FUNCTION std::uint32_t apply_to_lane(std::uint32_t a, std::uint32_t b) {
  auto const x = static_cast<std::int32_t>(a);
  auto const y = static_cast<std::int32_t>(b);
  switch (Op) {
    case IntOp::add:
      return a + b;
    case IntOp::subtract:
      return a - b;
    case IntOp::multiply:
      return a * b;
    case IntOp::multiply_high:
      return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
    case IntOp::divide:
      return a / b;
    case IntOp::bit_and:
      return a & b;
    case IntOp::bit_or:
      return a | b;
    case IntOp::bit_xor:
      return a ^ b;
    case IntOp::minimum:
      return x < y ? a : b;
    case IntOp::maximum:
      return x < y ? b : a;
    case IntOp::greater:
      return x > y ? ~0U : 0U;
    case IntOp::equal:
      return a == b ? ~0U : 0U;
    case IntOp::shift_left:
      return a << b;
    case IntOp::shift_right:
      return x >> b;
    default:
      return a >> b;
  }
}

/// Plain loops, for any processor. A lane is "set" if its sign bit is.
template <int N>
struct PlainInts {
  static constexpr int int_lanes = N;
  std::int32_t lane[N];

  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static PlainInts each(Value const& value) {
    PlainInts result;
    for (int i = 0; i < N; ++i) result.lane[i] = static_cast<std::int32_t>(value(i));
    return result;
  }
  KOKKOS_FORCEINLINE_FUNCTION static PlainInts all(std::int32_t value) {
    return each([=](int) { return value; });
  }
  KOKKOS_FORCEINLINE_FUNCTION static PlainInts load(std::int32_t const* from) {
    return each([=](int i) { return from[i]; });
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(std::int32_t* to) const {
    for (int i = 0; i < N; ++i) to[i] = lane[i];
  }
  template <IntOp Op>
  KOKKOS_FORCEINLINE_FUNCTION PlainInts apply(PlainInts const& b) const {
    return each([&](int i) { return apply_to_lane<Op>(lane[i], b.lane[i]); });
  }
  template <IntOp Op>
  KOKKOS_FORCEINLINE_FUNCTION PlainInts apply(std::int32_t b) const {
    return apply<Op>(all(b));
  }
  KOKKOS_FORCEINLINE_FUNCTION PlainInts select(PlainInts const& set, PlainInts const& clear) const {
    return each([&](int i) { return lane[i] < 0 ? set.lane[i] : clear.lane[i]; });
  }
  /// The bits of each lane as a float, which is exact up to 2^24.
  KOKKOS_FORCEINLINE_FUNCTION PlainInts float_bits() const {
    return each([&](int i) { return Kokkos::bit_cast<std::int32_t>(static_cast<float>(lane[i])); });
  }
  /// The reverse, rounded towards zero, for floats from 0 to 2^30.
  KOKKOS_FORCEINLINE_FUNCTION PlainInts from_float_bits() const {
    return each([&](int i) { return Kokkos::bit_cast<float>(lane[i]); });
  }
  /// `address(this lane, that of other)` points to each lane's result.
  template <class Address>
  KOKKOS_FORCEINLINE_FUNCTION PlainInts look_up(PlainInts const& other,
                                                Address const& address) const {
    return each([&](int i) { return *address(lane[i], other.lane[i]); });
  }
  KOKKOS_FORCEINLINE_FUNCTION bool any() const {
    std::int32_t bits = 0;
    for (int i = 0; i < N; ++i) bits |= lane[i];
    return bits < 0;
  }
  /// Set lanes take the next 16-bit words in turn; the others are unspecified. It may read 16 bytes
  /// further.
  KOKKOS_FORCEINLINE_FUNCTION PlainInts take_words(std::uint8_t const*& at) const {
    return each([&](int i) {
      auto const word = load_unaligned<std::uint16_t>(at);
      at += lane[i] < 0 ? 2 : 0;
      return word;
    });
  }
  /// The reverse: it moves `at` back, and may spoil the 16 bytes before.
  KOKKOS_FORCEINLINE_FUNCTION void put_words(PlainInts const& words, std::uint8_t*& at) const {
    for (int i = N - 1; i >= 0; --i) {
      store_unaligned(at - 2, static_cast<std::uint16_t>(words.lane[i]));
      at -= lane[i] < 0 ? 2 : 0;
    }
  }
};

#ifdef LATKIT_SIMD_AVX2

/// For each set of 8 lanes, the byte shuffle that spreads words over them, or packs theirs at the
/// end.
template <bool Spread>
inline constexpr auto word_shuffles = [] {
  std::array<std::array<std::uint8_t, 16>, 256> table{};
  for (unsigned set = 0; set < 256; ++set) {
    int word = Spread ? 0 : 8 - std::popcount(set);
    for (int lane = 0; lane < 8; ++lane) {
      if ((set >> lane & 1) == 0) continue;
      for (int byte = 0; byte < 2; ++byte) {
        table[set][2 * (Spread ? lane : word) + byte] =
            static_cast<std::uint8_t>(2 * (Spread ? word : lane) + byte);
      }
      ++word;
    }
  }
  return table;
}();

struct Avx2Ints {
  static constexpr int int_lanes = 8;
  __m256i v;

  KOKKOS_FORCEINLINE_FUNCTION static Avx2Ints all(std::int32_t value) {
    return {_mm256_set1_epi32(value)};
  }
  KOKKOS_FORCEINLINE_FUNCTION static Avx2Ints load(std::int32_t const* from) {
    return {_mm256_loadu_si256(reinterpret_cast<__m256i const*>(from))};
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(std::int32_t* to) const {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), v);
  }
  template <IntOp Op>
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints apply(Avx2Ints const& b) const {
    switch (Op) {
      case IntOp::add:
        return {_mm256_add_epi32(v, b.v)};
      case IntOp::subtract:
        return {_mm256_sub_epi32(v, b.v)};
      case IntOp::multiply:
        return {_mm256_mullo_epi32(v, b.v)};
      case IntOp::multiply_high:
        return {high_product(b.v)};
      case IntOp::divide:
        return {quotient(b.v)};
      case IntOp::bit_and:
        return {_mm256_and_si256(v, b.v)};
      case IntOp::bit_or:
        return {_mm256_or_si256(v, b.v)};
      case IntOp::bit_xor:
        return {_mm256_xor_si256(v, b.v)};
      case IntOp::minimum:
        return {_mm256_min_epi32(v, b.v)};
      case IntOp::maximum:
        return {_mm256_max_epi32(v, b.v)};
      case IntOp::greater:
        return {_mm256_cmpgt_epi32(v, b.v)};
      case IntOp::equal:
        return {_mm256_cmpeq_epi32(v, b.v)};
      case IntOp::shift_left:
        return {_mm256_sllv_epi32(v, b.v)};
      case IntOp::shift_right:
        return {_mm256_srav_epi32(v, b.v)};
      default:
        return {_mm256_srlv_epi32(v, b.v)};
    }
  }
  template <IntOp Op>
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints apply(std::int32_t b) const {
    switch (Op) {
      case IntOp::shift_left:
        return {_mm256_slli_epi32(v, b)};
      case IntOp::shift_right:
        return {_mm256_srai_epi32(v, b)};
      case IntOp::shift_unsigned:
        return {_mm256_srli_epi32(v, b)};
      default:
        return apply<Op>(all(b));
    }
  }
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints select(Avx2Ints const& set, Avx2Ints const& clear) const {
    return {_mm256_castps_si256(_mm256_blendv_ps(clear.floats(), set.floats(), floats()))};
  }
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints float_bits() const {
    return {_mm256_castps_si256(_mm256_cvtepi32_ps(v))};
  }
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints from_float_bits() const {
    return {_mm256_cvttps_epi32(floats())};
  }
  /// Eight loads are faster than the gather instruction, above all for two tables in a row.
  template <class Address>
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints look_up(Avx2Ints const& other,
                                               Address const& address) const {
    alignas(32) std::uint32_t keys[16];
    store_unaligned(keys, v);
    store_unaligned(keys + 8, other.v);
    asm("" : "+m"(keys));
    auto const at = [&](int lane) {
      return _mm256_set1_epi32(*address(keys[lane], keys[8 + lane]));
    };
    auto const pair = [&](int lane) { return _mm256_blend_epi32(at(lane), at(lane + 1), 0xAA); };
    // The type is named, since nvcc drops bare braces around a dependent value.
    return Avx2Ints{_mm256_blend_epi32(_mm256_blend_epi32(pair(0), pair(2), 0xCC),
                                       _mm256_blend_epi32(pair(4), pair(6), 0xCC), 0xF0)};
  }
  KOKKOS_FORCEINLINE_FUNCTION bool any() const { return set_lanes() != 0; }
  KOKKOS_FORCEINLINE_FUNCTION Avx2Ints take_words(std::uint8_t const*& at) const {
    __m128i const words = _mm_shuffle_epi8(
        load_unaligned<__m128i>(at), load_unaligned<__m128i>(&word_shuffles<true>[set_lanes()]));
    at += 2 * std::popcount(set_lanes());
    return {_mm256_cvtepu16_epi32(words)};
  }
  KOKKOS_FORCEINLINE_FUNCTION void put_words(Avx2Ints const& words, std::uint8_t*& at) const {
    __m256i const low = _mm256_and_si256(words.v, _mm256_set1_epi32(0xFFFF));
    __m128i const packed =
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
    store_unaligned(
        at - 16,
        _mm_shuffle_epi8(packed, load_unaligned<__m128i>(&word_shuffles<false>[set_lanes()])));
    at -= 2 * std::popcount(set_lanes());
  }

 private:
  KOKKOS_FORCEINLINE_FUNCTION __m256 floats() const { return _mm256_castsi256_ps(v); }
  KOKKOS_FORCEINLINE_FUNCTION unsigned set_lanes() const { return _mm256_movemask_ps(floats()); }

  KOKKOS_FORCEINLINE_FUNCTION __m256i high_product(__m256i b) const {
    __m256i const odd = _mm256_mul_epu32(_mm256_srli_epi64(v, 32), _mm256_srli_epi64(b, 32));
    return _mm256_blend_epi32(_mm256_srli_epi64(_mm256_mul_epu32(v, b), 32), odd, 0xAA);
  }

  /// The estimate is within one of the quotient, and is then made exact. A reciprocal, which fast
  /// maths would put in place of a plain division, is not close enough.
  KOKKOS_FORCEINLINE_FUNCTION __m256i quotient(__m256i b) const {
    __m256 const half = _mm256_cvtepi32_ps(_mm256_srli_epi32(v, 1));
    __m256i const guess =
        _mm256_cvttps_epi32(divide(_mm256_add_ps(half, half), _mm256_cvtepi32_ps(b)));
    __m256i const rest = _mm256_sub_epi32(v, _mm256_mullo_epi32(guess, b));
    __m256i const fits = _mm256_add_epi32(_mm256_cmpgt_epi32(b, rest), _mm256_set1_epi32(1));
    return _mm256_add_epi32(_mm256_add_epi32(guess, _mm256_srai_epi32(rest, 31)), fits);
  }
};

template <class Half>
struct TwiceInts {
  static constexpr int int_lanes = 2 * Half::int_lanes;
  Half low;
  Half high;

  KOKKOS_FORCEINLINE_FUNCTION static TwiceInts all(std::int32_t value) {
    return {Half::all(value), Half::all(value)};
  }
  KOKKOS_FORCEINLINE_FUNCTION static TwiceInts load(std::int32_t const* from) {
    return {Half::load(from), Half::load(from + Half::int_lanes)};
  }
  KOKKOS_FORCEINLINE_FUNCTION void store(std::int32_t* to) const {
    low.store(to);
    high.store(to + Half::int_lanes);
  }
  template <IntOp Op>
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts apply(TwiceInts const& b) const {
    return {low.template apply<Op>(b.low), high.template apply<Op>(b.high)};
  }
  template <IntOp Op>
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts apply(std::int32_t b) const {
    return {low.template apply<Op>(b), high.template apply<Op>(b)};
  }
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts select(TwiceInts const& set, TwiceInts const& clear) const {
    return {low.select(set.low, clear.low), high.select(set.high, clear.high)};
  }
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts float_bits() const {
    return {low.float_bits(), high.float_bits()};
  }
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts from_float_bits() const {
    return {low.from_float_bits(), high.from_float_bits()};
  }
  template <class Address>
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts look_up(TwiceInts const& other,
                                                Address const& address) const {
    return {low.look_up(other.low, address), high.look_up(other.high, address)};
  }
  KOKKOS_FORCEINLINE_FUNCTION bool any() const {
    return low.template apply<IntOp::bit_or>(high).any();
  }
  KOKKOS_FORCEINLINE_FUNCTION TwiceInts take_words(std::uint8_t const*& at) const {
    Half const first = low.take_words(at);
    return {first, high.take_words(at)};
  }
  KOKKOS_FORCEINLINE_FUNCTION void put_words(TwiceInts const& words, std::uint8_t*& at) const {
    high.put_words(words.high, at);
    low.put_words(words.low, at);
  }
};

/// The fastest form of 8, 16 or 32 lanes. The coders are bound by latency, so AVX-512 gains
/// nothing.
template <int N>
using Ints =
    std::conditional_t<N == 8, Avx2Ints,
                       TwiceInts<std::conditional_t<N == 16, Avx2Ints, TwiceInts<Avx2Ints>>>>;

#else

template <int N>
using Ints = PlainInts<N>;

#endif

template <class V>
concept IntLanes = requires { V::int_lanes; };

// The second operand is lanes too, or one number for all.
#define LATKIT_INT_OPERATION(name, op)                             \
  template <IntLanes V>                                            \
  KOKKOS_FORCEINLINE_FUNCTION V name(V const& a, V const& b) {     \
    return a.template apply<IntOp::op>(b);                         \
  }                                                                \
  template <IntLanes V>                                            \
  KOKKOS_FORCEINLINE_FUNCTION V name(V const& a, std::int32_t b) { \
    return a.template apply<IntOp::op>(b);                         \
  }
LATKIT_INT_OPERATION(operator+, add)
LATKIT_INT_OPERATION(operator-, subtract)
LATKIT_INT_OPERATION(operator*, multiply)
LATKIT_INT_OPERATION(operator&, bit_and)
LATKIT_INT_OPERATION(operator|, bit_or)
LATKIT_INT_OPERATION(operator^, bit_xor)
LATKIT_INT_OPERATION(operator<<, shift_left)
LATKIT_INT_OPERATION(operator>>, shift_right)
LATKIT_INT_OPERATION(shift_unsigned, shift_unsigned)
LATKIT_INT_OPERATION(multiply_high, multiply_high)
LATKIT_INT_OPERATION(quotient, divide)
LATKIT_INT_OPERATION(least, minimum)
LATKIT_INT_OPERATION(greatest, maximum)
LATKIT_INT_OPERATION(exceeds, greater)
LATKIT_INT_OPERATION(equals, equal)
#undef LATKIT_INT_OPERATION

/// `value`, negated in the lanes where `sign` is all ones.
template <IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V with_sign(V const& value, V const& sign) {
  return (value ^ sign) - sign;
}

template <IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V absolute(V const& value) {
  return with_sign(value, value >> 31);
}

/// The lowest `count` bits.
template <IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V low_bits(V const& value, V const& count) {
  return value & ((V::all(1) << count) - 1);
}

}  // namespace latkit::detail::simd
