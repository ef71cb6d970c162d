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
  records,  ///< write what the model's program records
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
  using Base::current, Base::header, Base::list, Base::memory, Base::model, Base::pyramid,
      Base::settings, Base::shape, Base::team;
  using Base::start_of, Base::symbols, Base::write_digits, Base::write_plane;

 public:
  using Base::use;

  KOKKOS_FUNCTION BrickEncoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// To encode, `out` has room for a byte and the values. The decoded ones stay in the workspace.
  KOKKOS_FUNCTION BrickResult const& run(Task task, int64_t number, BrickPlace const& place,
                                         void const* array, uint8_t* out) {
    this->start(place);
    team.once([&] {
      symbols = {memory.residuals, memory.contexts, 0};
      result_ = {};
    });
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
      if (!this->has_sections()) analyse();
    }
    if (task == Task::moments) {
      if (is_lossy) add_all_moments(number + settings.fitting_turn);
      return;
    }
    if (task == Task::records) {
      if (is_lossy) record(out);
      return;
    }
    bool const meets_target = is_lossy && quantise(reals, source);
    if (meets_target && finish(task, out)) return;
    team.once([&] {
      result_ = {result_.lowest, result_.highest, result_.ordinary};
      for (int& cell : part_starts_) cell = 0;
    });
    if (task == Task::measure) return;
    bool const is_coded = !is_constant && this->make_exact(source) && finish(task, out);
    if (task != Task::encode) return;
    if (!is_coded) write_plainly(is_constant, source, out);
    team.set(result_.outlier_bytes, result_.bytes);
    team.each(shape.values,
              [=, decoded = static_cast<Bits*>(memory.decoded)](int i) { decoded[i] = source[i]; });
  }

  template <ValueBits Bits>
  LATKIT_OUTLINED_STAGE void write_plainly(bool is_constant, Bits const* source, uint8_t* out) {
    team.once([&] {
      header = {is_constant ? BrickHeader::constant : BrickHeader::raw};
      header.centre = source[0];
    });
    uint8_t* const body = out + write_header(out);
    int const count = is_constant ? 0 : shape.values;
    team.each(count, [=, type = ValueType(settings)](int i) {
      type.store(body + i * type.value_bytes, source[i]);
    });
    team.set(result_.bytes, body - out + int64_t{count} * settings.value_bytes);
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
  LATKIT_OUTLINED_STAGE int64_t const* reals_of(int64_t const* source) const {
    if (!settings.is_mapped()) return source;
    team.each(shape.padded(), [source, reals = memory.mapped, stream = settings](int i) {
      reals[i] = is_special_word(stream, source[i]) ? INT64_MAX : stream.real_of(source[i]);
    });
    return memory.mapped;
  }

  /// Returns whether all values have the same bits.
  template <ValueBits Bits>
  LATKIT_OUTLINED_STAGE bool find_extremes(Bits const* source) {
    using F = Format<Bits>;
    auto const extremes = [&](auto const& skips) {
      // With masks, since GCC would not vectorise a choice.
      auto const largest_key = [&](Bits flip) {
        return team.template largest<Bits>(shape.values, [=](int i) {
          Bits const skipped = -Bits{skips(source[i])};
          return ((F::key(source[i]) ^ flip) & ~skipped) | (~F::magnitude_mask & skipped);
        });
      };
      Bits const top = largest_key(0);
      Bits const bottom = ~largest_key(-1);
      team.once([&] {
        result_.highest = top;
        result_.lowest = bottom;
      });
    };
    extremes([](Bits) { return false; });
    bool const is_constant = result_.lowest == result_.highest;
    team.set(result_.ordinary, shape.values);
    if (settings.has_fill || !F::is_finite(lowest<Bits>()) || !F::is_finite(highest<Bits>())) {
      IsSpecial<Bits> const is_special(settings);
      int const specials =
          team.template sum<int>(shape.values, [=](int i) { return int{is_special(source[i])}; });
      team.set(result_.ordinary, shape.values - specials);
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
  LATKIT_OUTLINED_STAGE bool choose_units() {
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
    int64_t const low = F::to_units(lowest<Bits>(), settings.unit);
    int64_t const high = F::to_units(highest<Bits>(), settings.unit);
    team.once([&] {
      header.mode = BrickHeader::lossy;
      header.half_width = Kokkos::max((left - rounding) / unit, (left - unit / 2) / (2 * unit));
      header.centre = (low + high) / 2;
      header.shift = Kokkos::max(0, bit_length(high - low) - settings.range_bits());
    });
    return true;
  }

  /// Values that would decode to the fill value move towards the brick's others, or towards zero if
  /// the type is logarithmic. Returns what that may add to an integer's error, like the bound,
  /// where those lie on both sides.
  template <ValueBits Bits>
  LATKIT_STAGE int choose_side_of_fill() {
    team.set(header.falls_from_fill,
             settings.is_logarithmic && !settings.is_negative(settings.fill));
    if (!settings.has_fill || settings.is_logarithmic) return 0;
    int64_t const fill = Format<Bits>::key(
        static_cast<Bits>(settings.is_mapped() ? settings.real_of(settings.fill) : settings.fill));
    team.set(header.falls_from_fill, fill >= result_.highest);
    bool const lies_within = fill > result_.lowest && fill < result_.highest;
    return lies_within && !settings.is_floating() && settings.is_bounded &&
                   settings.unit <= error_bits
               ? 1 << (error_bits - settings.unit)
               : 0;
  }

  /// Returns false if they have too many different bits.
  template <ValueBits Bits>
  LATKIT_OUTLINED_STAGE bool label_specials(Bits const* reals, Bits const* source) {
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
      team.once([&] {
        header.specials[header.special_count] = bits;
        ++header.special_count;
      });
      team.each(count, [=, label = header.special_count](int i) {
        labels[i] = source[i] == bits ? label : labels[i];
      });
    }
    this->write_smooth_plane(BrickHeader::label_plane, [=](int i) { return labels[i]; });
    return true;
  }

  /// Into `memory.targets`.
  template <ValueBits Bits>
  LATKIT_OUTLINED_STAGE void make_samples(Bits const* source) const {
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
      team.assign(shape.padded(), samples, [=](int i) {
        return static_cast<int32_t>(bits_as<typename F::Real>(source[i]) * scale - start) + offset;
      });
    } else {
      team.assign(shape.padded(), samples, [=, shift = header.shift](int i) {
        return static_cast<int32_t>(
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
      this->transform_by_cosines(false);
    }
    for (int level = 0; level < pyramid.count; ++level) {
      this->template exchange_bands<false>(level, samples);
      this->template lift_level<false>(level);
    }
  }

  LATKIT_OUTLINED_STAGE void add_all_moments(int64_t number) {
    for (int level = 0; level < pyramid.count; ++level) {
      for (int band = bands_per_level - 1; band >= (level == pyramid.count - 1 ? 0 : 1); --band) {
        if (!pyramid.levels[level].has_band(band)) continue;
        this->add_guess(level, band, -1);
        this->enter_band(level, band);
        add_moments(team, current, number + level, memory,
                    memory.sums + this->taps_of(level, band) * moment_count);
      }
    }
  }

  LATKIT_STAGE void record(uint8_t* out) {
    // The planes before the bands have no records.
    team.set(symbols.cells, 0);
    write_bands(out);
    team.set(result_.bytes, model.program.recording.bytes(symbols.cells, settings.lanes));
  }

  /// The symbols that were appended last.
  LATKIT_OUTLINED_STAGE void recode_by_program(uint8_t* records) {
    recode_band_by(team, current, model.program, *memory.program, symbols, records);
  }

  /// Returns where the words start.
  LATKIT_OUTLINED_STAGE uint8_t* write_bins(int first, int end, uint8_t* at, uint8_t const* limit) {
    WordWriter writer{at, limit, memory.states};
    encode_bins(team, settings.lanes, {symbols.residuals, symbols.contexts, end}, first, writer);
    return writer.at;
  }

  LATKIT_STAGE void write_bands(uint8_t* records = nullptr) {
    int const top = pyramid.count - 1;
    LevelArrays const lowest_band = this->arrays(top);
    // Prediction will remove part of each value, so their mean is measured in double steps.
    int const double_step = this->step_of(top, 0) / (1 << (step_bits - 1));
    team.set(header.starts[BrickHeader::planes],
             Kokkos::max(0, start_of(lowest_band.grid, lowest_band.flags, lowest_band.values,
                                     double_step)));
    team.set(first_band_cell_, symbols.cells);
    int left = this->band_count();
    this->synthesise([&] {
      this->add_guess(current.level, current.number, -1);
      bool const coded = write_band();
      if (coded && this->runs_program()) recode_by_program(records);
      --left;
      note_band(coded, left);
      return coded;
    });
  }

  /// So many bands are `left` after it.
  LATKIT_OUTLINED_STAGE void note_band(bool coded, int left) {
    team.once([&] {
      header.zero_bands = header.zero_bands << 1 | (coded ? 0 : 1);
      for (int level = 0; level <= listed_levels; ++level) {
        if (left == this->bands_finer_than(level)) part_starts_[level] = symbols.cells;
      }
    });
  }

  /// Returns whether any residual is not zero.
  LATKIT_OUTLINED_STAGE bool write_band() {
    SymbolBuffer appended = symbols;
    bool const coded = quantise_band<true>(team, current, appended);
    team.set(symbols.cells, appended.cells);
    return coded;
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
    if (this->has_sections())
      return fast::correct(team, this->fast_layout(), half, targets, samples);
    return write_list();
  }

  /// Moves a narrow brick's samples to within the bound of their targets, and lists the moves.
  /// Returns false if they are too many.
  LATKIT_OUTLINED_STAGE bool write_list() {
    int32_t const* const targets = memory.targets;
    int32_t* const samples = memory.samples;
    auto* const found = reinterpret_cast<int32_t*>(memory.wide);
    int32_t* const entries = found + shape.values;
    auto const half = static_cast<uint32_t>(header.half_width);
    uint32_t const width = 2 * half + 1;
    int const most = shape.most_corrections();
    auto const error = [=](int i) {
      return static_cast<uint32_t>(targets[i]) - static_cast<uint32_t>(samples[i]);
    };
    auto const moves_for = [=](int outlier) {
      auto const size =
          static_cast<uint32_t>(magnitude_of(static_cast<int32_t>(error(found[outlier]))));
      return size <= half + width ? 1 : (size + half) / width;
    };
    auto const enter = [=](int outlier, int64_t first, int64_t moves) {
      if (first + moves > most) return;
      int const i = found[outlier];
      int const sign = static_cast<int32_t>(error(i)) >> 31 | 1;
      entries[first] = (i - (outlier > 0 ? found[outlier - 1] : -1)) * sign;
      for (int64_t repeat = 1; repeat < moves; ++repeat) entries[first + repeat] = 0;
      samples[i] = static_cast<int32_t>(samples[i] + sign * moves * width);
    };
    int const outliers =
        team.select(shape.values, [=](int i) { return error(i) + half >= width; }, found);
    int64_t const listed = team.running_sum(outliers, moves_for, enter);
    if (listed == 0 || listed > most) return listed == 0;
    auto const count = static_cast<int>(listed);
    team.once([&] {
      header.corrections = count;
      list = list_grid(count, settings.lanes);
    });
    team.assign(list.size, Strided{memory.values, list.strides},
                [=, length = list.size[0]](int x, int row, int) {
                  return row * length + x < count ? entries[row * length + x] : 0;
                });
    write_plane(BrickHeader::list_plane, list);
    return true;
  }

  /// Returns false if a decoded value breaks the bound.
  template <ValueBits Bits>
  LATKIT_STAGE bool quantise(Bits const* reals, Bits const* source) {
    if (this->has_sections()) {
      fast::quantise(team, this->fast_layout(), this->brick_step(), memory.targets, memory.samples);
    } else {
      write_bands();
    }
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
  LATKIT_OUTLINED_STAGE bool check_reals(Bits const* source, Bits const* decoded) {
    using F = Format<Bits>;
    using Real = typename F::Real;
    int const shift = error_bits - settings.unit;
    // Then no subnormal value shows in an error, so flushing to zero changes nothing.
    bool const is_plain = this->template is_narrow<Bits>() &&
                          F::is_plain(0, settings.unit - std::numeric_limits<double>::digits);
    auto* const errors = reinterpret_cast<double*>(memory.wide);
    auto const plain_error = [=, scale = power_of_two(is_plain ? shift : 0)](int i) {
      return scale * Kokkos::abs(double{bits_as<Real>(decoded[i])} - bits_as<Real>(source[i]));
    };
    if (is_plain && settings.is_bounded && !has_specials()) {
      // The usual case needs only the largest, so it keeps no errors.
      auto const worst = bits_as<double>(team.template largest<int64_t>(
          shape.values, [=](int i) { return bits_as<int64_t>(plain_error(i)); }));
      team.set(result_.largest_error, rescaled_bits(worst, -shift));
      return worst + round_up < settings.bound + 1;
    }
    if (is_plain) {
      team.assign(shape.values, errors, plain_error);
    } else {
      team.assign(shape.values, errors, [=](int i) {
        return Kokkos::abs(F::scaled(decoded[i], shift) - F::scaled(source[i], shift));
      });
    }
    double const worst = sum_up_errors();
    return settings.is_bounded ? worst + round_up < settings.bound + 1 : worst < too_large;
  }

  LATKIT_OUTLINED_STAGE bool check_mapped() {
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
      auto const worst = team.template largest<int64_t>(shape.values, [=](int i) {
        Deviation const own = deviation(i);
        errors[i] = own.distance / own.size;
        return rescaled_bits(own.distance, own.place);
      });
      team.set(result_.largest_error, worst);
      team.set(result_.largest_share, largest_of_errors());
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
  LATKIT_OUTLINED_STAGE int64_t largest_of_errors() const {
    auto const* const errors = reinterpret_cast<double const*>(memory.wide);
    return team.template largest<int64_t>(shape.values,
                                          [=](int i) { return bits_as<int64_t>(errors[i]); });
  }

  /// From the doubles in `memory.wide`, which count units with `error_bits`. Returns the largest.
  LATKIT_OUTLINED_STAGE double sum_up_errors() {
    auto* const errors = reinterpret_cast<double*>(memory.wide);
    if (has_specials()) {
      team.each(shape.values, [=, labels = memory.labels](int i) {
        if (labels[i] != 0) errors[i] = 0;
      });
    }
    auto const worst = bits_as<double>(largest_of_errors());
    team.set(result_.largest_error, rescaled_bits(worst, settings.unit - error_bits));
    if (settings.is_bounded || worst >= too_large) return worst;
    auto const squares = team.template sum<uint64_t>(shape.values, [=](int i) {
      auto const error = static_cast<uint32_t>(static_cast<int32_t>(errors[i] + round_up));
      return uint64_t{error} * error;
    });
    team.set(result_.squares, squares);
    return worst;
  }

  /// Returns its length. With null it only counts.
  LATKIT_OUTLINED_STAGE int write_header(uint8_t* out) {
    team.once([&] {
      ByteWriter writer(out);
      header.transfer(writer, settings);
      header_bytes_ = writer.size();
    });
    return header_bytes_;
  }

  /// Returns false if the raw values are no larger.
  LATKIT_OUTLINED_STAGE bool finish(Task task, uint8_t* out) {
    if (task == Task::tokens) count_tokens(team, symbols, memory.sums);
    if (task != Task::encode) return true;
    int header_bytes = write_header(nullptr);
    int const lanes = symbols.cells > 0 ? settings.lanes : 0;
    int const room = shape.values * settings.value_bytes - header_bytes - header.plain_bytes -
                     (bytes_per_state + 1) * lanes;
    if (room < 0) return false;
    team.each(lanes, [states = memory.states](int lane) { states[lane] = lowest_state; });
    WordWriter writer{memory.words_end, memory.words_end - room, memory.states};
    int end = symbols.cells;
    // The corrections, the listed levels from the finest on, and the rest.
    for (int part = 0; part <= listed_levels + 1; ++part) {
      int const first = part <= listed_levels ? part_starts_[part] : 0;
      if (part > 0 && header.mode == BrickHeader::lossy &&
          model.program.verdict == Verdict::mixture) {
        int const first_bin = Kokkos::max(first, first_band_cell_);
        writer.at = write_bins(first_bin, end, writer.at, writer.limit);
        end = Kokkos::min(end, first_bin);
      }
      encode_symbols(team, settings.lanes, {symbols.residuals, symbols.contexts, end}, first,
                     model.tables, writer);
      end = first;
      auto const behind = static_cast<int>(memory.words_end - writer.at);
      if (part == 0) {
        team.set(result_.outlier_bytes, behind);
      } else if (part <= listed_levels) {
        team.set(result_.level_ends[part - 1], -behind);
      }
    }
    uint8_t const* const words = writer.at;
    auto const word_bytes = static_cast<int>(memory.words_end - words);
    int const state_bytes = packed_state_bytes(team, lanes, memory.states);
    if (this->has_sections()) {
      team.set(header.symbol_bytes, state_bytes + word_bytes);
      header_bytes = write_header(nullptr);
    }
    int const coded_bytes = header_bytes + state_bytes + word_bytes;
    bool const has_levels = header.mode == BrickHeader::lossy && word_bytes <= room;
    team.once([&] {
      for (int& level_end : result_.level_ends)
        level_end = has_levels ? level_end + coded_bytes : 0;
    });
    if (word_bytes > room) return false;
    uint8_t* const body = out + write_header(out);
    pack_states(team, lanes, memory.states, body);
    team.assign(word_bytes, body + state_bytes, [=](int i) { return words[i]; });
    team.assign(header.plain_bytes, out + coded_bytes,
                [plain = static_cast<uint8_t const*>(memory.decoded)](int i) { return plain[i]; });
    team.set(result_.bytes, coded_bytes + header.plain_bytes);
    return !this->has_sections() || append_sections(out);
  }

  /// Returns false if the raw values are no larger.
  LATKIT_OUTLINED_STAGE bool append_sections(uint8_t* out) {
    int const most = shape.values * settings.value_bytes;
    fast::Written const written = fast::write_samples(
        team, this->fast_layout(), out, static_cast<int>(result_.bytes), most, result_.level_ends);
    team.once([&] {
      result_.bytes = written.end;
      result_.outlier_bytes += written.corrections;
    });
    return written.end <= most;
  }

  /// Errors stay below this, so that a brick's squares add up within 64 bits.
  static constexpr int too_large = 1 << 19;
  /// Added before a cast, so that no error is understated, however its double was rounded.
  static constexpr double round_up = 1.5;

  /// Where among the symbols a preview at each level stops. Level 0 stops at the corrections.
  int part_starts_[listed_levels + 1] = {};
  int first_band_cell_ = 0;
  int header_bytes_ = 0;
  BrickResult result_;
};

}  // namespace latkit::detail::bricks
