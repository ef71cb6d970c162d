// One group of the 16-bit code: an exponent word, then a word for each float.
//
// The scalar forms run anywhere. The vector forms are for the host and give the same bits.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <cstdint>
#include <latkit/codec/detail/fp16_scale.hpp>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail::fp16 {

inline constexpr char const* unencodable =
    "NaN, infinity or a magnitude above 2.6e33, which the 16-bit code cannot hold";

KOKKOS_FORCEINLINE_FUNCTION constexpr int group_bytes(int floats) { return 2 * (floats + 1); }

KOKKOS_FORCEINLINE_FUNCTION int stored_exponent(std::byte const* group) {
  return simd::load_unaligned<std::uint16_t>(group) - exponent_bias;
}

/// The distance between neighbouring decoded values, for an ordinary exponent: scale / 32768.
KOKKOS_FORCEINLINE_FUNCTION float step_of(int k) {
  return Kokkos::bit_cast<float>(normal_scale_bits(k) - (15U << 23));
}

/// The value of a word in a group with the exponent `k`.
KOKKOS_FORCEINLINE_FUNCTION float decode_word(std::uint16_t word, int k) {
  float const centre = simd::rounded(static_cast<float>(word) + 0.5F);
  auto const scale = Kokkos::bit_cast<float>(scale_bits(k));
  // The format rounds the product before it subtracts.
  if (is_ordinary(k)) return simd::multiply(centre, step_of(k)) - scale;
  if (k >= infinite_exponent) return Kokkos::bit_cast<float>(0xFFC00000U);  // x86's inf - inf
  // This difference is exact in double, so a subnormal result is rounded only once.
  float const product = simd::multiply(centre, simd::rounded(scale + scale));
  return static_cast<float>(static_cast<double>(product) / 65536 - static_cast<double>(scale));
}

/// Value `index` of a stored group.
KOKKOS_INLINE_FUNCTION float decode_value(std::byte const* group, int index) {
  return decode_word(simd::load_unaligned<std::uint16_t>(group + 2 + 2 * index),
                     stored_exponent(group));
}

/// As bits, so that NaN exceeds everything.
template <class Values>
KOKKOS_INLINE_FUNCTION std::uint32_t largest_magnitude(Values const& value, int count) {
  std::uint32_t largest = 0;
  for (int i = 0; i < count; ++i) {
    largest = Kokkos::max(largest, Kokkos::bit_cast<std::uint32_t>(value(i)) & 0x7FFFFFFFU);
  }
  return largest;
}

/// Encodes `value(0) .. value(count - 1)`. Returns false if the code cannot hold them.
template <class Values>
KOKKOS_INLINE_FUNCTION bool encode_group(std::byte* group, Values const& value, int count) {
  std::uint32_t const largest = largest_magnitude(value, count);
  int const k = exponent_for(largest);
  if (k > max_exponent) return false;
  simd::store_unaligned(group, static_cast<std::uint16_t>(k + exponent_bias));
  auto const scale = Kokkos::bit_cast<float>(scale_bits(k));
  for (int i = 0; i < count; ++i) {
    int word = 32768;
    if (largest != 0) {
      float const fraction = simd::divide(simd::rounded(value(i) + scale), scale + scale);
      word = Kokkos::clamp(static_cast<int>(fraction * 65536), 0, 65535);
    }
    simd::store_unaligned(group + 2 + 2 * i, static_cast<std::uint16_t>(word));
  }
  return true;
}

/// `dividend / divisor`, correctly rounded, by Markstein's correction of a product with the
/// reciprocal. The tests try every mantissa with the only divisor but 1 that occurs, sqrt(2).
KOKKOS_FORCEINLINE_FUNCTION float divide_by_reciprocal(float dividend, float divisor,
                                                       float reciprocal) {
  float const estimate = simd::multiply(dividend, reciprocal);
  float const remainder = simd::rounded(Kokkos::fma(-estimate, divisor, dividend));
  return Kokkos::fma(remainder, reciprocal, estimate);
}

