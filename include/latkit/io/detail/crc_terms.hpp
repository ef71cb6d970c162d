// The arithmetic that assembles a file's CRC from pieces in any order.
#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace latkit::detail {

using CrcFunction = std::uint32_t (*)(std::uint32_t, std::span<std::byte const>);

// Without its inversions at both ends a CRC is linear: a file's is the XOR of those of its pieces,
// each taken as if the rest of the file were zero. These are called terms here.

inline std::uint32_t extend_term(CrcFunction crc, std::uint32_t term,
                                 std::span<std::byte const> bytes) {
  return ~crc(~term, bytes);
}

inline std::uint32_t extend_term_by_zeros(std::uint32_t term, std::int64_t zeros) {
  static_assert(sizeof(z_off_t) == 8, "latkit needs 64-bit file offsets");
  return static_cast<std::uint32_t>(crc32_combine(term, 0, zeros));
}

inline std::uint32_t crc_from_terms(std::uint32_t terms, std::int64_t file_bytes) {
  return ~(terms ^ extend_term_by_zeros(0xFFFFFFFF, file_bytes));
}

}  // namespace latkit::detail
