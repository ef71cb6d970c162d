// Replacing a file so that a stop at any point leaves the old one or the whole new one.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/core/ranks.hpp>
#include <latkit/io/storage/any_storage.hpp>
#include <string>

namespace latkit::detail {

/// One replacement, run by one process. Dropping it before `commit` removes the new file.
class FileReplacement {
 public:
  /// Takes the lock. A link's target is replaced, not the link.
  FileReplacement(StoragePointer storage, std::string const& path, bool sync)
      : storage_(std::move(storage)), target_(storage_->canonical(path)), sync_(sync) {
    if (path.empty() || path.ends_with('/') || storage_->kind(target_) == PathKind::directory) {
      fail(ErrorKind::usage, path, "is a folder, not the name of a file");
    }
    storage_->make_directories(parent_path(target_), sync_);
    lock_ = storage_->lock(target_ + ".latkit-lock");
  }

  FileReplacement(FileReplacement const&) = delete;
  FileReplacement& operator=(FileReplacement const&) = delete;

  ~FileReplacement() {
    try {
      if (!committed_ && storage_->exists(fresh_path())) storage_->remove(fresh_path());
    } catch (...) {  // NOLINT(bugprone-empty-catch): the next writer replaces what is left
    }
  }

  /// Where the caller writes, and syncs, the new contents.
  std::string fresh_path() const { return target_ + ".latkit-new"; }

  void commit() {
    storage_->rename(fresh_path(), target_);
    committed_ = true;
    if (sync_) storage_->sync_directory(parent_path(target_));
  }

 private:
  StoragePointer storage_;
  std::string target_;
  bool sync_;
  bool committed_ = false;
  std::shared_ptr<void> lock_;
};

struct ReplaceOptions {
  bool sync = true;
  bool overwrite = true;
  int io_ranks = 0;
  /// Space to set aside for the new file, as rank 0 has it.
  std::int64_t bytes = 0;
};

/// Collective. `fill` writes a new file, which then takes the place of `path`. Returns the seconds
/// that this rank's sync took.
inline double replace_on_all(Ranks const& ranks, StoragePointer const& storage,
                             std::string const& path, ReplaceOptions const& options,
                             std::function<void(std::shared_ptr<AnyFile> const&)> const& fill) {
  ranks.require_same(digest(path, options.sync, options.overwrite, options.io_ranks),
                     "the path or options of a save");
  std::optional<FileReplacement> replacement;
  std::string fresh;
  std::shared_ptr<AnyFile> file;
  ranks.collectively([&] {
    if (ranks.rank() != 0) return;
    fresh = replacement.emplace(storage, path, options.sync).fresh_path();
    if (!options.overwrite && storage->exists(path)) {
      fail(ErrorKind::usage, path, "exists, and overwriting is not allowed");
    }
    file = storage->open_for_writing(fresh, WriteMode::create);
    if (options.bytes > 0) file->reserve(options.bytes);
  });
  ranks.broadcast(fresh);
  ranks.in_turns(options.io_ranks, [&] {
    if (!file) file = storage->open_for_writing(fresh, WriteMode::existing);
  });
  fill(file);
  double seconds = 0;
  ranks.in_turns(options.io_ranks, [&] {
    Stopwatch const clock;
    if (options.sync) file->sync();
    seconds = clock.seconds();
    file->close();
  });
  ranks.collectively([&] {
    if (replacement) replacement->commit();
    replacement.reset();
  });
  return seconds;
}

}  // namespace latkit::detail
