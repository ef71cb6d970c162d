// The records around the links of an ILDG or SciDAC file.
#pragma once

#include <latkit/io/detail/lime.hpp>
#include <latkit/io/gauge/detail/nersc.hpp>
#include <set>

namespace latkit::detail::gauge {

/// A binary record with a checksum, as sites of equal size. A global record is one site.
struct SummedRecord {
  std::int64_t offset;
  std::int64_t sites;
  std::int64_t site_bytes;
  io::GaugeChecksum checksum;
};

/// The record text that holds GaugeMetadata's entries.
inline constexpr std::string_view entries_tag = "latkitEntries";

/// The records that a writer makes anew from the links and the metadata's other members.
inline bool is_standard_record(std::string_view type) {
  constexpr std::array<std::string_view, 7> types{
      "scidac-private-file-xml", "scidac-file-xml", "scidac-private-record-xml",
      "scidac-record-xml",       "ildg-format",     "ildg-data-lfn",
      "scidac-checksum"};
  return std::ranges::find(types, type) != types.end();
}

/// Data of its own, or a description that would be wrong in another file.
inline bool is_bound_to_its_file(std::string_view type) {
  return type.ends_with("-binary-data") || type == "gpt-format" || type == "grid-format";
}

inline std::string default_file_text() { return concat(xml_prolog, "<title>gauge field</title>"); }

class LimeContents {
 public:
  io::GaugeFileInfo info;
  /// All but the chosen links.
  std::vector<SummedRecord> others;

  [[gnu::cold]] LimeContents(AnyFile& file, int configuration, std::optional<Coord<4>> const& dims)
      : file_(file) {
    info.file_bytes = file.size();
    info.configurations = 0;
    read_fields();
    std::optional<Field> chosen;
    for (Field const& field : fields_) {
      if (holds_links(field) && info.configurations++ == configuration) {
        chosen = field;
      } else if (field.checksum) {
        add_other(field);
      }
    }
    if (info.configurations == 0) {
      if (fields_.empty() && std::ranges::all_of(further_, [](LimeRecord const& record) {
            return record.type == "xlf-info";
          })) {
        refuse(ErrorKind::corrupt, "has no binary record; is it truncated?");
      }
      fail_unsupported(file_.path(), "none of its fields holds SU(3) links");
    }
    if (!chosen) {
      refuse(ErrorKind::usage, "has ", info.configurations, " gauge fields, so no number ",
             configuration);
    }
    describe(*chosen, dims);
    keep_further_records(*chosen);
  }

  /// Those of all gauge fields. It leaves `info` describing the last.
  std::vector<io::GaugeLayout> layouts(std::optional<Coord<4>> const& dims) {
    std::vector<io::GaugeLayout> all;
    for (Field const& field : fields_) {
      if (!holds_links(field)) continue;
      describe(field, dims);
      all.push_back(info.layout);
    }
    return all;
  }

 private:
  /// A binary record with the text records that belong to it.
  struct Field {
    LimeRecord data;
    std::optional<LimeRecord> format;
    std::optional<LimeRecord> description;
    std::optional<LimeRecord> user;
    std::optional<LimeRecord> checksum;
  };

  template <class... Parts>
  [[noreturn]] void refuse(ErrorKind kind, Parts const&... cause) const {
    fail(kind, file_.path(), cause...);
  }

  std::string text(std::optional<LimeRecord> const& record) const {
    return record ? read_lime_text(file_, *record) : std::string();
  }

  std::string tag_problem(LimeRecord const& record, std::string_view tag,
                          std::string_view expected) const {
    auto const value = xml_value(text(record), tag);
    return concat("<", tag, "> in the record ", quote(record.type), " at byte ", record.offset,
                  " is ", value ? quote(*value) : "missing", ", but must be ", expected);
  }

  [[noreturn]] void refuse_tag(LimeRecord const& record, std::string_view tag,
                               std::string_view expected) const {
    refuse(ErrorKind::format, tag_problem(record, tag, expected));
  }

  /// For a value that a sound file of another kind has.
  [[noreturn]] void decline_tag(LimeRecord const& record, std::string_view tag,
                                std::string_view expected) const {
    fail_unsupported(file_.path(), tag_problem(record, tag, expected));
  }

  /// Nothing if the record or the tag is absent, or the tag is empty.
  std::optional<int> number(std::optional<LimeRecord> const& record, std::string_view tag) const {
    std::string const value = xml_value(text(record), tag).value_or("");
    if (value.empty()) return std::nullopt;
    auto const parsed = parse_number<int>(value);
    if (!parsed || *parsed < 0) refuse_tag(*record, tag, "a whole number");
    return parsed;
  }

