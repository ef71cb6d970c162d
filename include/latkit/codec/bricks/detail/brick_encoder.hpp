// Encoding one brick. It is decoded along the way, and each value is checked in its own type.
#pragma once

#include <latkit/codec/bricks/detail/brick_coder.hpp>
#include <latkit/codec/bricks/detail/moments.hpp>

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
  /// The keys of the least and the largest ordinary value, and how many there are.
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
};

template <Team T>
class BrickEncoder : BrickCoder<T> {
  using Base = BrickCoder<T>;
  using Base::header, Base::memory, Base::model, Base::pyramid, Base::settings, Base::shape,
      Base::team;

 public:
  KOKKOS_FUNCTION BrickEncoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// To encode, `out` has room for a byte and the values. The decoded ones stay in the workspace.
  KOKKOS_FUNCTION BrickResult run(Task task, int64_t number, BrickPlace const& place,
                                  void const* array, uint8_t* out) {
    this->start(place);
    symbols_ = {memory.residuals, memory.contexts, 0};
    result_ = {};
    if (settings.value_bytes == 4) {
      run_as(task, number, place, static_cast<int32_t const*>(array), out);
    } else {
      run_as(task, number, place, static_cast<int64_t const*>(array), out);
    }
    return result_;
  }

 private:
  template <ValueBits Bits>
  LATKIT_STAGE void run_as(Task task, int64_t number, BrickPlace const& place, Bits const* array,
                           uint8_t* out) {
    auto* const source = static_cast<Bits*>(memory.source);
    auto* const decoded = static_cast<Bits*>(memory.decoded);
    load(place, array);
    bool const is_constant = find_extremes(source);
    if (task == Task::range) return;
    bool const is_lossy = !is_constant && choose_units<Bits>() && label_specials(source);
    if (is_lossy) {
      make_samples(source);
      analyse();
    }
    if (task == Task::moments) {
      if (is_lossy) add_all_moments(number);
      return;
    }
    if (is_lossy && quantise(source)) {
      if (finish(task, out)) return;
    } else if (!is_constant) {
      if (task == Task::measure) return;
      make_exact(source);
      team.each(shape.values, [=](int i) { decoded[i] = source[i]; });
      if (finish(task, out)) return;
    }
    if (task != Task::encode) return;
    header = {is_constant ? BrickHeader::constant : BrickHeader::raw};
    header.centre = source[0];
    uint8_t* const body = write_header(out);
    team.each(shape.values, [=](int i) {
      decoded[i] = source[i];
      if (!is_constant) simd::store_unaligned(body + i * sizeof(Bits), source[i]);
    });
    result_.bytes = body - out + (is_constant ? 0 : shape.values * int64_t{sizeof(Bits)});
    result_.outlier_bytes = result_.bytes;
    result_.squares = 0;
  }

  template <ValueBits Bits>
  KOKKOS_FUNCTION void load(BrickPlace const& place, Bits const* array) const {
    auto* const to = static_cast<Bits*>(memory.source);
    copy_values(team, place.size, to, wide_dense_strides(place.size), array + place.offset,
                place.strides);
    team.each(shape.padded() - shape.values,
              [to, end = shape.values](int i) { to[end + i] = to[end - 1]; });
  }

  template <ValueBits Bits>
  struct IsSpecial {
    /// Infinity if there is no fill value.
    Bits fill;

