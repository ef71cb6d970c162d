// The header of an openQCD gauge file, and the order of its links.
//
// The file has a record for each odd site s, with z fastest and t slowest. For each axis in the
// order t, x, y, z, a record holds the link that starts at s, and then the one that ends there.
#pragma once

#include <latkit/io/gauge/detail/payload.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>

namespace latkit::detail::gauge {

inline constexpr std::int64_t openqcd_header_bytes = 24;
inline constexpr std::int64_t openqcd_link_bytes = sizeof(Link);
inline constexpr int record_links = 8;
inline constexpr std::int64_t record_bytes = record_links * openqcd_link_bytes;

/// Exchanges x and z, so that the file's order becomes the usual one.
inline Coord<4> z_fastest(Coord<4> const& point) {
  return select_axes(point, Coord<4>{2, 1, 0, 3});
}

inline bool is_odd(Coord<4> const& site) {
  return ((site[0] ^ site[1] ^ site[2] ^ site[3]) & 1) != 0;
}

inline bool are_positive_and_even(Coord<4> const& dims) {
  return std::ranges::all_of(dims.values, [](int extent) { return extent > 0 && extent % 2 == 0; });
}

inline std::int64_t record_of(Coord<4> const& odd_site, Coord<4> const& dims) {
  return linear_index(z_fastest(odd_site), z_fastest(dims)) / 2;
}

inline Coord<4> site_of_record(std::int64_t record, Coord<4> const& dims) {
  Coord<4> site = z_fastest(point_at(2 * record, z_fastest(dims)));
  if (!is_odd(site)) ++site[2];
  return site;
}

/// How many records belong to the first `sites` sites, counted with z fastest.
inline std::int64_t records_before(std::int64_t sites, Coord<4> const& dims) {
  bool const ends_in_odd_site = sites % 2 != 0 && is_odd(point_at(sites - 1, z_fastest(dims)));
  return sites / 2 + (ends_in_odd_site ? 1 : 0);
}

/// One of the eight places of a record.
struct RecordSlot {
  int mu;
  /// Its link ends at the record's site.
  bool is_behind;

  explicit RecordSlot(int number) : mu((number / 2 + 3) % 4), is_behind(number % 2 != 0) {}

  /// Where its link starts, in the record of `site`.
  Coord<4> start(Coord<4> site, Coord<4> const& dims) const {
    if (is_behind) site[mu] = (site[mu] == 0 ? dims[mu] : site[mu]) - 1;
    return site;
  }
};

/// The number of the file's link `stored`, as `link_text` counts.
inline std::int64_t openqcd_link_number(std::int64_t stored, Coord<4> const& dims) {
  RecordSlot const slot(static_cast<int>(stored % record_links));
  Coord<4> const start = slot.start(site_of_record(stored / record_links, dims), dims);
  return 4 * linear_index(start, dims) + slot.mu;
}

/// `start` has the whole header.
inline io::GaugeLayout openqcd_layout(std::string_view start) {
  io::GaugeLayout layout{
      .format = io::GaugeFormat::openqcd, .big_endian = false, .offset = openqcd_header_bytes};
  for (int i = 0; i < 4; ++i)
    layout.dims[(i + 3) % 4] = static_cast<int>(word_in<std::uint32_t>(start, 4 * i, false));
  return layout;
}

/// The header has the mean trace, which is three times the plaquette.
inline double openqcd_plaquette(std::string_view start) {
  return std::bit_cast<double>(word_in<std::uint64_t>(start, 16, false)) / 3;
}

/// There is no magic number. A sound file has just the length that its extents need. One of another
/// length is told from a spinor by its first link, or if it ends sooner by its plaquette.
inline bool starts_like_openqcd(std::string_view start, std::int64_t file_bytes) {
  if (std::ssize(start) < openqcd_header_bytes) return false;
  io::GaugeLayout const layout = openqcd_layout(start);
  if (std::ranges::min(layout.dims.values) < 1) return false;
  bool const is_even = are_positive_and_even(layout.dims);
  if (is_even && checked_payload_bytes(layout) == file_bytes - layout.offset) return true;
  if (std::ssize(start) < layout.offset + openqcd_link_bytes) {
    double const size = std::abs(openqcd_plaquette(start));
    return is_even && std::ranges::max(layout.dims.values) < 1 << 16 && size > 1e-6 && size <= 1;
  }
  auto const* const first = reinterpret_cast<std::byte const*>(start.data()) + layout.offset;
  return su3_misfit(decode_link(layout, first)) < 1e-10;
}

/// Its resolution is the difference that a sound file may show. That is a few times what openQCD
/// allows, and far less than a text header needs, since nothing else guards the links.
inline io::StatedValue stated_by_openqcd(double plaquette, Coord<4> const& dims) {
  return {plaquette, std::max(1e-13, 2.2e-16 * std::sqrt(6 * static_cast<double>(volume(dims))))};
}

/// For a file that `starts_like_openqcd`.
[[gnu::cold]] inline io::GaugeFileInfo read_openqcd_header(AnyFile& file) {
  std::string header(openqcd_header_bytes, '\0');
  file.read(0, std::as_writable_bytes(std::span(header)));
  io::GaugeFileInfo info{.layout = openqcd_layout(header), .file_bytes = file.size()};
  Coord<4> const& dims = info.layout.dims;
  if (!are_positive_and_even(dims)) {
    fail(ErrorKind::format, file.path(), "looks like an openQCD gauge file, but its extents ",
         to_string(dims), " are not all even");
  }
  auto const needed = checked_payload_bytes(info.layout);
  std::int64_t const bytes = info.file_bytes - openqcd_header_bytes;
  if (needed != bytes) {
    fail(ErrorKind::corrupt, file.path(), "looks like an openQCD gauge file that is ",
         needed && bytes > *needed ? "padded" : "truncated", " or mislabelled: it has ",
         info.file_bytes, " bytes, but one on ", to_string(dims), " has ",
         needed ? concat(openqcd_header_bytes + *needed) : "more than 2^60");
  }
  info.plaquette = stated_by_openqcd(openqcd_plaquette(header), dims);
  return info;
}

inline std::string openqcd_header(io::GaugeFileInfo const& info) {
  std::string header;
  for (int i = 0; i < 4; ++i)
    header += word_bytes<std::uint32_t>(info.layout.dims[(i + 3) % 4], false);
  return header + word_bytes(std::bit_cast<std::uint64_t>(3 * info.plaquette->value), false);
}

}  // namespace latkit::detail::gauge
