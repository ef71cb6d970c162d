// A mixed row: leading floats stored as they are, the rest in groups of the 16-bit code.
#pragma once

#include <Kokkos_Core.hpp>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <latkit/codec/fp16_group.hpp>

namespace latkit {
namespace codec {

static_assert(std::endian::native == std::endian::little, "latkit needs a little-endian machine");

/// A row of `exact` plain floats, then `coded` ones in groups. Its members are local, and throw
/// nothing.
struct Fp16Row {
  int exact = 0;   ///< leading floats that keep all 32 bits
  int coded = 0;   ///< floats in the 16-bit code; a multiple of `group`
  int group = 24;  ///< floats that share an exponent

  KOKKOS_FUNCTION constexpr int floats() const { return exact + coded; }
  KOKKOS_FUNCTION constexpr int groups() const { return coded / group; }
  KOKKOS_FUNCTION constexpr std::int64_t words() const {
    return std::int64_t{2} * exact + coded + groups();
  }
  KOKKOS_FUNCTION constexpr std::int64_t bytes() const { return 2 * words(); }

  bool operator==(Fp16Row const&) const = default;
};

}  // namespace codec

namespace detail::fp16 {

/// Value `index` of a stored row.
KOKKOS_INLINE_FUNCTION float decode_row_value(codec::Fp16Row const& row, std::byte const* code,
                                              int index) {
  if (index < row.exact) return simd::load_unaligned<float>(code + std::int64_t{4} * index);
  std::int64_t const group = (index - row.exact) / row.group;
  return decode_value(code + std::int64_t{4} * row.exact + group * group_bytes(row.group),
                      (index - row.exact) % row.group);
}

/// The parts of a row that are encoded independently: each exact float, and each group.
KOKKOS_INLINE_FUNCTION constexpr int row_parts(codec::Fp16Row const& row) {
  return row.exact + row.groups();
}

template <class Values>
struct Shifted {
  Values const& value;
  int first;
  KOKKOS_FUNCTION float operator()(int i) const { return value(first + i); }
};

/// Encodes one part of the row `value(0), value(1), ...`. Returns false if it cannot be held.
template <class Values>
KOKKOS_INLINE_FUNCTION bool encode_row_part(codec::Fp16Row const& row, std::byte* code,
                                            Values const& value, int part) {
  if (part < row.exact) {
    simd::store_unaligned<float>(code + std::int64_t{4} * part, value(part));
    return true;
  }
  int const group = part - row.exact;
  return encode_group(
      code + std::int64_t{4} * row.exact + std::int64_t{group} * group_bytes(row.group),
      Shifted<Values>{value, row.exact + group * row.group}, row.group);
}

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
