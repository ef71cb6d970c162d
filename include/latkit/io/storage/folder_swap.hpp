// Replacing a folder so that a stop at any point leaves the old one or the whole new one.
//
// The new contents are written to FOLDER.latkit-new and exchanged with FOLDER. Where the file
// system has no exchange, FOLDER is renamed to FOLDER.latkit-old and then the new one takes its
// name. So if FOLDER is missing while both others exist, the new one is whole.
#pragma once

#include <functional>
#include <latkit/io/storage/any_storage.hpp>
#include <string>

namespace latkit::detail {

struct FolderNames {
  std::string target;
  std::string fresh = target + ".latkit-new";
  std::string old = target + ".latkit-old";
  std::string lock = target + ".latkit-lock";

  bool stopped_between_renames(AnyStorage const& storage) const {
    return !storage.exists(target) && storage.exists(old) && storage.exists(fresh);
  }
};

/// The folder from which to read `path`. It completes an interrupted swap, or where it cannot,
/// names the new folder.
inline std::string resolve_folder(AnyStorage const& storage, std::string const& path) {
  FolderNames const names{without_trailing_slashes(path)};
  if (!names.stopped_between_renames(storage)) return names.target;
  try {
    auto const lock = storage.lock(names.lock);
    if (names.stopped_between_renames(storage)) storage.rename(names.fresh, names.target);
    return names.target;
  } catch (Error const&) {
    return storage.exists(names.target) ? names.target : names.fresh;
  }
}

/// One replacement, run by one process. Dropping it before `commit` removes the new folder.
class FolderSwap {
 public:
  /// Whether an entry, by its path within the folder, is part of the format. Anything else is the
  /// user's, and moves to the new folder instead of being removed.
  using IsOwn = std::function<bool(std::string const& relative_path, PathKind kind)>;

  /// Takes the lock, clears up after an earlier stop, and creates the empty new folder.
  FolderSwap(StoragePointer storage, std::string const& path, IsOwn is_own, bool sync)
      : storage_(std::move(storage)),
        names_{storage_->canonical(path)},
        is_own_(std::move(is_own)),
        sync_(sync) {
    storage_->make_directories(parent_path(names_.target), sync_);
    lock_ = storage_->lock(names_.lock);
    if (names_.stopped_between_renames(*storage_)) storage_->rename(names_.fresh, names_.target);
    sync_parent();
    // In this order, a half-removed new folder is never taken for a whole one.
    if (discard(names_.old)) sync_parent();
    discard(names_.fresh);
    storage_->make_directory(names_.fresh);
  }

  FolderSwap(FolderSwap const&) = delete;
  FolderSwap& operator=(FolderSwap const&) = delete;

  ~FolderSwap() {
    try {
      if (!keep_fresh_) discard(names_.fresh);
    } catch (...) {  // NOLINT(bugprone-empty-catch): the next writer removes what is left
    }
  }

  std::string const& fresh_folder() const { return names_.fresh; }

  /// Puts the new folder in place. Returns a notice if the old one could not be removed.
  std::string commit() {
    if (sync_) storage_->sync_directory(names_.fresh);
    std::string leftover;
    if (!storage_->exists(names_.target)) {
      storage_->rename(names_.fresh, names_.target);
    } else if (storage_->exchange(names_.fresh, names_.target)) {
      leftover = names_.fresh;
    } else {
      rename_twice();
      leftover = names_.old;
    }
    // The old contents must stay until the swap is on disk.
    keep_fresh_ = true;
    sync_parent();
    try {
      if (!leftover.empty()) discard(leftover);
    } catch (Error const& error) {
      return concat("the old contents remain in ", leftover, ": ", error.what());
    }
    return {};
  }

 private:
  void sync_parent() const {
    if (sync_) storage_->sync_directory(parent_path(names_.target));
  }

  void rename_twice() {
    sync_parent();
    storage_->rename(names_.target, names_.old);
    keep_fresh_ = true;
    try {
      storage_->rename(names_.fresh, names_.target);
    } catch (Error const&) {
      storage_->rename(names_.old, names_.target);
      keep_fresh_ = false;
      throw;
    }
  }

  /// Removes a folder beside the target, if it exists, and says whether it did.
  bool discard(std::string const& folder) const {
    if (!storage_->exists(folder)) return false;
    empty_out(folder, "");
    storage_->remove(folder);
    return true;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the format's own folders
  void empty_out(std::string const& root, std::string const& prefix) const {
    for (DirectoryEntry const& entry : storage_->list(join_path(root, prefix))) {
      std::string const relative = prefix + entry.name;
      std::string const path = join_path(root, relative);
      if (is_own_(relative, entry.kind)) {
        if (entry.kind == PathKind::directory && !entry.is_link) empty_out(root, relative + "/");
        storage_->remove(path);
        continue;
      }
      std::string const kept = join_path(names_.target, relative);
      if (storage_->exists(kept)) {
        fail(ErrorKind::io, path, "is not latkit's to remove, and ", kept,
             " exists too; move one of them away");
      }
      storage_->make_directories(parent_path(kept), sync_);
      storage_->rename(path, kept);
    }
  }

  StoragePointer storage_;
  FolderNames names_;
  IsOwn is_own_;
  bool sync_;
  bool keep_fresh_ = false;
  std::shared_ptr<void> lock_;
};

}  // namespace latkit::detail
