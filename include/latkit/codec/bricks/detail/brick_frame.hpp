// What surrounds a brick's coded bytes in a stream: before them a list of the shorter parts that
// previews need, and after them a checksum.
#pragma once

#include <latkit/codec/bricks/detail/brick_encoder.hpp>
#include <latkit/codec/bricks/detail/brick_hash.hpp>
#include <latkit/core/hash.hpp>

namespace latkit::detail::bricks {

/// A checksum is the low bytes of a hash.
inline constexpr int checksum_bytes = 4;
/// A brick, or the part for one level, lists the next level's part if it is this long.
inline constexpr int least_listing_bytes = 1024;
/// An entry is a length of up to 4 bytes, and a checksum.
inline constexpr int most_list_bytes = listed_levels * (4 + checksum_bytes);

/// For a stream's header, and the bricks of version 1.
inline uint32_t checksum_of(uint8_t const* bytes, int64_t size, uint64_t seed) {
  return static_cast<uint32_t>(xxh3(std::as_bytes(std::span(bytes, size)), seed));
}

template <Team T>
LATKIT_STAGE uint32_t brick_checksum(T const& team, uint8_t const* bytes, int64_t size,
                                     uint64_t seed) {
  return static_cast<uint32_t>(brick_hash(team, bytes, size, seed));
}

/// `checksum(length)` gives that of the first coded bytes.
template <class Checksum>
LATKIT_STAGE void write_level_list(ByteWriter& list, BrickResult const& brick,
                                   Checksum const& checksum) {
  int64_t length = brick.bytes + checksum_bytes;
  for (int level = 0; level < listed_levels && length >= least_listing_bytes; ++level) {
    length = brick.level_ends[level];
    list.number(length, INT32_MAX);
    if (length > 0) list.fixed(checksum(length), checksum_bytes);
  }
}

KOKKOS_INLINE_FUNCTION int64_t framed_bytes(BrickResult const& brick) {
  ByteWriter counter(nullptr);
  write_level_list(counter, brick, [](int64_t) { return 0; });
  return counter.size() + brick.bytes + checksum_bytes;
}

/// Writes the `framed_bytes`. For one thread they may overlap the `coded` ones.
template <Team T>
LATKIT_STAGE void frame_brick(T const& team, uint8_t* out, uint8_t const* coded,
                              BrickResult const& brick, uint64_t seed) {
  int64_t const checked = framed_bytes(brick) - checksum_bytes;
  uint8_t* const body = out + checked - brick.bytes;
  if constexpr (std::same_as<T, Solo>) {
    KOKKOS_IF_ON_HOST((std::memmove(body, coded, brick.bytes);))
  } else {
    team.assign(static_cast<int>(brick.bytes), body, [=](int i) { return coded[i]; });
  }
  ByteWriter list(team.leads() ? out : nullptr);
  write_level_list(list, brick,
                   [&](int64_t length) { return brick_checksum(team, body, length, seed); });
  uint32_t const checksum = brick_checksum(team, out, checked, seed);
  if (team.leads()) ByteWriter(out + checked).fixed(checksum, checksum_bytes);
}

/// What the list at the start of a brick says.
struct LevelList {
  /// Its own length.
  int64_t bytes = 0;
  /// The coded bytes that the preview needs, or 0 for all; and their checksum.
  int64_t part = 0;
  uint32_t checksum = 0;
  bool is_sound = true;

  /// `size` is that of the whole brick, of which `first` has `most_list_bytes` if it has a list.
  KOKKOS_FUNCTION LevelList(uint8_t const* first, int64_t size, int preview_level) {
    ByteReader list(first, most_list_bytes);
    int64_t length = size;
    for (int level = 1; level <= listed_levels && length >= least_listing_bytes; ++level) {
      list.number(length, length);
      if (length == 0) break;
      uint32_t own_checksum = 0;
      list.fixed(own_checksum, checksum_bytes);
      if (level > preview_level) continue;
      part = length;
      checksum = own_checksum;
    }
    bytes = list.at() - first;
    is_sound = list.good() && bytes + part + checksum_bytes <= size;
  }
};

/// Some of the bytes in a frame.
struct CodedPart {
  int64_t start = 0;
  int64_t bytes = 0;
};

/// The coded bytes that a preview at `level` needs, which for 0 are all; none if they are damaged.
template <Team T>
LATKIT_STAGE CodedPart open_frame(T const& team, uint8_t const* frame, int64_t size, int level,
                                  uint64_t seed) {
  LevelList const list(frame, size, level);
  if (!list.is_sound) return {};
  if (list.part > 0) {
    bool const is_sound =
        brick_checksum(team, frame + list.bytes, list.part, seed) == list.checksum;
    return {list.bytes, is_sound ? list.part : 0};
  }
  int64_t const checked = size - checksum_bytes;
  bool const is_sound =
      brick_checksum(team, frame, checked, seed) == simd::load_unaligned<uint32_t>(frame + checked);
  return {list.bytes, is_sound ? checked - list.bytes : 0};
}

}  // namespace latkit::detail::bricks
