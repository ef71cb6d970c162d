// A new field set, which is built aside and then takes its place.
#pragma once

#include <latkit/io/fields/detail/flush_mark.hpp>
#include <latkit/io/fields/detail/set_lock.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail::fieldset {

inline void require_possible_layout(std::string const& path, Coord<4> const& layout) {
  if (!is_possible_layout(layout)) {
    fail(ErrorKind::usage, path, "the layout ", to_string(layout), " must have from 1 to ",
         io::fields_max_files, " files");
  }
}

/// It starts empty. Dropping it before `commit` removes it.
class NewSet {
 public:
  /// Collective. Locks any set that it is to replace.
  NewSet(Communicator const& comm, StoragePointer const& storage, OutputRequest const& request,
         Coord<4> const& layout, SetPublication::Beside beside, int io_ranks = 0)
      : output_(
            Ranks(comm), storage, request, set_format,
            [&](SetPublication& place) { lock_old_set(storage, request, place); }, beside),
        parts_{output_.draft(), layout} {
    AnyStorage const& files = *output_.storage();
    comm.on_root([&] {
      for (int folder = 0; folder < parts_.folders(); ++folder) {
        files.make_directory(parts_.folder_path(folder));
      }
    });
    comm.in_turns(io_ranks, [&] {
      for (int file = comm.rank(); file < parts_.files(); file += comm.size()) {
        files.write_file(parts_.path(file), {}, request.sync);
      }
    });
    comm.on_root([&] {
      for (int folder = 0; folder < parts_.folders() && request.sync; ++folder) {
        files.sync_directory(parts_.folder_path(folder));
      }
      files.write_file(parts_.inside(index_name), qar::magic, request.sync);
      files.write_file(parts_.inside(mark_name), format_mark(FlushMark(parts_.files())),
                       request.sync);
      files.write_file(parts_.inside(geon_name), format_geon(layout), request.sync);
    });
  }

  /// Where, and through what, it is written.
  PartGrid const& parts() const { return parts_; }
  StoragePointer storage() const { return output_.storage(); }

  /// Collective, once the part files are closed and have these sizes. Adds to the notices.
  void commit(Offsets const& sizes, std::vector<std::string>& notices) {
    output_.commit(
        [&] {
          for (int file = 0; file < parts_.files(); ++file) {
            output_.storage()->check_size(parts_.path(file), sizes[file]);
          }
        },
        notices);
  }

 private:
  static void lock_old_set(StoragePointer const& storage, OutputRequest const& request,
                           SetPublication& place) {
    if (!place.replaces_set()) {
      if (!holds_set(*through_archives(storage), place.target())) return;
      if (!request.overwrite) {
        fail(ErrorKind::usage, request.path,
             "exists as an archive, and overwriting is not allowed");
      }
      return place.add_notice(request.path +
                              ": is now a folder, which hides the unchanged archive of that name");
    }
    auto const lock = share_new<SetLock>(storage, place.target());
    place.depend_on(lock->claim_name(), lock);
  }

  OutputSet output_;
  PartGrid parts_;
};

}  // namespace latkit::detail::fieldset
