// A mixed row: leading floats stored as they are, the rest in groups of the 16-bit code.
#pragma once

#include <Kokkos_Core.hpp>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <latkit/codec/detail/fp16_group.hpp>

namespace latkit {
namespace codec {

static_assert(std::endian::native == std::endian::little, "latkit needs a little-endian machine");

/// A row of `exact` plain floats, then `coded` ones in groups. Its members are local, and throw
/// nothing.
struct Fp16Row {
  int exact = 0;   ///< leading floats that keep all 32 bits
  int coded = 0;   ///< floats in the 16-bit code; a multiple of `group`
  int group = 24;  ///< floats that share an exponent

  /// The floats that a row decodes to.
  KOKKOS_FUNCTION constexpr int floats() const { return exact + coded; }
  /// The groups of coded floats in a row.
  KOKKOS_FUNCTION constexpr int groups() const { return coded / group; }
  /// The 16-bit words of a row: two for an exact float, one for a coded one, and one for the
  /// exponent of each group.
  KOKKOS_FUNCTION constexpr std::int64_t words() const {
    return std::int64_t{2} * exact + coded + groups();
  }
  /// The size of those words.
  KOKKOS_FUNCTION constexpr std::int64_t bytes() const { return 2 * words(); }

  bool operator==(Fp16Row const&) const = default;
};

}  // namespace codec

namespace detail::fp16 {

/// Decodes consecutive rows on the host. After `streaming`, call `simd::finish_streaming`.
inline void decode_rows(codec::Fp16Row const& row, float* values, std::byte const* code,
                        std::int64_t rows, bool streaming) {
  if (row.coded == 0) return simd::copy_bytes(values, code, rows * row.bytes(), streaming);
  if (row.exact == 0) return decode_groups(values, code, rows * row.groups(), row.group, streaming);
  std::size_t const exact_bytes = sizeof(float) * row.exact;
  for (std::int64_t r = 0; r < rows; ++r, values += row.floats(), code += row.bytes()) {
    std::memcpy(values, code, exact_bytes);
    decode_groups(values + row.exact, code + exact_bytes, row.groups(), row.group, false);
  }
}

/// Encodes consecutive rows on the host. Returns false if the code cannot hold a value.
inline bool encode_rows(codec::Fp16Row const& row, std::byte* code, float const* values,
                        std::int64_t rows) {
  if (row.exact == 0) return encode_groups(code, values, rows * row.groups(), row.group);
  if (row.coded == 0) {
    simd::fetch_bytes(code, values, rows * row.bytes());
    return true;
  }
  bool good = true;
  std::size_t const exact_bytes = sizeof(float) * row.exact;
  for (std::int64_t r = 0; r < rows; ++r, values += row.floats(), code += row.bytes()) {
    std::memcpy(code, values, exact_bytes);
    good &= encode_groups(code + exact_bytes, values + row.exact, row.groups(), row.group);
  }
  return good;
}

}  // namespace detail::fp16
}  // namespace latkit