/// The words of `encode_group` for an ordinary exponent, without a division.
class Quantizer {
 public:
  KOKKOS_FORCEINLINE_FUNCTION explicit Quantizer(int k)
      : scale_(Kokkos::bit_cast<float>(normal_scale_bits(k))),
        power_(Kokkos::bit_cast<float>(normal_scale_bits(30 - (k & ~1)))),
        root_((k & 1) != 0 ? Kokkos::numbers::sqrt2_v<float> : 1.0F),
        reciprocal_((k & 1) != 0 ? 1 / Kokkos::numbers::sqrt2_v<float> : 1.0F) {}

  KOKKOS_FORCEINLINE_FUNCTION std::uint16_t word(float value) const {
    float const shifted = simd::multiply(simd::rounded(value + scale_), power_);
    float const steps = divide_by_reciprocal(shifted, root_, reciprocal_);
    return static_cast<std::uint16_t>(Kokkos::clamp(static_cast<int>(steps), 0, 65535));
  }

 private:
  float scale_;
  /// The step, scale / 32768, is `root_ / power_`, and `power_` is a power of two.
  float power_;
  float root_;
  float reciprocal_;
};

struct FloatsAt {
  float const* first;
  KOKKOS_FUNCTION float operator()(int i) const { return first[i]; }
};

/// The vector forms work on one register at a time.
inline constexpr int lanes = simd::width_of<float>;
using Floats = simd::Pack<float, lanes>;
using Ints = simd::Ints<lanes>;

/// Unsigned 16-bit words at any alignment, as floats.
template <class P = Floats>
[[gnu::always_inline]] inline P load_words(void const* from) {
  // From a conversion, GCC would widen them in pieces.
#if defined(LATKIT_SIMD_AVX2)
  Ints wide;
  auto const& words = *static_cast<simd::Unaligned<simd::Register<std::uint16_t, 8>> const*>(from);
  asm("vpmovzxwd %1, %0" : "=x"(wide.part[0]) : "m"(words));
  return wide.to<float>();
#elif defined(LATKIT_SIMD_X86) || defined(LATKIT_SIMD_NEON)
  using Words = simd::Register<std::uint16_t, 8>;
  auto const words =
      Words(simd::Register<std::uint64_t, 2>{simd::load_unaligned<std::uint64_t>(from), 0});
  return Ints{{Ints::Part(simd::shuffle<0, 8, 1, 9, 2, 10, 3, 11>(words, Words{}))}}.to<float>();
#else
  return simd::load_unaligned<simd::Pack<std::uint16_t, P::lanes>>(from).template to<float>();
#endif
}

/// The reverse, which truncates, and clamps to 16 bits.
[[gnu::always_inline]] inline void store_words(void* to, Floats const& values) {
  Ints const whole = values.to<std::int32_t>();
#ifdef LATKIT_SIMD_AVX2  // one instruction clamps and narrows
  auto const halves = simd::load_unaligned<simd::Pack<std::int32_t, 8, 4>>(&whole);
  simd::store_unaligned(to, __builtin_ia32_packusdw128(halves.part[0], halves.part[1]));
#else
  simd::store_unaligned(to, least(greatest(whole, 0), 65535).to<std::uint16_t>());
#endif
}

/// The larger of the lanes `From...` of `a` and `b`, and of the lanes `From ^ Partner...`.
template <int Partner, int... From>
[[gnu::always_inline]] inline Ints larger_of_pairs(Ints const& a, Ints const& b) {
  auto const x = a.as<float>().part[0];
  auto const y = b.as<float>().part[0];
  return greatest(Floats{{simd::shuffle<From...>(x, y)}}.template as<std::int32_t>(),
                  Floats{{simd::shuffle<(From ^ Partner)...>(x, y)}}.template as<std::int32_t>());
}

