// Qlattice's .field, as one file or a folder, and its .sfield.
#pragma once

#include <latkit/io/detail/stray_bytes.hpp>
#include <latkit/io/field_files/detail/format_writer.hpp>
#include <map>

namespace latkit::detail::field_files {

inline constexpr char const* geo_info_name = "geo-info.txt";
inline constexpr std::string_view field_mark = "BEGIN_FIELD_HEADER";
inline constexpr std::string_view selected_field_mark = "BEGIN_SELECTED_FIELD_HEADER";

/// Which of the two forms a file starts like, if either.
inline std::optional<io::FieldFileFormat> qlattice_format_of(AnyFile& file) {
  std::string const start = ascii_upper(trim(normalize_text(file.read_text(0, 255))));
  if (start.starts_with(field_mark)) return io::FieldFileFormat::qlat_field;
  if (start.starts_with(selected_field_mark)) return io::FieldFileFormat::qlat_sfield;
  return std::nullopt;
}

/// Lines of "key = value", in any order, spacing and letter case.
class QlatticeKeys {
 public:
  QlatticeKeys(std::string path, std::string const& text) : path_(std::move(path)) {
    for_each_line(normalize_text(text), [&](std::int64_t, std::string_view line) {
      std::size_t const equals = line.find('=');
      if (equals == std::string_view::npos) return;
      values_.try_emplace(ascii_upper(trim(line.substr(0, equals))), trim(line.substr(equals + 1)));
    });
  }

  std::string const& text(std::string const& key, std::string const& older_key = "") const {
    auto found = values_.find(ascii_upper(key));
    if (found == values_.end() && !older_key.empty()) found = values_.find(ascii_upper(older_key));
    if (found == values_.end()) fail(ErrorKind::format, path_, "lacks the key ", key);
    return found->second;
  }

  std::int64_t count(std::string const& key, std::string const& older_key = "",
                     std::int64_t most = INT_MAX) const {
    auto const number = parse_number<std::int64_t>(text(key, older_key));
    if (number && *number >= 1 && *number <= most) return *number;
    fail(ErrorKind::format, path_, key, " is ", quote(text(key, older_key)),
         ", not a whole number from 1 to ", most);
  }

  Coord<4> coord(std::string const& key, std::string const& older_key = "") const {
    Coord<4> values;
    for (int axis = 0; axis < 4; ++axis) {
      std::string const index = concat("[", axis, "]");
      values[axis] = static_cast<int>(count(key + index, older_key + index, max_extent));
    }
    return values;
  }

  /// Of a field on these extents.
  io::FieldRecord record(std::vector<int> const& extents) const {
    check_extents(path_, extents);
    io::FieldRecord about{.extents = extents, .sites = volume(widen_list(extents, 1))};
    about.items = static_cast<int>(count("multiplicity", "geo.multiplicity"));
    about.site_bytes = about.items * count("sizeof(M)");
    checked_bytes(path_, about.sites, about.site_bytes);
    return about;
  }

