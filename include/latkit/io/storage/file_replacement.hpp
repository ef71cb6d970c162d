// Replacing a file so that a stop at any point leaves the old one or the whole new one.
#pragma once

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

}  // namespace latkit::detail
