// Encoding one brick. It is decoded along the way, and each value is checked in its own type.
#pragma once

#include <latkit/codec/bricks/detail/brick_words.hpp>
#include <latkit/codec/bricks/detail/lane_states.hpp>
#include <latkit/codec/bricks/detail/moments.hpp>
#include <latkit/codec/bricks/detail/plane_encoder.hpp>

namespace latkit::detail::bricks {

/// What a pass over the bricks does.
enum class Task {
  range,    ///< find the least and the largest value
  moments,  ///< sum up for the taps
  tokens,   ///< count them for the tables
  measure,  ///< find the error
  encode
};

inline constexpr int encoder_sums = std::max(tap_sets * moment_count, table_count* table_pitch);

struct BrickResult {
  /// The keys of the least and the largest ordinary real, and how many there are.
  int64_t lowest = 0;
  int64_t highest = 0;
  int64_t ordinary = 0;
  /// At least the sum of the squared errors, with `error_bits`.
  uint64_t squares = 0;
  int64_t bytes = 0;
  /// Those of them that are not the transform's.
  int64_t outlier_bytes = 0;
  /// Of the decoded values.
  uint64_t hash = 0;
  /// The bits of two doubles: the largest error, and for a pointwise target the largest over its
  /// value's magnitude.
  int64_t largest_error = 0;
  int64_t largest_share = 0;
  /// How many of its bytes a preview at level 1, 2 and so on needs; 0 for all.
  int level_ends[listed_levels] = {};
};

template <Team T>
class BrickEncoder : PlaneEncoder<T> {
  using Base = PlaneEncoder<T>;
  using Base::header, Base::memory, Base::model, Base::pyramid, Base::settings, Base::shape,
      Base::team;
  using Base::start_of, Base::symbols, Base::write_digits, Base::write_plane;

 public:
  using Base::use;

  KOKKOS_FUNCTION BrickEncoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// To encode, `out` has room for a byte and the values. The decoded ones stay in the workspace.
  KOKKOS_FUNCTION BrickResult run(Task task, int64_t number, BrickPlace const& place,
                                  void const* array, uint8_t* out) {
    this->start(place);
    symbols = {memory.residuals, memory.contexts, 0};
    result_ = {};
    if (settings.word_bytes() == 4) {
      run_as<int32_t>(task, number, place, array, out);
    } else {
      run_as<int64_t>(task, number, place, array, out);
    }
    return result_;
  }

 private:
  template <ValueBits Bits>
  LATKIT_STAGE void run_as(Task task, int64_t number, BrickPlace const& place, void const* array,
                           uint8_t* out) {
    auto* const source = static_cast<Bits*>(memory.source);
    load_words(team, settings, place, array, source);
    Bits const* const reals = reals_of(source);
    bool is_constant = find_extremes(reals);
    if (task == Task::range) return;
    if (is_constant && settings.is_mapped()) {
      is_constant = team.template largest<int>(
                        shape.values, [=](int i) { return source[i] != source[0] ? 1 : 0; }) == 0;
    }
    bool const is_lossy = !is_constant && choose_units<Bits>() && label_specials(reals, source);
    if (is_lossy) {
      if (settings.is_logarithmic)
        this->write_smooth_plane(BrickHeader::sign_plane, signs_of(source));
      make_samples(reals);
      analyse();
    }
    if (task == Task::moments) {
      if (is_lossy) add_all_moments(number);
      return;
    }
    bool const meets_target = is_lossy && quantise(reals, source);
    if (meets_target && finish(task, out)) return;
    result_ = {result_.lowest, result_.highest, result_.ordinary};
    if (task == Task::measure) return;
    for (int& cell : part_starts_) cell = 0;
    bool const is_coded = !is_constant && this->make_exact(source) && finish(task, out);
    if (task != Task::encode) return;
    if (!is_coded) write_plainly(is_constant, source, out);
    result_.outlier_bytes = result_.bytes;
    team.each(shape.values,
              [=, decoded = static_cast<Bits*>(memory.decoded)](int i) { decoded[i] = source[i]; });
  }

