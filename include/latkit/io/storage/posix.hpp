// The default storage policy: POSIX files.
#pragma once

#include <dirent.h>

#include <cstdio>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/io/storage/detail/posix_attributes.hpp>
#include <latkit/io/storage/posix_file.hpp>
#include <latkit/io/storage/posix_lock.hpp>
#include <memory>

namespace latkit::io {

/// The default storage policy: files through POSIX. Its members are local, and throw an Error that
/// names the path.
struct PosixStorage {
  /// Threads may use the policy at once, each with files of its own.
  static bool concurrent() { return true; }

  /// Opens `path` for reading.
  static PosixFile open(std::string const& path) { return {path, O_RDONLY}; }

  /// Opens `path` for reading and writing; `mode` says whether as a new file.
  static PosixFile open_for_writing(std::string const& path, WriteMode mode) {
    return {path, mode == WriteMode::create ? O_RDWR | O_CREAT | O_TRUNC : O_RDWR};
  }

  /// What `path` leads to, through any symbolic links.
  static PathKind kind(std::string const& path) {
    struct stat status{};
    if (stat(detail::system_path(path), &status) == 0) {
      return S_ISDIR(status.st_mode) ? PathKind::directory : PathKind::file;
    }
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP && errno != ENAMETOOLONG) {
      detail::fail_errno(path, "look up");
    }
    return PathKind::missing;
  }

  /// The entries of the folder `path`.
  static std::vector<DirectoryEntry> list(std::string const& path) {
    auto const close = [](DIR* opened) { closedir(opened); };
    std::unique_ptr<DIR, decltype(close)> const directory(opendir(detail::system_path(path)),
                                                          close);
    if (!directory) detail::fail_errno(path, "list");
    std::vector<DirectoryEntry> entries;
    while (true) {
      errno = 0;
      dirent const* const entry = readdir(directory.get());
      if (entry == nullptr && errno != 0) detail::fail_errno(path, "list");
      if (entry == nullptr) return entries;
      std::string const name = entry->d_name;
      if (name == "." || name == "..") continue;
      if (entry->d_type == DT_REG) {
        entries.push_back({name, PathKind::file, false});
        continue;
      }
      std::string const full = detail::concat(path, "/", name);
      struct stat status{};
      bool const is_link = lstat(full.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
      entries.push_back({name, kind(full), is_link});
    }
  }

  /// `path` made absolute, without symbolic links and "..", whether or not anything is there.
  static std::string canonical(std::string const& path) { return detail::posix::resolve(path); }

  /// A number that stays with the file or folder at `path` when it is renamed; 0 if nothing is
  /// there.
  static std::uint64_t identity(std::string const& path) { return detail::posix::identity(path); }

  /// What a writer must know before it replaces `path`.
  static PathStatus status(std::string const& path) { return detail::posix::status(path); }

  /// Gives `to` the mode, group, ACLs and extended attributes of `from`. Returns false if some
  /// could not be copied.
  static bool copy_attributes(std::string const& from, std::string const& to) {
    return detail::posix::copy_attributes(from, to);
  }

  /// Makes the folder `path` in one that exists. It is no error if it exists already.
  static void make_directory(std::string const& path) {
    if (mkdir(detail::system_path(path), 0777) == 0) return;
    int const code = errno;
    if (kind(path) == PathKind::directory) return;
    errno = code;
    detail::fail_errno(path, "create the folder");
  }

  /// Returns once the names in the folder `path` are on disk.
  static void sync_directory(std::string const& path) {
    PosixFile(path, O_RDONLY | O_DIRECTORY).sync();
  }

  /// Renames `from` as `to`, replacing a file or an empty folder there.
  static void rename(std::string const& from, std::string const& to) {
    if (std::rename(detail::system_path(from), detail::system_path(to)) != 0)
      detail::fail_errno(from, "rename to " + to);
  }

  /// Swaps the names `a` and `b` in one step. Returns false, having done nothing, where that is
  /// impossible.
  static bool exchange([[maybe_unused]] std::string const& a,
                       [[maybe_unused]] std::string const& b) {
#ifdef RENAME_EXCHANGE
    return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
    return false;
#endif
  }

  /// Removes the file, link or empty folder at `path`.
  static void remove(std::string const& path) {
    if (std::remove(detail::system_path(path)) != 0) detail::fail_errno(path, "remove");
  }

  /// Takes the lock whose file is `path`. Throws if another holds it.
  static PosixLock lock(std::string const& path) { return PosixLock(path); }
};

}  // namespace latkit::io

#ifdef LATKIT_SEPARATE_COMPILATION
extern template latkit::detail::StoragePointer latkit::detail::erase_storage(
    latkit::io::PosixStorage);
#endif
