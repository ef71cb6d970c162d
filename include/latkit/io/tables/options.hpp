// The options of the calls on tables, point lists and their archives.
#pragma once

#include <latkit/io/tables/point_list.hpp>
#include <latkit/io/verify_mode.hpp>

namespace latkit::io {

/// For loading a table or a point list. All ranks pass the same ones.
struct TableLoadOptions {
  /// Where the path is that of an archive, which of its tables, from 0. A single table is number 0.
  std::optional<std::int64_t> number = {};
  /// The CRC is checked, unless this is `none`.
  Verify verify = Verify::automatic;
};

/// For saving a table, a point list or an archive. Rank 0's count.
struct TableSaveOptions {
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// A save replaces a file that exists. Without it, that is an error.
  bool overwrite = true;
  /// For a point list. By default the name must end in .lati or .txt, which Qlattice goes by.
  std::optional<PointFormat> point_format = {};
  /// The path that the contents were loaded from, if they are not all of it. The save then refuses
  /// to replace that file, or an archive that holds it.
  std::string source = {};
};

}  // namespace latkit::io