  template <ValueBits Bits>
  LATKIT_STAGE void write_plainly(bool is_constant, Bits const* source, uint8_t* out) {
    header = {is_constant ? BrickHeader::constant : BrickHeader::raw};
    header.centre = source[0];
    uint8_t* const body = write_header(out);
    int const count = is_constant ? 0 : shape.values;
    team.each(count, [=, type = ValueType(settings)](int i) {
      type.store(body + i * type.value_bytes, source[i]);
    });
    result_.bytes = body - out + int64_t{count} * settings.value_bytes;
  }

  template <ValueBits Bits>
  struct Signs {
    Bits const* words;
    ValueType type;

    KOKKOS_FORCEINLINE_FUNCTION bool operator()(int i) const { return type.is_negative(words[i]); }
  };
  template <ValueBits Bits>
  KOKKOS_FUNCTION Signs<Bits> signs_of(Bits const* source) const {
    return {source, settings};
  }

  KOKKOS_FUNCTION static int32_t const* reals_of(int32_t const* source) { return source; }
  LATKIT_STAGE int64_t const* reals_of(int64_t const* source) const {
    if (!settings.is_mapped()) return source;
    team.each(shape.padded(), [source, reals = memory.mapped, stream = settings](int i) {
      reals[i] = is_special_word(stream, source[i]) ? INT64_MAX : stream.real_of(source[i]);
    });
    return memory.mapped;
  }

  /// Returns whether all values have the same bits.
  template <ValueBits Bits>
  LATKIT_STAGE bool find_extremes(Bits const* source) {
    using F = Format<Bits>;
    auto const extremes = [&](auto const& skips) {
      constexpr Bits none = ~F::magnitude_mask;
      result_.highest = team.template largest<Bits>(
          shape.values, [=](int i) { return skips(source[i]) ? none : F::key(source[i]); });
      result_.lowest = ~team.template largest<Bits>(
          shape.values, [=](int i) { return skips(source[i]) ? none : ~F::key(source[i]); });
    };
    extremes([](Bits) { return false; });
    bool const is_constant = result_.lowest == result_.highest;
    result_.ordinary = shape.values;
    if (settings.has_fill || !F::is_finite(lowest<Bits>()) || !F::is_finite(highest<Bits>())) {
      IsSpecial<Bits> const is_special(settings);
      result_.ordinary -=
          team.template sum<int>(shape.values, [=](int i) { return int{is_special(source[i])}; });
      if (has_specials()) extremes(is_special);
    }
    return is_constant;
  }

  KOKKOS_FUNCTION bool has_specials() const { return result_.ordinary < shape.values; }
  template <ValueBits Bits>
  KOKKOS_FUNCTION Bits lowest() const {
    return Format<Bits>::key(static_cast<Bits>(result_.lowest));
  }
  template <ValueBits Bits>
  KOKKOS_FUNCTION Bits highest() const {
    return Format<Bits>::key(static_cast<Bits>(result_.highest));
  }

  /// Returns false if the bound is below the precision of the brick's largest value.
  template <ValueBits Bits>
  LATKIT_STAGE bool choose_units() {
    using F = Format<Bits>;
    if (settings.step == 0 || result_.ordinary == 0) return false;
    Bits const largest =
        Kokkos::max<Bits>(lowest<Bits>() & F::magnitude_mask, highest<Bits>() & F::magnitude_mask);
    // The exponents of what the last rounding may add: to the largest value, and to any.
    int place = F::last_place(largest);
    int worst_place = place;
    if (settings.is_mapped()) {
      place = settings.rounding_place(settings.is_logarithmic ? highest<Bits>() : largest);
      worst_place = settings.is_logarithmic ? settings.rounding_place(lowest<Bits>()) : place;
    }
    place += error_bits - settings.unit;
    worst_place += error_bits - settings.unit;
    // Values in units must stay below `most_centre`, and a last place must fit an int.
    constexpr int most_value_bits = 50;
    constexpr int most_place = 30;
    if (F::ceiling(largest) - settings.unit > most_value_bits || place > most_place ||
        1 << Kokkos::max(place, 0) > settings.bound) {
      return false;
    }
    // Rounding to units costs half of one. The last rounding costs at most a last place, and at
    // most doubles the error, since the value itself is a candidate.
    constexpr int unit = 1 << error_bits;
    int const left = settings.bound - unit / 2 - 2 - choose_side_of_fill<Bits>();
    if (left < 0) return false;
    int const rounding = 1 << Kokkos::clamp(worst_place, 0, int{most_place});
    header.half_width = Kokkos::max((left - rounding) / unit, (left - unit / 2) / (2 * unit));
    int64_t const low = F::to_units(lowest<Bits>(), settings.unit);
    int64_t const high = F::to_units(highest<Bits>(), settings.unit);
    header.mode = BrickHeader::lossy;
    header.centre = (low + high) / 2;
    header.shift = Kokkos::max(0, bit_length(high - low) - settings.range_bits());
    return true;
  }

