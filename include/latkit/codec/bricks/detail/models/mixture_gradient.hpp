// How the bits that a residual costs change with the network's outputs, in integers.
#pragma once

#include <latkit/codec/bricks/detail/fixed_log.hpp>
#include <latkit/codec/bricks/detail/models/network.hpp>

namespace latkit::detail::bricks {

/// Gradients are in bits for each unit of an output, with so many fraction bits.
inline constexpr int gradient_bits = 10;
inline constexpr int most_gradient = 8191;

/// With the logistic function s, a component gives the bin from a to b the probability
/// s(b) s(-a) (1 - 2^(a - b)). Its logarithm and derivatives are accurate far into the tails.
class MixtureGradient {
 public:
  using V = simd::Ints<8>;

  MixtureGradient() {
    constexpr int64_t ln2 = 726817;  // with `log_bits`
    constexpr int64_t whole = int64_t{1} << 30;
    // 2^(-1/256), in units of `whole`.
    constexpr int64_t root_of_half = 1070838486;
    int64_t power = whole;
    for (int i = 0; i < points; ++i, power = power * root_of_half / whole) {
      auto const entry = [](int64_t log, int64_t other) {
        return static_cast<int32_t>(log >> (log_bits - gradient_bits) << 16 | other);
      };
      tails_[i] =
          entry(fixed_log(whole + power) - 30 * log_one, (power << share_bits) / (whole + power));
      if (i == 0) continue;
      int64_t const width_times_ln2 = i * ln2 >> point_bits;
      widths_[i] = entry(30 * log_one - fixed_log(whole - power),
                         width_times_ln2 * power / (whole - power) >> (log_bits - gradient_bits));
    }
    widths_[0] = widths_[1];
  }

  /// Sets `gradient`. `basis` is `NetworkWriter`'s.
  void operator()(V const* heads, V const* basis, V const& residual, V* gradient) const {
    auto const term = [&](int i) { return heads[i] * basis[i] >> head::factor_bits; };
    V outputs[output::count];
    outputs[output::centre] = basis[head::gain];
    outputs[output::mean] = basis[head::gain] + term(head::gain) + term(head::nudge);
    outputs[output::odds] = heads[head::odds];
    for (int i = 0; i < 2; ++i) {
      outputs[output::scales + i] =
          clamped(heads[head::scales + i] + basis[head::scales], 0, most_scale);
    }
    Mixture<V> const mixture(ListedOutputs<V>{&outputs[0]});
    V const bin = mixture.bin_of(residual);
    V const low = mixture.distance_to(bin);
    V const high = mixture.distance_to(bin + 1);
    Sharpness<V> const parts[2] = {mixture.first, mixture.second};
    Fit const fits[2] = {fit(parts[0](low), parts[0](high)), fit(parts[1](low), parts[1](high))};
    Point const prior = at(mixture.odds);
    Point const posterior = at(mixture.odds + ((fits[0].log - fits[1].log) << 1));
    V const shares[2] = {posterior.value, V::all(share_one) - posterior.value};
    gradient[head::odds] = (prior.value - posterior.value) >> (share_bits - gradient_bits);
    std::fill_n(gradient, head::scales, V::all(0));
    for (int i = 0; i < 2; ++i) {
      gradient[head::scales + i] = rounded(fits[i].by_scale * shares[i], share_bits);
      V const by_mean = fits[i].by_mean * shares[i] >> share_bits;
      for (int place = 0; place < head::scales; ++place) {
        V const size = parts[i](mixture.as_distance(basis[place]));
        constexpr int excess_bits =
            share_bits + argument_bits + head::factor_bits - fine_bits - gradient_bits;
        gradient[place] =
            gradient[place] +
            rounded(clamped(size, -most_argument, most_argument) * by_mean, excess_bits);
      }
    }
  }

 private:
  /// The tables have 256 points in each unit, up to 16.
  static constexpr int point_bits = 8;
  static constexpr int points = 16 << point_bits;
  /// Probabilities have so many fraction bits.
  static constexpr int share_bits = 12;
  static constexpr int share_one = 1 << share_bits;
  static constexpr int most_argument = 32 << argument_bits;

  static constexpr int farthest = 1 << 24;

  struct Point {
    V value;
    V log;
  };

  /// The logarithm of a bin's probability, and the derivatives of its negative.
  struct Fit {
    V log;
    V by_mean;
    V by_scale;
  };

  static V rounded(V const& value, int bits) { return (value + (1 << (bits - 1))) >> bits; }

  static V entry_of(std::array<int32_t, points> const& table, V const& argument) {
    V const point = least(shift_unsigned(argument, argument_bits - point_bits), points - 1);
    return look_up(table.data(), point);
  }

  Point at(V const& argument) const {
    V const entry = entry_of(tails_, absolute(argument));
    V const tail = entry & UINT16_MAX;
    return {argument.select(tail, V::all(share_one) - tail),
            (greatest(least(argument, 0), -farthest) >> (argument_bits - gradient_bits)) -
                (entry >> 16)};
  }

  Fit fit(V const& low, V const& high) const {
    constexpr int ln2_256ths = 177;
    Point const above = at(V::all(0) - low);
    Point const below = at(high);
    V const width = entry_of(widths_, high - low);
    auto const moment = [](V const& argument, V const& probability) {
      return clamped(argument, -most_argument, most_argument) * (V::all(share_one) - probability);
    };
    V const moments = (moment(high, below.value) - moment(low, above.value)) >>
                      (share_bits + argument_bits - gradient_bits);
    return {above.log + below.log - (width >> 16), above.value - below.value,
            (moments * ln2_256ths >> 8) + (width & UINT16_MAX)};
  }

  /// In the high and low half: log2(1 + 2^-z) and s(-z).
  std::array<int32_t, points> tails_{};
  /// Likewise, -log2(1 - 2^-w) and w ln(2) / (2^w - 1).
  std::array<int32_t, points> widths_{};
};

}  // namespace latkit::detail::bricks
