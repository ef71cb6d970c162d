// Sound inputs for the fuzz targets, made from the golden files and by small writers.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/npy.hpp>
#include <latkit/io/detail/npy_layout.hpp>
#include <latkit/io/fields/detail/part_grid.hpp>
#include <latkit/io/fields/detail/record.hpp>
#include <latkit/io/gauge/detail/openqcd.hpp>
#include <latkit/io/storage/detail/qar_format.hpp>

#include "support.hpp"

namespace latkit::fuzz {

using Seeds = std::vector<std::string>;
using detail::concat;

/// As it is, and as Windows saves it.
inline Seeds text_seeds(std::string const& name) {
  std::string const text = golden(name);
  std::string wide = "\xFF\xFE";
  for (char const letter : text) {
    if (letter == '\n') wide += {'\r', '\0'};
    wide += {letter, '\0'};
  }
  return {text, wide};
}

inline std::map<std::string, std::string> set_files(std::string const& geon,
                                                    std::span<std::string const> parts) {
  std::map<std::string, std::string> files{{"s/geon-info.txt", geon}};
  for (int part = 0; part < 4; ++part) {
    files[concat("s/0", part, "/000000000", part)] = parts[part];
  }
  return files;
}

inline Seeds record_seeds() {
  using namespace detail::fieldset;
  std::string whole = golden("fields-flushed-v1/geon-info.txt");
  for (int part = 0; part < 4; ++part) {
    whole += file_break + golden(concat("fields-flushed-v1/0", part, "/000000000", part));
  }
  Coord<4> const layout{1, 1, 1, 2};
  std::string const payload = "\x03xy";  // also the bitset and the rows of two sites
  std::string part;
  for (FieldKey const& key : {FieldKey{"a", false, {3, 1, 1, 2}}, FieldKey{"b", true, {3, 1, 1, 2}},
                              FieldKey{"a", false, {1, 1, 1, 2}}}) {
    part += format_header(key, layout, io::Crc32::update(0, bytes_in(payload)), 3) + payload;
  }
  return {whole, concat(format_geon(layout), file_break, part, file_break, part)};
}

inline Seeds index_seeds() {
  return {concat(golden("fields-flushed-v1/index.qar"), file_break,
                 golden("fields-flushed-v1/latkit.flushed"), file_break,
                 golden("cevec-index-v1/latkit.index"))};
}

/// Two sites with zero links, whose sums are zero: plain, with a list, and with the old header.
inline Seeds milc_seeds() {
  auto const words = [](std::initializer_list<std::uint32_t> values, bool big_endian) {
    std::string bytes;
    for (auto const value : values) bytes += detail::gauge::word_bytes(value, big_endian);
    return bytes;
  };
  std::string const date(64, 'd');
  std::string const links(576, '\0');
  return {words({20103, 2, 1, 1, 1}, true) + date + words({0, 0, 0}, true) + links,
          words({20103, 1, 1, 2, 1}, false) + date + words({1, 1, 0, 0, 0}, false) + links,
          words({59354, 1, 2, 1, 1, 0, 0}, false) + links};
}

/// Unit links.
inline Seeds openqcd_seeds() {
  using namespace detail::gauge;
  std::string file = openqcd_header({.layout = {.dims = {2, 2, 2, 2}}, .plaquette = {{1, 0}}});
  for (int i = 0; i < 64; ++i) file.append(reinterpret_cast<char const*>(&unit_link), sizeof(Link));
  return {file};
}

inline Seeds qar_seeds() {
  auto const volume = [](std::string_view name, std::string_view data) {
    return concat(detail::qar::magic, detail::qar::Builder().add(name, data));
  };
  return {golden("fields-flushed-v1/index.qar"),
          concat(volume("b/c.qar", volume("d/e", "nested")), file_break, volume("b/f", "second"))};
}

/// An archive of one member. With `wide`, the directory keeps its sizes in a zip64 field.
inline std::string zip_of(std::string const& name, std::string const& stored, int method,
                          std::int64_t bytes, bool wide) {
  auto const number = [](std::int64_t value, std::size_t width) {
    return std::string(reinterpret_cast<char const*>(&value), width);
  };
  auto const zeros = [](std::size_t count) { return std::string(count, '\0'); };
  std::string const member = concat("PK\3\4", zeros(22), number(std::ssize(name), 4), name, stored);
  std::string const extra =
      wide ? concat(number(0x100001, 4), number(bytes, 8), number(std::ssize(stored), 8)) : "";
  std::string const entry =
      concat("PK\1\2", zeros(6), number(method, 2), zeros(8),
             number(wide ? -1 : std::ssize(stored), 4), number(wide ? -1 : bytes, 4),
             number(std::ssize(name), 2), number(std::ssize(extra), 2), zeros(14), name, extra);
  return concat(member, entry, "PK\5\6", zeros(8), number(std::ssize(entry), 4),
                number(std::ssize(member), 4), zeros(2));
}

inline Seeds zip_seeds() {
  std::string const text = concat(std::string(5000, 'a'), "and then some");
  std::string packed(200, '\0');
  uLongf size = packed.size();
  ::compress(reinterpret_cast<Bytef*>(packed.data()), &size,
             reinterpret_cast<Bytef const*>(text.data()), text.size());
  // Without zlib's own header and checksum.
  return {zip_of("00/a", "plain", 0, 5, true),
          zip_of("00/b", packed.substr(2, size - 6), 8, 5013, false)};
}

inline Seeds attribute_seeds() {
  return {detail::encode_attributes(
      "", {{"step", 1}, {"name", "text"}, {"grid", std::vector{0.5, 2.0}}})};
}

inline Seeds npy_seeds() {
  std::string const data(24, '\0');
  auto const trailer = detail::NpyLayout("<f4", 4, 1, Coord<2>{2, 3}, {}, Parity::all)
                           .trailer(io::Crc32::update(0, std::as_bytes(std::span(data))));
  return {detail::npy_header("<f4", {2, 3}, true) + data,
          detail::npy_header("<f4", {3, 2}) + data + detail::npy_tail_bytes(trailer, ""),
          detail::npy_header("<f4", {3, 2}) + data +
              detail::npy_tail_bytes(trailer, attribute_seeds()[0])};
}

inline Seeds brick_seeds() {
  Seeds seeds{golden("bricks/model-v1.lkm"), golden("bricks/model-v2.lkm")};
  for (char const* name : {"cosine", "exact", "holes", "interpolation", "psnr", "subnormal"}) {
    seeds.push_back(golden(concat("bricks/", name, "-v1.lkb")));
  }
  for (char const* name : {"cosine", "exact", "halves", "holes", "integers", "pointwise", "ratio",
                           "repeats", "shifts", "fast", "fast-wide", "neural", "foreign"}) {
    seeds.push_back(golden(concat("bricks/", name, "-v2.lkb")));
  }
  return seeds;
}

}  // namespace latkit::fuzz
