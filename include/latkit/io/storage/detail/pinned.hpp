// A storage that keeps to the set or file that a handle has opened, whatever becomes of its path.
#pragma once

#include <latkit/core/detail/ranks.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>

namespace latkit::detail {

/// Passes every call on, with relative paths that start where they did when it was made.
class AnchoredStorage : public AnyStorage {
 public:
  explicit AnchoredStorage(StoragePointer inner)
      : inner_(std::move(inner)), start_(working_folder()) {}

  bool concurrent() const override { return inner_->concurrent(); }
  bool uses_mpi() const override { return inner_->uses_mpi(); }
  std::string canonical(std::string const& path) const override {
    return inner_->canonical(anchored(path));
  }
  std::uint64_t identity(std::string const& path) const override {
    return inner_->identity(anchored(path));
  }
  PathStatus status(std::string const& path) const override {
    return inner_->status(anchored(path));
  }
  std::unique_ptr<AnyFile> open(std::string const& path) const override {
    return inner_->open(anchored(path));
  }
  PathKind kind(std::string const& path) const override { return inner_->kind(anchored(path)); }
  std::vector<DirectoryEntry> list(std::string const& path) const override {
    return inner_->list(anchored(path));
  }
  std::unique_ptr<AnyFile> open_for_writing(std::string const& path,
                                            WriteMode mode) const override {
    return inner_->open_for_writing(anchored(path), mode);
  }
  void make_directory(std::string const& path) const override {
    inner_->make_directory(anchored(path));
  }
  void sync_directory(std::string const& path) const override {
    inner_->sync_directory(anchored(path));
  }
  void rename(std::string const& from, std::string const& to) const override {
    inner_->rename(anchored(from), anchored(to));
  }
  bool exchange(std::string const& a, std::string const& b) const override {
    return inner_->exchange(anchored(a), anchored(b));
  }
  void remove(std::string const& path) const override { inner_->remove(anchored(path)); }
  AnyLock lock(std::string const& path) const override { return inner_->lock(anchored(path)); }
  bool copy_attributes(std::string const& from, std::string const& to) const override {
    return inner_->copy_attributes(anchored(from), anchored(to));
  }

 private:
  /// A policy with other names than paths may have none.
  std::string working_folder() const {
    std::string folder;
    error_of([&] { folder = inner_->canonical("."); });
    return folder;
  }

  /// Until the working folder changes, messages name a path as the user gave it.
  std::string anchored(std::string const& path) const {
    if (path.starts_with('/') || start_.empty() || working_folder() == start_) return path;
    return join_path(start_, path);
  }

  StoragePointer inner_;
  std::string start_;
};

/// Throws once its witness, a file that belongs to what was opened, is no longer at its path. It
/// looks after finding or opening anything, and before changing anything.
class PinnedStorage final : public AnchoredStorage {
 public:
  enum class Witness {
    identity,  ///< the same file must be there; a policy without identities is not checked
    name       ///< the name is unique, so any file will do
  };

  /// `subject` is for messages.
  PinnedStorage(StoragePointer inner, std::string subject, std::string witness, Witness by)
      : AnchoredStorage(std::move(inner)),
        subject_(std::move(subject)),
        witness_(std::move(witness)),
        identity_(identity(witness_)),
        is_by_name_(by == Witness::name && identity_ == 0) {}

  std::uint64_t witness_identity() const { return identity_; }

  /// A hash of the start and the end of the witness's first `bytes`; 0 if it has fewer.
  std::uint64_t witness_sample(std::int64_t bytes) const {
    if (witness_size() < bytes || bytes == 0) return 0;
    auto const file = open(witness_);
    std::vector<std::byte> start(std::min<std::int64_t>(bytes, 4096));
    std::vector<std::byte> end(start.size());
    file->read(0, start);
    file->read(bytes - std::ssize(end), end);
    return digest(start, end);
  }

  std::int64_t witness_size() const {
    return kind(witness_) == PathKind::file && !status(witness_).is_special ? open(witness_)->size()
                                                                            : 0;
  }

  void confirm() const {
    if (is_by_name_ ? AnchoredStorage::kind(witness_) == PathKind::file
                    : identity(witness_) == identity_) {
      return;
    }
    fail(ErrorKind::io, subject_,
         "has been moved, replaced or taken over by another writer since it was opened");
  }

