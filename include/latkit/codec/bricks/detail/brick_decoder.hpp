// Decoding one brick. Whatever its bytes are, it stays within its workspace.
#pragma once

#include <latkit/codec/bricks/detail/brick_words.hpp>
#include <latkit/codec/bricks/detail/lane_states.hpp>
#include <latkit/codec/bricks/detail/plane_decoder.hpp>

namespace latkit::detail::bricks {

template <Team T>
class BrickDecoder : PlaneDecoder<T> {
  using Base = PlaneDecoder<T>;
  using Base::current, Base::header, Base::list, Base::memory, Base::model, Base::settings,
      Base::shape, Base::team;
  using Base::read_digits, Base::read_plane, Base::read_smooth_plane, Base::words;

 public:
  using Base::use;

  KOKKOS_FUNCTION BrickDecoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// Leaves the values in the workspace, and their part in `array` unless that is null. Returns
  /// false, with the array untouched, if the bytes make no sense.
  KOKKOS_FUNCTION bool decode(BrickPlace const& place, uint8_t const* bytes, int64_t size,
                              void* array) {
    this->start(place);
    team.once([&] {
      ByteReader reader(bytes, size);
      header.transfer(reader, settings);
      body_ = reader.good() ? reader.at() : nullptr;
    });
    if (body_ == nullptr || header.corrections > shape.most_corrections()) return false;
    int64_t const left = bytes + size - body_;
    return settings.word_bytes() == 4 ? decode_as<int32_t>(place, left, array)
                                      : decode_as<int64_t>(place, left, array);
  }

 private:
  template <ValueBits Bits>
  LATKIT_STAGE bool decode_as(BrickPlace const& place, int64_t size, void* array) {
    auto* const values = static_cast<Bits*>(memory.decoded);
    uint8_t const* const bytes = body_;
    if (header.mode == BrickHeader::constant) {
      if (size != 0) return false;
      team.each(shape.values, [values, bits = static_cast<Bits>(settings.word_of(header.centre))](
                                  int i) { values[i] = bits; });
    } else if (header.mode == BrickHeader::raw) {
      if (size != int64_t{shape.values} * settings.value_bytes) return false;
      team.each(shape.values, [=, type = ValueType(settings)](int i) {
        values[i] = static_cast<Bits>(type.load(bytes + i * type.value_bytes));
      });
    } else {
      int64_t const symbol_bytes =
          this->has_sections() ? header.symbol_bytes : size - header.plain_bytes;
      if (symbol_bytes < 0 || symbol_bytes > size || !open_words(bytes, symbol_bytes)) return false;
      if (this->has_sections() && !read_sections(bytes + symbol_bytes, size - symbol_bytes))
        return false;
      if (header.mode == BrickHeader::lossy) {
        decode_lossy<Bits>();
      } else if (!this->template decode_exact<Bits>(bytes + symbol_bytes)) {
        return false;
      }
      bool const is_whole = settings.level == 0 || header.mode == BrickHeader::exact;
      if (is_whole ? !words_are_used_up() : words.at > words.end) return false;
    }
    if (array != nullptr) store_words(team, settings, place, array, values);
    return true;
  }

  LATKIT_OUTLINED_STAGE bool read_sections(uint8_t const* bytes, int64_t size) const {
    return fast::read_samples(team, this->fast_layout(), this->brick_step(), header.half_width,
                              settings.level, bytes, static_cast<int>(size), memory.samples);
  }

  /// A brick without symbols has no states either.
  LATKIT_OUTLINED_STAGE bool open_words(uint8_t const* bytes, int64_t size) {
    int32_t* const states = memory.states;
    int state_bytes = 0;
    if (size == 0) {
      team.each(settings.lanes, [=](int lane) { states[lane] = lowest_state; });
    } else if (settings.version == 1) {
      state_bytes = bytes_per_state * settings.lanes;
      team.each(settings.lanes, [=](int lane) {
        states[lane] = simd::load_unaligned<int32_t>(bytes + bytes_per_state * lane);
      });
    } else {
      state_bytes = unpack_states(team, settings.lanes, states, bytes);
    }
    team.set(words, {bytes + state_bytes, bytes + size, states});
    return state_bytes <= size;
  }

