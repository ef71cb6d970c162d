// A section is a run of tiles as bytes. It has four areas: a bit for each tile that is not all
// zeros; a head for each such tile; each group's excess over its tile's least width; and the
// groups' fields. Each area gives the sizes in the next, so a running sum finds every tile's bytes.
#pragma once

#include <latkit/codec/bricks/detail/fast/layout.hpp>

namespace latkit::detail::bricks::fast {

/// A head has the least width in so many bits, and above them the width of the excesses.
inline constexpr int least_width_bits = 5;

KOKKOS_FORCEINLINE_FUNCTION int least_width(int head) {
  return head & ((1 << least_width_bits) - 1);
}
KOKKOS_FORCEINLINE_FUNCTION int excess_width(int head) { return head >> least_width_bits; }

/// Lays out `count` items of `size(i)` bytes from `at` on, and returns where they end. It calls
/// `use(i, first byte)` for those that are not empty and end by `end`.
template <Team T, class Size, class Use>
KOKKOS_FORCEINLINE_FUNCTION int walk_area(T const& team, int count, int at, int end,
                                          Size const& size, Use const& use) {
  return at +
         static_cast<int>(team.running_sum(count, size, [&](int i, int64_t before, int64_t own) {
           if (own > 0 && at + before + own <= end) use(i, at + static_cast<int>(before));
         }));
}

/// The tiles of one level, in the order of their bytes.
struct Section {
  int count;
  int32_t const* order;
  int32_t* heads;
  int32_t* all_widths;

  KOKKOS_FORCEINLINE_FUNCTION Section(Layout const& layout, int level)
      : count(layout.section_end(level) - layout.section_end(level + 1)),
        order(layout.order + layout.section_end(level + 1)),
        heads(layout.heads),
        all_widths(layout.widths) {}

  KOKKOS_FORCEINLINE_FUNCTION int32_t* widths(int i) const {
    return all_widths + group_size * order[i];
  }
  KOKKOS_FORCEINLINE_FUNCTION int field_bytes(int i) const {
    Group const own = Group::load(widths(i));
    return own[0] + own[1] + own[2] + own[3] + own[4] + own[5] + own[6] + own[7];
  }
  template <bool Widest>
  KOKKOS_FORCEINLINE_FUNCTION int extreme_width(int i) const {
    int32_t const* const own = widths(i);
    int extreme = own[0];
    for (int group = 1; group < group_size; ++group)
      extreme = Widest ? Kokkos::max(extreme, own[group]) : Kokkos::min(extreme, own[group]);
    return extreme;
  }
};

/// Writes a level's section from `layout.numbers` at `bytes + at`, and returns where it ends. It
/// leaves out what lies past `end`, but may spoil 8 bytes there.
template <Team T>
LATKIT_FLAT_STAGE int write_section(T const& team, Layout const& layout, int level, uint8_t* bytes,
                                    int at, int end) {
  Section const section(layout, level);
  int const count = section.count;
  int32_t* const heads = section.heads;
  auto const tile = [=, numbers = layout.numbers](int i) {
    return numbers + tile_size * section.order[i];
  };
  team.each(count, [=](int i) { widths_of(tile(i)).store(section.widths(i)); });
  team.each(count, [=](int i) {
    int const least = section.extreme_width<false>(i);
    heads[i] = least | bit_length(section.extreme_width<true>(i) - least) << least_width_bits;
  });
  team.each(Kokkos::min(groups_for(count), end - at), [=](int byte) {
    int flags = 0;
    for (int i = 8 * byte; i < Kokkos::min(count, 8 * byte + 8); ++i)
      flags |= int{heads[i] != 0} << (i & 7);
    bytes[at + byte] = static_cast<uint8_t>(flags);
  });
  at = walk_area(
      team, count, at + groups_for(count), end, [=](int i) { return int{heads[i] != 0}; },
      [=](int i, int first) { bytes[first] = static_cast<uint8_t>(heads[i]); });
  at = walk_area(
      team, count, at, end, [=](int i) { return excess_width(heads[i]); },
      [=](int i, int first) {
        pack<T>(bytes + first, excess_width(heads[i]),
                Group::load(section.widths(i)) - least_width(heads[i]));
      });
  return walk_area(
      team, count, at, end, [=](int i) { return section.field_bytes(i); },
      [=](int i, int first) {
        int32_t const* const widths = section.widths(i);
        int32_t const* const numbers = tile(i);
        for (int group = 0; group < group_size; ++group) {
          int const width = widths[group];
          pack<T>(bytes + first, width, Group::load(numbers + group_size * group));
          first += width;
        }
      });
}

/// Sets the widths and first bytes of the tiles of a level's section, which starts at `bytes + at`.
/// They must be zero and -1 before. Returns where it ends, which is past `end` if it makes no
/// sense.
template <Team T>
LATKIT_FLAT_STAGE int read_section(T const& team, Layout const& layout, int level,
                                   uint8_t const* bytes, int at, int end) {
  Section const section(layout, level);
  int const count = section.count;
  int32_t* const heads = section.heads;
  if (at + groups_for(count) > end) return end + 1;
  team.each(count, [=](int i) { heads[i] = 0; });
  at = walk_area(
      team, count, at + groups_for(count), end,
      [flags = bytes + at](int i) { return flags[i >> 3] >> (i & 7) & 1; },
      [=](int i, int first) {
        heads[i] = bytes[first];
        Group::all(least_width(heads[i])).store(section.widths(i));
      });
  at = walk_area(
      team, count, at, end, [=](int i) { return excess_width(heads[i]); },
      [=](int i, int first) {
        (unpack<Group>(bytes + first, excess_width(heads[i])) + least_width(heads[i]))
            .store(section.widths(i));
      });
  if (team.template largest<int>(count, [=](int i) { return section.extreme_width<true>(i); }) >
      most_width) {
    return end + 1;
  }
  return walk_area(
      team, count, at, end, [=](int i) { return section.field_bytes(i); },
      [=, first_bytes = layout.first_bytes](int i, int first) {
        first_bytes[section.order[i]] = first;
      });
}

}  // namespace latkit::detail::bricks::fast