/// Lane i of the result is the largest lane of `v[i]`. Each merge halves the candidates.
template <int Lanes>
[[gnu::always_inline]] inline Ints largest_of_each(Ints const (&v)[Lanes]) {
  if constexpr (Lanes == 8) {
    constexpr auto merge = larger_of_pairs<1, 0, 2, 8, 10, 4, 6, 12, 14>;
    Ints const low = merge(merge(v[0], v[1]), merge(v[2], v[3]));
    Ints const high = merge(merge(v[4], v[5]), merge(v[6], v[7]));
    return larger_of_pairs<4, 0, 1, 2, 3, 12, 13, 14, 15>(low, high);
  } else if constexpr (Lanes == 4) {
    constexpr auto merge = larger_of_pairs<1, 0, 2, 4, 6>;
    return merge(merge(v[0], v[1]), merge(v[2], v[3]));
  } else {
    return v[0];
  }
}

// Rare exponents stay out of line, so that the vector loops stay small.
[[gnu::noinline]] inline void decode_rare_group(float* values, std::byte const* group, int count) {
  for (int i = 0; i < count; ++i) values[i] = decode_value(group, i);
}

/// The floats in a group: an `int`, or a constant from `with_group_size`.
template <class Size>
concept GroupSize = std::convertible_to<Size, int>;

/// Calls `body(first lane)` to cover `count >= lanes` values; the last vector may overlap.
template <GroupSize Size, class Body>
[[gnu::always_inline]] inline void for_each_vector(Size count, Body const& body) {
  if constexpr (std::same_as<Size, int>) {
    for (int at = 0; at + lanes <= count; at += lanes) body(at);
  } else {
    LATKIT_UNROLL_ON_HOST
    for (int at = 0; at + lanes <= Size::value; at += lanes) body(at);
  }
  if (count % lanes != 0) body(count - lanes);
}

/// `Streaming` needs `values` aligned to a vector and a whole number of vectors.
template <bool Streaming>
[[gnu::always_inline]] inline void decode_group_simd(float* values, std::byte const* group,
                                                     GroupSize auto count) {
  int const k = stored_exponent(group);
  if (!is_ordinary(k) || count < lanes) return decode_rare_group(values, group, count);
  Floats const step = Floats::all(step_of(k));
  Floats const scale = Floats::all(Kokkos::bit_cast<float>(normal_scale_bits(k)));
  for_each_vector(count, [&](int at) __attribute__((always_inline)) {
    Floats const centre = (load_words(group + 2 + 2 * at) + 0.5F).held();
    Floats const decoded = (centre * step).held() - scale;
    if constexpr (Streaming) {
      simd::stream(values + at, decoded.part[0]);
    } else {
      decoded.store(values + at);
    }
  });
}

/// The scales of `lanes` consecutive groups, found together.
struct Scales {
  float scale[lanes];
  float step[lanes];
  int exponent[lanes];
  /// Non-zero if a group is tiny, huge, or so close to a boundary that only the table can tell.
  int rare = 0;

  [[gnu::always_inline]] void find(float const* values, GroupSize auto count) {
    // Magnitudes are compared by their bits, so that NaN exceeds everything.
    Ints largest[lanes] = {};
    LATKIT_UNROLL_ON_HOST
    for (int g = 0; g < lanes; ++g) {
      float const* const in = values + g * count;
      simd::prefetch_ahead(in, sizeof(float) * count);
      for_each_vector(count, [&](int at) __attribute__((always_inline)) {
        Ints const magnitude = Floats::load(in + at).as<std::int32_t>() & INT32_MAX;
        largest[g] = at == 0 ? magnitude : greatest(largest[g], magnitude);
      });
    }
    std::uint32_t bits[lanes];
    simd::store_unaligned(bits, largest_of_each(largest));
    int any_rare = 0;
#ifdef _OPENMP
#pragma omp simd reduction(| : any_rare)
#endif
    for (int g = 0; g < lanes; ++g) {
      int const nearest = nearest_boundary(bits[g]);
      auto const above = static_cast<int>(bits[g] - normal_scale_bits(nearest));
      int const k = nearest + (above > 0 ? 1 : 0);
      any_rare |= (static_cast<unsigned>(above + max_boundary_offset) <= 2 * max_boundary_offset) |
                  !is_ordinary(k);
      exponent[g] = k;
      scale[g] = Kokkos::bit_cast<float>(normal_scale_bits(k));
      step[g] = step_of(k);
    }
    rare = any_rare;
  }
};

