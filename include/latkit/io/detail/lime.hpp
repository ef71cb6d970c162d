// LIME records, and the little of XML that they need.
#pragma once

#include <array>
#include <latkit/core/detail/sizes.hpp>
#include <latkit/io/detail/number_bytes.hpp>
#include <latkit/io/detail/stray_bytes.hpp>
#include <vector>

namespace latkit::detail {

inline constexpr std::string_view lime_magic = "\x45\x67\x89\xAB";
inline constexpr std::int64_t lime_header_bytes = 144;
inline constexpr std::int64_t longest_lime_type = 127;
inline constexpr std::size_t max_lime_records = 1 << 20;

/// `offset` is that of the data.
struct LimeRecord {
  std::string type;
  std::int64_t offset;
  std::int64_t bytes;
};

/// Where the first record starts, after any stray text; nothing if it is no LIME file.
inline std::optional<std::int64_t> find_lime_start(AnyFile& file) {
  std::string const start = file.read_text(0, 255);
  std::size_t const at = start.find(lime_magic);
  if (at == std::string::npos || !is_stray_text(start.substr(0, at))) return std::nullopt;
  return at;
}

/// Whether `rest`, which follows the records, is not what remains of another one.
inline bool is_stray(std::string const& rest, std::vector<LimeRecord> const& records) {
  bool has_data = false;
  bool expects_checksum = false;
  for (LimeRecord const& record : records) {
    bool const is_data = record.type.ends_with("-binary-data");
    has_data |= is_data;
    if (is_data || record.type == "scidac-private-record-xml") expects_checksum = true;
    if (record.type == "scidac-checksum") expects_checksum = false;
  }
  if (!has_data || lime_magic.starts_with(std::string_view(rest).substr(0, 4))) return false;
  if (std::ssize(rest) < lime_header_bytes) return true;
  bool const looks_like_header = rest[4] == 0 && rest[5] == 1 && rest.back() == 0;
  return !looks_like_header && (!expects_checksum || trim(rest).empty());
}

/// Notes in `info` what is untidy.
std::vector<LimeRecord> read_lime_records(AnyFile& file, NotesStrayBytes auto& info) {
  std::vector<LimeRecord> records;
  std::int64_t const size = file.size();
  std::int64_t at = find_lime_start(file).value_or(0);
  if (at > 0) note_stray_bytes(info, file, 0, at, "before its first record");
  while (at < size) {
    if (records.size() == max_lime_records) {
      fail_unsupported(file.path(), "has more than ", max_lime_records, " LIME records");
    }
    std::string const header = file.read_text(at, lime_header_bytes);
    if (!header.starts_with(lime_magic) && is_stray(header, records)) {
      note_stray_bytes(info, file, at, size - at, "after its last record");
      break;
    }
    if (size - at < lime_header_bytes) {
      fail(ErrorKind::corrupt, file.path(), "is truncated: the LIME header at byte ", at,
           " runs past the end at ", size);
    }
    if (!header.starts_with(lime_magic)) {
      fail(ErrorKind::corrupt, file.path(), "has a bad LIME magic number at byte ", at);
    }
    auto const bytes =
        load_word<std::uint64_t>(reinterpret_cast<std::byte const*>(header.data()) + 8, true);
    std::string const type(trim(header.c_str() + 16));
    if (bytes > static_cast<std::uint64_t>(size - at - lime_header_bytes)) {
      fail(ErrorKind::corrupt, file.path(), "is truncated: the record ", quote(type), " at byte ",
           at, " has ", bytes, " bytes and runs past the end at ", size);
    }
    records.push_back({type, at + lime_header_bytes, static_cast<std::int64_t>(bytes)});
    at += lime_header_bytes + 8 * divide_up(records.back().bytes, 8);
  }
  if (at > size) info.notices.push_back(file.path() + ": its last record lacks its padding");
  return records;
}

/// A text record, without the NULs at its end.
inline std::string read_lime_text(AnyFile& file, LimeRecord const& record) {
  if (record.bytes > max_text_bytes) {
    fail_unsupported(file.path(), "the record ", quote(record.type), " at byte ", record.offset,
                     " has more than ", max_text_bytes, " bytes");
  }
  std::string contents = file.read_text(record.offset, record.bytes);
  contents.erase(contents.find_last_not_of('\0') + 1);
  return contents;
}

enum class InMessage : std::uint16_t { first = 0x8000, middle = 0, last = 0x4000, alone = 0xC000 };

inline std::string lime_header(std::string_view type, std::int64_t bytes, InMessage place) {
  std::string header(lime_header_bytes, '\0');
  auto* const fields = reinterpret_cast<std::byte*>(header.data());
  header.replace(0, lime_magic.size(), lime_magic).replace(16, type.size(), type);
  store_word(fields + 4, std::uint16_t{1}, true);
  store_word(fields + 6, static_cast<std::uint16_t>(place), true);
  store_word(fields + 8, static_cast<std::uint64_t>(bytes), true);
  return header;
}

inline std::string lime_record(std::string_view type, std::string const& data, InMessage place) {
  return lime_header(type, std::ssize(data), place) + data + std::string(-data.size() % 8, '\0');
}

inline std::string lime_text_record(std::string_view type, std::string const& text,
                                    InMessage place) {
  return lime_record(type, text + '\0', place);  // readers in C rely on the NUL
}

inline constexpr std::string_view xml_prolog = R"(<?xml version="1.0" encoding="UTF-8"?>)";

/// What stands between <tag> and </tag>, trimmed. Real files are not always well formed.
inline std::optional<std::string> xml_value(std::string const& text, std::string_view tag) {
  std::string const upper = ascii_upper(text);
  std::string const name = ascii_upper(tag);
  std::size_t const open = upper.find(concat("<", name, ">"));
  std::size_t const close = upper.find(concat("</", name, ">"), open);
  if (close == std::string::npos) return std::nullopt;
  std::size_t const first = open + name.size() + 2;
  return std::string(trim(normalize_text(text.substr(first, close - first))));
}

inline std::string xml_element(std::string_view tag, std::string_view markup) {
  return concat("<", tag, ">", markup, "</", tag, ">");
}

inline constexpr std::array<std::pair<char, std::string_view>, 6> xml_entities{{{'&', "&amp;"},
                                                                                {'<', "&lt;"},
                                                                                {'>', "&gt;"},
                                                                                {'"', "&quot;"},
                                                                                {'\n', "&#10;"},
                                                                                {'\r', "&#13;"}}};

/// XML has no way to hold the other control characters, so they become blanks.
inline std::string xml_escaped(std::string_view text) {
  std::string markup;
  for (char const letter : text) {
    auto const* const entity = std::find_if(xml_entities.begin(), xml_entities.end(),
                                            [=](auto const& e) { return e.first == letter; });
    if (entity != xml_entities.end()) {
      markup += entity->second;
    } else {
      markup += static_cast<unsigned char>(letter) < ' ' && letter != '\t' ? ' ' : letter;
    }
  }
  return markup;
}

inline std::string xml_unescaped(std::string_view markup) {
  std::string text;
  while (!markup.empty()) {
    auto const* const entity =
        std::find_if(xml_entities.begin(), xml_entities.end(),
                     [=](auto const& e) { return markup.starts_with(e.second); });
    text += entity != xml_entities.end() ? entity->first : markup[0];
    markup.remove_prefix(entity != xml_entities.end() ? entity->second.size() : 1);
  }
  return text;
}

}  // namespace latkit::detail