  LATKIT_OUTLINED_STAGE bool words_are_used_up() const {
    return team.template sum<int>(
               settings.lanes,
               [&](int lane) { return memory.states[lane] != lowest_state ? 1 : 0; }) == 0 &&
           words.at == words.end;
  }

  /// Each entry has a correction's sign and its distance from the last; zero repeats that one.
  LATKIT_OUTLINED_STAGE void apply_corrections() {
    team.set(list, list_grid(header.corrections, settings.lanes));
    read_plane(BrickHeader::list_plane, list);
    auto* const entries = reinterpret_cast<int32_t*>(memory.wide);
    int const count = header.corrections;
    team.each(list.size, [=, cells = Strided{memory.values, list.strides}, length = list.size[0]](
                             int x, int row, int) {
      if (row * length + x < count) entries[row * length + x] = cells(x, row, 0);
    });
    auto const apply = [=, samples = memory.samples, width = 2U * header.half_width + 1,
                        end = shape.values](int i, int64_t before, int64_t distance) {
      int64_t const at = before + distance - 1;
      if (distance == 0 || at >= end) return;
      uint32_t change = width;
      for (int next = i + 1; next < count && entries[next] == 0; ++next) change += width;
      auto const sign = static_cast<uint32_t>(entries[i] >> 31);
      samples[at] = static_cast<int32_t>(samples[at] + ((change ^ sign) - sign));
    };
    team.running_sum(
        count, [=](int i) { return static_cast<int64_t>(magnitude_of(entries[i])); }, apply);
  }

  template <ValueBits Bits>
  LATKIT_STAGE void decode_lossy() {
    if (header.has_plane(BrickHeader::label_plane)) read_labels();
    auto* const signs = reinterpret_cast<int32_t*>(memory.mapped);
    if (settings.is_logarithmic) read_smooth_plane(BrickHeader::sign_plane, signs);
    if (!this->has_sections()) read_bands();
    if (!this->template is_narrow<Bits>()) {
      // A preview has no corrections.
      read_digits(BrickHeader::first_digit_plane,
                  settings.level == 0 ? int{BrickHeader::last_digit_plane} : 0);
    } else if (header.corrections > 0 && settings.level == 0) {
      apply_corrections();
    }
    this->template make_values<Bits>();
    auto* const values = static_cast<Bits*>(memory.decoded);
    if constexpr (sizeof(Bits) == 8) {
      if (settings.is_mapped())
        words_from_reals(team, settings, shape.values, values,
                         [=](int i) { return signs[i] != 0; });
    }
    if (settings.has_fill && settings.version > 1)
      avoid_fill(team, settings, header.falls_from_fill, shape.values, values);
    this->template restore_specials<Bits>();
  }

  LATKIT_STAGE void read_labels() {
    if (settings.version > 1) return read_smooth_plane(BrickHeader::label_plane, memory.labels);
    read_digits(BrickHeader::label_plane, BrickHeader::label_plane);
    undo_differences(team, shape.size, Base::label_orders, memory.wide);
    team.each(shape.padded(), [labels = memory.labels, wide = memory.wide](int i) {
      labels[i] = static_cast<int32_t>(wide[i]);
    });
  }

  LATKIT_STAGE void read_bands() {
    int left = this->band_count();
    int const left_out = this->bands_finer_than(settings.level);
    this->synthesise([&] {
      --left;
      bool const coded = left >= left_out && (header.zero_bands >> left & 1) == 0;
      if (coded && this->runs_program()) {
        read_by_program();
      } else if (coded) {
        read_band();
      } else {
        team.each(current.grid.cells, [values = current.values](int cell) { values[cell] = 0; });
      }
      return coded;
    });
  }

  LATKIT_OUTLINED_STAGE void read_band() {
    WordReader reader = words;
    decode_band<true>(team, current, model.tables, reader);
    team.set(words.at, reader.at);
  }

  LATKIT_OUTLINED_STAGE void read_by_program() {
    WordReader reader = words;
    decode_band_by(team, current, model.program, model.tables, *memory.program, reader);
    team.set(words.at, reader.at);
  }

  /// What follows the header; null if that makes no sense.
  uint8_t const* body_ = nullptr;
};

}  // namespace latkit::detail::bricks