  /// Values that would decode to the fill value move towards the brick's others, or towards zero if
  /// the type is logarithmic. Returns what that may add to an integer's error, like the bound,
  /// where those lie on both sides.
  template <ValueBits Bits>
  LATKIT_STAGE int choose_side_of_fill() {
    header.falls_from_fill = settings.is_logarithmic && !settings.is_negative(settings.fill);
    if (!settings.has_fill || settings.is_logarithmic) return 0;
    int64_t const fill = Format<Bits>::key(
        static_cast<Bits>(settings.is_mapped() ? settings.real_of(settings.fill) : settings.fill));
    header.falls_from_fill = fill >= result_.highest;
    bool const lies_within = fill > result_.lowest && fill < result_.highest;
    return lies_within && !settings.is_floating() && settings.is_bounded &&
                   settings.unit <= error_bits
               ? 1 << (error_bits - settings.unit)
               : 0;
  }

  /// Returns false if they have too many different bits.
  template <ValueBits Bits>
  LATKIT_STAGE bool label_specials(Bits const* reals, Bits const* source) {
    if (!has_specials()) return true;
    int32_t* const labels = memory.labels;
    int const count = shape.padded();
    IsSpecial<Bits> const is_special(settings);
    team.each(count, [=](int i) { labels[i] = is_special(reals[i]) ? -1 : 0; });
    while (true) {
      int const next =
          team.template largest<int>(count, [=](int i) { return labels[i] < 0 ? i : -1; });
      if (next < 0) break;
      if (header.special_count == BrickHeader::most_specials) return false;
      Bits const bits = source[next];
      header.specials[header.special_count] = bits;
      ++header.special_count;
      team.each(count, [=, label = header.special_count](int i) {
        labels[i] = source[i] == bits ? label : labels[i];
      });
    }
    this->write_smooth_plane(BrickHeader::label_plane, [=](int i) { return labels[i]; });
    return true;
  }

  /// Into `memory.targets`.
  template <ValueBits Bits>
  LATKIT_STAGE void make_samples(Bits const* source) const {
    using F = Format<Bits>;
    int32_t* const samples = memory.targets;
    int const unit = settings.unit;
    int64_t const centre = header.centre;
    Bits const least = lowest<Bits>();
    if (has_specials()) {
      auto* const ordinary = static_cast<Bits*>(memory.decoded);
      team.each(shape.padded(), [=, labels = memory.labels](int i) {
        ordinary[i] = labels[i] != 0 ? least : source[i];
      });
      source = ordinary;
    }
    if (this->template is_narrow<Bits>()) {
      // Counted from below the least value, a cast rounds down.
      int64_t const base = F::to_units(least, unit) - 1;
      double const start = static_cast<double>(2 * base - 1) / 2;
      double const scale = power_of_two(-unit);
      auto const offset = static_cast<int32_t>(base - centre);
      team.each(shape.padded(), [=](int i) {
        samples[i] =
            static_cast<int32_t>(Kokkos::bit_cast<typename F::Real>(source[i]) * scale - start) +
            offset;
      });
    } else {
      team.each(shape.padded(), [=, shift = header.shift](int i) {
        samples[i] = static_cast<int32_t>(
            (F::to_units(source[i], unit) - centre + (int64_t{1} << shift >> 1)) >> shift);
      });
    }
    if (has_specials()) fill_holes(team, shape, memory.labels, samples, memory.samples);
  }

