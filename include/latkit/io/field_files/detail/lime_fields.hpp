// The records of a LIME file, grouped into fields, and the tags of their XML.
#pragma once

#include <latkit/io/detail/lime.hpp>
#include <latkit/io/field_files/detail/catalog.hpp>
#include <map>
#include <set>

namespace latkit::detail::field_files {

/// A text record, which may be absent.
class XmlRecord {
 public:
  XmlRecord(AnyFile& file, std::optional<LimeRecord> const& record)
      : text(record ? read_lime_text(file, *record) : ""), path_(file.path()), record_(record) {}

  std::string text;

  bool has(std::string_view tag) const { return xml_value(text, tag).has_value(); }
  /// Empty if there is no such tag.
  std::string value(std::string_view tag) const { return xml_value(text, tag).value_or(""); }

  [[noreturn]] void refuse(std::string_view tag, std::string_view expected) const {
    fail(ErrorKind::format, path_, "<", tag, "> ",
         record_ ? concat("in the record ", quote(record_->type), " at byte ", record_->offset, " ")
                 : "",
         "is ", has(tag) ? quote(value(tag)) : "missing", ", but must be ", expected);
  }

  /// Throws if there is none and no default.
  int count(std::string_view tag, int smallest, std::optional<int> otherwise = {}) const {
    auto const number = value(tag).empty() ? otherwise : parse_number<int>(value(tag));
    if (!number || *number < smallest) refuse(tag, concat("a whole number from ", smallest));
    return *number;
  }

  double real(std::string_view tag) const {
    auto const number = parse_number<double>(value(tag));
    if (!number) refuse(tag, "a number");
    return *number;
  }

  /// Separated by blanks, or each in Grid's <elem>.
  std::vector<int> counts(std::string_view tag) const {
    std::string const list = ascii_upper(value(tag));
    auto words = words_of(list, concat(blanks, "</>"));
    std::erase(words, "ELEM");
    return whole_numbers(words);
  }

  ScidacChecksum checksum() const {
    auto const word = [&](std::string_view tag) {
      auto const sum = parse_hex_word(value(tag));
      if (!sum) refuse(tag, "32 bits in hexadecimal");
      return *sum;
    };
    return {word("suma"), word("sumb")};
  }

 private:
  std::string path_;
  std::optional<LimeRecord> record_;
};

/// Grid's records come in another order than QIO's, and a file for both repeats some.
struct LimeFields {
  struct Field {
    LimeRecord data;
    std::optional<LimeRecord> description;
    std::optional<LimeRecord> user;
    std::optional<LimeRecord> grid_format;
    std::optional<LimeRecord> checksum;
  };

  std::vector<Field> fields;
  std::optional<LimeRecord> head;
  std::optional<LimeRecord> user;
  std::optional<LimeRecord> site_list;
  std::optional<LimeRecord> gpt_format;
  std::optional<LimeRecord> ildg_format;
  /// A description at the end has no data.
  bool ends_early = false;

  /// Notes in `info` what is untidy, and what else the file holds.
  LimeFields(AnyFile& file, io::FieldFileInfo& info) {
    Field next;
    std::map<std::string_view, std::optional<LimeRecord>*> const places{
        {"scidac-private-file-xml", &head}, {"scidac-file-xml", &user},
        {"scidac-sitelist", &site_list},    {"gpt-format", &gpt_format},
        {"ildg-format", &ildg_format},      {"scidac-private-record-xml", &next.description},
        {"scidac-record-xml", &next.user},  {"grid-format", &next.grid_format}};
    std::set<std::string> others;
    for (LimeRecord const& record : read_lime_records(file, info)) {
      if (auto const place = places.find(record.type); place != places.end()) {
        *place->second = record;
      } else if (record.type.ends_with("-binary-data")) {
        next.data = record;
        fields.push_back(std::exchange(next, {}));
      } else if (record.type == "scidac-checksum" && !fields.empty()) {
        fields.back().checksum = record;
      } else if (record.type != "FieldNormMetaData") {
        others.insert(record.type);
      }
    }
    ends_early = next.description || next.user || next.grid_format;
    for (std::string const& type : others)
      info.other_contents.push_back("the record " + quote(type));
  }

  /// Whether the gauge reader takes the file: all of it with `only`, and otherwise some field.
  bool holds_links(AnyFile& file, bool only) const {
    if (gpt_format || site_list) return false;
    auto const is_links = [&](Field const& field) {
      XmlRecord const description(file, field.description);
      std::string const size = description.value("typesize");
      return !field.description ||
             (ildg_format && (fields.size() == 1 || field.data.type == "ildg-binary-data")) ||
             ((size == "72" || size == "144") && description.value("datacount") == "4" &&
              description.value("recordtype") != "1" &&
              XmlRecord(file, head).counts("dims").size() == 4);
    };
    bool const is_grid = !fields.empty() && fields[0].grid_format;
    if (only || is_grid) return !fields.empty() && std::ranges::all_of(fields, is_links);
    return fields.empty() || ildg_format || std::ranges::any_of(fields, is_links);
  }
};

}  // namespace latkit::detail::field_files
