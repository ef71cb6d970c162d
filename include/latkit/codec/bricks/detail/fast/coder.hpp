// The fast preset's bytes for a brick's samples: its sections, the coarsest first, and then its
// corrections.
#pragma once

#include <latkit/codec/bricks/detail/fast/corrections.hpp>
#include <latkit/codec/bricks/detail/fast/sections.hpp>
#include <latkit/codec/bricks/detail/fast/transform.hpp>

namespace latkit::detail::bricks::fast {

/// After `quantise`, and `correct` if there is a bound. Returns the size, or more than `room` if it
/// does not fit. `on_level(level, size)` hears how much a preview at each level needs.
template <Team T, class OnLevel>
KOKKOS_FUNCTION int write_samples(T const& team, Layout const& layout, uint8_t* bytes, int room,
                                  OnLevel const& on_level) {
  int at = 0;
  for (int level = layout.top_level(); level >= 0; --level) {
    at = write_section(team, layout, level, bytes, at, room);
    if (at > room) return at;
    on_level(level, at);
  }
  return write_corrections(team, layout, bytes, at, room);
}

/// A preview, at a positive `level`, takes finer sections as zeros and reads no further. Returns
/// the bytes that it has used, or more than `size` if they make no sense.
template <Team T>
LATKIT_STAGE int read_samples(T const& team, Layout const& layout, int step, int half_width,
                              int level, uint8_t const* bytes, int size, int32_t* samples) {
  int const last = Kokkos::min(level, layout.top_level());
  team.each(layout.tiles, [first_bytes = layout.first_bytes](int i) { first_bytes[i] = -1; });
  team.each(layout.tiles * group_size, [widths = layout.widths](int i) { widths[i] = 0; });
  int at = 0;
  for (int section = layout.top_level(); section >= last; --section) {
    at = read_section(team, layout, section, bytes, at, size);
    if (at > size) return at;
  }
  unpack_lines(team, layout, step, bytes);
  finish_samples(team, layout, samples);
  return level > 0 ? at : read_corrections(team, layout, half_width, bytes, at, size, samples);
}

}  // namespace latkit::detail::bricks::fast
