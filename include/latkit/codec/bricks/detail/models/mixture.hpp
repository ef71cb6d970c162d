// A mixture of two logistic distributions with one mean, which shares the coder's slots among 64
// bins of residuals. The bins widen away from the centre, and a residual's place in its bin is raw.
#pragma once

#include <array>
#include <latkit/codec/bricks/detail/models/interpreter.hpp>

namespace latkit::detail::bricks {

/// The bins are numbered from minus this; bin 0 starts at the centre.
inline constexpr int bins_per_side = 32;
/// The limits of a program's outputs. A scale is the logarithm of 64 times a number of steps, and
/// the odds are that of the first component's weight over the second's.
inline constexpr int most_mean = 1 << 24;
inline constexpr int scale_offset_bits = 6;
inline constexpr int most_scale = 22 * fine_one - 1;
inline constexpr int most_odds = 16 * fine_one - 1;

/// The logistic function is 1 / (1 + 2^-z), where z has so many fraction bits.
inline constexpr int argument_bits = 11;

/// Its values have 20 fraction bits, and stay a slot below one, which is the escape's.
inline constexpr int logistic_bits = 20;
inline constexpr int logistic_top = escape_slot << (logistic_bits - bin_probability_bits);
/// At z = 0, -1/2, -1 and so on. From -3 on it halves with each unit.
inline constexpr std::array<int32_t, logistic_pieces + 1> logistic_tail{
    524272, 434321, 349515, 273884, 209709, 157513, 116505, 85153, 58252};

/// `table[index]`, for indices below `logistic_pieces`.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V pick(int32_t const* table, V const& index) {
#ifdef LATKIT_SIMD_AVX2
  if constexpr (V::lanes == logistic_pieces)
    return V{{__builtin_ia32_permvarsi256(V::load(table).part[0], index.part[0])}};
#endif
  return V::each([&](int i) { return table[index[i]]; });
}

/// Linear between the table's points. It never falls, which is what keeps the bins' slots apart.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V logistic(int32_t const* table, V const& argument) {
  constexpr int piece_bits = argument_bits - 1;
  constexpr int last_unit = logistic_pieces / 2 - 1;
  V const distance = greatest(argument, V::all(0) - argument);
  V const piece = distance >> piece_bits;
  V const index = least(piece, (piece & 1) + 2 * last_unit);
  V const start = pick(table, index);
  V const fall = (start - pick(table + 1, index)) * (distance & ((1 << piece_bits) - 1));
  V const halvings = clamped((distance >> argument_bits) - last_unit, 0, logistic_bits);
  V const tail = (start - (fall >> piece_bits)) >> halvings;
  return argument.select(tail, V::all(logistic_top) - tail);
}

/// Where a bin starts, from the centre and without the raw bits that all bins have.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V edge_of(V const& bin) {
  V const sign = bin >> 31;
  V const token = with_sign(bin, sign);
  V const extra = Split<V>::extra_bits(token);
  return with_sign((token - (extra << quarter_bits)) << extra, sign);
}

/// One over a scale.
template <simd::IntLanes V>
class Sharpness {
 public:
  KOKKOS_FORCEINLINE_FUNCTION Sharpness(V const& scale, V const& raw_bits)
      : scale_(scale), shift_(greatest((scale >> fine_bits) - raw_bits + 2, 0)) {
    // A parabola for 2^(14 - fraction).
    V const fraction = scale & (fine_one - 1);
    factor_ = V::all(1 << 14) - fraction * 344 + (fraction * fraction * 11 >> 2);
  }

  /// The logistic function's argument, for a distance in fine steps without the raw bits.
  KOKKOS_FORCEINLINE_FUNCTION V operator()(V const& distance) const {
    return distance * factor_ >> shift_;
  }

  KOKKOS_FORCEINLINE_FUNCTION V const& scale() const { return scale_; }

 private:
  V scale_;
  V shift_;
  V factor_;
};

/// For host code, whose lambdas nvcc would not let a Mixture call.
template <simd::IntLanes V>
struct ListedOutputs {
  V const* values;

  KOKKOS_FORCEINLINE_FUNCTION V operator()(int place) const { return values[place]; }
};

template <simd::IntLanes V>
struct Mixture {
  /// The least residual of bin 0.
  V origin;
  V raw_bits;
  /// As a distance from the start of bin 0.
  V mean;
  Sharpness<V> first;
  Sharpness<V> second;
  V odds;

  /// `at(place)` gives one of a program's outputs.
  template <class Outputs>
  KOKKOS_FORCEINLINE_FUNCTION explicit Mixture(Outputs const& at)
      : origin((at(output::centre) + fine_one / 2) >> fine_bits),
        raw_bits(raw_bits_for(at(output::scales), at(output::scales + 1), at(output::odds))),
        mean(as_distance(at(output::mean) - (origin << fine_bits) + fine_one / 2)),
        first(at(output::scales), raw_bits),
        second(at(output::scales + 1), raw_bits),
        odds(at(output::odds) << (argument_bits - fine_bits)) {}

  /// From fine steps to what a `Sharpness` takes.
  KOKKOS_FORCEINLINE_FUNCTION V as_distance(V const& fine) const {
    constexpr int most = 1 << 15;
    return clamped(fine >> raw_bits, -most, most);
  }

  /// From the mean to the start of a bin.
  KOKKOS_FORCEINLINE_FUNCTION V distance_to(V const& bin) const {
    return (edge_of(bin) << fine_bits) - mean;
  }

