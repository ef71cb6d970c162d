// From an error target to a unit and a step. Each floating-point operation here rounds once, on
// numbers near one, so that no compiler flag changes a stream.
#pragma once

#include <cmath>
#include <latkit/codec/bricks/detail/brick_header.hpp>
#include <latkit/codec/bricks/detail/fixed_log.hpp>
#include <latkit/codec/bricks/options.hpp>

namespace latkit::detail::bricks {

/// fraction * 2^exponent, with a fraction from 1 up to 2, or zero. It cannot overflow.
struct Magnitude {
  double fraction = 0;
  int exponent = 0;

  Magnitude() = default;
  /// `value` is normal or zero.
  Magnitude(double value, int shift) {
    fraction = 2 * std::frexp(value, &exponent);
    exponent += shift - 1;
  }

  /// Of a finite number, which may be subnormal.
  static Magnitude of(double value) {
    auto const bits = std::bit_cast<int64_t>(value);
    return {static_cast<double>(Format<int64_t>::significand(bits)),
            Format<int64_t>::last_place(bits)};
  }

  static Magnitude from_log(int64_t log) {
    return {static_cast<double>(fixed_power(log & (log_one - 1))),
            static_cast<int>(log >> log_bits) - log_bits};
  }

  bool is_zero() const { return fraction == 0; }
  Magnitude operator*(Magnitude const& other) const {
    return {fraction * other.fraction, exponent + other.exponent};
  }
  Magnitude operator/(Magnitude const& other) const {
    return {fraction / other.fraction, exponent - other.exponent};
  }
  /// The lesser of it and 2^`most`.
  Magnitude at_most(int most) const { return exponent >= most ? Magnitude(1, most) : *this; }
  /// Those of the nearest finite double.
  int64_t bits() const { return rescaled_bits(fraction, exponent); }
  double value() const { return std::bit_cast<double>(bits()); }
  /// A little too low.
  int64_t log() const {
    constexpr int bits = Format<int64_t>::fraction_bits;
    return fixed_log(static_cast<uint64_t>(std::ldexp(fraction, bits))) +
           (exponent - bits) * log_one;
  }
};

/// Of the reals of a field's ordinary values.
struct ValueRange {
  Magnitude width;
  /// The exponent of the largest value's last place.
  int last_place = 0;

  /// From the keys of the extremes.
  static ValueRange of(ValueType const& type, int64_t lowest, int64_t highest) {
    if (lowest > highest) return {};
    if (type.word_bytes() == 4) return from_keys<int32_t>(lowest, highest);
    ValueRange range = from_keys<int64_t>(lowest, highest);
    if (!type.is_mapped() || type.is_logarithmic) return range;
    if (type.is_floating()) {
      range.last_place = type.rounding_place(std::max(~lowest, highest));
    } else if (range.last_place > 0) {
      // The extremes of such large integers were rounded.
      range.width = {std::max(0.0, range.width.value() - std::ldexp(1, range.last_place)), 0};
    } else {
      range.last_place = 0;
    }
    return range;
  }

 private:
  template <ValueBits Bits>
  static ValueRange from_keys(int64_t lowest, int64_t highest) {
    using F = Format<Bits>;
    Bits const low = F::key(static_cast<Bits>(lowest));
    Bits const high = F::key(static_cast<Bits>(highest));
    int const place = std::max(F::last_place(low), F::last_place(high));
    return {{F::scaled(high, -place) - F::scaled(low, -place), place}, place};
  }
};

/// A ratio is the step over the bound, with so many fraction bits.
inline constexpr int ratio_bits = 4;
inline constexpr int unbounded_ratio = 2 << ratio_bits;
/// A little less saves more on corrections than it costs.
inline constexpr int bounded_ratio = unbounded_ratio - 2;
/// The fast transform's corrections cost more, in bits and in time.
inline constexpr int fast_bounded_ratio = unbounded_ratio - 6;

/// Units are as fine as the range allows.
inline Quantiser quantiser_for(Magnitude const& bound, int ratio, ValueRange const& range,
                               int range_bits) {
  // The bound is from 2^3 up to 2^9 units.
  constexpr int finest = 8;
  constexpr int coarsest = 3;
  Quantiser result;
  result.unit = std::clamp(range.width.exponent + 1 - range_bits, bound.exponent - finest,
                           bound.exponent - coarsest);
  result.bound =
      static_cast<int>(std::ldexp(bound.fraction, bound.exponent - result.unit + error_bits));
  result.step = result.bound * ratio >> (ratio_bits + error_bits - step_bits);
  return result;
}

/// The logarithm of a tenfold power, over 10.
inline constexpr double log_per_decibel = 0.33219280948873623 * log_one;

/// The logarithm of the largest mean squared error that meets the target, with a margin for
/// rounding.
inline int64_t allowed_log_error(double psnr, ValueRange const& range) {
  constexpr double most_decibels = 1e4;
  constexpr int margin = 16;
  return 2 * range.width.log() -
         static_cast<int64_t>(std::min(psnr, most_decibels) * log_per_decibel) - margin;
}

/// The inverse, without the margin.
inline double psnr_of(int64_t log_error, ValueRange const& range) {
  constexpr double decibels_per_log = 1 / log_per_decibel;
  return static_cast<double>(std::max<int64_t>(0, 2 * range.width.log() - log_error)) *
         decibels_per_log;
}

/// It rises with a stream's size, by about two each time that the step halves, as the logarithm of
/// the squared error does when it doubles. The bits for each value do so at high rates, and their
/// logarithm at low ones.
inline int64_t size_measure(int64_t bytes, int64_t values) {
  __extension__ using Product = __int128;
  auto const rate = static_cast<int64_t>(Product{bytes} * 8 * log_one / values);
  return (rate + fixed_log(std::max<int64_t>(bytes, 1))) * 3 / 2;
}

/// Finds a step whose error is at most `window` below the allowed one, by secants within a
/// bracket; or failing that the largest that it has seen pass. All three are logarithms.
inline std::optional<int64_t> search_step(int64_t step, int64_t most, int64_t allowed,
                                          int64_t window,
                                          std::function<int64_t(int64_t)> const& error_at) {
  constexpr int most_trials = 24;
  // Every so many trials it bisects, in case the secants crawl.
  constexpr int bisection_period = 4;
  constexpr int64_t narrowest_bracket = log_one / 8192;
  // Slopes count parts of this.
  constexpr int one = 256;
  std::optional<int64_t> passes;
  std::optional<int64_t> fails;
  int64_t last_step = step;
  int64_t last_error = 0;
  for (int trial = 0; trial < most_trials; ++trial) {
    int64_t const error = error_at(step);
    if (error <= allowed) {
      passes = step;
    } else {
      fails = step;
    }
    if (error <= allowed && (error >= allowed - window || step >= most)) break;
    // At high rates the error is in proportion to the square of the step.
    int64_t const slope = step == last_step
                              ? 2 * one
                              : std::clamp<int64_t>((error - last_error) * one / (step - last_step),
                                                    one / 4, 4 * one);
    last_step = step;
    last_error = error;
    step = std::min(most, step + std::clamp((allowed - window / 3 - error) * one / slope,
                                            -4 * log_one, 2 * log_one));
    if (!passes || !fails) continue;
    if (*fails - *passes < narrowest_bracket) break;
    if (step <= *passes || step >= *fails || (trial + 1) % bisection_period == 0)
      step = (*passes + *fails) / 2;
  }
  return passes;
}

}  // namespace latkit::detail::bricks