 private:
  std::string path_;
  std::map<std::string, std::string> values_;
};

inline std::uint32_t parse_crc(std::string const& path, std::string_view text) {
  auto const crc = parse_hex_word(text);
  if (!crc) fail(ErrorKind::format, path, quote(text), " is not a CRC of 32 bits in hexadecimal");
  return *crc;
}

inline Catalog read_qlattice_file(AnyFile& file, io::FieldFileFormat format) {
  std::string const& path = file.path();
  bool const is_selected = format == io::FieldFileFormat::qlat_sfield;
  std::string header = file.read_text(0, 1 << 16);
  std::size_t const line_end = header.find('\n', ascii_upper(header).find("END_HEADER"));
  if (line_end == std::string::npos) {
    fail(ErrorKind::corrupt, path, "has no line END_HEADER in its first ", header.size(), " bytes");
  }
  header.resize(line_end + 1);
  QlatticeKeys const keys(path, header);
  io::FieldRecord about = keys.record(leading(widen_coord(keys.coord("total_site")), 4));
  std::int64_t const room = file.size() - std::ssize(header);
  if (is_selected) {
    about.kind = io::RecordKind::selection;
    about.sites = std::min(about.sites, room / about.site_bytes);
  }
  std::int64_t const bytes = about.sites * about.site_bytes;
  require_bytes(file, std::ssize(header), bytes);

  Catalog catalog{{format, {about}}, {{{SiteLayout::of(about)}}}, {path}};
  // Qlattice takes a .field's data from its end, and an .sfield's from after its header.
  std::int64_t const offset = is_selected ? std::ssize(header) : file.size() - bytes;
  if (room > bytes) {
    note_stray_bytes(catalog.info, file, std::ssize(header) + (is_selected ? bytes : 0),
                     room - bytes, "more than its sites take");
  }
  std::string const& crc = keys.text(is_selected ? "selected_field_crc32" : "field_crc32");
  catalog.stored[0].sum = SumKind::crc;
  catalog.stored[0].parts = {{0, parse_crc(path, crc), offset, about.sites}};
  return catalog;
}

inline std::string qlattice_part_name(std::int64_t part, std::int64_t parts) {
  std::int64_t const in_folder = divide_up(parts, std::min<std::int64_t>(parts, 32));
  return zero_padded(part / in_folder, 2) + "/" + zero_padded(part, 10);
}

/// The first line of checksums.txt.
inline std::uint32_t crc_of_crcs(std::span<std::uint32_t const> crcs, CrcFunction crc) {
  std::vector<std::byte> words(crcs.size_bytes());
  swap_words(words.data(), std::as_bytes(crcs), 4);
  return crc(0, words);
}

inline void read_qlattice_checksums(AnyStorage const& storage, std::string const& path,
                                    CrcFunction crc, StoredRecord& record) {
  std::vector<std::uint32_t> crcs;
  for_each_line(
      normalize_text(storage.read_file(path, 32 * io::field_file_max_records)),
      [&](std::int64_t, std::string_view line) { crcs.push_back(parse_crc(path, line)); });
  if (crcs.size() != record.parts.size() + 1) {
    fail(ErrorKind::corrupt, path, "has ", crcs.size(), " CRCs, not ", record.parts.size() + 1);
  }
  if (crcs[0] != crc_of_crcs(std::span(crcs).subspan(1), crc)) {
    fail(ErrorKind::corrupt, path, "its first CRC is not that of the others");
  }
  for (std::size_t part = 1; part < crcs.size(); ++part) record.parts[part - 1].crc = crcs[part];
  record.sum = SumKind::crc;
}

inline Catalog read_qlattice_folder(AnyStorage const& storage, std::string const& folder,
                                    CrcFunction crc) {
  std::string const path = join_path(folder, geo_info_name);
  QlatticeKeys const keys(path, storage.read_file(path, max_text_bytes));
  Coord<4> const cuts = keys.coord("geo.geon.size_node", "geo.sizeNode");
  Coord<4> const box = keys.coord("geo.node_site", "geo.nodeSite");
  std::vector<int> extents(4);
  for (int axis = 0; axis < 4; ++axis) {
    extents[axis] = cuts[axis] > max_extent / box[axis] ? -1 : cuts[axis] * box[axis];
  }
  io::FieldRecord const about = keys.record(extents);
  std::int64_t const parts = volume(cuts);
  std::int64_t const part_bytes = volume(box) * about.site_bytes;
  if (keys.count("geo.geon.num_node", "geo.numNode") != parts ||
      keys.count("geo.local_volume()", "geo.localVolume()", max_size) != volume(box) ||
      keys.count("node_file_size", "nodeFileSize", max_size) != part_bytes) {
    fail(ErrorKind::format, path, "its totals are not those of ", to_string(cuts), " boxes of ",
         to_string(box), " sites of ", about.site_bytes, " bytes");
  }
  if (parts > io::field_file_max_records) {
    fail_unsupported(path, "has ", parts, " parts; the limit is ", io::field_file_max_records);
  }
  if (!storage.exists(join_path(folder, "checkpoint"))) {
    fail(ErrorKind::corrupt, join_path(folder, "checkpoint"),
         "is missing: the save did not finish");
  }
  Catalog catalog{{io::FieldFileFormat::qlat_field, {about}}, {{{SiteLayout::of(about)}}}};
  StoredRecord& record = catalog.stored[0];
  record.layout.cuts = widen_coord(cuts, 1);
  for (int part = 0; part < parts; ++part) {
    catalog.files.push_back(join_path(folder, qlattice_part_name(part, parts)));
    record.parts.push_back({.file = part, .sites = volume(box)});
  }
  require_bytes(*open_member(storage, catalog.files[0]), 0, part_bytes);
  std::string const sums_path = join_path(folder, "checksums.txt");
  if (storage.exists(sums_path)) read_qlattice_checksums(storage, sums_path, crc, record);
  return catalog;
}

inline constexpr SetFormat qlattice_folder{
    "a .field folder of Qlattice", "checkpoint",
    [](AnyStorage const& storage, std::string const& folder) {
      return storage.kind(join_path(folder, geo_info_name)) == PathKind::file;
    },
    [](AnyStorage const&, std::string const&, std::string const& prefix,
       DirectoryEntry const& entry) {
      std::string const& name = entry.name;
      return is_numbered_part(prefix, entry, "") ||
             (prefix.empty() && entry.kind == PathKind::file &&
              (name == geo_info_name || name == "checksums.txt" || name == "checkpoint"));
    }};

class QlatticeWriter final : public FormatWriter {
 public:
  QlatticeWriter(io::FieldFileWriterOptions const& options, CrcFunction crc)
      : FormatWriter(options), crc_(crc) {
    if (options.layout.empty()) {
      draft.add_file("");
    } else {
      folder = &qlattice_folder;
    }
  }

