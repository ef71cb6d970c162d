// The fast preset's bytes for a brick's samples: its sections, the coarsest first, and then its
// corrections.
#pragma once

#include <latkit/codec/bricks/detail/brick_header.hpp>
#include <latkit/codec/bricks/detail/fast/corrections.hpp>
#include <latkit/codec/bricks/detail/fast/sections.hpp>
#include <latkit/codec/bricks/detail/fast/transform.hpp>

namespace latkit::detail::bricks::fast {

struct Written {
  /// Past the allowed end if they do not fit.
  int end;
  int corrections;
};

/// At `bytes + at`, after `quantise` and, if there is a bound, `correct`. It may spoil 8 bytes from
/// `end` on. `level_ends`, which the team shares, gets where the previews from level 1 on stop.
template <Team T>
LATKIT_STAGE Written write_samples(T const& team, Layout const& layout, uint8_t* bytes, int at,
                                   int end, int (&level_ends)[listed_levels]) {
  for (int level = layout.top_level(); level >= 0; --level) {
    at = write_section(team, layout, level, bytes, at, end);
    team.once([&] {
      // Previews above the top level need its section too.
      int const highest = level == layout.top_level() ? int{listed_levels} : level;
      for (int i = Kokkos::max(level, 1); i <= Kokkos::min(highest, int{listed_levels}); ++i)
        level_ends[i - 1] = at;
    });
  }
  int const all = write_corrections(team, layout, bytes, at, end);
  return {all, all - at};
}

/// A preview, at a positive `level`, takes finer sections as zeros and reads no further. Returns
/// false if the bytes make no sense. It may read 16 past them.
template <Team T>
LATKIT_STAGE bool read_samples(T const& team, Layout const& layout, int step, int half_width,
                               int level, uint8_t const* bytes, int size, int32_t* samples) {
  team.each(layout.tiles, [first_bytes = layout.first_bytes](int i) { first_bytes[i] = -1; });
  team.each(layout.tiles * group_size, [widths = layout.widths](int i) { widths[i] = 0; });
  int const top = layout.top_level();
  int at = 0;
  for (int section = top; section >= Kokkos::min(level, top); --section) {
    at = read_section(team, layout, section, bytes, at, size);
    if (at > size) return false;
  }
  unpack_lines(team, layout, step, bytes);
  finish_samples(team, layout, samples);
  return level > 0 || read_corrections(team, layout, half_width, bytes, at, size, samples) == size;
}

}  // namespace latkit::detail::bricks::fast