/// Encodes `count >= lanes` values whose exponent `k` is ordinary.
[[gnu::always_inline]] inline void quantize_simd(std::byte* group, float const* values,
                                                 GroupSize auto count, int k, float scale,
                                                 float step) {
  simd::store_unaligned(group, static_cast<std::uint16_t>(k + exponent_bias));
  // Dividing by the step instead of 2 * scale only moves the exponent of the rounded quotient.
  for_each_vector(count, [&](int at) __attribute__((always_inline)) {
    store_words(group + 2 + 2 * at, (Floats::load(values + at) + scale).held() / step);
  });
}

/// Encodes groups one at a time, whatever their exponents.
[[gnu::noinline]] inline bool encode_each_group(std::byte* code, float const* values,
                                                std::int64_t groups, int count) {
  bool good = true;
  for (std::int64_t g = 0; g < groups; ++g, values += count, code += group_bytes(count)) {
    int const k = exponent_for(largest_magnitude(FloatsAt{values}, count));
    if (is_ordinary(k) && count >= lanes) {
      quantize_simd(code, values, count, k, Kokkos::bit_cast<float>(normal_scale_bits(k)),
                    step_of(k));
    } else {
      good &= encode_group(code, FloatsAt{values}, count);
    }
  }
  return good;
}

/// Calls `body(count)` with a constant for the group sizes that files use, to unroll their loops.
template <class Body>
[[gnu::always_inline]] inline auto with_group_size(int count, Body const& body) {
  if (count == 24) return body(std::integral_constant<int, 24>());
  if (count == 10) return body(std::integral_constant<int, 10>());
  return body(count);
}

/// Decodes consecutive groups on the host. After `streaming`, call `simd::finish_streaming`.
inline void decode_groups(float* values, std::byte const* code, std::int64_t groups, int count,
                          bool streaming) {
  with_group_size(count, [=](auto size) {
    if (streaming && size % lanes == 0 && simd::can_stream_to(values)) {
      for (std::int64_t g = 0; g < groups; ++g) {
        decode_group_simd<true>(values + g * size, code + g * group_bytes(size), size);
      }
    } else {
      for (std::int64_t g = 0; g < groups; ++g) {
        decode_group_simd<false>(values + g * size, code + g * group_bytes(size), size);
      }
    }
  });
}

/// Encodes consecutive groups on the host. Returns false if the code cannot hold one of them.
inline bool encode_groups(std::byte* code, float const* values, std::int64_t groups, int count) {
  if (count < lanes) return encode_each_group(code, values, groups, count);
  return with_group_size(count, [=](auto size) {
    bool good = true;
    std::int64_t first = 0;
    for (; first + lanes <= groups; first += lanes) {
      float const* const in = values + first * size;
      std::byte* const out = code + first * group_bytes(size);
      Scales scales;
      scales.find(in, size);
      if (scales.rare != 0) {
        good &= encode_each_group(out, in, lanes, size);
        continue;
      }
      for (int g = 0; g < lanes; ++g) {
        quantize_simd(out + g * group_bytes(size), in + g * size, size, scales.exponent[g],
                      scales.scale[g], scales.step[g]);
      }
    }
    return encode_each_group(code + first * group_bytes(size), values + first * size,
                             groups - first, size) &&
           good;
  });
}

}  // namespace latkit::detail::fp16