  void read_fields() {
    Field next;
    for (LimeRecord const& record : read_lime_records(file_, info)) {
      std::string const& type = record.type;
      if (type == "scidac-private-file-xml") file_description_ = record;
      if (type == "scidac-file-xml") info.metadata.file_text = text(record);
      if (type == "ildg-data-lfn") info.metadata.logical_name = trim(normalize_text(text(record)));
      if (type == "xlf-info") read_xlf_plaquette(normalize_text(text(record)));
      if (type == "ildg-format") next.format = record;
      if (type == "scidac-private-record-xml") next.description = record;
      if (type == "scidac-record-xml") next.user = record;
      if (type == "scidac-checksum" && !fields_.empty()) fields_.back().checksum = record;
      if (type == "ildg-binary-data" || type == "scidac-binary-data") {
        next.data = record;
        fields_.push_back(std::exchange(next, {}));
      } else if (!is_standard_record(type)) {
        further_.push_back(record);
      }
    }
    if (next.format && !fields_.empty() && !fields_.back().format) {
      fields_.back().format = next.format;
    }
    if (number(file_description_, "volfmt").value_or(0) != 0) {
      decline_tag(*file_description_, "volfmt", "0: part files cannot be read");
    }
    if (!number(file_description_, "volfmt") &&
        number(file_description_, "multifile").value_or(1) > 1) {
      decline_tag(*file_description_, "multifile", "1: part files cannot be read");
    }
  }

  void read_xlf_plaquette(std::string const& contents) {
    for_each_line(contents, [&](std::int64_t, std::string_view line) {
      std::size_t const equals = line.find('=');
      if (equals != std::string_view::npos && trim(line.substr(0, equals)) == "plaquette") {
        info.plaquette = parse_stated(trim(line.substr(equals + 1)));
      }
    });
  }

  bool is_global(Field const& field) const {
    return number(field.description, "globaldata").value_or(0) != 0 ||
           number(field.description, "recordtype").value_or(0) == 1;
  }

  bool holds_links(Field const& field) const {
    if (field.data.type == "ildg-binary-data" || field.format) return true;
    int const size = number(field.description, "typesize").value_or(0);
    return !is_global(field) && (size == 72 || size == 144) &&
           number(field.description, "datacount") == 4;
  }

  io::GaugeChecksum checksum_of(Field const& field) const {
    auto const word = [&](std::string_view tag) {
      auto const sum = parse_hex_word(xml_value(text(field.checksum), tag).value_or(""));
      if (!sum) refuse_tag(*field.checksum, tag, "32 bits in hexadecimal");
      return *sum;
    };
    return {word("suma"), word("sumb")};
  }

  void add_other(Field const& field) {
    std::int64_t site_bytes = std::int64_t{number(field.description, "typesize").value_or(0)} *
                              number(field.description, "datacount").value_or(0);
    if (is_global(field)) site_bytes = field.data.bytes;
    if (auto const dims = format_dims(field); dims && checked_volume(*dims)) {
      site_bytes = field.data.bytes / volume(*dims);
    }
    if (site_bytes == 0) return;  // nothing says where its sites end
    others.push_back(
        {field.data.offset, field.data.bytes / site_bytes, site_bytes, checksum_of(field)});
  }

  std::optional<Coord<4>> format_dims(Field const& field) const {
    constexpr std::array<std::string_view, 4> tags{"lx", "ly", "lz", "lt"};
    if (!number(field.format, "lx") && !number(field.format, "lt")) return std::nullopt;
    Coord<4> dims;
    for (int axis = 0; axis < 4; ++axis) {
      dims[axis] = number(field.format, tags[axis]).value_or(0);
      if (dims[axis] < 1) refuse_tag(*field.format, tags[axis], "a positive extent");
    }
    return dims;
  }

  std::optional<Coord<4>> scidac_dims() const {
    std::string const list = xml_value(text(file_description_), "dims").value_or("");
    if (list.empty()) return std::nullopt;
    std::string_view rest = list;
    Coord<4> dims;
    for (int axis = 0; axis < 4; ++axis) {
      std::string_view const word = rest.substr(0, rest.find_first_of(blanks));
      dims[axis] = parse_number<int>(word).value_or(0);
      rest = trim(rest.substr(word.size()));
      if (dims[axis] >= 1 && (axis < 3 || rest.empty())) continue;
      if (word.empty() || dims[axis] >= 1) decline_tag(*file_description_, "dims", "four extents");
      refuse_tag(*file_description_, "dims", "four positive extents");
    }
    return dims;
  }

