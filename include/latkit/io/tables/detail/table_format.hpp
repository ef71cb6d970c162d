// The byte layout of a table's file: a text header, and then the numbers.
#pragma once

#include <bit>
#include <latkit/io/detail/crc_terms.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/io/tables/table.hpp>

namespace latkit::detail::tables {

static_assert(std::endian::native == std::endian::little, "latkit needs a little-endian machine");

inline constexpr std::string_view table_mark = "#!/usr/bin/env lat-io-";
inline constexpr std::string_view header_end = "\nEND_HEADER\n";
/// In the order of io::TableType: what ends the first line, and the usual end of the name.
inline constexpr std::array<std::string_view, 4> type_marks{"glimpse", "real-f-glimpse",
                                                            "int-glimpse", "long-glimpse"};
inline constexpr std::array<std::string_view, 4> table_suffixes{".lat", ".latf", ".lati", ".latl"};

inline bool has_table_suffix(std::string_view name) {
  return std::ranges::any_of(table_suffixes, [&](auto suffix) { return name.ends_with(suffix); });
}

struct Header {
  io::TableLayout layout;
  std::int64_t data_bytes = 0;
  std::uint32_t crc = 0;
  /// Where the numbers start.
  std::int64_t bytes = 0;
};

inline std::string crc_text(std::uint32_t crc) { return ascii_upper(hex_digits(crc, 8)); }

inline std::string format_header(io::TableLayout const& layout, std::int64_t data_bytes,
                                 std::uint32_t crc) {
  std::string text = concat(table_mark, type_marks.at(static_cast<std::size_t>(layout.type)),
                            "\ndata_size\n", data_bytes, "\nndim: ", layout.axes.size(), "\n");
  for (io::TableAxis const& axis : layout.axes) {
    text += concat("\"", axis.name, "\"[", axis.size, "]:");
    for (std::string const& label : axis.labels) text += concat(" \"", label, "\"");
    text += '\n';
  }
  return concat(text, "crc32: ", crc_text(crc), header_end);
}

/// For a table that is to be written to `path`.
inline std::string header_of(io::Table const& table, CrcFunction crc, std::string const& path) {
  std::string text =
      format_header(table.layout(), std::ssize(table.bytes()), crc(0, table.bytes()));
  if (std::ssize(text) > io::table_max_header_bytes) {
    fail(ErrorKind::usage, path, "the names and labels exceed the limit of ",
         io::table_max_header_bytes, " bytes");
  }
  return text;
}

/// Takes the text between `open` and the next `close` off the front of `line`.
inline std::optional<std::string_view> take_enclosed(std::string_view& line, std::string_view open,
                                                     std::string_view close) {
  std::size_t const end = line.find(close, open.size());
  if (!line.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  std::string_view const inside = line.substr(open.size(), end - open.size());
  line.remove_prefix(end + close.size());
  return inside;
}

inline std::optional<io::TableAxis> parse_axis(std::string_view line) {
  auto const name = take_enclosed(line, "\"", "\"");
  auto const size = parse_number<std::int64_t>(take_enclosed(line, "[", "]:").value_or(""));
  if (!name || !size) return std::nullopt;
  io::TableAxis axis{std::string(*name), *size};
  while (auto const label = take_enclosed(line, " \"", "\"")) axis.labels.emplace_back(*label);
  if (!line.empty()) return std::nullopt;
  return axis;
}

inline io::TableType parse_type(std::string const& path, std::string_view first_line) {
  for (std::size_t type = 0; type < type_marks.size(); ++type) {
    if (first_line == concat(table_mark, type_marks[type])) return static_cast<io::TableType>(type);
  }
  if (first_line.starts_with(table_mark) && first_line.ends_with("-glimpse")) {
    fail_unsupported(path, "is a table of the unknown type ",
                     quote(first_line.substr(table_mark.size())));
  }
  fail(ErrorKind::format, path, "its first line is not that of a table: ", quote(first_line));
}

/// `text` ends with `header_end`. Lines count by their position, as they do for Qlattice.
inline Header parse_header(std::string const& path, std::string_view text) {
  Header header{.bytes = std::ssize(text)};
  std::string_view line;
  int line_number = 0;
  auto const next_line = [&](std::string_view key = "") {
    ++line_number;
    line = take_enclosed(text, "", "\n").value_or("");
    return line.starts_with(key) ? line.substr(key.size()) : "";
  };
  auto const require = [&](bool is_there, std::string_view what) {
    if (is_there) return;
    fail(ErrorKind::format, path, "line ", line_number, " should be ", what, ", not ", quote(line));
  };
  header.layout.type = parse_type(path, next_line());
  require(next_line() == "data_size", "data_size");
  header.data_bytes = parse_number<std::int64_t>(next_line()).value_or(-1);
  require(header.data_bytes >= 0, "a number of bytes");
  int const axes = parse_number<int>(next_line("ndim: ")).value_or(-1);
  require(axes >= 0 && axes <= io::table_max_axes,
          concat("ndim, with at most ", io::table_max_axes, " axes"));
  for (int i = 0; i < axes; ++i) {
    auto axis = parse_axis(next_line());
    require(axis.has_value(), "an axis");
    header.layout.axes.push_back(std::move(*axis));
  }
  auto const crc = parse_hex_word(next_line("crc32: "));
  require(crc.has_value(), "crc32");
  header.crc = *crc;
  require(next_line() == "END_HEADER", "END_HEADER");
  auto const needed =
      checked_bytes(header.layout.type, header.layout.axes, ErrorKind::format, path);
  if (needed != header.data_bytes) {
    fail(ErrorKind::format, path, "states ", header.data_bytes, " bytes, but its axes need ",
         needed);
  }
  return header;
}

inline Header read_header(AnyFile& file) {
  for (std::int64_t most = 4096;; most *= 8) {
    std::string const text = file.read_text(0, most);
    if (auto const end = text.find(header_end); end != std::string::npos) {
      return parse_header(file.path(), std::string_view(text).substr(0, end + header_end.size()));
    }
    if (text.find("\r\nEND_HEADER\r\n") != std::string::npos) {
      fail(ErrorKind::format, file.path(), "has CRLF line ends: was it copied as text?");
    }
    if (std::ssize(text) < most) {
      fail(ErrorKind::corrupt, file.path(),
           text.empty() ? "is empty" : "is truncated or damaged: its header has no end");
    }
    if (most >= io::table_max_header_bytes) {
      fail(ErrorKind::format, file.path(), "its header does not end within the limit of ",
           io::table_max_header_bytes, " bytes");
    }
  }
}

inline void check_size(AnyFile& file, Header const& header) {
  std::int64_t const found = file.size() - header.bytes;
  if (found >= header.data_bytes) return;
  fail(ErrorKind::corrupt, file.path(), "is truncated: it has ", found, " of its numbers' ",
       header.data_bytes, " bytes");
}

inline void check_crc(std::string const& path, Header const& header, std::uint32_t found) {
  if (found == header.crc) return;
  fail(ErrorKind::corrupt, path, "its numbers have the CRC ", crc_text(found), ", but it states ",
       crc_text(header.crc));
}

}  // namespace latkit::detail::tables
