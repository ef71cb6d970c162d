// The encoder's work on whole planes: labels, signs and corrections, and all of an exact brick.
#pragma once

#include <latkit/codec/bricks/detail/brick_coder.hpp>
#include <latkit/codec/bricks/detail/packed_bits.hpp>
#include <latkit/core/detail/random.hpp>

namespace latkit::detail::bricks {

template <Team T>
class PlaneEncoder : protected BrickCoder<T> {
  using Base = BrickCoder<T>;

 protected:
  using Base::header, Base::memory, Base::pyramid, Base::settings, Base::shape, Base::team;

  KOKKOS_FUNCTION PlaneEncoder(T const& workers, Workspace const& space, Settings const& stream,
                               KernelModel const& tables)
      : Base(workers, space, stream, tables) {}

  /// The context of the band's mean magnitude, in steps.
  LATKIT_OUTLINED_STAGE int start_of(CellGrid const& grid, int32_t const* flags,
                                     int32_t const* values, int step) const {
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

  /// From `memory.values`. The grid is one of the coder's own.
  LATKIT_OUTLINED_STAGE void write_plane(int plane, CellGrid const& grid) {
    Band const band = this->plane_band(grid);
    int const start = start_of(grid, band.flags, band.values, 1);
    if (start < 0) return;
    team.once([&] {
      header.starts[plane] = start;
      header.coded_planes |= 1 << plane;
    });
    this->start_plane(band, plane);
    SymbolBuffer appended = symbols;
    quantise_band<false>(team, band, appended);
    team.set(symbols.cells, appended.cells);
  }

  /// From `memory.wide`. Each digit is signed, so that small numbers need only the first.
  LATKIT_OUTLINED_STAGE void write_digits(int first_plane, int last_plane) {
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

  /// Small numbers that resemble their neighbours: `value(i)` in the brick's order.
  template <class Value>
  LATKIT_STAGE void write_smooth_plane(int plane, Value const value) {
    Strided const cells{memory.activity, pyramid.plane.strides};
    team.each(shape.size, [=, own = dense_strides(shape.size)](int x, int y, int z) {
      cells(x, y, z) = value(x + y * own[1] + z * own[2]);
    });
    write_less_medians(plane);
  }

  /// Leaves the plain bits in `memory.decoded`. Returns false if those alone are as large as the
  /// values.
  template <ValueBits Bits>
  LATKIT_OUTLINED_STAGE bool make_exact(Bits const* words) {
    team.once([&] {
      header = {BrickHeader::exact};
      symbols.cells = 0;
    });
    Keys<Bits> const keys = keys_of(words);
    team.set(header.centre, keys.signed_key(0));
    team.each(shape.padded(), [=, wide = memory.wide, centre = header.centre](int i) {
      wide[i] = wrapping_subtract(keys.signed_key(i), centre);
    });
    Differences const differences = take_best_differences(team, shape, memory.wide);
    team.set(header.orders, differences.orders);
    if (settings.is_floating() && repeats_are_shorter(keys, differences.bits)) write_repeats(keys);
    return write_residuals();
  }

  SymbolBuffer symbols{};

 private:
  /// From `memory.activity`.
  LATKIT_OUTLINED_STAGE void write_less_medians(int plane) {
    Band const band = this->plane_band(pyramid.plane);
    subtract_medians(team, band.grid, band.flags, memory.activity, memory.values);
    write_plane(plane, pyramid.plane);
  }

  /// Whole numbers in the order of the values, without the low bits that are zero in all.
  template <ValueBits Bits>
  struct Keys {
    Bits const* words;
    /// All ones for an integer, which is its own key.
    int64_t magnitude_mask;
    int shift;
    int64_t floor;

    KOKKOS_FORCEINLINE_FUNCTION int64_t magnitude(int i) const {
      int64_t const shifted = (words[i] & magnitude_mask) >> shift;
      return shifted != 0 ? shifted - floor : 0;
    }
    KOKKOS_FORCEINLINE_FUNCTION int64_t signed_key(int i) const {
      return (words[i] & ~magnitude_mask) != 0 ? ~magnitude(i) : magnitude(i);
    }
  };

  /// The floor closes the gap between zero and the least magnitude, which a change of sign would
  /// have to jump twice.
  template <ValueBits Bits>
  LATKIT_STAGE Keys<Bits> keys_of(Bits const* words) {
    int64_t const mask = settings.is_floating() ? settings.highest_word() : -1;
    uint64_t const top = uint64_t{1} << (8 * settings.value_bytes - 1);
    int const shift = -team.template largest<int>(shape.values, [=](int i) {
      return -Kokkos::Experimental::countr_zero_builtin(static_cast<uint64_t>(words[i]) | top);
    });
    team.set(header.shift, shift);
    if (settings.is_floating()) {
      // Less one, a zero becomes the largest magnitude.
      int64_t const below_least = ~team.template largest<int64_t>(
          shape.values, [=](int i) { return ~(((words[i] & mask) - 1) & mask); });
      team.set(header.floor, below_least == mask ? 0 : below_least >> header.shift);
    }
    return {words, mask, header.shift, header.floor};
  }

  /// Gives each value that nearly repeats an earlier magnitude, as those of a symmetric field do,
  /// that one's place plus one in `memory.labels`. It looks only at those that have -1 there, and
  /// leaves that for the ones whose slot in the hash table another magnitude took.
  template <ValueBits Bits>
  LATKIT_STAGE int find_repeats(Keys<Bits> const keys, uint64_t multiplier) const {
    int const count = shape.padded();
    int32_t* const sources = memory.labels;
    // Rounding errors spoil a double's last bits.
    int const ignored = settings.value_bytes == 8 ? 24 : 0;
    // The symbols' buffer is still empty, and has room for the table.
    int32_t* const firsts = symbols.residuals;
    int const slots = 4 * count;
    auto const slot_of = [=](int i) {
      uint64_t const hash = static_cast<uint64_t>(keys.magnitude(i) >> ignored) * multiplier;
      return (hash >> 32) * slots >> 32;
    };
    if constexpr (std::same_as<T, Solo>) {
      for (int i = count - 1; i >= 0; --i) {
        if (sources[i] < 0) firsts[slot_of(i)] = i;
      }
    } else {
      team.each(slots, [=](int slot) { firsts[slot] = count; });
      team.each(count, [=](int i) {
        if (sources[i] < 0) Kokkos::atomic_min(firsts + slot_of(i), i);
      });
    }
    return team.template sum<int>(count, [=](int i) {
      if (sources[i] >= 0) return 0;
      int const first = firsts[slot_of(i)];
      if ((keys.magnitude(first) ^ keys.magnitude(i)) >> ignored != 0) return 0;
      sources[i] = first < i ? first + 1 : 0;
      return first < i ? 1 : 0;
    });
  }

  template <ValueBits Bits>
  LATKIT_STAGE bool repeats_are_shorter(Keys<Bits> const keys, int64_t bits) const {
    int const count = shape.padded();
    int32_t* const sources = memory.labels;
    team.each(count, [=](int i) { sources[i] = -1; });
    if (find_repeats(keys, golden_increment) < count / 4) return false;
    // Each repeat that is missed would break the pattern of the others.
    find_repeats(keys, golden_increment * golden_increment);
    team.each(count, [=](int i) { sources[i] = Kokkos::max(sources[i], 0); });
    int const width = shape.size[0];
    // A value that is new is counted from its left neighbour, which is near enough. Places that do
    // not advance evenly cost about twice the bits of their jumps.
    return bits > team.template sum<int64_t>(count, [=](int i) {
      int const left = Kokkos::max(i - 1, 0);
      int const source = sources[i] > 0 ? sources[i] - 1 : left;
      int const jump = sources[i] - sources[left];
      int const jump_above = i > width ? sources[i - width] - sources[left - width] : 0;
      return bit_length(magnitude_of(keys.magnitude(i) - keys.magnitude(source))) +
             bit_length(magnitude_of(jump - jump_above)) * 3 / 2;
    });
  }

  /// Codes the sources and the signs, and leaves the residuals in `memory.wide`.
  template <ValueBits Bits>
  LATKIT_STAGE void write_repeats(Keys<Bits> const keys) {
    int64_t* const wide = memory.wide;
    int32_t const* const sources = memory.labels;
    team.set(header.has_repeats, true);
    team.set(header.centre, keys.magnitude(0));
    team.each(shape.padded(), [=](int i) { wide[i] = sources[i]; });
    team.set(header.orders, take_best_differences(team, shape, wide).orders);
    write_digits(BrickHeader::first_source_plane, BrickHeader::last_source_plane);
    write_smooth_plane(BrickHeader::sign_plane, [=](int i) { return keys.words[i] < 0 ? 1 : 0; });
    for_each_line(team, shape.size, 0, [=, centre = header.centre](int first, int, int length) {
      int64_t last = centre;
      for (int i = first; i < first + length; ++i) {
        wide[i] = keys.magnitude(i) - (sources[i] > 0 ? keys.magnitude(sources[i] - 1) : last);
        if (sources[i] == 0) last = keys.magnitude(i);
      }
    });
  }

  /// From `memory.wide`: their lengths as a plane, and the rest as plain bits.
  LATKIT_OUTLINED_STAGE bool write_residuals() {
    int64_t* const wide = memory.wide;
    auto* const bytes = static_cast<uint8_t*>(memory.decoded);
    int const shift_bytes = shift_rows(bytes);
    int32_t* const lengths = memory.samples;
    team.each(shape.padded(), [=](int i) { lengths[i] = bit_length(magnitude_of(wide[i])); });
    write_smooth_plane(BrickHeader::length_plane, [=](int i) { return lengths[i]; });
    PackedResiduals const packed{shape.padded(), lengths, wide, memory.activity};
    team.set(header.plain_bytes, shift_bytes + packed.lay_out(team));
    if (header.plain_bytes >= shape.values * settings.value_bytes) return false;
    packed.pack(team, bytes + shift_bytes);
    return true;
  }

  /// Data that was once packed, as weather data is, has low bits of zeros whose number changes from
  /// layer to layer. Where that pays, it notes each row's number, removes them, and returns the
  /// rows.
  LATKIT_STAGE int shift_rows(uint8_t* shifts) {
    int64_t* const wide = memory.wide;
    int const width = shape.size[0];
    int const rows = shape.padded() / width;
    int const saved = team.template sum<int>(rows, [=](int row) {
      RowBits bits;
      for (int x = 1; x < width; ++x) bits.add(wide[row * width + x]);
      shifts[row] = static_cast<uint8_t>(bits.shift());
      return bits.shift() * bits.nonzero;
    });
    team.set(header.has_row_shifts, saved > 16 * rows);
    if (!header.has_row_shifts) return 0;
    team.each({width, rows, 1},
              [=](int x, int row, int) { wide[row * width + x] >>= x > 0 ? shifts[row] : 0; });
    return rows;
  }
};

}  // namespace latkit::detail::bricks
