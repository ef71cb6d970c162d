// Coding one band: each sample is predicted from earlier ones, and the size of its residual from
// theirs and from the bands before. Encoder and decoder run the same walk.
#pragma once

#include <latkit/codec/bricks/detail/cells.hpp>
#include <latkit/codec/bricks/detail/symbols.hpp>

namespace latkit::detail::bricks {

/// A prediction is a weighted sum of so many earlier neighbours. The weights are the taps.
inline constexpr int tap_count = 7;
/// A tap has so many fraction bits.
inline constexpr int tap_bits = 6;
/// A step, the distance between quantised values, has so many fraction bits.
inline constexpr int step_bits = 4;
/// A prediction moves towards zero by up to so many 32nds of a step. A small one is mostly the
/// neighbours' error, and would carry it on into a flat region.
inline constexpr int prediction_shrink_32nds = 11;

/// An activity is a mean of the square roots of residuals, in steps, with so many fraction bits.
/// The root keeps one large residual from raising the contexts far around it.
inline constexpr int activity_bits = 10;

/// A context is the logarithm of an activity plus 2 to this power, so that zero has context 0.
inline constexpr int activity_offset_bits = 3;
/// That logarithm counts eighths of an octave.
inline constexpr int eighth_bits = 3;
/// The context of an activity near one. Below it, where residuals are mostly 0 or 1, an activity is
/// about their mean, and a context spans two eighths. Above, it is the root, and a context spans
/// one.
inline constexpr int unit_context = 28;
inline constexpr int most_context = 83;

/// After a band, the prior is half of itself plus the sum of four activities shifted by this: half
/// of their mean. The lowest band is much larger than the others, and adds an eighth of the mean.
inline constexpr int prior_gain_shift = 3;
inline constexpr int lowest_band_gain_shift = 5;
/// A level's first prior is so many sixteenths of the coarser level's last.
inline constexpr int inherited_prior_16ths = 7;

/// What the encoder adds to a magnitude before it rounds down, in 32nds of a step. Where zeros are
/// likely, a one costs more bits than its smaller error is worth, so it adds the least.
inline constexpr int least_rounding_32nds = 10;
inline constexpr int most_rounding_32nds = 15;
/// Each context above the first adds a step over the second, up to the most.
inline constexpr int rounding_ramp_start = 10;
inline constexpr int rounding_ramp_divisor = 128;

struct Band {
  CellGrid grid;
  int number = 0;
  int32_t const* flags = nullptr;
  /// What the encoder is given; afterwards, what the decoder gets.
  int32_t* values = nullptr;
  int32_t* activity = nullptr;
  /// The activity that earlier bands suggest.
  int32_t const* prior = nullptr;
  /// Null for a plane, whose values are coded as they are.
  std::int8_t const* taps = nullptr;
  int step = 0;
  /// Whether the encoder rounds to the nearest step, instead of trading error for bits.
  bool rounds = false;
  int level = 0;
  /// For a program.
  int tap_set = 0;
};

/// What a residual adds to the prediction.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V in_units(V const& residual, int step) {
  V const sign = residual >> 31;
  V const magnitude = with_sign(residual, sign);
  return with_sign(shift_unsigned(magnitude * step + (1 << (step_bits - 1)), step_bits), sign);
}

/// `visit(tap, value)` for the neighbours that predict a cell, with zero for those that it lacks.
template <Wave W, class Visit>
KOKKOS_FORCEINLINE_FUNCTION void for_each_neighbour(W const& wave, int32_t const* at,
                                                    Coord<3> const& strides,
                                                    typename W::Ints const& flags,
                                                    Visit const& visit) {
  int const x = strides[0];
  int const y = strides[1];
  int const z = strides[2];
  auto const left = has(flags, flag::before);
  auto const up = has(flags, flag::before + 1);
  auto const back = has(flags, flag::before + 2);
  visit(6, wave.load(at - 2 * z) & has(flags, flag::two_before + 2));
  visit(5, wave.load(at - z) & back);
  visit(4, wave.load(at - 2 * y) & has(flags, flag::two_before + 1));
  visit(3, wave.load(at - 2 * x) & has(flags, flag::two_before));
  visit(2, wave.load(at - y - x) & up & left);
  visit(1, wave.load(at - y) & up);
  visit(0, wave.load(at - x) & left);
}

/// Roughly the square root of `high` * 2^`shift`, as an activity. Only three bits of `high` count.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V rough_root(V const& high, V const& shift) {
  // Halving a float's bits halves its logarithm. Scaling and bias are added in half octaves.
  V const bits = (float_bits(high) & (-1 << (float_fraction_bits - quarter_bits))) >> 1;
  V const half_octaves = shift + (float_bias + 2 * activity_bits);
  return (bits + (half_octaves << (float_fraction_bits - 1)))
      .template as<float>()
      .template to<int32_t>();
}