  /// 0 if no record says.
  int stated_bits(Field const& field) const {
    int bits = number(field.format, "precision").value_or(0);
    if (bits != 0 && bits != 32 && bits != 64) refuse_tag(*field.format, "precision", "32 or 64");
    // Grid's writer of ILDG 1.2 describes the links as it holds them, not as it stores them.
    if (bits != 0 && number(field.format, "rows")) return bits;
    std::string const letter = xml_value(text(field.description), "precision").value_or("");
    int const described = letter == "F" ? 32 : letter == "D" ? 64 : 0;
    if (bits != 0 && described != 0 && bits != described) {
      refuse(ErrorKind::format, "its ILDG record says ", bits, " bits, but its SciDAC record ",
             described);
    }
    return std::max(bits, described);
  }

  void describe(Field const& field, std::optional<Coord<4>> const& given) {
    std::string const kind = xml_value(text(field.format), "field").value_or("");
    if (!kind.empty() && ascii_upper(kind) != "SU3GAUGE") {
      decline_tag(*field.format, "field", "su3gauge");
    }
    auto const by_format = format_dims(field);
    auto const by_scidac = scidac_dims();
    if (by_format && by_scidac && *by_format != *by_scidac) {
      refuse(ErrorKind::format, "its ILDG record says ", to_string(*by_format),
             ", but its SciDAC record ", to_string(*by_scidac));
    }
    io::GaugeLayout& layout = info.layout;
    bool const is_ildg = field.format || field.data.type == "ildg-binary-data";
    layout.format = is_ildg ? io::GaugeFormat::ildg : io::GaugeFormat::scidac;
    layout.offset = field.data.offset;
    bool const is_bare = !by_format && !by_scidac;
    if (is_bare && !given) refuse(ErrorKind::usage, "does not record its lattice: give its dims");
    layout.dims = by_format ? *by_format : by_scidac ? *by_scidac : *given;
    layout.rows = number(field.format, "rows").value_or(3);
    if (layout.rows != 2 && layout.rows != 3) refuse_tag(*field.format, "rows", "2 or 3");
    layout.bits = stated_bits(field);
    if (layout.bits == 0) {
      layout.bits = 32;
      if (checked_payload_bytes(layout) != field.data.bytes) layout.bits = 64;
    }
    if (is_bare && checked_payload_bytes(layout) != field.data.bytes) {
      refuse(ErrorKind::usage, "its ", field.data.bytes, " bytes of links do not fit the lattice ",
             to_string(layout.dims));
    }
    require_payload_bytes(file_.path(), layout, field.data.bytes);
    if (field.checksum) info.checksum = checksum_of(field);
    read_record_text(text(field.user));
    std::string const date = xml_value(text(field.description), "date").value_or("");
    if (date != "unknown") info.metadata.date = xml_unescaped(date);
  }

  /// A record belongs to the next gauge field, or else to the last.
  void keep_further_records(Field const& chosen) {
    std::int64_t first = 0;
    std::int64_t end = max_size;
    for (Field const& field : fields_) {
      if (field.data.offset < chosen.data.offset && holds_links(field)) first = field.data.offset;
      if (field.data.offset > chosen.data.offset && holds_links(field)) end = chosen.data.offset;
    }
    if (fields_.size() > 1) {
      info.other_contents.push_back(concat("its other fields (", fields_.size() - 1, ")"));
    }
    std::int64_t room = 4 * max_text_bytes;
    std::set<std::string> left;
    for (LimeRecord const& record : further_) {
      if (record.offset < first || record.offset > end) continue;
      if (record.type.empty() || is_bound_to_its_file(record.type) ||
          std::ssize(record.type) > longest_lime_type || record.bytes + lime_header_bytes > room) {
        left.insert(record.type);
        continue;
      }
      room -= record.bytes + lime_header_bytes;
      info.metadata.records.emplace_back(record.type, file_.read_text(record.offset, record.bytes));
    }
    for (std::string const& type : left) info.other_contents.push_back("the record " + quote(type));
  }

  void read_record_text(std::string const& contents) {
    if (!contents.starts_with(concat(xml_prolog, "<", entries_tag, ">"))) {
      info.metadata.record_text = contents;
      return;
    }
    auto const after = [&](std::size_t& at, std::string_view open, std::string_view close) {
      std::size_t const first = std::min(contents.find(open, at), contents.size() - open.size());
      at = std::min(contents.find(close, first + open.size()), contents.size());
      return xml_unescaped(contents.substr(first + open.size(), at - first - open.size()));
    };
    std::size_t at = 0;
    while (contents.find("<key>", at) != std::string::npos) {
      std::string key = after(at, "<key>", "</key>");
      info.metadata.entries.emplace_back(std::move(key), after(at, "<value>", "</value>"));
    }
    info.metadata.record_text = after(at, "<text>", "</text>");
  }

