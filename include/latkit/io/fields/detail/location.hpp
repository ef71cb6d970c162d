// Finding a field set, plain or packed, and its layout.
#pragma once

#include <climits>
#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/set_format.hpp>
#include <latkit/io/storage/detail/pinned.hpp>
#include <latkit/io/storage/qar.hpp>
#include <numeric>

namespace latkit::detail::fieldset {

/// The set's folder, for a path to it, to its geon-info.txt or to its archive.
inline std::string set_folder(AnyStorage const& storage, std::string const& path) {
  if (path.empty()) fail_usage("the path of the set is empty");
  if (file_name(path) == geon_name) return parent_path(path);
  return without_qar_extension(storage, without_trailing_slashes(path));
}

/// Where a replacement stopped between its two renames, the whole new set is beside its place.
inline std::string folder_to_read(AnyStorage const& storage, std::string const& path) {
  return resolve_folder(storage, set_folder(storage, path), set_format, Unfinished::leave);
}

inline std::string first_part(std::string const& folder) {
  return PartGrid{folder, ones<4>}.path(0);
}

inline StoragePointer through_archives(StoragePointer const& storage) {
  return erase_storage(io::QarStorage(storage));
}

/// The same on every rank. Finding it writes nothing.
struct Location {
  Communicator comm;
  /// It keeps to the set that was found.
  PinnedPointer storage;
  /// For reading: it looks into archives too.
  StoragePointer files;
  PartGrid parts;
  bool packed = false;
  bool has_geon = true;
  /// See `io_stride`.
  int stride = 1;

  /// Collective. Unless all ranks give a `pinned` storage, the first part file identifies the set.
  Location(Communicator communicator, StoragePointer const& policy, std::string const& path,
           int io_ranks = 0, PinnedPointer pinned = {})
      : comm(std::move(communicator)), storage(std::move(pinned)) {
    comm.require_same(digest(path, io_ranks), "the path of a field set, or io_ranks");
    stride = io_stride(comm.size(), io_ranks);
    comm.on_root([&] {
      parts.folder = folder_to_read(*policy, path);
      if (!storage) storage = pin(policy, path, first_part(parts.folder));
      files = through_archives(storage);
      find(path);
    });
    comm.broadcast(parts.folder);
    pin_on_others(Ranks(comm), storage, policy, path, first_part(parts.folder));
    if (!files) files = through_archives(storage);
    Ranks(comm).broadcast(parts.layout, packed, has_geon);
  }

  /// This rank's share of the files, for work that does not depend on a lattice.
  std::vector<int> share_of_files(int most_ranks = INT_MAX) const {
    std::int64_t const ranks = std::min<std::int64_t>(most_ranks, divide_up(comm.size(), stride));
    int const turn = comm.rank() / stride;
    if (comm.rank() % stride != 0 || turn >= ranks) return {};
    auto const first = static_cast<int>(share_start(parts.files(), turn, ranks));
    std::vector<int> mine(share_start(parts.files(), turn + 1, ranks) - first);
    std::iota(mine.begin(), mine.end(), first);
    return mine;
  }

  /// Collective. An error for each of the first missing part files.
  std::vector<Error> missing_files() const {
    constexpr std::size_t most = 1000;
    std::vector<Error> missing;
    comm.collectively([&] {
      for (int const file : share_of_files()) {
        if (missing.size() * comm.size() >= most) break;
        if (!files->exists(parts.path(file))) {
          missing.emplace_back(ErrorKind::corrupt, parts.path(file), "is missing");
        }
      }
    });
    return comm.all_gather(missing);
  }

 private:
  /// The layout in the first header of the last or the first file of `layout`.
  std::optional<Coord<4>> layout_in_header(Coord<4> const& layout, bool last) const {
    PartGrid const grid{parts.folder, layout};
    std::string const path = grid.path(last ? grid.files() - 1 : 0);
    if (files->kind(path) != PathKind::file) return std::nullopt;
    auto const file = files->open(path);
    ByteWindow window(*file);
    Header const header = read_header(window, 0, std::nullopt);
    if (header.state < HeaderState::overlong) return std::nullopt;
    return header.layout;
  }

  void find(std::string const& path) {
    if (!holds_set(*files, parts.folder)) {
      fail(ErrorKind::usage, path,
           files->exists(parts.folder) ? "holds no field set: no geon-info.txt and no part files"
                                       : "does not exist");
    }
    std::string const geon = parts.inside(geon_name);
    has_geon = files->exists(geon);
    auto const recorded = layout_in_header(ones<4>, false);
    if (!has_geon && !recorded) fail(ErrorKind::corrupt, geon, "is missing");
    parts.layout = has_geon ? parse_geon(geon, files->read_file(geon, 1 << 20)) : *recorded;
    // One header may be damaged; it takes the first and the last file to contradict the text.
    if (recorded && *recorded != parts.layout && layout_in_header(*recorded, true) == recorded &&
        layout_in_header(parts.layout, true) != parts.layout) {
      fail(ErrorKind::corrupt, geon, "gives the layout ", to_string(parts.layout),
           ", but the part files were written with ", to_string(*recorded));
    }
    packed = !storage->exists(parts.path(0)) && files->exists(parts.path(0));
  }
};

}  // namespace latkit::detail::fieldset