/// Four contexts for each doubling of the expected magnitude, from 1/128.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V context_of(V const& activity) {
  V const bits = float_bits(activity + (1 << activity_offset_bits));
  V const eighths = (bits >> (float_fraction_bits - eighth_bits)) -
                    ((float_bias + activity_offset_bits) << eighth_bits);
  return least(greatest(eighths >> 1, eighths - unit_context), most_context);
}

/// The least activity with this context.
KOKKOS_INLINE_FUNCTION int activity_of(int context) {
  static_assert(activity_offset_bits == eighth_bits, "the first octave must step by one");
  constexpr int octave = 1 << eighth_bits;
  int const eighths = Kokkos::min(2 * context, context + unit_context);
  return ((octave + eighths % octave) << eighths / octave) - (1 << activity_offset_bits);
}

/// How activities spread through a band. Shifts stand for products, which take longer.
struct BandActivity {
  /// 9/32 of `near`, the sum of three neighbours' activities, and 5/32 of the prior.
  template <simd::IntLanes V>
  KOKKOS_FORCEINLINE_FUNCTION static V expected(V const& near, V const& prior) {
    return ((near << 3) + near + (prior << 2) + prior) >> 5;
  }
  /// A cell's own is 3/4 of what it saw, and 1/4 of what it expected.
  template <simd::IntLanes V>
  KOKKOS_FORCEINLINE_FUNCTION static V updated(V const& before, V const& seen) {
    return seen + ((before - seen) >> 2);
  }
};

/// The same for a plane, whose prior is one number, and which adapts more slowly.
struct PlaneActivity {
  /// 5/16 of `near`, and 1/16 of the prior.
  template <simd::IntLanes V>
  KOKKOS_FORCEINLINE_FUNCTION static V expected(V const& near, V const& prior) {
    return ((near << 2) + near + prior) >> 4;
  }
  /// 1/8 of what the cell saw, and 7/8 of what it expected.
  template <simd::IntLanes V>
  KOKKOS_FORCEINLINE_FUNCTION static V updated(V const& before, V const& seen) {
    return before + ((seen - before) >> 3);
  }
};

/// The sum of the activities one before along each axis. A neighbour that is missing is replaced by
/// one that is not.
template <Wave W, class V = typename W::Ints>
KOKKOS_FORCEINLINE_FUNCTION V near_activity(W const& wave, int32_t const* activity,
                                            Coord<3> const& strides, V const& flags,
                                            V const& prior) {
  V const any_back = has(flags, flag::before + 2).select(wave.load(activity - strides[2]), prior);
  V const up = has(flags, flag::before + 1).select(wave.load(activity - strides[1]), any_back);
  V const left = has(flags, flag::before).select(wave.load(activity - strides[0]), up);
  V const pair = left + up;
  return pair + has(flags, flag::before + 2).select(any_back, pair >> 1);
}

/// `code(cell, split, present, prediction)` gives a vector's residuals, in steps.
template <bool Predicts, bool Encodes, Wave W, class Code>
KOKKOS_FORCEINLINE_FUNCTION void walk_band(W const& wave, Band const band, Code const& code) {
  using V = typename W::Ints;
  Coord<3> const strides{wave.lanes(), band.grid.strides[1], band.grid.strides[2]};
  int32_t taps[tap_count] = {};
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): taps are signed numbers
  for (int i = 0; i < tap_count && Predicts; ++i) taps[i] = band.taps[i];
  int const noise = band.step * prediction_shrink_32nds / (32 << step_bits);
  for (int cell = 0; cell < band.grid.cells; cell += wave.lanes()) {
    V const flags = wave.load(band.flags + cell);
    V const present = holds_sample(flags, band.number);
    int32_t* const activity = band.activity + cell;
    V const prior = wave.load(band.prior + cell);
    V const near = near_activity(wave, activity, strides, flags, prior);
    if constexpr (Predicts) {
      V const expected = BandActivity::expected(near, prior);
      auto const predict = [&] {
        V sum = V::all(1 << (tap_bits - 1));
        for_each_neighbour(wave, band.values + cell, strides, flags,
                           [&](int tap, V const& value) { sum = sum + value * taps[tap]; });
        sum = sum >> tap_bits;
        return sum - least(greatest(sum, -noise), noise);
      };
      Split<V> const split(context_of(expected));
      // A decoder predicts after it has started on the symbols, while it waits for them. A GPU's
      // thread runs in order, and does better to issue all its loads at once.
      constexpr bool predicts_first = Encodes || V::lanes == 1;
      V prediction = prior;
      if constexpr (predicts_first) prediction = predict();
      auto const [residual, high] = code(cell, split, present, prediction);
      V const seen = rough_root(high, split.raw_bits - 1) & present;
      wave.store(activity, BandActivity::updated(expected, seen));
      if constexpr (!predicts_first) prediction = predict();
      wave.store(band.values + cell, (prediction + in_units(residual, band.step)) & present);
    } else {
      V const expected = PlaneActivity::expected(near, prior);
      Split<V> const split(context_of(expected));
      auto const [residual, high] = code(cell, split, present, prior);
      V const seen = rough_root(high, split.raw_bits - 1) & present;
      wave.store(activity, PlaneActivity::updated(expected, seen));
      wave.store(band.values + cell, residual);
    }
    wave.sync();
  }
}

