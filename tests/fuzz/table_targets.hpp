// The fuzz targets for tables, point lists and their archives, and their seeds.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/tables/detail/source_file.hpp>

#include "support.hpp"

namespace latkit::fuzz {

inline std::string file_of_table(io::Table const& table) {
  using namespace detail::tables;
  return detail::concat(header_of(table, io::Crc32::update, "f"), as_text(table.bytes()));
}

/// Without the CRC, which no fuzzer would guess.
inline io::Table table_in(std::string const& input) {
  detail::tables::SourceFile const file(storage_with({{"f", input}}), io::Crc32::update, "f");
  io::Table table = file.table({.verify = io::Verify::none});
  if (io::is_point_list(table.layout())) file.points({.verify = io::Verify::none});
  return table;
}

inline void table(std::string const& input) {
  io::Table const first = table_in(input);
  expect(table_in(file_of_table(first)) == first, "a table changes when it is written again");
}

inline std::vector<std::string> table_seeds() {
  return {file_of_table(io::Table()),
          file_of_table(io::Table::zeros<std::complex<float>>({{"op", 2, {"a b", ""}}, {"t", 3}})),
          file_of_table(io::Table::zeros<std::int64_t>({{"", 0}, {"[:]", 5}})),
          file_of_table(detail::tables::table_of_points({4, 4, 4, 8}, {{1, 2, 3, -1}}))};
}

inline void point_text(std::string const& input) {
  using namespace detail::tables;
  starts_like_point_text(input);
  auto const points = parse_point_text("f", input).points;
  expect(parse_point_text("f", format_point_text(points)).points == points,
         "points change when they are written again");
}

inline std::vector<std::string> point_text_seeds() {
  return {detail::tables::format_point_text({{1, 2, 3, 4}, {-1, -1, -1, 1000}}),
          "\xEF\xBB\xBF 1\r\n\r\n0\t+1 2 3 4 more # a comment\r\n"};
}

/// An archive, its index and a second volume.
inline void table_archive(std::string const& input) {
  auto const files = split_files(input, 3);
  detail::tables::SourceFile const archive(
      storage_with({{"a.qar", files[0]}, {"a.qar.idx", files[1]}, {"a.qar.v1", files[2]}}),
      io::Crc32::update, "a.qar");
  archive.is_ours();
  io::TableSurvey const survey = archive.survey(io::Verify::crc);
  if (!survey.ok()) throw Error(survey.damage.front());
  for (std::int64_t number = 0; io::TableEntry const& entry : survey.entries) {
    if (!entry.is_table || !survey.is_archive) continue;
    auto const problem = detail::error_of([&] { archive.table({.number = number++}); });
    expect(!problem, "a table that was verified does not load");
  }
}

inline std::vector<std::string> table_archive_seeds() {
  using namespace detail;
  qar::Builder builder;
  std::string volume(qar::magic);
  for (std::string const& seed : table_seeds()) {
    volume += builder.add(concat(builder.members(), ".lat"), seed);
  }
  return {concat(volume, file_break, builder.table(), file_break, qar::magic,
                 qar::Builder().add("checkpoint.txt", ""))};
}

}  // namespace latkit::fuzz
