// Options of the calls on field sets. All ranks pass the same ones.
#pragma once

#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <optional>
#include <string>

namespace latkit::io {

/// For a FieldWriter.
struct FieldWriterOptions {
  /// Files along x, y, z and t. A new set needs it; one that is appended to keeps its own.
  std::optional<Coord<4>> layout = {};
  /// Continue a set that exists, and create one otherwise.
  bool append = false;
  /// Without `append`, replace a set that exists instead of refusing. It stays until the first
  /// `flush` or `close`.
  bool overwrite = false;
  /// Without it, flushed fields survive a killed job, but not a failed machine.
  bool sync = true;
  /// A thread of the writer's own does the writing, and `write` only stages the field.
  bool asynchronous = false;
  /// The bound on each rank's staged bytes, from 4 KiB. `write` blocks while it is reached.
  std::int64_t staging_bytes = std::int64_t{256} << 20;
  /// The bound on each rank's other buffers, raised if it is below a few sites.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// At most this many ranks, evenly spread, read and write the part files; 0 is all.
  int io_ranks = 0;
};

/// For a FieldReader.
struct FieldReaderOptions {
  /// The bound on each rank's buffers, raised if it is below a few sites.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// At most this many ranks, evenly spread, read and write the part files; 0 is all.
  int io_ranks = 0;
};

/// How one field is stored. The set does not record it, so reading must say what writing said.
struct FieldForm {
  /// Each double of the elements is stored as a float.
  bool as_float = false;
  /// For `read_sparse`: the elements that a site must have. With 0, its size decides, and then
  /// floats pass for half as many doubles.
  int components = 0;
};

/// Where the bytes go that a repair or a truncation cuts.
struct FieldTailOptions {
  /// The folder in which their own folder is made; by default the set's.
  std::string save_to = {};
  /// They are not kept at all.
  bool drop = false;
};

/// For `check_fields`.
struct FieldVerifyOptions {
  /// Every field, or only the last.
  bool all = true;
  ProgressCallback progress = {};
};

/// Another name for FieldVerifyOptions.
using FieldCheckOptions = FieldVerifyOptions;

/// For `repair_fields`.
struct FieldRepairOptions {
  /// Also check every field's CRCs, and report those that fail. It changes nothing in what is cut.
  bool all = false;
  bool dry_run = false;
  /// Go on where flushed bytes are missing, or where the tail may hold good fields.
  bool force = false;
  ProgressCallback progress = {};
  FieldTailOptions tail = {};
};

/// For `dump_field`. All ranks pass the same ones.
struct FieldDumpOptions {
  bool overwrite = false;
  std::int64_t buffer_bytes = default_buffer_bytes;
  ProgressCallback progress = {};
};

/// For `repartition_fields`. All ranks pass the same ones.
struct FieldRepartitionOptions {
  /// Replace a set at the destination, which may be the source.
  bool overwrite = false;
  bool sync = true;
  std::int64_t buffer_bytes = default_buffer_bytes;
  ProgressCallback progress = {};
};

}  // namespace latkit::io