  /// The bin of a residual; one past the outermost if there is none.
  KOKKOS_FORCEINLINE_FUNCTION V bin_of(V const& residual) const {
    V const distance = residual - origin;
    V const sign = distance >> 31;
    return token_of_high(least((distance ^ sign) >> raw_bits, 2 * least_escaping)) ^ sign;
  }

  /// Sets the bin's least residual and its raw bits.
  KOKKOS_FORCEINLINE_FUNCTION void describe(V const& bin, Bin<V>& to) const {
    to.lowest = origin + (edge_of(bin) << raw_bits);
    to.raw_bits = Split<V>::extra_bits(bin ^ (bin >> 31)) + raw_bits;
  }

 private:
  /// The narrower scale spans 2 to 4 bins, unless its component is unlikely.
  KOKKOS_FORCEINLINE_FUNCTION static V raw_bits_for(V const& one, V const& other, V const& odds) {
    V const scale = least(one - least(odds + fine_one, 0), other + greatest(odds - fine_one, 0));
    return greatest((scale >> fine_bits) - (scale_offset_bits + 1), 0);
  }
};

/// A mixture's share of the slots for each bin.
template <simd::IntLanes V>
class MixtureSlots {
 public:
  KOKKOS_FORCEINLINE_FUNCTION MixtureSlots(Mixture<V> const& mixture, int32_t const* table)
      : mixture_(mixture),
        table_(table),
        weight_(logistic(table, mixture.odds) >> (logistic_bits - weight_bits)) {}

  /// For an encoder. A residual whose bin has no slot, or too many raw bits, escapes.
  KOKKOS_FORCEINLINE_FUNCTION Bin<V> bin_of(V const& residual) const {
    V const wanted = mixture_.bin_of(residual);
    V const bin = clamped(wanted, -bins_per_side, bins_per_side - 1);
    Bin<V> result;
    mixture_.describe(bin, result);
    result.first = below(bin) & exceeds(bin, -bins_per_side);
    V const end = equals(bin, bins_per_side - 1).select(V::all(escape_slot), below(bin + 1));
    V const fits = equals(bin, wanted) & exceeds(end, result.first) &
                   exceeds(V::all(word_bits + 1), result.raw_bits);
    result.slots = fits.select(end - result.first, V::all(1));
    result.first = fits.select(result.first, V::all(escape_slot));
    return result;
  }

  /// For a decoder. Each round has four probes, which do not wait for each other: first around a
  /// guess, then next to those, and then at the fifths of the bins that are left.
  KOKKOS_FORCEINLINE_FUNCTION Bin<V> bin_at(V const& slot, V const& present) const {
    constexpr int probes = 4;
    V bin = V::all(-bins_per_side);
    V after = V::all(bins_per_side);
    V first = V::all(0);
    V end = V::all(escape_slot);
    V probe = clamped(guess(slot) - 1, 1 - bins_per_side, bins_per_side - probes);
    V spacing = V::all(1);
    int most_spacing = 1;
    do {
      LATKIT_UNROLL_ON_HOST
      for (int i = 0; i < probes; ++i, probe = probe + spacing) {
        V const slots = below(least(probe, bins_per_side - 1));
        V const is_inside = exceeds(after, probe);
        V const is_lower = exceeds(slots, slot) & is_inside;
        V const is_higher = is_lower ^ is_inside;
        bin = is_higher.select(probe, bin);
        first = is_higher.select(slots, first);
        after = is_lower.select(probe, after);
        end = is_lower.select(slots, end);
      }
      // A fifth, rounded up.
      spacing = least((after - bin + probes) * 52 >> 8, most_spacing);
      most_spacing = bins_per_side;
      probe = equals(bin, -bins_per_side)
                  .select(greatest(after - spacing * probes, bin + 1), bin + spacing);
    } while (VectorWave<V>::any(exceeds(after - bin, 1) & present));
    Bin<V> result;
    mixture_.describe(bin, result);
    V const escapes = equals(slot, escape_slot);
    result.first = escapes.select(slot, first);
    result.slots = escapes.select(V::all(1), end - first);
    return result;
  }

 private:
  static constexpr int weight_bits = 31 - logistic_bits;

  /// The slot's bin in one logistic distribution of the mean scale. It decides only how long the
  /// search takes.
  KOKKOS_FORCEINLINE_FUNCTION V guess(V const& slot) const {
    V const argument = fine_log(slot + 1) - fine_log(V::all(escape_slot + 1) - slot);
    V const one = mixture_.first.scale();
    V const other = mixture_.second.scale();
    V const scale = other + ((one - other) * weight_ >> weight_bits);
    // The fraction of the scale's logarithm stands for that of the scale.
    V const product = argument * ((scale & (fine_one - 1)) + fine_one);
    V const octaves = clamped((scale >> fine_bits) - mixture_.raw_bits, 0, 2 * scale_offset_bits);
    V const distance =
        ((product << octaves >> (scale_offset_bits + fine_bits)) + mixture_.mean) >> fine_bits;
    V const sign = distance >> 31;
    return token_of_high(distance ^ sign) ^ sign;
  }

  /// The slots of all lower bins.
  KOKKOS_FORCEINLINE_FUNCTION V below(V const& bin) const {
    V const distance = mixture_.distance_to(bin);
    V const one = logistic(table_, mixture_.first(distance));
    V const other = logistic(table_, mixture_.second(distance));
    return ((other << weight_bits) + (one - other) * weight_) >> (31 - bin_probability_bits);
  }

  Mixture<V> mixture_;
  int32_t const* table_;
  V weight_;
};

}  // namespace latkit::detail::bricks
