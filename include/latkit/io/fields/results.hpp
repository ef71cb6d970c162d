// What the calls on field sets return.
#pragma once

#include <array>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/index_state.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace latkit::io {

/// What is stored of one field, as `FieldReader::info` returns it.
struct FieldInfo {
  /// The name that it was written under.
  std::string name;
  /// It stores only selected sites.
  bool sparse = false;
  /// Its global lattice x, y, z, t.
  Coord<4> dims;
  /// How many sites are stored.
  std::int64_t sites = 0;
  /// The stored bytes of a site; 0 if no site is stored.
  std::int64_t site_bytes = 0;
};

/// One field in a set's list.
struct FieldEntry {
  /// The name that it was written under.
  std::string name;
  /// It stores only selected sites.
  bool sparse = false;
  /// Its global lattice x, y, z, t.
  Coord<4> dims;
  /// Its bytes in all files, without the headers.
  std::int64_t bytes = 0;
  /// Whether the headers that were read show damage. The CRCs are not checked.
  bool damaged = false;
};

/// The result of `read_field_set_info`.
struct FieldSetInfo {
  /// The set's folder.
  std::string path;
  /// The part files along x, y, z and t.
  Coord<4> layout;
  /// The set is in qar archives, and so cannot be changed.
  bool packed = false;
  /// Whether index.qar can be used.
  IndexState index = IndexState::absent;
  /// In stored order, with repeated names and damaged fields.
  std::vector<FieldEntry> fields;
  /// How many of them are known to be durable, if the set records that.
  std::optional<std::int64_t> flushed;
  /// The sizes of all part files together.
  std::int64_t bytes = 0;
  /// How many of those bytes follow the last whole field: the torn tail that a crash leaves.
  std::int64_t tail_bytes = 0;
  /// What the user should know, such as a torn tail or a stale index.
  std::vector<std::string> notices;
};

/// The result of `verify_fields`. Its members are local, and throw nothing.
struct FieldVerdict {
  /// The fields that were checked and are sound, in order; good ones after a damaged one count too.
  std::vector<std::string> good;
  /// The fields that failed their check, in order.
  std::vector<std::string> damaged;
  /// Each names a file and a cause. A torn tail is among them.
  std::vector<Error> damage;
  /// The rates and notices of the check.
  Report report;

  /// Whether no damage was found.
  bool ok() const { return damage.empty(); }
};

/// What a repair or truncation did, or would do.
struct FieldCut {
  /// The names of the fields that remain, in order.
  std::vector<std::string> kept;
  /// How many bytes were cut from all part files.
  std::int64_t bytes = 0;
  /// The folder that holds what was cut; empty if nothing was, or if it was dropped.
  std::string saved_in;
  /// Damage that remains among the kept fields.
  std::vector<Error> damage;
  /// What else the user should know.
  std::vector<std::string> notices;
};

/// What has become of a writer.
enum class WriterState {
  running,  ///< its process lives, on this machine
  gone,     ///< its process has ended; it blocks nobody
  unknown   ///< it is on another machine
};

/// The name of `state`. Local; throws nothing.
constexpr std::string_view to_string(WriterState state) {
  constexpr std::array<std::string_view, 3> names{"running", "gone", "unknown"};
  return names[static_cast<std::size_t>(state)];
}

/// A writer that has not closed its set.
struct FieldWriterInfo {
  /// The set's folder.
  std::string path;
  /// Its part files along x, y, z and t.
  Coord<4> layout;
  /// How many ranks the writer has.
  int ranks = 0;
  /// The machine of its rank 0.
  std::string host;
  /// The process id of its rank 0.
  int process = 0;
  /// Whether that process still runs.
  WriterState state = WriterState::running;
};

/// One line about `writer`. Local; throws nothing.
inline std::string to_string(FieldWriterInfo const& writer) {
  return detail::concat(writer.path, ": layout ", to_string(writer.layout), ", ", writer.ranks,
                        " ranks, process ", writer.process, " on ", writer.host, ", ",
                        to_string(writer.state));
}

}  // namespace latkit::io
