// A read-only storage policy that shows numbered zip archives as the folders that they hold.
#pragma once

#include <latkit/io/storage/detail/archived_file.hpp>
#include <latkit/io/storage/detail/zip_directory.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// A file of a ZipStorage, plain or a member of an archive, with `size`, `read_at` and `prefetch`.
using ZipFile = detail::ArchivedFile;

/// A read-only storage policy that shows numbered zip archives as folders. The member "07/name" of
/// SET/07.zip appears as SET/07/name, unless a plain file has that path. Members are stored or
/// deflated. An archive must not change while the policy or a copy lives. Its members are local,
/// and throw an Error that names the path.
class ZipStorage {
 public:
  /// Reads the archives through POSIX.
  /// @tparam Inner Always the default; as a template it is compiled only where it is used.
  template <class Inner = PosixStorage>
  ZipStorage() : ZipStorage(detail::erase_storage(Inner())) {}
  /// @cond
  explicit ZipStorage(detail::StoragePointer inner) : inner_(std::move(inner)) {}

  // As GPT reads its container: A/B.zip may stand for any folder A/B, and the outermost one counts.
  static ZipStorage of_any_folder(detail::StoragePointer inner) {
    ZipStorage storage(std::move(inner));
    storage.takes_any_folder_ = true;
    return storage;
  }
  /// @endcond

  /// Reads the archives through the policy `inner`.
  template <ReadableStorage Inner>
  static ZipStorage over(Inner const& inner) {
    return ZipStorage(detail::erase_storage(inner));
  }

  /// Whether threads may use it at once, as the inner policy says.
  bool concurrent() const { return inner_->concurrent(); }
  /// Whether the inner policy calls MPI.
  bool uses_mpi() const { return inner_->uses_mpi(); }

  /// Opens `path` for reading.
  ZipFile open(std::string const& path) const {
    auto const* const member = inner_->exists(path) ? nullptr : find(path);
    if (member == nullptr) return ZipFile(inner_->open(path));
    auto archive = inner_->open(place_of(detail::parent_path(path)).archive);
    std::int64_t const offset =
        detail::zip::data_offset(*archive, detail::file_name(path), *member);
    if (member->method == 0) return {std::move(archive), offset, member->bytes};
    return {std::move(archive), offset, member->bytes,
            std::make_unique<detail::zip::Inflater>(path, offset, member->stored_bytes,
                                                    member->bytes, checkpoints_)};
  }

  /// What `path` leads to.
  PathKind kind(std::string const& path) const {
    PathKind const plain = inner_->kind(path);
    if (plain != PathKind::missing) return plain;
    if (!takes_any_folder_ && has_archive(path)) return PathKind::directory;
    if (find(path) != nullptr) return PathKind::file;
    return packed_entries(path, 1).empty() ? PathKind::missing : PathKind::directory;
  }

  /// The entries of the folder `path`. An archive appears both as a file and as a folder.
  std::vector<DirectoryEntry> list(std::string const& path) const {
    auto entries = packed_entries(path, std::numeric_limits<std::size_t>::max());
    if (place_of(path).archive.empty() || inner_->exists(path)) {
      for (DirectoryEntry const& entry : inner_->list(path)) {
        entries[entry.name] = entry;
        if (!detail::is_archive_name(entry.name) || entry.kind != PathKind::file) continue;
        std::string const folder = entry.name.substr(0, entry.name.size() - 4);
        entries.try_emplace(folder, DirectoryEntry{folder, PathKind::directory});
      }
    }
    std::vector<DirectoryEntry> result;
    result.reserve(entries.size());
    for (auto const& entry : entries) result.push_back(entry.second);
    return result;
  }

 private:
  struct Directories {
    std::mutex mutex;
    std::map<std::string, detail::zip::Directory> by_archive;
  };

  /// Where a folder's members would be.
  struct Place {
    /// Empty if nowhere.
    std::string archive;
    std::string prefix;
  };

  static std::string archive_of(std::string const& folder) {
    return detail::without_trailing_slashes(folder) + ".zip";
  }

  bool has_archive(std::string const& folder) const {
    return (takes_any_folder_ || detail::is_archive_name(detail::file_name(archive_of(folder)))) &&
           inner_->kind(archive_of(folder)) == PathKind::file;
  }

  Place place_of(std::string folder) const {
    Place place;
    for (std::string prefix; folder != detail::parent_path(folder);
         folder = detail::parent_path(folder)) {
      prefix.insert(0, detail::file_name(folder) + "/");
      if (has_archive(folder)) place = {archive_of(folder), prefix};
      if (!takes_any_folder_) break;
    }
    return place;
  }

  detail::zip::Directory const& directory(std::string const& archive) const {
    std::scoped_lock const guard(directories_->mutex);
    auto& known = directories_->by_archive;
    if (!known.contains(archive))
      known.emplace(archive, detail::zip::read_directory(*inner_->open(archive)));
    return known[archive];
  }

  detail::zip::Member const* find(std::string const& path) const {
    Place const place = place_of(detail::parent_path(path));
    if (place.archive.empty()) return nullptr;
    auto const& members = directory(place.archive);
    auto const found = members.find(place.prefix + detail::file_name(path));
    return found == members.end() ? nullptr : &found->second;
  }

  std::map<std::string, DirectoryEntry> packed_entries(std::string const& folder,
                                                       std::size_t most) const {
    std::map<std::string, DirectoryEntry> entries;
    auto const [archive, prefix] = place_of(folder);
    if (archive.empty()) return entries;
    auto const& members = directory(archive);
    for (auto member = members.lower_bound(prefix);
         member != members.end() && member->first.starts_with(prefix) && entries.size() < most;
         ++member) {
      std::size_t const slash = member->first.find('/', prefix.size());
      std::string const name = member->first.substr(prefix.size(), slash - prefix.size());
      bool const is_file = slash == std::string::npos;
      if (name.empty() || name == "." || name == ".." || (!is_file && !takes_any_folder_)) continue;
      entries.try_emplace(name,
                          DirectoryEntry{name, is_file ? PathKind::file : PathKind::directory});
    }
    return entries;
  }

  detail::StoragePointer inner_;
  bool takes_any_folder_ = false;
  std::shared_ptr<Directories> directories_ = detail::share_new<Directories>();
  std::shared_ptr<detail::zip::Checkpoints> checkpoints_ =
      detail::share_new<detail::zip::Checkpoints>();
};

}  // namespace latkit::io
