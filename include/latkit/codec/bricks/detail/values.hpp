// Floating-point values by their bits, so that nothing depends on flushing to zero, and to and from
// whole numbers of a unit that is a power of two.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <limits>

namespace latkit::detail::bricks {

/// The bits of a float or a double.
template <class T>
concept ValueBits = std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

/// The layout of a float. Converting an integer to one gives a cheap logarithm: the exponent is its
/// whole part, and the leading fraction bits are nearly the rest.
inline constexpr int float_fraction_bits = 23;
inline constexpr int float_bias = 127;

/// `bit_cast`, which nvcc would do byte by byte if it were given a reference to memory.
template <class To, class From>
KOKKOS_FORCEINLINE_FUNCTION To bits_as(From value) {
  return Kokkos::bit_cast<To>(value);
}

KOKKOS_INLINE_FUNCTION int bit_length(std::uint64_t value) {
  return 64 - Kokkos::Experimental::countl_zero_builtin(value);
}

KOKKOS_INLINE_FUNCTION std::uint64_t magnitude_of(std::int64_t value) {
  return value < 0 ? 0 - static_cast<std::uint64_t>(value) : value;
}

/// For an exponent from -1022 to 1023.
KOKKOS_INLINE_FUNCTION double power_of_two(int exponent) {
  return Kokkos::bit_cast<double>(std::int64_t{exponent + 1023} << 52);
}

/// A floating-point type of 2, 4 or 8 bytes. A magnitude is a finite value's bits without its sign.
struct FloatLayout {
  int fraction_bits;
  int bias;

  KOKKOS_FORCEINLINE_FUNCTION constexpr explicit FloatLayout(int bytes)
      : fraction_bits(bytes == 8   ? 52
                      : bytes == 4 ? 23
                                   : 10),
        bias((1 << (8 * bytes - fraction_bits - 2)) - 1) {}

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t infinity() const {
    return std::int64_t{2 * bias + 1} << fraction_bits;
  }
  /// The exponent of the value's last place.
  KOKKOS_FORCEINLINE_FUNCTION int last_place(std::int64_t magnitude) const {
    return Kokkos::max(1, static_cast<int>(magnitude >> fraction_bits)) - bias - fraction_bits;
  }
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t significand(std::int64_t magnitude) const {
    return magnitude -
           (std::int64_t{last_place(magnitude) + bias + fraction_bits - 1} << fraction_bits);
  }

  /// The magnitude nearest to `size` times 2^unit, with ties to even.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t nearest(std::uint64_t size, int unit) const {
    if (size == 0) return 0;
    int const least_place = 1 - bias - fraction_bits;
    int const place = Kokkos::max(unit + bit_length(size) - fraction_bits - 1, least_place);
    if (int const drop = place - unit; drop <= 0) {
      size <<= -drop;
    } else {
      size = drop > 62 ? 0
                       : (size + (std::uint64_t{1} << (drop - 1)) - 1 + (size >> drop & 1)) >> drop;
    }
    std::uint64_t const field = Kokkos::min(place - least_place, 2 * bias + 1);
    return static_cast<std::int64_t>(
        Kokkos::min<std::uint64_t>((field << fraction_bits) + size, infinity() - 1));
  }
};

template <ValueBits Bits>
struct Format {
  using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
  static constexpr int width = 8 * sizeof(Bits);
  static constexpr int fraction_bits = std::numeric_limits<Real>::digits - 1;
  static constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
  static constexpr Bits magnitude_mask = std::numeric_limits<Bits>::max();
  static constexpr Bits infinity = Bits{2 * bias + 1} << fraction_bits;

  /// Keys are in the order of the values. The map is its own inverse.
  KOKKOS_FORCEINLINE_FUNCTION static Bits key(Bits bits) {
    return bits ^ ((bits >> (width - 1)) & magnitude_mask);
  }
  KOKKOS_FORCEINLINE_FUNCTION static bool is_finite(Bits bits) {
    return (bits & magnitude_mask) < infinity;
  }

  /// The exponent of the value's last place.
  KOKKOS_FUNCTION static int last_place(Bits bits) {
    return FloatLayout(sizeof(Bits)).last_place(bits & magnitude_mask);
  }
  KOKKOS_FUNCTION static std::int64_t significand(Bits bits) {
    return FloatLayout(sizeof(Bits)).significand(bits & magnitude_mask);
  }
  /// The magnitude is below 2 to this power.
  KOKKOS_FUNCTION static int ceiling(Bits bits) {
    return last_place(bits) + bit_length(significand(bits));
  }

  /// The value times 2^shift, or zero if that is negligible; it saturates near 2^900.
  KOKKOS_FUNCTION static double scaled(Bits bits, int shift) {
    int const exponent = last_place(bits) + shift;
    if (exponent < -900) return 0;
    return static_cast<double>(bits < 0 ? -significand(bits) : significand(bits)) *
           power_of_two(Kokkos::min(exponent, 900));
  }

  /// The nearest whole number of units of 2^unit; it must be below 2^52.
  KOKKOS_FUNCTION static std::int64_t to_units(Bits bits, int unit) {
    int const shift = last_place(bits) - unit;
    std::int64_t const units = shift >= 0
                                   ? significand(bits) << Kokkos::min(shift, 62)
                                   : ((significand(bits) >> Kokkos::min(-shift - 1, 62)) + 1) >> 1;
    return bits < 0 ? -units : units;
  }

  /// The nearest finite value, with ties to even.
  KOKKOS_FUNCTION static Bits from_units(std::int64_t units, int unit) {
    auto const bits =
        static_cast<Bits>(FloatLayout(sizeof(Bits)).nearest(magnitude_of(units), unit));
    return units < 0 ? bits | ~magnitude_mask : bits;
  }

  /// Whether plain arithmetic on so many units meets no subnormal that matters, and no overflow.
  KOKKOS_FUNCTION static bool is_plain(std::int64_t centre, int unit) {
    constexpr int subnormal_margin = 10;
    return unit > subnormal_margin - bias &&
           unit + bit_length(magnitude_of(centre) + (1ULL << 31)) < bias;
  }
};

/// The bits of `size` times 2^exponent as a double. Flushing to zero cannot change them.
KOKKOS_INLINE_FUNCTION std::int64_t rescaled_bits(double size, int exponent) {
  using Double = Format<std::int64_t>;
  auto const bits = Kokkos::bit_cast<std::int64_t>(size);
  return Double::from_units(Double::significand(bits), Double::last_place(bits) + exponent);
}

}  // namespace latkit::detail::bricks
