// How a writer announces itself: in its process's registry, and by a note in its set.
#pragma once

#include <unistd.h>

#include <latkit/io/fields/detail/location.hpp>
#include <latkit/io/fields/results.hpp>
#include <list>
#include <mutex>

namespace latkit::detail::fieldset {

/// Of the whole process. It holds text alone.
struct WriterRegistry {
  std::mutex mutex;
  std::list<io::FieldWriterInfo> writers;

  static std::shared_ptr<WriterRegistry> const& get() {
    static auto const registry = share_new<WriterRegistry>();
    return registry;
  }
};

/// Announces a writer for as long as it lives. The set is locked meanwhile.
class WriterNote {
 public:
  /// Collective. There is no note on disk while the set has no folder.
  WriterNote(Communicator const& comm, StoragePointer const& storage, PartGrid const& parts) {
    io::FieldWriterInfo writer{parts.folder, parts.layout, comm.size(), host_name(), getpid()};
    Ranks(comm).broadcast(writer.host, writer.process);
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
    // If it stays, the next writer replaces it.
    if (storage_) error_of([this] { storage_->remove(path_); });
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

}  // namespace latkit::detail::fieldset