    KOKKOS_FUNCTION explicit IsSpecial(Settings const& stream)
        : fill(stream.has_fill ? static_cast<Bits>(stream.fill) : Bits{Format<Bits>::infinity}) {}
    KOKKOS_FORCEINLINE_FUNCTION bool operator()(Bits bits) const {
      return (int{!Format<Bits>::is_finite(bits)} | int{bits == fill}) != 0;
    }
  };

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
    int const place = F::last_place(largest) - settings.unit + error_bits;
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
    int const left = settings.bound - unit / 2 - 2;
    header.half_width =
        Kokkos::max((left - (1 << Kokkos::max(place, 0))) / unit, (left - unit / 2) / (2 * unit));
    int64_t const low = F::to_units(lowest<Bits>(), settings.unit);
    int64_t const high = F::to_units(highest<Bits>(), settings.unit);
    header.mode = BrickHeader::lossy;
    header.centre = (low + high) / 2;
    header.shift = Kokkos::max(0, bit_length(high - low) - settings.range_bits());
    return true;
  }

  /// Returns false if they have too many different bits.
  template <ValueBits Bits>
  LATKIT_STAGE bool label_specials(Bits const* source) {
    if (!has_specials()) return true;
    int32_t* const labels = memory.labels;
    int const count = shape.padded();
    IsSpecial<Bits> const is_special(settings);
    team.each(count, [=](int i) { labels[i] = is_special(source[i]) ? -1 : 0; });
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
    team.each(count, [=, wide = memory.wide](int i) { wide[i] = labels[i]; });
    for (int axis = 0; axis < 3; ++axis) take_differences(team, shape.size, axis, memory.wide);
    write_digits(BrickHeader::label_plane, BrickHeader::label_plane);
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

  /// The context of the band's mean magnitude, in steps.
  LATKIT_STAGE int start_of(CellGrid const& grid, int32_t const* flags, int32_t const* values,
                            int step) const {
    auto const total = team.template sum<int64_t>(grid.cells, [=](int cell) {
      return (flags[cell] & 1 << flag::inside) != 0
                 ? static_cast<int64_t>(magnitude_of(values[cell]))
                 : 0;
    });
    if (total == 0) return -1;
    constexpr int exact_in_float = 1 << (float_fraction_bits + 1);
    int64_t const mean = divide_up(total << activity_bits, volume(grid.size) * step);
    auto const own =
        simd::Ints<1>::all(static_cast<int32_t>(Kokkos::min<int64_t>(mean, exact_in_float)));
    return context_of(least(own, rough_root(own, own.all(-activity_bits))))[0];
  }

  LATKIT_STAGE void write_bands() {
    int const top = pyramid.count - 1;
    LevelArrays const lowest_band = this->arrays(top);
    // Prediction will remove part of each value, so their mean is measured in double steps.
    int const double_step = this->step_of(top, 0) / (1 << (step_bits - 1));
    header.starts[BrickHeader::planes] = Kokkos::max(
        0, start_of(lowest_band.grid, lowest_band.flags, lowest_band.values, double_step));
    this->synthesise([&](Band const& band, auto const& guess) {
      guess(-1);
      bool const coded = quantise_band<true>(team, band, symbols_);
      header.zero_bands = header.zero_bands << 1 | (coded ? 0 : 1);
      return coded;
    });
  }

  /// From `memory.values`.
  LATKIT_STAGE void write_plane(int plane, CellGrid const& grid) {
    Band const band = this->plane_band(grid);
    int const start = start_of(grid, band.flags, band.values, 1);
    if (start < 0) return;
    header.starts[plane] = start;
    header.coded_planes |= 1 << plane;
    this->start_plane(band, plane);
    quantise_band<false>(team, band, symbols_);
  }

  /// From `memory.wide`. Each digit is signed, so that small numbers need only the first.
  LATKIT_STAGE void write_digits(int first_plane, int last_plane) {
    Strided const digits = this->plane_cells();
    Coord<3> const own = dense_strides(shape.size);
    constexpr int64_t half_digit = 1 << (BrickHeader::digit_bits - 1);
    int64_t carries = 0;
    for (int plane = first_plane; plane <= last_plane; ++plane) {
      int const shift = BrickHeader::digit_bits * (plane - first_plane);
      team.each(shape.size, [=, wide = memory.wide](int x, int y, int z) {
        digits(x, y, z) = static_cast<std::int16_t>(
            wrapping_add(wide[x + y * own[1] + z * own[2]], carries) >> shift);
      });
      write_plane(plane, pyramid.plane);
      carries = wrapping_add(carries, half_digit << shift);
    }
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
      write_digits(BrickHeader::first_digit_plane, BrickHeader::planes - 1);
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
  LATKIT_STAGE bool quantise(Bits const* source) {
    using F = Format<Bits>;
    write_bands();
    band_cells_ = symbols_.cells;
    if (!correct(source)) return false;
    this->template make_values<Bits>();
    auto const* const decoded = static_cast<Bits const*>(memory.decoded);
    int32_t* const errors = memory.targets;
    int const shift = error_bits - settings.unit;
    // Errors saturate here, so that a brick's squares add up within 64 bits.
    constexpr int too_large = 1 << 19;
    // Added before the cast, so that no error is understated, however its double was rounded.
    constexpr double round_up = 1.5;
    if (this->template is_narrow<Bits>() && !has_specials()) {
      team.each(shape.values, [=, scale = power_of_two(shift)](int i) {
        double const error = Kokkos::abs(double{Kokkos::bit_cast<typename F::Real>(decoded[i])} -
                                         Kokkos::bit_cast<typename F::Real>(source[i])) *
                                 scale +
                             round_up;
        errors[i] = static_cast<int32_t>(error < too_large ? error : too_large);
      });
    } else {
      team.each(shape.values, [=, is_special = IsSpecial<Bits>(settings)](int i) {
        double const error =
            Kokkos::abs(F::scaled(decoded[i], shift) - F::scaled(source[i], shift)) + round_up;
        errors[i] =
            is_special(source[i]) ? 0 : static_cast<int32_t>(error < too_large ? error : too_large);
      });
    }
    if (team.template largest<int>(shape.values, [=](int i) { return errors[i]; }) >
        (settings.is_bounded ? settings.bound : too_large - 1)) {
      return false;
    }
    if (!settings.is_bounded) {
      result_.squares = team.template sum<uint64_t>(shape.values, [=](int i) {
        return uint64_t{static_cast<uint32_t>(errors[i])} * static_cast<uint32_t>(errors[i]);
      });
    }
    // An ordinary value must not come back as the fill value.
    if (settings.has_fill && team.template largest<int>(
                                 shape.values, [=, is_special = IsSpecial<Bits>(settings)](int i) {
                                   return int{is_special(decoded[i]) && !is_special(source[i])};
                                 }) != 0) {
      return false;
    }
    this->template restore_specials<Bits>();
    return true;
  }

  /// Differences of the values' bits, without the low ones that are zero in all.
  template <ValueBits Bits>
  LATKIT_STAGE void make_exact(Bits const* source) {
    using F = Format<Bits>;
    header = {BrickHeader::exact};
    symbols_.cells = 0;
    band_cells_ = 0;
    result_.squares = 0;
    int64_t* const wide = memory.wide;
    int const shift = -team.template largest<int>(shape.values, [=](int i) {
      return -Kokkos::Experimental::countr_zero_builtin(
          static_cast<uint64_t>(source[i] | ~F::magnitude_mask));
    });
    auto const key = [=](int i) {
      int64_t const magnitude = (source[i] & F::magnitude_mask) >> shift;
      return source[i] < 0 ? ~magnitude : magnitude;
    };
    int64_t const centre = key(0);
    header.shift = shift;
    header.centre = centre;
    team.each(shape.padded(), [=](int i) { wide[i] = wrapping_subtract(key(i), centre); });
    header.orders = take_best_differences(team, shape, wide);
    write_digits(BrickHeader::first_digit_plane, F::width / BrickHeader::digit_bits);
  }

  LATKIT_STAGE uint8_t* write_header(uint8_t* out) {
    team.sync();
    ByteWriter writer(team.leads() ? out : nullptr);
    header.transfer(writer, settings.value_bytes);
    return out + writer.size();
  }

  /// Returns false if the raw values are no larger.
  LATKIT_STAGE bool finish(Task task, uint8_t* out) {
    if (task == Task::tokens) count_tokens(team, symbols_, memory.sums);
    if (task != Task::encode) return true;
    ByteWriter counter(nullptr);
    header.transfer(counter, settings.value_bytes);
    int const state_bytes = symbols_.cells > 0 ? bytes_per_state * settings.lanes : 0;
    int const room = shape.values * settings.value_bytes - counter.size() - state_bytes;
    if (room < 0) return false;
    team.each(settings.lanes, [states = memory.states](int lane) { states[lane] = lowest_state; });
    WordWriter writer{memory.words_end, memory.words_end - room, memory.states};
    encode_symbols(team, settings.lanes, symbols_, band_cells_, model.tables, writer);
    result_.outlier_bytes = memory.words_end - writer.at;
    encode_symbols(team, settings.lanes, {symbols_.residuals, symbols_.contexts, band_cells_}, 0,
                   model.tables, writer);
    uint8_t const* const words = writer.at;
    auto const word_bytes = static_cast<int>(memory.words_end - words);
    if (word_bytes > room) return false;
    uint8_t* const body = write_header(out);
    team.each(state_bytes / bytes_per_state, [=, states = memory.states](int lane) {
      simd::store_unaligned(body + bytes_per_state * lane, states[lane]);
    });
    team.each(word_bytes, [=](int i) { body[state_bytes + i] = words[i]; });
    result_.bytes = counter.size() + state_bytes + word_bytes;
    return true;
  }

  SymbolBuffer symbols_{};
  /// Where the corrections start among the symbols.
  int band_cells_ = 0;
  BrickResult result_;
};

}  // namespace latkit::detail::bricks
