// Decoding one brick. Whatever its bytes are, it stays within its workspace.
#pragma once

#include <latkit/codec/bricks/detail/brick_coder.hpp>

namespace latkit::detail::bricks {

template <Team T>
class BrickDecoder : BrickCoder<T> {
  using Base = BrickCoder<T>;
  using Base::header, Base::memory, Base::model, Base::settings, Base::shape, Base::team;

 public:
  KOKKOS_FUNCTION BrickDecoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// Leaves the values in the workspace, and their part in `array` unless that is null. Returns
  /// false, with the array untouched, if the bytes make no sense.
  KOKKOS_FUNCTION bool decode(BrickPlace const& place, uint8_t const* bytes, int64_t size,
                              void* array) {
    this->start(place);
    ByteReader reader(bytes, size);
    header.transfer(reader, settings.value_bytes);
    if (!reader.good() || header.corrections > shape.most_corrections()) return false;
    return settings.value_bytes == 4 ? decode_as(place, reader, static_cast<int32_t*>(array))
                                     : decode_as(place, reader, static_cast<int64_t*>(array));
  }

 private:
  template <ValueBits Bits>
  LATKIT_STAGE bool decode_as(BrickPlace const& place, ByteReader const& reader, Bits* array) {
    auto* const values = static_cast<Bits*>(memory.decoded);
    uint8_t const* const bytes = reader.at();
    if (header.mode == BrickHeader::constant) {
      if (reader.left() != 0) return false;
      team.each(shape.values,
                [values, bits = static_cast<Bits>(header.centre)](int i) { values[i] = bits; });
    } else if (header.mode == BrickHeader::raw) {
      if (reader.left() != shape.values * int64_t{sizeof(Bits)}) return false;
      team.each(shape.values,
                [=](int i) { values[i] = simd::load_unaligned<Bits>(bytes + i * sizeof(Bits)); });
    } else {
      if (!open_words(reader)) return false;
      if (header.mode == BrickHeader::exact) {
        decode_exact<Bits>();
      } else {
        decode_lossy<Bits>();
      }
      if (!words_are_used_up()) return false;
    }
    if (array == nullptr) return true;
    copy_values(team, place.part.extents, array + place.offset, place.strides,
                values + linear_index(place.part.origin, place.size),
                wide_dense_strides(place.size));
    return true;
  }

  /// A brick without symbols has no states either.
  KOKKOS_FUNCTION bool open_words(ByteReader const& reader) {
    int const state_bytes = reader.left() > 0 ? bytes_per_state * settings.lanes : 0;
    if (reader.left() < state_bytes) return false;
    words_ = {reader.at() + state_bytes, reader.at() + reader.left(), memory.states};
    team.each(settings.lanes, [&](int lane) {
      memory.states[lane] =
          state_bytes > 0 ? simd::load_unaligned<int32_t>(reader.at() + bytes_per_state * lane)
                          : lowest_state;
    });
    return true;
  }

  KOKKOS_FUNCTION bool words_are_used_up() const {
    return team.template sum<int>(
               settings.lanes,
               [&](int lane) { return memory.states[lane] != lowest_state ? 1 : 0; }) == 0 &&
           words_.at == words_.end;
  }

  LATKIT_STAGE Strided read_plane(int plane, CellGrid const& grid) {
    Band const band = this->plane_band(grid);
    this->start_plane(band, plane);
    decode_band<false>(team, band, model.tables, words_);
    return {band.values, grid.strides};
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

  /// Into `memory.wide`.
  LATKIT_STAGE void read_digits(int first_plane, int last_plane) {
    int64_t* const wide = memory.wide;
    Coord<3> const own = dense_strides(shape.size);
    team.each(shape.padded(), [=](int i) { wide[i] = 0; });
    for (int plane = first_plane; plane <= last_plane; ++plane) {
      if (!header.has_plane(plane)) continue;
      Strided const digits = read_plane(plane, Base::pyramid.plane);
      int const shift = BrickHeader::digit_bits * (plane - first_plane);
      team.each(shape.size, [=](int x, int y, int z) {
        int64_t& sum = wide[x + y * own[1] + z * own[2]];
        sum = wrapping_add(sum, int64_t{digits(x, y, z)} << shift);
      });
    }
  }

  template <ValueBits Bits>
  LATKIT_STAGE void decode_exact() {
    read_digits(BrickHeader::first_digit_plane, BrickHeader::planes - 1);
    undo_differences(team, shape.size, header.orders, memory.wide);
    auto* const values = static_cast<Bits*>(memory.decoded);
    int64_t const* const wide = memory.wide;
    team.each(shape.padded(), [=, centre = header.centre, shift = header.shift](int i) {
      auto const key = static_cast<Bits>(wrapping_add(wide[i], centre));
      values[i] = key < 0 ? ~key << shift | ~Format<Bits>::magnitude_mask : key << shift;
    });
  }

  template <ValueBits Bits>
  LATKIT_STAGE void decode_lossy() {
    if (header.has_plane(BrickHeader::label_plane)) {
      read_digits(BrickHeader::label_plane, BrickHeader::label_plane);
      undo_differences(team, shape.size, Base::label_orders, memory.wide);
      team.each(shape.padded(), [labels = memory.labels, wide = memory.wide](int i) {
        labels[i] = static_cast<int32_t>(wide[i]);
      });
    }
    read_bands();
    if (!this->template is_narrow<Bits>()) {
      read_digits(BrickHeader::first_digit_plane, BrickHeader::planes - 1);
    } else if (header.corrections > 0) {
      apply_corrections();
    }
    this->template make_values<Bits>();
    this->template restore_specials<Bits>();
  }

  LATKIT_STAGE void read_bands() {
    int left = this->band_count();
    this->synthesise([&](Band const& band, auto const& /*guess*/) {
      --left;
      bool const coded = (header.zero_bands >> left & 1) == 0;
      if (coded) {
        decode_band<true>(team, band, model.tables, words_);
      } else {
        team.each(band.grid.cells, [values = band.values](int cell) { values[cell] = 0; });
      }
      return coded;
    });
  }

  WordReader words_{};
};

}  // namespace latkit::detail::bricks
