// Decoding one brick. Whatever its bytes are, it stays within its workspace.
#pragma once

#include <latkit/codec/bricks/detail/brick_words.hpp>
#include <latkit/codec/bricks/detail/lane_states.hpp>
#include <latkit/codec/bricks/detail/plane_decoder.hpp>

namespace latkit::detail::bricks {

template <Team T>
class BrickDecoder : PlaneDecoder<T> {
  using Base = PlaneDecoder<T>;
  using Base::header, Base::memory, Base::model, Base::settings, Base::shape, Base::team;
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
    ByteReader reader(bytes, size);
    header.transfer(reader, settings);
    if (!reader.good() || header.corrections > shape.most_corrections()) return false;
    return settings.word_bytes() == 4 ? decode_as<int32_t>(place, reader, array)
                                      : decode_as<int64_t>(place, reader, array);
  }

 private:
  template <ValueBits Bits>
  LATKIT_STAGE bool decode_as(BrickPlace const& place, ByteReader const& reader, void* array) {
    auto* const values = static_cast<Bits*>(memory.decoded);
    uint8_t const* const bytes = reader.at();
    if (header.mode == BrickHeader::constant) {
      if (reader.left() != 0) return false;
      team.each(shape.values, [values, bits = static_cast<Bits>(settings.word_of(header.centre))](
                                  int i) { values[i] = bits; });
    } else if (header.mode == BrickHeader::raw) {
      if (reader.left() != int64_t{shape.values} * settings.value_bytes) return false;
      team.each(shape.values, [=, type = ValueType(settings)](int i) {
        values[i] = static_cast<Bits>(type.load(bytes + i * type.value_bytes));
      });
    } else {
      int64_t const symbol_bytes = reader.left() - header.plain_bytes;
      if (symbol_bytes < 0 || !open_words(bytes, symbol_bytes)) return false;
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

  /// A brick without symbols has no states either.
  KOKKOS_FUNCTION bool open_words(uint8_t const* bytes, int64_t size) {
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
    words = {bytes + state_bytes, bytes + size, states};
    return state_bytes <= size;
  }

  KOKKOS_FUNCTION bool words_are_used_up() const {
    return team.template sum<int>(
               settings.lanes,
               [&](int lane) { return memory.states[lane] != lowest_state ? 1 : 0; }) == 0 &&
           words.at == words.end;
  }

  /// Each entry has a correction's sign and its distance from the last; zero repeats that one.
  LATKIT_STAGE void apply_corrections() {
    CellGrid const grid = list_grid(header.corrections, settings.lanes);
    Strided const list = read_plane(BrickHeader::list_plane, grid);
    team.each(1, [=, samples = memory.samples, width = 2 * header.half_width + 1,
                  count = header.corrections, end = shape.values](int) {
      int64_t at = -1;
      uint32_t change = 0;
      for (int row = 0, left = count; left > 0; ++row, left -= grid.size[0]) {
        for (int x = 0; x < Kokkos::min(left, grid.size[0]); ++x) {
          int64_t const entry = list(x, row, 0);
          int64_t const sign = entry >> 63;
          at += (entry ^ sign) - sign;
          if (at < 0 || at >= end) return;
          change = entry == 0 ? change : static_cast<uint32_t>((width ^ sign) - sign);
          samples[at] = static_cast<int32_t>(samples[at] + change);
        }
      }
    });
  }

  template <ValueBits Bits>
  LATKIT_STAGE void decode_lossy() {
    if (header.has_plane(BrickHeader::label_plane)) read_labels();
    auto* const signs = reinterpret_cast<int32_t*>(memory.mapped);
    if (settings.is_logarithmic) read_smooth_plane(BrickHeader::sign_plane, signs);
    read_bands();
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
    this->synthesise([&](Band const& band, auto const& /*guess*/) {
      --left;
      bool const coded = left >= left_out && (header.zero_bands >> left & 1) == 0;
      if (coded) {
        decode_band<true>(team, band, model.tables, words);
      } else {
        team.each(band.grid.cells, [values = band.values](int cell) { values[cell] = 0; });
      }
      return coded;
    });
  }
};

}  // namespace latkit::detail::bricks
