// Options of the calls on field sets. All ranks pass the same ones.
#pragma once

#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <optional>
#include <string>

namespace latkit::io {

/// For a FieldWriter. All ranks pass the same ones.
struct FieldWriterOptions {
  /// Files along x, y, z and t. A new set needs it; one that is appended to keeps its own.
  std::optional<Coord<4>> layout = {};
  /// Continue a set that exists, and create one otherwise.
  bool append = false;
  /// Without `append`, replace a set that exists. Unlike in the other formats, the default is to
  /// refuse. The old set stays until the first `flush` or `close`.
  bool overwrite = false;
  /// Make `flush` and `close` wait until the fields are on disk. Without it, flushed fields survive
  /// a killed job, but not a failed machine.
  bool sync = true;
  /// Write in the background: `write` only copies the field aside, and one thread of the writer's
  /// own stores it. Errors come late: the next call throws them. `flush` and `close` wait for the
  /// thread, as `Pending::wait` does. The caller's MPI thread level is enough, unless the storage
  /// policy itself calls MPI.
  bool asynchronous = false;
  /// For `asynchronous`: the bound on each rank's bytes that wait to be written, from 4 KiB.
  /// `write` blocks while it is reached.
  std::int64_t staging_bytes = std::int64_t{256} << 20;
  /// The bound on each rank's other buffers in bytes, raised if it is below a few sites.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Only this many ranks at most, evenly spread, ever use the part files, and the others exchange
  /// data with them; 0 is all. In the other formats all ranks take turns instead.
  int io_ranks = 0;
};

/// For a FieldReader. All ranks pass the same ones.
struct FieldReaderOptions {
  /// The bound on each rank's buffers in bytes, raised if it is below a few sites.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Only this many ranks at most, evenly spread, ever use the part files, and the others exchange
  /// data with them; 0 is all. In the other formats all ranks take turns instead.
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
  /// They are not kept at all. It excludes `save_to`.
  bool drop = false;
};

/// For `verify_fields`. All ranks pass the same ones.
struct FieldVerifyOptions {
  /// Check every field; otherwise only the last.
  bool all = true;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
};

/// Another name for FieldVerifyOptions.
using FieldCheckOptions = FieldVerifyOptions;

/// For `repair_fields`. All ranks pass the same ones.
struct FieldRepairOptions {
  /// Also check every field's CRCs, and report those that fail. It changes nothing in what is cut.
  bool all = false;
  /// Only report what would be cut, and change nothing.
  bool dry_run = false;
  /// Go on where flushed bytes are missing, or where the tail may hold good fields.
  bool force = false;
  /// Told of this rank's progress in the check that `all` asks for.
  ProgressCallback progress = {};
  /// Where the bytes go that are cut.
  FieldTailOptions tail = {};
};

/// For `dump_field`. All ranks pass the same ones.
struct FieldDumpOptions {
  /// Replace arrays that exist. As everywhere for field sets, the default is to refuse.
  bool overwrite = false;
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
};

/// For `repartition_fields`. All ranks pass the same ones.
struct FieldRepartitionOptions {
  /// Replace a set at the destination, which may be the source. As everywhere for field sets, the
  /// default is to refuse.
  bool overwrite = false;
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// A bound on each rank's working memory, in bytes.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
};

}  // namespace latkit::io
