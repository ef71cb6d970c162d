// The right to change a field set in place.
//
// Beside the lock, its holder makes a claim: an empty file whose name is never used again. Every
// rank looks for that file before it changes anything, so a writer stops once its set has been
// moved, replaced or taken over. Without locks, a claim from another machine may be a running
// writer's. It is then marked as ousted, and before anything is appended, the set's files are
// replaced by copies that the other writer cannot reach.
#pragma once

#include <latkit/io/fields/detail/location.hpp>
#include <latkit/io/storage/detail/publication.hpp>

namespace latkit::detail::fieldset {

/// Rank 0's part. Its members are local.
class SetLock {
 public:
  /// Throws if a running writer has the set.
  SetLock(StoragePointer storage, std::string const& folder)
      : storage_(std::move(storage)),
        names_(SetFolder(*storage_, storage_->canonical(folder), set_format).inside()),
        folder_(parent_path(names_.target())),
        identity_(storage_->identity(folder_)),
        lock_(storage_->lock(join_path(folder_, lock_name))),
        // A copy of a set has its claim too, but that is not for this folder.
        role_(concat(claim_role, hex_digits(digest(identity_), 8))),
        claim_{*storage_, names_.name(role_, token_.text())} {
    storage_->write_file(claim_.path, {}, false);
    if (storage_->identity(folder_) != identity_) {
      fail(ErrorKind::io, folder, "another writer has just replaced it");
    }
    bool found_claim = false;
    for (Sibling const& sibling : names_.find(*storage_, PathKind::file)) {
      if (sibling.role == ousted_role) ousted_.push_back(sibling.path);
      if (!sibling.role.starts_with(claim_role) || sibling.path == claim_.path) continue;
      take_over(sibling);
      found_claim = true;
    }
    remove_leftovers(found_claim || is_contested());
  }

  std::string claim_name() const { return file_name(claim_.path); }
  bool is_effective() const { return lock_.is_effective; }

  /// Whether another writer may still have the set's files open.
  bool is_contested() const { return !ousted_.empty(); }

  /// Once those files have been replaced.
  void end_contest() {
    for (std::string const& path : std::exchange(ousted_, {})) storage_->remove(path);
  }

 private:
  static constexpr std::string_view claim_role = "claim";
  static constexpr std::string_view ousted_role = "ousted";

  struct Claim {
    AnyStorage const& storage;
    std::string path;

    ~Claim() {
      error_of([this] { storage.remove(path); });
    }
  };

  void take_over(Sibling const& claim) {
    if (owner_of(claim.token) == Owner::running && claim.role == role_) {
      fail(ErrorKind::io, join_path(folder_, lock_name), "another writer holds the lock");
    }
    if (owner_of(claim.token) == Owner::unknown && !lock_.is_effective) {
      storage_->rename(claim.path, ousted_.emplace_back(names_.name(ousted_role, claim.token)));
    } else {
      storage_->remove(claim.path);
    }
  }

  void remove_leftovers(bool also_among_parts) const {
    for (DirectoryEntry const& entry : storage_->list(folder_)) {
      std::string const path = join_path(folder_, entry.name);
      if (entry.kind == PathKind::file &&
          (is_side_draft(entry) || entry.name == writer_note_name)) {
        storage_->remove(path);
      }
      if (!also_among_parts || entry.kind != PathKind::directory || !is_part_folder(entry.name)) {
        continue;
      }
      for (DirectoryEntry const& inner : storage_->list(path)) {
        if (is_part_draft(inner)) storage_->remove(join_path(path, inner.name));
      }
    }
  }

  StoragePointer storage_;
  SiblingNames names_;
  std::string folder_;
  std::uint64_t identity_;
  AnyLock lock_;
  Token token_;
  std::string role_;
  Claim claim_;
  std::vector<std::string> ousted_;
};

/// Writes the bytes of `from` between `first` and `end` to the start of `to`, and closes that.
inline void copy_range(AnyFile& from, std::int64_t first, std::int64_t end, AnyFile& to) {
  constexpr std::int64_t step = 4 << 20;
  std::vector<std::byte> buffer(std::min(step, end - first));
  for (std::int64_t at = first; at < end; at += step) {
    auto const chunk = std::span(buffer).first(std::min(step, end - at));
    from.read(at, chunk);
    to.write(at - first, chunk);
  }
  to.sync();
  to.close();
}

/// Puts a new file with at most its first `bytes` at `path`. Other names and open handles of the
/// old one keep that as it is.
inline void replace_by_copy(AnyStorage const& storage, std::string const& path,
                            std::int64_t bytes = max_size) {
  Draft draft(storage, path);
  auto const old = storage.open(path);
  copy_range(*old, 0, std::min(bytes, old->size()), *draft.create());
  draft.commit();
  storage.sync_directory(parent_path(path));
}

/// A set that has been found and locked. Dropping it is local, and frees the set.
class LockedSet {
 public:
  /// Collective. Only to append does it need room for copies.
  LockedSet(Communicator const& comm, StoragePointer const& storage, std::string const& path,
            int io_ranks = 0, bool appends = false)
      : location_(comm, storage, path, io_ranks, lock(comm, storage, path)) {
    comm.collectively([&] {
      for (int const file : location_.share_of_files()) {
        std::string const part = location_.parts.path(file);
        if (!location_.storage->exists(part) && location_.files->exists(part)) {
          fail(ErrorKind::usage, path, "is packed in an archive, and so cannot be changed");
        }
      }
      if (comm.is_root() && !lock_) fail(ErrorKind::io, path, "another writer has just made it");
    });
    bool is_effective = lock_ && lock_->is_effective();
    bool is_contested = lock_ && lock_->is_contested();
    Ranks(comm).broadcast(is_effective, is_contested);
    if (!is_effective) notices_.push_back(no_locks_notice(path));
    if (is_contested && appends) shut_out_others();
  }

  Location const& location() const { return location_; }
  std::vector<std::string> const& notices() const { return notices_; }

 private:
  /// Returns nothing if there is no plain set.
  PinnedPointer lock(Communicator const& comm, StoragePointer const& storage,
                     std::string const& path) {
    comm.require_same(digest(path), "the path of a field set");
    std::string const claim = Ranks(comm).from_root([&] {
      std::string const folder =
          resolve_folder(*storage, set_folder(*storage, path), set_format, Unfinished::finish);
      if (!holds_set(*storage, folder)) return std::string();
      lock_ = std::make_unique<SetLock>(storage, folder);
      return join_path(folder, lock_->claim_name());
    });
    PinnedPointer pinned;
    comm.collectively([&] {
      if (claim.empty()) return;
      pinned = share_new<PinnedStorage>(storage, path, claim, PinnedStorage::Witness::name);
      pinned->confirm();
    });
    return pinned;
  }

  void shut_out_others() {
    auto const renew = [this](std::string const& path) {
      if (location_.storage->exists(path)) replace_by_copy(*location_.storage, path);
    };
    location_.comm.collectively([&] {
      for (int const file : location_.share_of_files()) renew(location_.parts.path(file));
    });
    location_.comm.on_root([&] {
      renew(location_.parts.inside(index_name));
      lock_->end_contest();
    });
    notices_.push_back(location_.parts.folder +
                       ": a writer on another machine had not closed it, and has been shut out");
  }

  /// On rank 0.
  std::unique_ptr<SetLock> lock_;
  Location location_;
  std::vector<std::string> notices_;
};

}  // namespace latkit::detail::fieldset
