// openQCD's spinor files, which have no magic number: their extents must explain their length.
#pragma once

#include <latkit/io/field_files/detail/catalog.hpp>

namespace latkit::detail::field_files {

/// Nothing if it is no such file.
inline std::optional<Catalog> read_openqcd_spinor(AnyFile& file) {
  constexpr std::int64_t site_bytes = 192;
  // Lt, Lx, Ly, Lz, and since some release whether only the even sites follow.
  std::array<std::int32_t, 5> head{};
  if (file.size() < site_bytes) return std::nullopt;
  file.read(0, std::as_writable_bytes(std::span(head)));
  io::FieldRecord about{.extents = {head[1], head[2], head[3], head[0]},
                        .type = io::NumberType::complex128,
                        .site_bytes = site_bytes};
  auto const is_valid = [](int extent) {
    return extent > 0 && extent <= max_extent && extent % 2 == 0;
  };
  if (!std::ranges::all_of(about.extents, is_valid)) return std::nullopt;
  about.sites = checked_volume(widen_list(about.extents, 1)).value_or(max_size);
  std::int64_t const offset = file.size() % site_bytes;
  if (offset == 28 && head[4] == 1) {
    about.parity = Parity::even;
    about.checkerboard = spacetime_checkerboard(4);
    about.sites /= 2;
  } else if (offset != 24 && (offset != 28 || head[4] != 0)) {
    return std::nullopt;
  }
  if (file.size() / site_bytes != about.sites) return std::nullopt;
  StoredRecord record{{SiteLayout::of(about, {2, 1, 0, 3, 4, 5}), ByteOrder::little, SumKind::norm},
                      {{0, 0, offset, about.sites}}};
  file.read(offset - 8, std::as_writable_bytes(std::span(&record.norm2, 1)));
  return Catalog{{io::FieldFileFormat::openqcd_spinor, {about}}, {record}, {file.path()}};
}

}  // namespace latkit::detail::field_files