  /// From `memory.targets` to the bands.
  LATKIT_STAGE void analyse() const {
    int32_t* samples = memory.targets;
    if (settings.cosine_axes() != 0) {
      team.each(shape.padded(), [from = samples, to = memory.samples](int i) { to[i] = from[i]; });
      samples = memory.samples;
      cosine_transform(team, shape.size, settings.cosine_axes(), false, samples, memory.spare,
                       memory.matrix);
    }
    for (int level = 0; level < pyramid.count; ++level) {
      this->template exchange_bands<false>(level, samples);
      lift<false>(team, this->arrays(level), settings.wavelet_axes());
    }
  }

  LATKIT_STAGE void add_all_moments(int64_t number) const {
    for (int level = 0; level < pyramid.count; ++level) {
      LevelArrays const own = this->arrays(level);
      for (int band = bands_per_level - 1; band >= (level == pyramid.count - 1 ? 0 : 1); --band) {
        if (!own.grid.has_band(band)) continue;
        if (settings.interpolates() && band > 0) add_interpolation(team, own, band, -1);
        add_moments(team,
                    {.grid = own.grid,
                     .number = band,
                     .flags = own.flags,
                     .values = own.band(band),
                     .step = this->step_of(level, band)},
                    number + level, memory,
                    memory.sums + this->taps_of(level, band) * moment_count);
      }
    }
  }

  LATKIT_STAGE void write_bands() {
    int const top = pyramid.count - 1;
    LevelArrays const lowest_band = this->arrays(top);
    // Prediction will remove part of each value, so their mean is measured in double steps.
    int const double_step = this->step_of(top, 0) / (1 << (step_bits - 1));
    header.starts[BrickHeader::planes] = Kokkos::max(
        0, start_of(lowest_band.grid, lowest_band.flags, lowest_band.values, double_step));
    int left = this->band_count();
    this->synthesise([&](Band const& band, auto const& guess) {
      guess(-1);
      bool const coded = quantise_band<true>(team, band, symbols);
      header.zero_bands = header.zero_bands << 1 | (coded ? 0 : 1);
      --left;
      for (int level = 0; level <= listed_levels; ++level) {
        if (left == this->bands_finer_than(level)) part_starts_[level] = symbols.cells;
      }
      return coded;
    });
  }

  /// Returns false if too many values need it.
  template <ValueBits Bits>
  LATKIT_STAGE bool correct(Bits const* source) {
    int const half = header.half_width;
    int const width = 2 * half + 1;
    int32_t const* const labels = has_specials() ? memory.labels : nullptr;
    int32_t* const samples = memory.samples;
    if (!this->template is_narrow<Bits>()) {
      bool const corrects = settings.is_bounded || header.shift > 0;
      team.each(shape.padded(), [=, wide = memory.wide, unit = settings.unit,
                                 centre = header.centre, shift = header.shift](int i) {
        wide[i] = 0;
        if (!corrects || (labels != nullptr && labels[i] != 0)) return;
        int64_t const error =
            Format<Bits>::to_units(source[i], unit) - centre - (int64_t{samples[i]} << shift);
        wide[i] = (error + (error < 0 ? -half : half)) / width;
      });
      write_digits(BrickHeader::first_digit_plane, BrickHeader::last_digit_plane);
      return true;
    }
    if (!settings.is_bounded) return true;
    int32_t* const targets = memory.targets;
    if (labels != nullptr)
      team.each(shape.padded(),
                [=](int i) { targets[i] = labels[i] != 0 ? samples[i] : targets[i]; });
    auto* const found = reinterpret_cast<int32_t*>(memory.wide);
    int32_t* const entries = found + shape.values;
    int const most = shape.most_corrections();
    int const count = team.template sum<int>(1, [=, end = shape.values](int) {
      auto const error = [=](int i) {
        return static_cast<uint32_t>(targets[i]) - static_cast<uint32_t>(samples[i]);
      };
      int outside = 0;
      for (int i = 0; i < end; ++i) {
        found[outside] = i;
        outside += error(i) + half >= static_cast<uint32_t>(width) ? 1 : 0;
      }
      int listed = 0;
      for (int next = 0, last = -1; next < outside; ++next) {
        int const i = found[next];
        int const sign = static_cast<int32_t>(error(i)) >> 31 | 1;
        do {
          if (listed == most) return most + 1;
          entries[listed] = (i - last) * sign;
          ++listed;
          samples[i] = static_cast<int32_t>(samples[i] + static_cast<uint32_t>(sign * width));
          last = i;
        } while (error(i) + half >= static_cast<uint32_t>(width));
      }
      return listed;
    });
    if (count == 0 || count > most) return count == 0;
    header.corrections = count;
    CellGrid const grid = list_grid(count, settings.lanes);
    team.each(grid.size, [=, list = Strided{memory.values, grid.strides}](int x, int row, int) {
      list(x, row, 0) = row * grid.size[0] + x < count ? entries[row * grid.size[0] + x] : 0;
    });
    write_plane(BrickHeader::list_plane, grid);
    return true;
  }

