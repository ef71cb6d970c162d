// The decoder's work on whole planes: labels, signs and corrections, and all of an exact brick.
#pragma once

#include <latkit/codec/bricks/detail/brick_coder.hpp>
#include <latkit/codec/bricks/detail/packed_bits.hpp>

namespace latkit::detail::bricks {

template <Team T>
class PlaneDecoder : protected BrickCoder<T> {
  using Base = BrickCoder<T>;

 protected:
  using Base::header, Base::memory, Base::model, Base::settings, Base::shape, Base::team;

  KOKKOS_FUNCTION PlaneDecoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// Into `memory.values`. The grid is one of the coder's own.
  LATKIT_OUTLINED_STAGE void read_plane(int plane, CellGrid const& grid) {
    Band const band = this->plane_band(grid);
    this->start_plane(band, plane);
    WordReader reader = words;
    decode_band<false>(team, band, model.tables, reader);
    team.set(words.at, reader.at);
  }

  /// Into `memory.wide`.
  LATKIT_OUTLINED_STAGE void read_digits(int first_plane, int last_plane) {
    int64_t* const wide = memory.wide;
    Coord<3> const own = dense_strides(shape.size);
    team.each(shape.padded(), [=](int i) { wide[i] = 0; });
    for (int plane = first_plane; plane <= last_plane; ++plane) {
      if (!header.has_plane(plane)) continue;
      read_plane(plane, Base::pyramid.plane);
      Strided const digits = this->plane_cells();
      int const shift = BrickHeader::digit_bits * (plane - first_plane);
      team.each(shape.size, [=](int x, int y, int z) {
        int64_t& sum = wide[x + y * own[1] + z * own[2]];
        sum = wrapping_add(sum, int64_t{digits(x, y, z)} << shift);
      });
    }
  }

  /// Into `to`, in the brick's order.
  LATKIT_OUTLINED_STAGE void read_smooth_plane(int plane, int32_t* to) {
    if (!header.has_plane(plane)) return team.each(shape.padded(), [=](int i) { to[i] = 0; });
    read_plane(plane, Base::pyramid.plane);
    Strided const cells = this->plane_cells();
    add_medians(team, Base::pyramid.plane, memory.plane_flags, cells.first);
    copy_samples(team, shape.size, this->dense(to), cells);
  }

  /// Into `memory.decoded`. Returns false if the brick makes no sense.
  template <ValueBits Bits>
  LATKIT_STAGE bool decode_exact(uint8_t const* plain_bits) {
    if (settings.version == 1) {
      read_digits(BrickHeader::first_digit_plane, BrickHeader::last_digit_plane);
    } else if (header.has_repeats) {
      if (!read_repeats(plain_bits, static_cast<int32_t*>(memory.decoded))) return false;
    } else if (!read_residuals(plain_bits)) {
      return false;
    }
    if (!header.has_repeats) undo_differences(team, shape.size, header.orders, memory.wide);
    auto* const values = static_cast<Bits*>(memory.decoded);
    team.each(shape.padded(), [values, wide = memory.wide, type = ValueType(settings),
                               centre = header.has_repeats ? 0 : header.centre,
                               floor = header.floor, shift = header.shift](int i) {
      int64_t const key = type.word_of(wrapping_add(wide[i], centre));
      bool const has_sign = type.is_floating() && key < 0;
      int64_t const size = has_sign ? ~key : key;
      int64_t const bits = (size != 0 ? wrapping_add(size, floor) : 0) << shift;
      values[i] = static_cast<Bits>(type.word_of(has_sign ? bits | ~type.highest_word() : bits));
    });
    return true;
  }

  WordReader words{};

 private:
  /// Into `memory.wide`.
  LATKIT_OUTLINED_STAGE bool read_residuals(uint8_t const* plain_bits) {
    int32_t* const lengths = memory.samples;
    int64_t* const wide = memory.wide;
    read_smooth_plane(BrickHeader::length_plane, lengths);
    if (team.template largest<int>(shape.padded(), [=](int i) {
          return lengths[i] < 0 || lengths[i] > longest_residual ? 1 : 0;
        }) != 0) {
      return false;
    }
    int const width = shape.size[0];
    int const shifted_rows = header.has_row_shifts ? shape.padded() / width : 0;
    PackedResiduals const packed{shape.padded(), lengths, wide, memory.activity};
    if (shifted_rows + packed.lay_out(team) != header.plain_bytes) return false;
    packed.unpack(team, plain_bits + shifted_rows);
    team.each({width, shifted_rows, 1}, [=](int x, int row, int) {
      wide[row * width + x] <<= x > 0 ? plain_bits[row] % 64 : 0;
    });
    return true;
  }

  /// Leaves the keys in `memory.wide`.
  LATKIT_OUTLINED_STAGE bool read_repeats(uint8_t const* plain_bits, int32_t* signs) {
    int64_t* const wide = memory.wide;
    int32_t* const sources = memory.labels;
    int const count = shape.padded();
    read_digits(BrickHeader::first_source_plane, BrickHeader::last_source_plane);
    undo_differences(team, shape.size, header.orders, wide);
    team.each(count, [=](int i) { sources[i] = static_cast<int32_t>(wide[i]); });
    read_smooth_plane(BrickHeader::sign_plane, signs);
    // A source lies before its repeat, and is no repeat itself.
    if (team.template largest<int>(
            count,
            [=](int i) {
              int const source = sources[i];
              return source < 0 || source > i || (source > 0 && sources[source - 1] != 0) ? 1 : 0;
            }) != 0 ||
        !read_residuals(plain_bits)) {
      return false;
    }
    for_each_line(team, shape.size, 0, [=, centre = header.centre](int first, int, int length) {
      int64_t last = centre;
      for (int i = first; i < first + length; ++i) {
        if (sources[i] != 0) continue;
        last = wrapping_add(last, wide[i]);
        wide[i] = last;
      }
    });
    team.each(count, [=](int i) {
      if (sources[i] > 0) wide[i] = wrapping_add(wide[i], wide[sources[i] - 1]);
    });
    team.each(count, [=](int i) { wide[i] = signs[i] != 0 ? ~wide[i] : wide[i]; });
    return true;
  }
};

}  // namespace latkit::detail::bricks
