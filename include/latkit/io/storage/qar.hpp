// A read-only storage policy that shows qar archives as the folders that they were packed from.
#pragma once

#include <latkit/io/storage/detail/archived_file.hpp>
#include <latkit/io/storage/detail/qar_format.hpp>
#include <latkit/io/storage/posix.hpp>
#include <map>
#include <mutex>

namespace latkit::io {

/// A file of a QarStorage, plain or a member of an archive, with `size`, `read_at` and `prefetch`.
using QarFile = detail::ArchivedFile;

/// A read-only storage policy that shows Qlattice's qar archives as folders. The member "b/c" of
/// A.qar, or of its volumes A.qar.v1 and on, appears as A/b/c unless a plain file has that path.
/// Archives may be nested. They must not change while the policy or a copy lives. Its members are
/// local, and throw an Error that names the path.
class QarStorage {
 public:
  /// Reads the archives through POSIX.
  /// @tparam Inner Always the default; as a template it is compiled only where it is used.
  template <class Inner = PosixStorage>
  QarStorage() : QarStorage(detail::erase_storage(Inner())) {}
  /// @cond
  explicit QarStorage(detail::StoragePointer inner) : inner_(std::move(inner)) {}
  /// @endcond

  /// Reads the archives through the policy `inner`.
  template <ReadableStorage Inner>
  static QarStorage over(Inner const& inner) {
    return QarStorage(detail::erase_storage(inner));
  }

  /// Whether threads may use it at once, as the inner policy says.
  bool concurrent() const { return inner_->concurrent(); }
  /// Whether the inner policy calls MPI.
  bool uses_mpi() const { return inner_->uses_mpi(); }

  /// Opens `path` for reading.
  QarFile open(std::string const& path) const {
    if (auto const* const member = inner_->exists(path) ? nullptr : find_member(absolute(path))) {
      return {inner_->open(member->file), member->offset, member->bytes};
    }
    return QarFile(inner_->open(path));
  }

  /// What `path` leads to.
  PathKind kind(std::string const& path) const {
    PathKind const plain = inner_->kind(path);
    if (plain != PathKind::missing) return plain;
    if (find_member(absolute(path)) != nullptr) return PathKind::file;
    return packed_entries(absolute(path), 1).empty() ? PathKind::missing : PathKind::directory;
  }

  /// The entries of the folder `path`. An archive appears both as a file and as a folder.
  std::vector<DirectoryEntry> list(std::string const& path) const {
    auto kinds = packed_entries(absolute(path), std::numeric_limits<std::size_t>::max());
    if (kinds.empty() || inner_->exists(path)) {
      for (DirectoryEntry const& entry : inner_->list(path)) kinds[entry.name] = entry.kind;
    }
    std::vector<DirectoryEntry> entries;
    for (auto const& [name, kind] : kinds) {
      entries.push_back({name, kind});
      if (kind != PathKind::file || !name.ends_with(".qar") || name.size() == 4) continue;
      std::string const folder = name.substr(0, name.size() - 4);
      if (!kinds.contains(folder)) entries.push_back({folder, PathKind::directory});
    }
    return entries;
  }

 private:
  /// Within a plain file.
  struct Extent {
    std::string file;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };
  using Archive = std::map<std::string, Extent>;

  struct Archives {
    std::recursive_mutex mutex;
    std::map<std::string, Archive> by_folder;
  };

  std::string absolute(std::string const& path) const {
    std::string const whole =
        path.starts_with('/') ? path : detail::join_path(inner_->canonical("."), path);
    return detail::follow_path(".", whole, [](std::string const&) { return std::string(); });
  }

  /// Calls `visit(archive, prefix)` for the archives of `folder` and its ancestors, the nearest
  /// first, until it returns true. `prefix` is that of the folder's members in the archive.
  template <class Visit>
  void for_each_archive(std::string folder, Visit const& visit) const {
    for (std::string prefix; folder != detail::parent_path(folder);
         folder = detail::parent_path(folder)) {
      if (visit(archive_of(folder), prefix)) return;
      prefix.insert(0, detail::file_name(folder) + "/");
    }
  }

  Extent const* find_member(std::string const& path) const {
    Extent const* member = nullptr;
    for_each_archive(detail::parent_path(path),
                     [&](Archive const& archive, std::string const& prefix) {
                       auto const found = archive.find(prefix + detail::file_name(path));
                       if (found != archive.end()) member = &found->second;
                       return member != nullptr;
                     });
    return member;
  }

  std::map<std::string, PathKind> packed_entries(std::string const& folder,
                                                 std::size_t most) const {
    std::map<std::string, PathKind> kinds;
    for_each_archive(folder, [&](Archive const& archive, std::string const& prefix) {
      for (auto member = archive.lower_bound(prefix);
           member != archive.end() && member->first.starts_with(prefix) && kinds.size() < most;
           ++member) {
        std::size_t const slash = member->first.find('/', prefix.size());
        std::string const name = member->first.substr(prefix.size(), slash - prefix.size());
        if (name.empty() || name == "." || name == "..") continue;
        kinds.try_emplace(name, slash == std::string::npos ? PathKind::file : PathKind::directory);
      }
      return false;
    });
    return kinds;
  }

  /// Empty if the folder has no archive. The recursion is as deep as the path.
  Archive const& archive_of(std::string const& folder) const {
    std::scoped_lock const guard(archives_->mutex);
    auto const known = archives_->by_folder.find(folder);
    if (known != archives_->by_folder.end()) return known->second;
    Archive archive;
    for (int volume = 0;; ++volume) {
      std::string const path = folder + (volume == 0 ? ".qar" : detail::concat(".qar.v", volume));
      bool const is_plain = inner_->kind(path) == PathKind::file;
      Extent const* const nested = is_plain ? nullptr : find_member(path);
      if (!is_plain && nested == nullptr) break;
      Extent const place = is_plain ? Extent{path} : *nested;
      auto opened = inner_->open(place.file);
      detail::FileModel<QarFile> file(
          path, is_plain ? QarFile(std::move(opened))
                         : QarFile(std::move(opened), place.offset, place.bytes));
      detail::ByteWindow window(file);
      detail::qar::for_each_member(window, [&](detail::qar::Member const& member) {
        archive.try_emplace(member.name,
                            Extent{place.file, place.offset + member.offset, member.bytes});
      });
    }
    return archives_->by_folder[folder] = std::move(archive);
  }

  detail::StoragePointer inner_;
  std::shared_ptr<Archives> archives_ = detail::share_new<Archives>();
};

}  // namespace latkit::io
