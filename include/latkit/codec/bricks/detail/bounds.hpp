// From an error target and the values' range to each component's quantiser.
#pragma once

#include <latkit/codec/bricks/detail/steps.hpp>
#include <latkit/codec/bricks/detail/stream_header.hpp>

namespace latkit::detail::bricks {

/// For one component, or for all where they share a target.
struct ErrorBound {
  ValueRange range;
  /// What the caller was promised: an absolute error, or a pointwise share.
  Magnitude promised;
  /// For each real value or part.
  Magnitude of_values;
  /// For the reals that the transform takes; half of the step if the target is no bound. Zero keeps
  /// the values exact.
  Magnitude of_reals;
};

/// The bound on logarithms that keeps an error within `share`. ln(1 + s) is above 2s / (2 + s).
inline Magnitude logarithmic_bound(Magnitude const& share) {
  constexpr double two_over_ln_2 = 2.885390081;
  return share * Magnitude(two_over_ln_2 / (2 + share.value()), 0);
}

/// Rounding to an integer takes back all that lies less than a half beyond a whole error.
inline Magnitude integer_bound(Magnitude const& bound) {
  constexpr double below_half = 0.49;
  if (bound.is_zero() || bound.exponent < 0) return {};
  return {std::floor(bound.value()) + below_half, 0};
}

/// For an absolute, relative or pointwise target of this `value`. With `is_partial` the range is
/// that of only some values.
inline ErrorBound bound_for(StreamHeader const& header, double value, ValueRange const& range,
                            bool is_partial) {
  using Kind = codec::ErrorTarget::Kind;
  Settings const& type = header.settings;
  ErrorBound bound{range, Magnitude::of(value)};
  if (header.target.kind == Kind::relative) bound.promised = bound.promised * range.width;
  if (bound.promised.is_zero()) return bound;
  if (type.is_logarithmic) {
    bound.of_values = bound.promised.at_most(0);
    int const precision = type.is_floating() ? type.layout().fraction_bits : 8 * type.value_bytes;
    if (bound.of_values.exponent >= -precision) bound.of_reals = logarithmic_bound(bound.of_values);
    return bound;
  }
  constexpr double below_root_half = 0.70710678;
  bound.of_values = bound.promised * Magnitude(header.bound_modulus ? below_root_half : 1, 0);
  if (type.is_mapped()) bound.of_values = bound.of_values.at_most(8 * type.value_bytes + 1);
  bound.of_reals = bound.of_values;
  if (!is_partial) {
    bool const is_too_fine =
        header.target.kind == Kind::relative && bound.of_values.exponent < range.last_place;
    // A bound above the range gains nothing.
    bound.of_reals = range.width.is_zero() || is_too_fine
                         ? Magnitude()
                         : bound.of_values.at_most(range.width.exponent + 2);
  }
  if (!type.is_floating()) bound.of_reals = integer_bound(bound.of_reals);
  return bound;
}

/// The header's own quantiser becomes that of a component which is not exact, if there is one.
inline void set_quantisers(StreamHeader& header, std::span<ErrorBound const> bounds, int ratio) {
  Quantiser& shared = header.settings;
  shared = {};
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    Quantiser own;
    if (!bounds[i].of_reals.is_zero()) {
      own = quantiser_for(bounds[i].of_reals, ratio, bounds[i].range, header.settings.range_bits());
      own.limit = bounds[i].of_values.bits();
      shared = own;
    }
    if (!header.quantisers.empty()) header.quantisers[i] = own;
  }
}

}  // namespace latkit::detail::bricks
