// What a table's file, a point list or an archive of them holds.
#pragma once

#include <latkit/core/report.hpp>
#include <latkit/io/tables/table.hpp>
#include <optional>

namespace latkit::io {

/// A single file, or a member of an archive.
struct TableEntry {
  /// The member's name, or the file's without its folder.
  std::string name;
  /// Its size, with any header.
  std::int64_t bytes = 0;
  /// Whether it is a table, even a damaged one. A point list in a .lati is.
  bool is_table = false;
  /// Whether the survey's `damage` has an error for it.
  bool damaged = false;
  /// A table's, unless its header is damaged.
  std::optional<TableLayout> layout = {};
  /// The checksum that the header states.
  std::uint32_t crc = 0;
};

/// The result of `read_table_info` and `verify_tables`, which is the same on all ranks.
struct TableSurvey {
  /// Otherwise there is one entry: a table, or a point list in text form.
  bool is_archive = false;
  /// In the archive's order, through all its volumes.
  std::vector<TableEntry> entries;
  /// An error for each damaged table, volume or index.
  std::vector<Error> damage;
  /// The bytes that were checked, and the notices.
  Report report;

  /// Whether nothing is damaged. Local; throws nothing.
  bool ok() const { return damage.empty(); }
  /// Whether it ends with "checkpoint.txt", as a job's finished archive does. Local; throws
  /// nothing.
  bool has_checkpoint() const {
    return is_archive && !entries.empty() && entries.back().name == "checkpoint.txt";
  }
};

}  // namespace latkit::io