  std::unique_ptr<AnyFile> open(std::string const& path) const override {
    return confirmed([&] { return AnchoredStorage::open(path); });
  }
  PathKind kind(std::string const& path) const override {
    PathKind const found = AnchoredStorage::kind(path);
    if (found == PathKind::missing) confirm();
    return found;
  }
  std::vector<DirectoryEntry> list(std::string const& path) const override {
    return confirmed([&] { return AnchoredStorage::list(path); });
  }
  std::unique_ptr<AnyFile> open_for_writing(std::string const& path,
                                            WriteMode mode) const override {
    if (mode == WriteMode::create) confirm();
    return confirmed([&] { return AnchoredStorage::open_for_writing(path, mode); });
  }
  void make_directory(std::string const& path) const override {
    confirm();
    AnchoredStorage::make_directory(path);
  }
  void rename(std::string const& from, std::string const& to) const override {
    confirm();
    AnchoredStorage::rename(from, to);
  }
  void remove(std::string const& path) const override {
    confirm();
    AnchoredStorage::remove(path);
  }

 private:
  /// A move also explains a failure better than the failure does.
  template <std::invocable Operation>
  std::invoke_result_t<Operation> confirmed(Operation const& operation) const {
    std::invoke_result_t<Operation> result;
    auto const failure = error_of([&] { result = operation(); });
    confirm();
    if (failure) throw Error(*failure);
    return result;
  }

  std::string subject_;
  std::string witness_;
  std::uint64_t identity_;
  bool is_by_name_;
};

using PinnedPointer = std::shared_ptr<PinnedStorage const>;

/// Pins `file`, or else the nearest archive or folder that would hold it.
inline PinnedPointer pin(StoragePointer const& storage, std::string const& subject,
                         std::string const& file) {
  auto const witness = [&] {
    for (std::string at = file; at != parent_path(at); at = parent_path(at)) {
      for (char const* const ending : {"", ".zip", ".qar"}) {
        if (storage->identity(at + ending) != 0) return at + ending;
      }
    }
    return file;
  };
  return share_new<PinnedStorage>(storage, subject, witness(), PinnedStorage::Witness::identity);
}

/// Collective. Rank 0 has `pinned` already. Throws unless the others find the same `file`: a
/// machine that caches names may still see one that has been moved away.
inline void pin_on_others(Ranks const& ranks, PinnedPointer& pinned, StoragePointer const& storage,
                          std::string const& subject, std::string const& file) {
  if (ranks.size() == 1) return;
  ranks.collectively([&] {
    if (!pinned) pinned = pin(storage, subject, file);
  });
  // Machines may number one file differently, and then its contents decide.
  std::uint64_t first_identity = pinned->witness_identity();
  ranks.broadcast(first_identity);
  bool const differs = pinned->witness_identity() != first_identity;
  if (ranks.reduce(std::int64_t{differs}, MPI_MAX) == 0) return;
  std::int64_t bytes = 0;
  std::uint64_t sample = 0;
  ranks.on_root([&] {
    bytes = pinned->witness_size();
    sample = pinned->witness_sample(bytes);
  });
  ranks.broadcast(bytes, sample);
  ranks.collectively([&] {
    if (ranks.rank() == 0) pinned->confirm();
    if (!differs || pinned->witness_sample(bytes) == sample) return;
    fail(ErrorKind::io, subject, "is not the same on rank ", ranks.rank(),
         " as on rank 0; if it has just been replaced, try again in a minute");
  });
}

/// Collective. A storage through which all ranks open one and the same file at `path`.
inline PinnedPointer pin_file(Ranks const& ranks, StoragePointer const& storage,
                              std::string const& path) {
  PinnedPointer pinned;
  ranks.on_root([&] { pinned = pin(storage, path, path); });
  pin_on_others(ranks, pinned, storage, path, path);
  return pinned;
}

inline void require_file(AnyStorage const& storage, std::string const& path) {
  PathKind const kind = storage.kind(path);
  if (kind == PathKind::missing) fail(ErrorKind::usage, path, "no such file");
  if (kind == PathKind::directory) fail(ErrorKind::usage, path, "is a folder, not a file");
  if (storage.status(path).is_special) fail(ErrorKind::usage, path, "is not a regular file");
}

}  // namespace latkit::detail
