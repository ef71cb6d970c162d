// Who is writing to which sets: in this process, and by the notes that writers leave in their sets.
#pragma once

#include <unistd.h>

#include <latkit/io/fields/detail/location.hpp>
#include <list>
#include <mutex>

namespace latkit {
namespace io {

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

}  // namespace io

namespace detail::fieldset {

/// Of the whole process. It holds text alone.
struct WriterRegistry {
  std::mutex mutex;
  std::list<io::FieldWriterInfo> writers;

  static std::shared_ptr<WriterRegistry> const& get() {
    static auto const registry = std::make_shared<WriterRegistry>();
    return registry;
  }
};

/// Announces a writer for as long as it lives. The set is locked meanwhile.
class WriterNote {
 public:
  /// Collective. There is no note on disk while the set has no folder.
  WriterNote(Communicator const& comm, StoragePointer const& storage, PartGrid const& parts) {
    io::FieldWriterInfo writer{parts.folder, parts.layout, comm.size(), host_name(), getpid()};
    comm.broadcast(writer.host);
    comm.broadcast(writer.process);
    comm.on_root([&] {
      if (!storage->exists(parts.inside(geon_name))) return;
      path_ = parts.inside(writer_note_name);
      storage_ = storage;
      storage_->write_file(path_, concat(writer.ranks, " ", writer.process, " ", writer.host, "\n"),
                           false);
    });
    std::scoped_lock const guard(registry_->mutex);
    entry_ = registry_->writers.insert(registry_->writers.end(), writer);
  }

  WriterNote(WriterNote const&) = delete;
  WriterNote& operator=(WriterNote const&) = delete;

  ~WriterNote() {
    try {
      if (storage_) storage_->remove(path_);
    } catch (Error const&) {  // NOLINT(bugprone-empty-catch): the next writer replaces it
    }
    std::scoped_lock const guard(registry_->mutex);
    registry_->writers.erase(entry_);
  }

 private:
  std::shared_ptr<WriterRegistry> registry_ = WriterRegistry::get();
  std::list<io::FieldWriterInfo>::iterator entry_;
  StoragePointer storage_;
  std::string path_;
};

/// Nothing if the note is being written or removed just now.
inline std::optional<io::FieldWriterInfo> read_writer_note(AnyStorage const& storage,
                                                           std::string const& folder) try {
  std::string const note =
      normalize_text(storage.read_file(join_path(folder, writer_note_name), 4096));
  std::string const geon = join_path(folder, geon_name);
  io::FieldWriterInfo writer{folder, parse_geon(geon, storage.read_file(geon, 1 << 20))};
  std::string_view rest = trim(note);
  for (int* const number : {&writer.ranks, &writer.process}) {
    *number =
        static_cast<int>(std::min<std::int64_t>(qar::take_count(rest).value_or(0), INT32_MAX));
    if (*number == 0) return std::nullopt;
  }
  writer.host = trim(rest);
  if (writer.host != host_name()) {
    writer.state = io::WriterState::unknown;
  } else if (has_ended(writer.process)) {
    writer.state = io::WriterState::gone;
  }
  return writer;
} catch (Error const&) {
  return std::nullopt;
}

}  // namespace detail::fieldset

namespace io {

/// This process's open writers, oldest first. Local. Throws nothing.
inline std::vector<FieldWriterInfo> open_field_writers() {
  auto& registry = *detail::fieldset::WriterRegistry::get();
  std::scoped_lock const guard(registry.mutex);
  return {registry.writers.begin(), registry.writers.end()};
}

/// The writers, of any job, that have not closed a set at or below `folder`. Local; writes nothing.
/// Throws if the folder cannot be listed.
template <ReadableStorage S = PosixStorage>
std::vector<FieldWriterInfo> find_field_writers(std::string const& folder, S const& storage = S()) {
  using namespace detail::fieldset;
  auto const files = detail::erase_storage(storage);
  std::vector<std::string> folders{set_folder(*files, folder)};
  if (files->kind(folders[0]) != PathKind::directory) {
    detail::fail(ErrorKind::usage, folder, "is not a folder");
  }
  std::vector<FieldWriterInfo> writers;
  for (std::size_t next = 0; next < folders.size(); ++next) {
    std::string const here = folders[next];
    for (DirectoryEntry const& entry : files->list(here)) {
      if (entry.kind == PathKind::directory && !entry.is_link) {
        folders.push_back(detail::join_path(here, entry.name));
      } else if (entry.name == writer_note_name) {
        if (auto const writer = read_writer_note(*files, here)) writers.push_back(*writer);
      }
    }
  }
  return writers;
}

}  // namespace io
}  // namespace latkit
