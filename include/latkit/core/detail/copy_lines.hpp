// Copies of many equally long runs of bytes on the host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <latkit/core/detail/streaming.hpp>

namespace latkit::detail::simd {

struct Lines {
  std::byte* to;
  std::int64_t to_stride;
  std::byte const* from;
  std::int64_t from_stride;
  std::int64_t bytes;
  std::int64_t count;
};

/// For lines of `Width` to 2 * `Width` bytes: two moves that may overlap cost less than a call.
template <std::size_t Width>
void copy_short_lines(Lines lines) {
  std::int64_t const last = lines.bytes - std::int64_t{Width};
  for (; lines.count > 0; --lines.count) {
    std::memcpy(lines.to, lines.from, Width);
    if (last > 0) std::memcpy(lines.to + last, lines.from + last, Width);
    lines.to += lines.to_stride;
    lines.from += lines.from_stride;
  }
}

/// Whole cache lines go around the cache; parts of one would be slow that way.
inline void stream_line(std::byte* to, std::byte const* from, std::size_t bytes) {
  std::size_t const lead = -reinterpret_cast<std::uintptr_t>(to) % 64;
  std::size_t const body = (bytes - lead) / 64 * 64;
  std::memcpy(to, from, lead);
  copy_bytes(to + lead, from + lead, body, true);
  std::memcpy(to + lead + body, from + lead + body, bytes - lead - body);
}

/// For short lines that follow each other at their destination, and are whole pieces of 16 bytes.
inline void stream_gathered(Lines lines) {
  for (; lines.count > 0; --lines.count) {
    for (std::int64_t at = 0; at < lines.bytes; at += 16)
      stream_16_bytes(lines.to + at, lines.from + at);
    lines.to += lines.to_stride;
    lines.from += lines.from_stride;
  }
  finish_streaming();
}

inline void copy_lines(Lines const& lines, bool streaming) {
  if (streaming && lines.to_stride == lines.bytes && lines.bytes < 512 &&
      lines.bytes * lines.count >= 4096 &&
      (lines.bytes | reinterpret_cast<std::uintptr_t>(lines.to)) % 16 == 0) {
    return stream_gathered(lines);
  }
  if (lines.bytes >= 4 && lines.bytes <= 64) {
    if (lines.bytes < 8) return copy_short_lines<4>(lines);
    if (lines.bytes < 16) return copy_short_lines<8>(lines);
    return lines.bytes < 32 ? copy_short_lines<16>(lines) : copy_short_lines<32>(lines);
  }
  streaming &= lines.bytes >= 512;
  for (std::int64_t i = 0; i < lines.count; ++i) {
    std::byte* const to = lines.to + i * lines.to_stride;
    std::byte const* const from = lines.from + i * lines.from_stride;
    if (streaming) {
      stream_line(to, from, lines.bytes);
    } else {
      std::memcpy(to, from, lines.bytes);
    }
  }
  if (streaming) finish_streaming();
}

}  // namespace latkit::detail::simd
