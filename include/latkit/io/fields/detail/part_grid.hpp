// A field set's files: their names, the boxes that they hold, and geon-info.txt.
#pragma once

#include <latkit/core/coordinates.hpp>
#include <latkit/core/storage.hpp>
#include <latkit/io/detail/text.hpp>
#include <latkit/io/fields/limits.hpp>
#include <latkit/io/fields/names.hpp>
#include <latkit/io/storage/detail/path.hpp>
#include <map>
#include <string>

namespace latkit::detail::fieldset {

inline constexpr char const* geon_name = "geon-info.txt";
inline constexpr char const* index_name = "index.qar";
inline constexpr char const* index_table_name = "index.qar.idx";
inline constexpr char const* mark_name = "latkit.flushed";
inline constexpr char const* lock_name = "latkit.lock";
inline constexpr char const* writer_note_name = "latkit.writer";

inline bool is_part_name(std::string_view name) { return name.size() == 10 && is_digits(name); }
inline bool is_part_folder(std::string_view name) { return name.size() == 2 && is_digits(name); }

inline bool is_possible_layout(Coord<4> const& layout) {
  return divides(layout, layout) &&
         checked_volume(layout).value_or(max_size) <= io::fields_max_files;
}

/// The part files of a set in `folder`.
struct PartGrid {
  std::string folder;
  Coord<4> layout;

  int files() const { return static_cast<int>(volume(layout)); }
  int folders() const { return std::min(files(), 32); }

  std::string inside(std::string_view name) const { return join_path(folder, name); }
  std::string folder_path(int number) const { return inside(zero_padded(number, 2)); }

  std::string path(int file) const {
    return join_path(folder_path(file / static_cast<int>(divide_up(files(), folders()))),
                     zero_padded(file, 10));
  }

  Box<4> box(Coord<4> const& dims, int file) const {
    return {point_at(file, layout) * (dims / layout), dims / layout};
  }

  int file_at(Coord<4> const& dims, Coord<4> const& point) const {
    return static_cast<int>(linear_index(point / (dims / layout), layout));
  }
};

/// Every `stride`th rank uses the part files, so that at most `io_ranks` do.
inline int io_stride(int ranks, int io_ranks) {
  if (io_ranks < 0) fail_usage("io_ranks must not be negative, but is ", io_ranks);
  return io_ranks == 0 ? 1 : static_cast<int>(divide_up(ranks, io_ranks));
}

/// As Qlattice writes it.
inline std::string format_geon(Coord<4> const& layout) {
  std::string text = concat("geon.num_node = ", volume(layout), "\n");
  for (int axis = 0; axis < 4; ++axis) {
    text += concat("geon.size_node[", axis, "] = ", layout[axis], "\n");
  }
  return text;
}

inline Coord<4> parse_geon(std::string const& path, std::string_view bytes) {
  std::multimap<std::string, std::string> values;
  for_each_line(normalize_text(bytes), [&](std::int64_t /*number*/, std::string_view line) {
    auto const equals = line.find('=');
    if (equals == std::string_view::npos) return;
    std::string key;
    for (char const letter : line.substr(0, equals)) {
      if (blanks.find(letter) == std::string_view::npos) key += ascii_lower(letter);
    }
    values.emplace(key, trim(line.substr(equals + 1)));
  });
  auto const count = [&](std::string const& key) {
    int result = 0;
    for (auto [entry, end] = values.equal_range(key); entry != end; ++entry) {
      std::string_view text = entry->second;
      if (text.size() > 2 && text.front() == '"' && text.back() == '"') {
        text = trim(text.substr(1, text.size() - 2));
      }
      int const value = parse_number<int>(text).value_or(0);
      if (value < 1) {
        fail(ErrorKind::format, path, key, " is ", quote(text), ", not a positive whole number");
      }
      if (result != 0 && value != result) {
        fail(ErrorKind::format, path, key, " is given as both ", result, " and ", value);
      }
      result = value;
    }
    if (result == 0) fail(ErrorKind::format, path, "has no line for ", key);
    return result;
  };
  Coord<4> layout;
  for (int axis = 0; axis < 4; ++axis) layout[axis] = count(concat("geon.size_node[", axis, "]"));
  if (!is_possible_layout(layout)) {
    fail(ErrorKind::format, path, "the layout ", to_string(layout), " has more than ",
         io::fields_max_files, " files");
  }
  if (int const files = count("geon.num_node"); files != volume(layout)) {
    fail(ErrorKind::format, path, "geon.num_node = ", files, " contradicts the layout ",
         to_string(layout));
  }
  return layout;
}

/// A field's name for a message.
inline std::string quote_name(std::string_view name) {
  constexpr std::size_t longest = 200;
  return concat("\"", io::printable_name(name.substr(0, longest)),
                name.size() > longest ? "...\"" : "\"");
}

}  // namespace latkit::detail::fieldset