template <bool Predicts, Team T>
LATKIT_FLAT_STAGE void decode_band(T const& team, Band const& band, CodingTables const& tables,
                                   WordReader& reader) {
  reader.at = team.in_lanes(band.grid.strides[0], [&](auto const wave) {
    SymbolDecoder<std::remove_const_t<decltype(wave)>> decoder(wave, reader, tables,
                                                               Predicts ? 0 : tables_in_set);
    walk_band<Predicts, false>(wave, band,
                               [&](int, auto const& split, auto const& present, auto const&) {
                                 return decoder.next(split, present);
                               });
    return decoder.leave(reader.states);
  });
}

/// Appends the band to `symbols`, unless all its residuals are zero. Returns whether it did.
template <bool Predicts, Team T>
LATKIT_FLAT_STAGE bool quantise_band(T const& team, Band const& band, SymbolBuffer& symbols) {
  bool const any = team.in_lanes(band.grid.strides[0], [&](auto const wave) {
    using V = typename decltype(wave)::Ints;
    int32_t const* const values = band.values;
    int32_t* const residuals = symbols.residuals + symbols.cells;
    int32_t* const contexts = symbols.contexts + symbols.cells;
    // A plane has no step; any whose inverse, 2^32 over it, fits 32 bits will do.
    int const step = Predicts ? band.step : 2;
    auto const inverse = static_cast<int32_t>(0xFFFFFFFFU / step + 1);
    int const least_offset = band.rounds ? step / 2 : step * least_rounding_32nds / 32;
    int const most_offset = band.rounds ? step / 2 : step * most_rounding_32nds / 32;
    int const slope = step / rounding_ramp_divisor;
    V bits = V::all(0);
    walk_band<Predicts, true>(
        wave, band, [&](int cell, Split<V> const& split, V const& present, V const& prediction) {
          V const context = split.context;
          V residual = wave.load(values + cell);
          if (Predicts) {
            residual = residual - prediction;
            V const offset = least(
                greatest(context - rounding_ramp_start, 0) * slope + least_offset, most_offset);
            residual = with_sign(multiply_high((absolute(residual) << step_bits) + offset, inverse),
                                 residual >> 31);
          }
          residual = residual & present;
          bits = bits | residual;
          wave.store(residuals + cell, residual);
          wave.store(
              contexts + cell,
              present.select(context + (Predicts ? 0 : tables_in_set << context_bits), V::all(-1)));
          return Coded<V>{residual, split.high_part(split.fold(residual))};
        });
    return wave.any(equals(bits, 0) ^ -1);
  });
  if (any) symbols.cells += band.grid.cells;
  return any;
}

/// Moves the prior towards the band's activity. That already looks back, so the cells ahead are
/// added to centre it.
template <Team T>
LATKIT_STAGE void update_prior(T const& team, Band const& band, bool is_coded, int32_t* prior) {
  int32_t const* const flags = band.flags;
  int32_t const* const activity = band.activity;
  Coord<3> const strides = band.grid.strides;
  int const shift = band.number == 0 ? lowest_band_gain_shift : prior_gain_shift;
  team.each_vector(band.grid.cells, [=](auto wave, int cell) {
    auto kept = wave.load(prior + cell) >> 1;
    if (is_coded) {
      auto const bits = wave.load(flags + cell);
      auto const own = wave.load(activity + cell);
      auto around = own;
      for (int axis = 0; axis < 3; ++axis) {
        around = around + as_sign(bits, flag::after + axis)
                              .select(wave.load(activity + cell + strides[axis]), own);
      }
      kept = kept + (around >> shift);
    }
    wave.store(prior + cell, kept);
  });
}

}  // namespace latkit::detail::bricks
