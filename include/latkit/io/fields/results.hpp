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

/// What is stored of one field.
struct FieldInfo {
  std::string name;
  bool sparse = false;
  Coord<4> dims;
  /// How many are stored.
  std::int64_t sites = 0;
  /// 0 if no site is stored.
  std::int64_t site_bytes = 0;
};

/// One field in a set's list.
struct FieldEntry {
  std::string name;
  bool sparse = false;
  Coord<4> dims;
  /// Of its payloads in all files.
  std::int64_t bytes = 0;
  /// As far as the headers that were read show.
  bool damaged = false;
};

/// The result of `read_field_set_info`.
struct FieldSetInfo {
  /// The set's folder.
  std::string path;
  Coord<4> layout;
  bool packed = false;
  IndexState index = IndexState::absent;
  std::vector<FieldEntry> fields;
  /// How many of them are known to be durable, if the set records that.
  std::optional<std::int64_t> flushed;
  /// Of all part files, and of what follows the last whole field in them.
  std::int64_t bytes = 0;
  std::int64_t tail_bytes = 0;
  std::vector<std::string> notices;
};

/// The result of `check_fields`. Its members are local, and throw nothing.
struct FieldVerdict {
  /// The fields that were checked and are sound, in order; good ones after a damaged one count too.
  std::vector<std::string> good;
  std::vector<std::string> damaged;
  /// Each names a file and a cause. A torn tail is among them.
  std::vector<Error> damage;
  Report report;

  bool ok() const { return damage.empty(); }
};

/// What a repair or truncation did, or would do.
struct FieldCut {
  std::vector<std::string> kept;
  std::int64_t bytes = 0;
  /// The folder that holds what was cut; empty if nothing was, or if it was dropped.
  std::string saved_in;
  /// Damage that remains among the kept fields.
  std::vector<Error> damage;
  std::vector<std::string> notices;
};

/// What has become of a writer.
enum class WriterState {
  running,
  gone,    ///< its process has ended; it blocks nobody
  unknown  ///< it is on another machine
};

/// Its name. Local; throws nothing.
constexpr std::string_view to_string(WriterState state) {
  constexpr std::array<std::string_view, 3> names{"running", "gone", "unknown"};
  return names[static_cast<std::size_t>(state)];
}

/// A writer that has not closed its set.
struct FieldWriterInfo {
  std::string path;
  Coord<4> layout;
  int ranks = 0;
  /// Of its rank 0.
  std::string host;
  int process = 0;
  WriterState state = WriterState::running;
};

/// One line about it. Local; throws nothing.
inline std::string to_string(FieldWriterInfo const& writer) {
  return detail::concat(writer.path, ": layout ", to_string(writer.layout), ", ", writer.ranks,
                        " ranks, process ", writer.process, " on ", writer.host, ", ",
                        to_string(writer.state));
}

}  // namespace latkit::io