  StoredRecord place(io::FieldRecord const& about, io::RecordOptions const& wanted) override {
    require(about.extents.size() == 4 && about.parity == Parity::all,
            "needs a field on four axes and both parities");
    require(wanted.datatype.empty(), "holds no datatype");
    StoredRecord record{{SiteLayout::of(about), ByteOrder::big, SumKind::crc}};
    cut(record.layout, about);
    // Qlattice's save_float_from_double counts each float as an element.
    std::int64_t element_bytes = wanted.bits == 32 ? 4 : io::bytes_of(about.type);
    if (wanted.items != 0) element_bytes = about.site_bytes / wanted.items;
    site_text_ = concat("multiplicity = ", about.site_bytes / element_bytes,
                        "\nsizeof(M) = ", element_bytes, "\n");
    if (folder == nullptr) {
      draft.extend(0, std::ssize(header(record, 0)));
      draft.add_part(record, 0, about);
      return record;
    }
    std::int64_t const parts = volume(record.layout.cuts);
    for (std::int64_t part = 0; part < parts; ++part) {
      draft.add_part(record, draft.add_file(qlattice_part_name(part, parts)), about);
    }
    draft.add_file(geo_info_name, geo_info(record.layout, about.site_bytes));
    return record;
  }

  void seal(StoredRecord const& record, Sums const& sums) override {
    if (folder == nullptr) return draft.put(0, 0, header(record, sums.crcs[0]));
    std::string text = crc_line(crc_of_crcs(sums.crcs, crc_)) + "\n";
    for (std::uint32_t const crc : sums.crcs) text += crc_line(crc);
    draft.add_file("checksums.txt", text);
    draft.add_file("checkpoint");
  }

 private:
  static std::string crc_line(std::uint32_t crc) { return ascii_upper(hex_digits(crc, 8)) + "\n"; }

  static std::string coord_lines(std::string_view key, WideCoord const& values) {
    std::string text;
    for (int axis = 0; axis < 4; ++axis) text += concat(key, "[", axis, "] = ", values[axis], "\n");
    return text;
  }

  std::string header(StoredRecord const& record, std::uint32_t crc) const {
    bool const is_selected = options().format == io::FieldFileFormat::qlat_sfield;
    std::string_view const kind = is_selected ? "selected_field" : "field";
    return concat(is_selected ? selected_field_mark : field_mark, "\n", kind, "_version = 1.0\n",
                  coord_lines("total_site", record.layout.extents), site_text_, kind,
                  "_crc32 = ", crc_line(crc), "END_HEADER\n");
  }

  /// The last three lines show a little-endian machine, and nothing reads them.
  std::string geo_info(SiteLayout const& layout, std::int64_t site_bytes) const {
    WideCoord const box = layout.extents / layout.cuts;
    return concat("node_file_size = ", volume(box) * site_bytes, "\n", site_text_,
                  "geo.geon.num_node = ", volume(layout.cuts), "\n",
                  coord_lines("geo.geon.size_node", layout.cuts),
                  "geo.local_volume() = ", volume(box), "\n", coord_lines("geo.node_site", box),
                  "PI = 3.14159265358979311600\nPI_double = 18 2d 44 54 fb 21 9 40\n"
                  "PI_float = db f 49 40\n");
  }

  CrcFunction crc_;
  std::string site_text_;
};

}  // namespace latkit::detail::field_files
