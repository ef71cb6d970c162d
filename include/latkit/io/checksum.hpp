// CRC-32 policies, and the arithmetic that assembles a file's CRC from pieces in any order.
#pragma once

#include <zlib.h>
#ifdef LATKIT_HAVE_ISAL
#include <isa-l/crc.h>
#endif

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <latkit/core/detail/crc_fold.hpp>
#include <span>

namespace latkit::io {

/// `update` continues zlib's CRC-32, which starts at 0. Many threads call it at once.
template <class C>
concept Checksum = requires(std::uint32_t crc, std::span<std::byte const> bytes) {
  { C::update(crc, bytes) } -> std::same_as<std::uint32_t>;
};

/// CRC-32 by zlib. Local; throws nothing.
struct ZlibCrc32 {
  static std::uint32_t update(std::uint32_t crc, std::span<std::byte const> bytes) {
    if (bytes.empty()) return crc;  // zlib takes a null pointer as a request to restart
    return static_cast<std::uint32_t>(
        crc32_z(crc, reinterpret_cast<unsigned char const*>(bytes.data()), bytes.size()));
  }
};

#ifdef LATKIT_HAVE_ISAL
/// CRC-32 by ISA-L. Local; throws nothing.
struct IsalCrc32 {
  static std::uint32_t update(std::uint32_t crc, std::span<std::byte const> bytes) {
    return crc32_gzip_refl(crc, reinterpret_cast<unsigned char const*>(bytes.data()), bytes.size());
  }
};
#endif

/// The fastest that the build and the processor offer. Local; throws nothing.
struct Crc32 {
  static std::uint32_t update(std::uint32_t crc, std::span<std::byte const> bytes) {
#ifdef LATKIT_HAVE_ISAL
    using Library = IsalCrc32;
#else
    using Library = ZlibCrc32;
#endif
#ifdef LATKIT_CRC_FOLD
    namespace fold = detail::crc_fold;
    bool const library_is_wider = !std::same_as<Library, ZlibCrc32> && fold::has_avx512();
    if (bytes.size() >= 8 * fold::stride && fold::available() && !library_is_wider) {
      std::size_t const whole = bytes.size() / fold::stride * fold::stride;
      crc = Library::update(0xFFFFFFFF, fold::fold(~crc, bytes.first(whole)));
      bytes = bytes.subspan(whole);
    }
#endif
    return Library::update(crc, bytes);
  }
};

}  // namespace latkit::io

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
