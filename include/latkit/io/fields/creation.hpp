// Making an empty set, and taking the lock of one that exists.
#pragma once

#include <latkit/io/fields/flush_mark.hpp>
#include <latkit/io/fields/location.hpp>

namespace latkit::detail::fieldset {

/// Held by rank 0 alone.
using SetLock = std::shared_ptr<void>;

inline SetLock lock_set(AnyStorage const& storage, std::string const& folder) {
  return storage.lock(join_path(folder, lock_name));
}

/// Collective. Finds a set that is to be changed, and locks it unless `lock` is held already.
inline Location locate_for_change(Communicator const& comm, StoragePointer const& storage,
                                  std::string const& path, SetLock& lock, int io_ranks = 0) {
  comm.on_root([&] {
    std::string const folder = resolve_folder(*storage, set_folder(*storage, path));
    if (!lock && holds_set(*storage, folder)) lock = lock_set(*storage, folder);
  });
  Location location(comm, storage, path, io_ranks);
  comm.collectively([&] {
    for (int const file : location.share_of_files()) {
      std::string const part = location.parts.path(file);
      if (!storage->exists(part) && location.files->exists(part)) {
        fail(ErrorKind::usage, path, "is packed in an archive, and so cannot be changed");
      }
    }
  });
  return location;
}

inline void require_possible_layout(std::string const& path, Coord<4> const& layout) {
  if (!is_possible_layout(layout)) {
    fail(ErrorKind::usage, path, "the layout ", to_string(layout), " must have from 1 to ",
         io::fields_max_files, " files");
  }
}

/// Collective. The folder exists, and holds no set. geon-info.txt comes last, and makes it one.
inline void create_empty_set(Communicator const& comm, AnyStorage const& storage,
                             PartGrid const& parts, bool sync, int io_ranks) {
  comm.on_root([&] {
    for (int folder = 0; folder < parts.folders(); ++folder) {
      storage.make_directory(parts.folder_path(folder));
    }
  });
  comm.in_turns(io_ranks, [&] {
    for (int file = comm.rank(); file < parts.files(); file += comm.size()) {
      storage.write_file(parts.path(file), {}, sync);
    }
  });
  comm.on_root([&] {
    for (int folder = 0; folder < parts.folders() && sync; ++folder) {
      storage.sync_directory(parts.folder_path(folder));
    }
    IndexWriter().rewrite(storage, parts, sync);
    write_mark(storage, parts, FlushMark(parts.files()), sync);
    storage.replace_file(parts.inside(geon_name), format_geon(parts.layout), sync);
    if (sync) storage.sync_directory(parts.folder);
  });
}

/// A new set that is built aside, and then takes the place of whatever set is at its path.
class Replacement {
 public:
  /// Collective. `old_lock` is that of the set to be replaced, if its folder exists.
  Replacement(Communicator comm, StoragePointer const& storage, std::string const& folder,
              Coord<4> const& layout, bool sync, SetLock old_lock, int io_ranks = 0)
      : comm_(std::move(comm)), parts_{{}, layout}, old_lock_(std::move(old_lock)) {
    comm_.on_root([&] {
      swap_ = std::make_unique<FolderSwap>(storage, folder, is_set_entry, sync);
      parts_.folder = swap_->fresh_folder();
    });
    comm_.broadcast(parts_.folder);
    create_empty_set(comm_, *storage, parts_, sync, io_ranks);
  }

  PartGrid const& parts() const { return parts_; }

  /// Collective. Adds a notice if the old set could not be removed.
  void commit(std::vector<std::string>& notices) {
    std::string left;
    comm_.on_root([&] {
      left = swap_->commit();
      swap_.reset();
      old_lock_.reset();
    });
    comm_.broadcast(left);
    if (!left.empty()) notices.push_back(left);
  }

 private:
  Communicator comm_;
  PartGrid parts_;
  SetLock old_lock_;
  std::unique_ptr<FolderSwap> swap_;
};

}  // namespace latkit::detail::fieldset
