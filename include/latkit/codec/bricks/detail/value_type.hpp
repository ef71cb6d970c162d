// The types of a stream's values, and the reals that the transform takes in their place.
//
// A value's word is its bits, widened as a signed integer unless the type is unsigned. Floats and
// doubles are their own reals. Other types, and all under a pointwise target, are mapped: their
// words have 64 bits, and their reals are doubles, which hold the value or its logarithm.
#pragma once

#include <latkit/codec/bricks/detail/logarithm.hpp>
#include <latkit/codec/bricks/number_kind.hpp>
#include <latkit/core/detail/simd.hpp>

namespace latkit::detail::bricks {

/// How far a decoded value is from its original: `distance` times 2^`place`.
struct Deviation {
  double distance;
  /// The original's magnitude, in the same measure.
  double size;
  int place;
};

struct ValueType {
  using Double = Format<std::int64_t>;

  int value_bytes = 4;
  codec::NumberKind number_kind = codec::NumberKind::floating;
  bool is_logarithmic = false;

  KOKKOS_FUNCTION bool is_floating() const { return number_kind == codec::NumberKind::floating; }
  KOKKOS_FUNCTION bool is_unsigned() const {
    return number_kind == codec::NumberKind::unsigned_integer;
  }
  KOKKOS_FUNCTION bool is_mapped() const {
    return is_logarithmic || !is_floating() || value_bytes == 2;
  }
  KOKKOS_FUNCTION int word_bytes() const { return is_mapped() ? 8 : value_bytes; }

  /// The word of the largest integer, or a floating-point number's bits without its sign.
  KOKKOS_FUNCTION std::int64_t highest_word() const {
    return static_cast<std::int64_t>(~std::uint64_t{0} >>
                                     (64 - 8 * value_bytes + (is_unsigned() ? 0 : 1)));
  }
  KOKKOS_FUNCTION bool is_negative(std::int64_t word) const { return word < 0 && !is_unsigned(); }

  /// From a value's bits and whatever lies above them.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t word_of(std::int64_t bits) const {
    int const above = 64 - 8 * value_bytes;
    return is_unsigned() ? bits & highest_word() : bits << above >> above;
  }

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t load(std::uint8_t const* at) const {
    return word_of(value_bytes == 8   ? simd::load_unaligned<std::int64_t>(at)
                   : value_bytes == 4 ? simd::load_unaligned<std::int32_t>(at)
                   : value_bytes == 2 ? simd::load_unaligned<std::int16_t>(at)
                                      : *at);
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(std::uint8_t* at, std::int64_t word) const {
    if (value_bytes == 8) return simd::store_unaligned(at, word);
    if (value_bytes == 4) return simd::store_unaligned(at, static_cast<std::int32_t>(word));
    if (value_bytes == 2) return simd::store_unaligned(at, static_cast<std::int16_t>(word));
    *at = static_cast<std::uint8_t>(word);
  }

  /// Of a floating-point type.
  KOKKOS_FORCEINLINE_FUNCTION FloatLayout layout() const { return FloatLayout(value_bytes); }

  KOKKOS_FORCEINLINE_FUNCTION bool is_finite(std::int64_t word) const {
    return !is_floating() || (word & highest_word()) < layout().infinity();
  }

  /// A finite value's magnitude is this times 2^`place_of`.
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t significand_of(std::int64_t word) const {
    if (is_floating()) return layout().significand(word & highest_word());
    return is_unsigned() ? word : magnitude_of(word);
  }
  KOKKOS_FORCEINLINE_FUNCTION int place_of(std::int64_t word) const {
    return is_floating() ? layout().last_place(word & highest_word()) : 0;
  }

  /// The bits of a finite value's real. It is not zero if the type is logarithmic.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t real_of(std::int64_t word) const {
    std::uint64_t const significand = significand_of(word);
    int const place = place_of(word);
    if (is_logarithmic) {
      std::int64_t const log = fine_log(significand) + (std::int64_t{place} << fine_log_bits);
      return Kokkos::bit_cast<std::int64_t>(static_cast<double>(log) *
                                            power_of_two(-fine_log_bits));
    }
    double const size = static_cast<double>(significand) * power_of_two(place);
    return Kokkos::bit_cast<std::int64_t>(size) | (is_negative(word) ? INT64_MIN : 0);
  }

  /// The word nearest to `significand` times 2^`place`, with that sign.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t nearest_word(std::int64_t significand, int place,
                                                        bool negative) const {
    if (is_floating()) {
      std::int64_t const magnitude =
          Kokkos::max<std::int64_t>(layout().nearest(significand, place), is_logarithmic ? 1 : 0);
      return negative ? magnitude | ~highest_word() : magnitude;
    }
    if (negative && is_unsigned()) return 0;
    std::uint64_t const most = static_cast<std::uint64_t>(highest_word()) + (negative ? 1 : 0);
    std::uint64_t size = most;
    if (place < 0) {
      size = ((significand >> Kokkos::min(-place - 1, 63)) + 1) >> 1;
    } else if (place + bit_length(significand) <= 64) {
      size = static_cast<std::uint64_t>(significand) << Kokkos::min(place, 63);
    }
    size = Kokkos::clamp<std::uint64_t>(size, is_logarithmic ? 1 : 0, most);
    return static_cast<std::int64_t>(negative ? 0 - size : size);
  }

  /// From the bits of a finite real. Only a logarithm needs to be told the value's sign.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t word_from_real(std::int64_t real, bool negative) const {
    if (!is_logarithmic)
      return nearest_word(Double::significand(real), Double::last_place(real), real < 0);
    // No value has a logarithm beyond 2^11.
    constexpr std::int64_t most_real = std::int64_t{Double::bias + 11} << Double::fraction_bits;
    std::int64_t const size = Kokkos::min(real & INT64_MAX, std::int64_t{most_real});
    std::int64_t const log = Double::to_units(size | (real & INT64_MIN), -fine_log_bits);
    auto const mantissa = fine_power(static_cast<std::uint64_t>(log) << (64 - fine_log_bits));
    return nearest_word(static_cast<std::int64_t>(mantissa),
                        static_cast<int>(log >> fine_log_bits) - mantissa_bits, negative);
  }

  /// The exponent of what rounding to the type may add to the error of this mapped real.
  KOKKOS_FUNCTION int rounding_place(std::int64_t real) const {
    if (!is_logarithmic) {
      return is_floating() ? place_of(word_from_real(real, false)) : Double::last_place(real);
    }
    constexpr int place_of_series = -39;
    return Kokkos::max(1 - bit_length(significand_of(word_from_real(real, false))),
                       int{place_of_series});
  }

  /// Of finite values.
  KOKKOS_FORCEINLINE_FUNCTION Deviation deviation(std::int64_t original,
                                                  std::int64_t decoded) const {
    auto const size = static_cast<double>(significand_of(original));
    if (!is_floating()) {
      auto const rise = static_cast<std::uint64_t>(decoded) - static_cast<std::uint64_t>(original);
      bool const rises = is_unsigned() ? static_cast<std::uint64_t>(decoded) >=
                                             static_cast<std::uint64_t>(original)
                                       : decoded >= original;
      return {static_cast<double>(rises ? rise : 0 - rise), size, 0};
    }
    int const place = place_of(original);
    double const other = static_cast<double>(significand_of(decoded)) *
                         power_of_two(Kokkos::clamp(place_of(decoded) - place, -900, 900));
    return {(original ^ decoded) < 0 ? size + other : Kokkos::abs(size - other), size, place};
  }
};

}  // namespace latkit::detail::bricks