  /// Returns false if a decoded value breaks the bound.
  template <ValueBits Bits>
  LATKIT_STAGE bool quantise(Bits const* reals, Bits const* source) {
    write_bands();
    if (!correct(reals)) return false;
    this->template make_values<Bits>();
    auto* const decoded = static_cast<Bits*>(memory.decoded);
    if constexpr (sizeof(Bits) == 8) {
      if (settings.is_mapped())
        words_from_reals(team, settings, shape.values, decoded, signs_of(source));
    }
    if (settings.has_fill) {
      avoid_fill(team, settings, header.falls_from_fill, shape.values, decoded);
    }
    bool const passes = settings.is_mapped() ? check_mapped() : check_reals(source, decoded);
    this->template restore_specials<Bits>();
    return passes;
  }

  /// For floats and doubles that are their own reals.
  template <ValueBits Bits>
  LATKIT_STAGE bool check_reals(Bits const* source, Bits const* decoded) {
    using F = Format<Bits>;
    using Real = typename F::Real;
    int const shift = error_bits - settings.unit;
    // Then no subnormal value shows in an error, so flushing to zero changes nothing.
    bool const is_plain = this->template is_narrow<Bits>() &&
                          F::is_plain(0, settings.unit - std::numeric_limits<double>::digits);
    auto* const errors = reinterpret_cast<double*>(memory.wide);
    if (is_plain) {
      team.each(shape.values, [=, scale = power_of_two(shift)](int i) {
        errors[i] = scale * Kokkos::abs(double{Kokkos::bit_cast<Real>(decoded[i])} -
                                        Kokkos::bit_cast<Real>(source[i]));
      });
    } else {
      team.each(shape.values, [=](int i) {
        errors[i] = Kokkos::abs(F::scaled(decoded[i], shift) - F::scaled(source[i], shift));
      });
    }
    double const worst = sum_up_errors();
    return settings.is_bounded ? worst + round_up < settings.bound + 1 : worst < too_large;
  }

  LATKIT_STAGE bool check_mapped() {
    auto const* const source = static_cast<int64_t const*>(memory.source);
    auto const* const decoded = static_cast<int64_t const*>(memory.decoded);
    auto* const errors = reinterpret_cast<double*>(memory.wide);
    int64_t const* const reals = memory.mapped;
    ValueType const type = settings;
    auto const deviation = [=](int i) {
      bool const is_ordinary = Format<int64_t>::is_finite(reals[i]);
      return is_ordinary ? type.deviation(source[i], decoded[i]) : Deviation{0, 1, 0};
    };
    if (settings.is_logarithmic) {
      result_.largest_error = team.template largest<int64_t>(shape.values, [=](int i) {
        Deviation const own = deviation(i);
        errors[i] = own.distance / own.size;
        return rescaled_bits(own.distance, own.place);
      });
      result_.largest_share = largest_of_errors();
      // Strictly, since the quotient was rounded.
      return result_.largest_share < settings.limit;
    }
    team.each(shape.values, [=, shift = error_bits - settings.unit](int i) {
      Deviation const own = deviation(i);
      errors[i] = own.distance * power_of_two(own.place + shift);
    });
    double const worst = sum_up_errors();
    return settings.is_bounded ? result_.largest_error <= settings.limit : worst < too_large;
  }

