// The checksum policies: implementations of CRC-32.
#pragma once

#include <zlib.h>
#ifdef LATKIT_HAVE_ISAL
#include <isa-l/crc.h>
#endif

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <latkit/core/detail/crc_fold.hpp>
#include <latkit/io/detail/crc_terms.hpp>
#include <span>

namespace latkit::io {

/// A checksum policy: `C::update(crc, bytes)` continues zlib's CRC-32, which starts at 0. Many
/// threads call it at once.
template <class C>
concept Checksum = requires(std::uint32_t crc, std::span<std::byte const> bytes) {
  { C::update(crc, bytes) } -> std::same_as<std::uint32_t>;
};

/// CRC-32 by zlib. Local; throws nothing.
struct ZlibCrc32 {
  /// The CRC of what gave `crc`, followed by `bytes`.
  static std::uint32_t update(std::uint32_t crc, std::span<std::byte const> bytes) {
    if (bytes.empty()) return crc;  // zlib takes a null pointer as a request to restart
    return static_cast<std::uint32_t>(
        crc32_z(crc, reinterpret_cast<unsigned char const*>(bytes.data()), bytes.size()));
  }
};

#ifdef LATKIT_HAVE_ISAL
/// CRC-32 by ISA-L. Local; throws nothing.
struct IsalCrc32 {
  /// The CRC of what gave `crc`, followed by `bytes`.
  static std::uint32_t update(std::uint32_t crc, std::span<std::byte const> bytes) {
    return crc32_gzip_refl(crc, reinterpret_cast<unsigned char const*>(bytes.data()), bytes.size());
  }
};
#endif

}  // namespace latkit::io

namespace latkit::detail {

#ifdef LATKIT_HAVE_ISAL
using CrcLibrary = io::IsalCrc32;
#else
using CrcLibrary = io::ZlibCrc32;
#endif

template <io::Checksum Library>
std::uint32_t fastest_crc(std::uint32_t crc, std::span<std::byte const> bytes) {
#ifdef LATKIT_CRC_FOLD
  bool const library_is_wider =
      !std::same_as<Library, io::ZlibCrc32> && crc_fold::product_bits() == 512;
  if (bytes.size() >= 8 * crc_fold::stride && crc_fold::available() && !library_is_wider) {
    std::size_t const whole = bytes.size() / crc_fold::stride * crc_fold::stride;
    auto const fold = crc_fold::product_bits() == 128 ? crc_fold::fold<128> : crc_fold::fold<256>;
    crc = Library::update(0xFFFFFFFF, fold(~crc, bytes.first(whole)));
    bytes = bytes.subspan(whole);
  }
#endif
  return Library::update(crc, bytes);
}

#ifdef LATKIT_SEPARATE_COMPILATION
extern template std::uint32_t fastest_crc<CrcLibrary>(std::uint32_t, std::span<std::byte const>);
#endif

}  // namespace latkit::detail

namespace latkit::io {

/// The default checksum policy: the fastest CRC-32 that the build and the processor offer. Local;
/// throws nothing.
struct Crc32 {
  /// The CRC of what gave `crc`, followed by `bytes`.
  static std::uint32_t update(std::uint32_t crc, std::span<std::byte const> bytes) {
    return detail::fastest_crc<detail::CrcLibrary>(crc, bytes);
  }
};

}  // namespace latkit::io
