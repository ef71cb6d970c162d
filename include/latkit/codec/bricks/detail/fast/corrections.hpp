// Corrections of the samples that the transform leaves outside the bound. Each is a byte, with its
// place in a chunk above its sign, and the last tiles count those of each chunk.
#pragma once

#include <latkit/codec/bricks/detail/fast/sections.hpp>

namespace latkit::detail::bricks::fast {

inline constexpr int most_chunk_corrections = 2 * chunk_size;

/// The grid is free once the samples have left it, and has room for each chunk's bytes.
KOKKOS_FORCEINLINE_FUNCTION uint8_t* listed_corrections(Layout const& layout) {
  return reinterpret_cast<uint8_t*>(layout.grid);
}

KOKKOS_FORCEINLINE_FUNCTION void apply_correction(int32_t* chunk, int entry, int half_width) {
  int const sign = -(entry & 1);
  auto const change = static_cast<uint32_t>(((2 * half_width + 1) ^ sign) - sign);
  chunk[entry >> 1] = static_cast<int32_t>(chunk[entry >> 1] + change);
}

/// A bit for each of `count` samples, at most 64, that is further than `half_width` from its
/// target.
KOKKOS_FORCEINLINE_FUNCTION uint64_t find_outliers(int32_t const* targets, int32_t const* samples,
                                                   int count, int half_width) {
  uint64_t outliers = 0;
  int i = 0;
#ifdef LATKIT_SIMD_AVX2
  for (; i + group_size <= count; i += group_size) {
    Group const error = Group::load(targets + i) - Group::load(samples + i);
    Group const beyond = (error + half_width) | (Group::all(half_width) - error);
    outliers |= uint64_t{set_lanes(beyond.part[0])} << i;
  }
#endif
  for (; i < count; ++i) {
    uint32_t const error = static_cast<uint32_t>(targets[i]) - static_cast<uint32_t>(samples[i]);
    outliers |= uint64_t{error + half_width > 2U * half_width} << i;
  }
  return outliers;
}

/// Moves each sample to within `half_width` of its target. Returns false if a chunk would need too
/// many corrections.
template <Team T>
LATKIT_OUTLINED_STAGE bool correct(T const& team, Layout const& layout, int half_width,
                                   int32_t const* targets, int32_t* samples) {
  constexpr int mask_bits = 64;
  auto const correct_chunk = [=, values = layout.values, counts = layout.counts(),
                              lists = listed_corrections(layout)](int chunk) {
    int32_t const* const wanted = targets + chunk * chunk_size;
    int32_t* const own = samples + chunk * chunk_size;
    uint8_t* const list = lists + chunk * most_chunk_corrections;
    int const length = Kokkos::min(int{chunk_size}, values - chunk * chunk_size);
    int count = 0;
    for (int first = 0; first < length; first += mask_bits) {
      uint64_t outliers = find_outliers(wanted + first, own + first,
                                        Kokkos::min(+mask_bits, length - first), half_width);
      for (; outliers != 0; outliers &= outliers - 1) {
        int const i = first + Kokkos::Experimental::countr_zero_builtin(outliers);
        int const entry = 2 * i + int{wanted[i] < own[i]};
        do {
          if (count == most_chunk_corrections) return count + 1;
          list[count] = static_cast<uint8_t>(entry);
          ++count;
          apply_correction(own, entry, half_width);
        } while (find_outliers(wanted + i, own + i, 1, half_width) != 0);
      }
    }
    counts[chunk] = count;
    return count;
  };
  return team.template largest<int>(layout.chunks, correct_chunk) <= most_chunk_corrections;
}

/// At `bytes + at`. Returns where they end, and leaves out what lies past `end`.
template <Team T>
LATKIT_STAGE int write_corrections(T const& team, Layout const& layout, uint8_t* bytes, int at,
                                   int end) {
  int32_t const* const counts = layout.counts();
  return walk_area(
      team, layout.chunks, at, end, [=](int chunk) { return counts[chunk]; },
      [=, lists = listed_corrections(layout)](int chunk, int first) {
        memcpy(bytes + first, lists + chunk * most_chunk_corrections, counts[chunk]);
      });
}

/// Applies those at `bytes + at`, once all sections have been read. Returns where they end, which
/// is past `end` if they make no sense.
template <Team T>
LATKIT_FLAT_STAGE int read_corrections(T const& team, Layout const& layout, int half_width,
                                       uint8_t const* bytes, int at, int end, int32_t* samples) {
  int32_t* const counts = layout.counts();
  team.each(layout.tiles - layout.coefficient_tiles, [&](int i) {
    int const tile = layout.coefficient_tiles + i;
    uint8_t const* fields = bytes + Kokkos::max(0, layout.first_bytes[tile]);
    for (int group = 0; group < group_size; ++group) {
      int const width = layout.widths[group_size * tile + group];
      unpack<Group>(fields, width).store(counts + tile_size * i + group_size * group);
      fields += width;
    }
  });
  int const most = team.template largest<int>(layout.chunks, [=](int i) { return counts[i]; });
  if (most == 0) return at;
  if (most > most_chunk_corrections) return end + 1;
  return walk_area(
      team, layout.chunks, at, end, [=](int chunk) { return counts[chunk]; },
      [=, values = layout.values](int chunk, int first) {
        int const length = values - chunk * chunk_size;
        for (int i = first, last = first + counts[chunk]; i < last; ++i) {
          if (bytes[i] >> 1 < length)
            apply_correction(samples + chunk * chunk_size, bytes[i], half_width);
        }
      });
}

}  // namespace latkit::detail::bricks::fast