  /// The bits of the largest double in `memory.wide`, none of which is negative.
  KOKKOS_FUNCTION int64_t largest_of_errors() const {
    auto const* const errors = reinterpret_cast<double const*>(memory.wide);
    return team.template largest<int64_t>(
        shape.values, [=](int i) { return Kokkos::bit_cast<int64_t>(errors[i]); });
  }

  /// From the doubles in `memory.wide`, which count units with `error_bits`. Returns the largest.
  LATKIT_STAGE double sum_up_errors() {
    auto* const errors = reinterpret_cast<double*>(memory.wide);
    if (has_specials()) {
      team.each(shape.values, [=, labels = memory.labels](int i) {
        if (labels[i] != 0) errors[i] = 0;
      });
    }
    auto const worst = Kokkos::bit_cast<double>(largest_of_errors());
    result_.largest_error = rescaled_bits(worst, settings.unit - error_bits);
    if (settings.is_bounded || worst >= too_large) return worst;
    result_.squares = team.template sum<uint64_t>(shape.values, [=](int i) {
      auto const error = static_cast<uint32_t>(static_cast<int32_t>(errors[i] + round_up));
      return uint64_t{error} * error;
    });
    return worst;
  }

  LATKIT_STAGE uint8_t* write_header(uint8_t* out) {
    team.sync();
    ByteWriter writer(team.leads() ? out : nullptr);
    header.transfer(writer, settings);
    return out + writer.size();
  }

  /// Returns false if the raw values are no larger.
  LATKIT_STAGE bool finish(Task task, uint8_t* out) {
    if (task == Task::tokens) count_tokens(team, symbols, memory.sums);
    if (task != Task::encode) return true;
    ByteWriter counter(nullptr);
    header.transfer(counter, settings);
    int const lanes = symbols.cells > 0 ? settings.lanes : 0;
    int const room = shape.values * settings.value_bytes - counter.size() - header.plain_bytes -
                     (bytes_per_state + 1) * lanes;
    if (room < 0) return false;
    team.each(lanes, [states = memory.states](int lane) { states[lane] = lowest_state; });
    WordWriter writer{memory.words_end, memory.words_end - room, memory.states};
    int end = symbols.cells;
    for (int level = 0; level <= listed_levels; ++level) {
      encode_symbols(team, settings.lanes, {symbols.residuals, symbols.contexts, end},
                     part_starts_[level], model.tables, writer);
      end = part_starts_[level];
      auto const behind = static_cast<int>(memory.words_end - writer.at);
      if (level == 0) result_.outlier_bytes = behind;
      if (level > 0) result_.level_ends[level - 1] = -behind;
    }
    encode_symbols(team, settings.lanes, {symbols.residuals, symbols.contexts, end}, 0,
                   model.tables, writer);
    uint8_t const* const words = writer.at;
    auto const word_bytes = static_cast<int>(memory.words_end - words);
    int const state_bytes = packed_state_bytes(team, lanes, memory.states);
    int const coded_bytes = counter.size() + state_bytes + word_bytes;
    bool const has_levels = header.mode == BrickHeader::lossy && word_bytes <= room;
    for (int& level_end : result_.level_ends) level_end = has_levels ? level_end + coded_bytes : 0;
    if (word_bytes > room) return false;
    uint8_t* const body = write_header(out);
    pack_states(team, lanes, memory.states, body);
    team.each(word_bytes, [=](int i) { body[state_bytes + i] = words[i]; });
    team.each(header.plain_bytes, [=, plain = static_cast<uint8_t const*>(memory.decoded)](int i) {
      out[coded_bytes + i] = plain[i];
    });
    result_.bytes = coded_bytes + header.plain_bytes;
    return true;
  }

  /// Errors stay below this, so that a brick's squares add up within 64 bits.
  static constexpr int too_large = 1 << 19;
  /// Added before a cast, so that no error is understated, however its double was rounded.
  static constexpr double round_up = 1.5;

  /// Where among the symbols a preview at each level stops. Level 0 stops at the corrections.
  int part_starts_[listed_levels + 1] = {};
  BrickResult result_;
};

}  // namespace latkit::detail::bricks
