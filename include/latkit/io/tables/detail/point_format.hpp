// The two forms of a point list: text, and a table whose first row is the lattice.
#pragma once

#include <latkit/io/tables/detail/table_format.hpp>
#include <latkit/io/tables/point_list.hpp>

namespace latkit::detail::tables {

inline io::PointList points_in_table(std::string const& path, io::Table const& table) {
  if (!io::is_point_list(table.layout())) {
    fail(ErrorKind::usage, path, "is a table, but not a point list");
  }
  auto const numbers = table.values<std::int32_t>();
  auto const row = [&](std::size_t at) {
    return Coord<4>{numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3]};
  };
  io::PointList list{.dims = row(0)};
  for (std::size_t at = 4; at < numbers.size(); at += 4) list.points.push_back(row(at));
  return list;
}

inline io::Table table_of_points(Coord<4> const& dims, std::vector<Coord<4>> const& points) {
  std::vector<std::int32_t> numbers(dims.values, dims.values + 4);
  for (Coord<4> const& point : points) {
    numbers.insert(numbers.end(), point.values, point.values + 4);
  }
  return io::Table::of({{"idx", std::ssize(points) + 1, {"total_site"}}, {"mu", 4}}, numbers);
}

inline std::string format_point_text(std::vector<Coord<4>> const& points) {
  auto const column = [](std::int64_t number, std::size_t width) {
    std::string const digits = concat(number);
    return std::string(width - std::min(width, digits.size()), ' ') + digits;
  };
  std::string text = concat(points.size(), "\n");
  for (std::int64_t index = 0; Coord<4> const& point : points) {
    text += column(index++, 5) + "   ";
    for (int const coordinate : point.values) text += " " + column(coordinate, 3);
    text += '\n';
  }
  return text;
}

/// Whether a file that starts so has a count on its first line, and only integers on its second.
inline bool starts_like_point_text(std::string_view start) {
  int lines = 0;
  bool fits = true;
  for_each_line(normalize_text(start), [&](std::int64_t /*number*/, std::string_view line) {
    if (++lines == 1) fits = is_digits(line);
    if (lines == 2) fits &= line.find_first_not_of("0123456789+-,; \t") == std::string_view::npos;
  });
  return lines > 0 && fits;
}

/// Qlattice ignores further columns.
inline Coord<4> parse_point(std::string const& path, std::int64_t line_number,
                            std::string_view line, std::int64_t index) {
  std::array<int, 5> numbers{};
  std::string_view rest = line;
  for (int& number : numbers) {
    std::string_view const word = rest.substr(0, rest.find_first_of(blanks));
    auto const parsed = parse_number<int>(word);
    if (!parsed) {
      fail(ErrorKind::format, path, "line ", line_number, " should be the five integers ",
           "\"index x y z t\" with blanks between them, not ", quote(line));
    }
    number = *parsed;
    rest = trim(rest.substr(word.size()));
  }
  if (numbers[0] != index) {
    fail(ErrorKind::format, path, "line ", line_number, " should have the index ", index, ", not ",
         numbers[0]);
  }
  return {numbers[1], numbers[2], numbers[3], numbers[4]};
}

inline io::PointList parse_point_text(std::string const& path, std::string_view bytes) {
  io::PointList list;
  std::int64_t count = -1;
  for_each_line(normalize_text(bytes), [&](std::int64_t number, std::string_view line) {
    if (count < 0) {
      count = parse_number<std::int64_t>(line).value_or(-1);
      if (count >= 0) return;
      fail(ErrorKind::format, path, "line ", number, " should be the number of points, not ",
           quote(line));
    }
    if (std::ssize(list.points) < count) {
      list.points.push_back(parse_point(path, number, line, std::ssize(list.points)));
    } else if (list.notices.empty()) {
      list.notices.push_back(concat(path, ": it counts ", count, " points, so line ", number,
                                    " and those after it are ignored"));
    }
  });
  if (count < 0) fail(ErrorKind::corrupt, path, "is empty");
  if (std::ssize(list.points) < count) {
    fail(ErrorKind::corrupt, path, "is truncated: it has ", list.points.size(), " of its ", count,
         " points");
  }
  return list;
}

inline std::string_view as_text(std::span<std::byte const> bytes) {
  return {reinterpret_cast<char const*>(bytes.data()), bytes.size()};
}

/// The whole of the file `path`, in the form that its name gives unless `format` does.
inline std::string format_points(std::string const& path, io::PointList const& list,
                                 std::optional<io::PointFormat> format, CrcFunction crc) {
  if (!format && path.ends_with(".lati")) format = io::PointFormat::lati;
  if (!format && path.ends_with(".txt")) format = io::PointFormat::txt;
  if (!format) fail(ErrorKind::usage, path, "the name of a point list must end in .lati or .txt");
  if (format == io::PointFormat::txt) {
    std::string text = format_point_text(list.points);
    if (std::ssize(text) <= io::point_text_max_bytes) return text;
    fail(ErrorKind::usage, path, "would exceed the limit of ", io::point_text_max_bytes,
         " bytes for points as text");
  }
  if (!list.dims) fail(ErrorKind::usage, path, "a .lati records the lattice, so give its dims");
  io::Table const table = table_of_points(*list.dims, list.points);
  return concat(header_of(table, crc, path), as_text(table.bytes()));
}

}  // namespace latkit::detail::tables