  AnyFile& file_;
  std::optional<LimeRecord> file_description_;
  std::vector<Field> fields_;
  std::vector<LimeRecord> further_;
};

/// The caller's own text as it is, unless there are entries to go with it.
inline std::string record_text_of(io::GaugeMetadata const& metadata) {
  if (metadata.entries.empty() && !metadata.record_text.empty()) return metadata.record_text;
  std::string markup;
  for (auto const& [key, value] : metadata.entries) {
    markup += xml_element(
        "entry", xml_element("key", xml_escaped(key)) + xml_element("value", xml_escaped(value)));
  }
  markup += xml_element("text", xml_escaped(metadata.record_text));
  return concat(xml_prolog, xml_element(entries_tag, markup));
}

/// All that comes before the links, in QIO's order. The only date is the metadata's, so that equal
/// links give equal files.
[[gnu::cold]] inline std::string ildg_head(io::GaugeFileInfo const& info) {
  io::GaugeLayout const& layout = info.layout;
  Coord<4> const& dims = layout.dims;
  auto const record = [](std::string_view type, std::string const& text, InMessage place) {
    if (std::ssize(text) >= max_text_bytes) {
      fail_usage("the text of ", type, " exceeds ", max_text_bytes, " bytes");
    }
    return lime_text_record(type, text, place);
  };
  std::string const letter = layout.bits == 64 ? "D" : "F";
  std::string const& file_text = info.metadata.file_text;
  std::string const& date = info.metadata.date;
  return record(
             "scidac-private-file-xml",
             concat(xml_prolog, "<scidacFile><version>1.1</version><spacetime>4</spacetime><dims>",
                    dims[0], " ", dims[1], " ", dims[2], " ", dims[3],
                    " </dims><volfmt>0</volfmt></scidacFile>"),
             InMessage::first) +
         record("scidac-file-xml", file_text.empty() ? default_file_text() : file_text,
                InMessage::last) +
         record(
             "scidac-private-record-xml",
             concat(xml_prolog, "<scidacRecord><version>1.1</version><date>",
                    date.empty() ? "unknown" : xml_escaped(date),
                    "</date><recordtype>0</recordtype><datatype>QDP_", letter,
                    "3_ColorMatrix</datatype><precision>", letter,
                    "</precision><colors>3</colors><spins>1</spins><typesize>",
                    layout.site_bytes() / 4, "</typesize><datacount>4</datacount></scidacRecord>"),
             InMessage::first) +
         record("scidac-record-xml", record_text_of(info.metadata), InMessage::middle) +
         record("ildg-format",
                concat(xml_prolog, R"(<ildgFormat xmlns="http://www.lqcd.org/ildg">)",
                       xml_element("version", layout.rows == 3 ? "1.0" : "1.2"),
                       "<field>su3gauge</field>", layout.rows == 3 ? "" : "<rows>2</rows>",
                       "<precision>", layout.bits, "</precision><lx>", dims[0], "</lx><ly>",
                       dims[1], "</ly><lz>", dims[2], "</lz><lt>", dims[3], "</lt></ildgFormat>"),
                InMessage::middle) +
         record("ildg-data-lfn", info.metadata.logical_name, InMessage::middle) +
         lime_header("ildg-binary-data", layout.payload_bytes(), InMessage::middle);
}

/// All that follows the links. Its length does not depend on the checksum.
[[gnu::cold]] inline std::string ildg_tail(io::GaugeFileInfo const& info) {
  // GPT compares the sums as text, padded with blanks.
  auto const padded = [](std::uint32_t sum) {
    std::string const digits = format_number(sum, 16);
    return std::string(8 - digits.size(), ' ') + digits;
  };
  std::string tail = lime_text_record(
      "scidac-checksum",
      concat(xml_prolog, "<scidacChecksum><version>1.0</version><suma>", padded(info.checksum->a),
             "</suma><sumb>", padded(info.checksum->b), "</sumb></scidacChecksum>"),
      InMessage::last);
  for (auto const& [type, contents] : info.metadata.records) {
    if (type.empty() || std::ssize(type) > longest_lime_type || is_standard_record(type) ||
        is_bound_to_its_file(type)) {
      fail_usage("an ILDG file cannot take the further record ", quote(type));
    }
    tail += lime_record(type, contents, InMessage::alone);
  }
  return tail;
}

}  // namespace latkit::detail::gauge
