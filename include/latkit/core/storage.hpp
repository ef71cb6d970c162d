// What readers and writers ask of a storage policy.
//
// A policy is a cheap handle that is copied freely. Every failure is a latkit::Error that names the
// path. docs/guide/storage.md describes each operation, and the optional ones.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <latkit/core/error.hpp>
#include <span>
#include <string>
#include <vector>

namespace latkit {

/// What a path leads to, through any symbolic links.
enum class PathKind {
  missing,   ///< nothing
  file,      ///< anything but a folder
  directory  ///< a folder
};

/// How `open_for_writing` treats a file.
enum class WriteMode {
  create,   ///< a new, empty file, replacing any of that name
  existing  ///< a file that exists, with its contents kept
};

/// One name in a folder.
struct DirectoryEntry {
  /// The name alone, without the folder's path.
  std::string name;
  /// What the name leads to, through a symbolic link if it is one.
  PathKind kind = PathKind::file;
  /// Whether the name itself is a symbolic link.
  bool is_link = false;
};

/// What a writer wants to know of a path. The defaults are those of an ordinary file of its own.
struct PathStatus {
  /// Tells file systems apart, on one machine.
  std::uint64_t device = 0;
  /// The path itself is a symbolic link.
  bool is_link = false;
  /// A device, a pipe or a socket.
  bool is_special = false;
  /// A file with further hard links.
  bool has_other_names = false;
  /// A folder that takes no new names, or a file that its owner has made read-only.
  bool is_protected = false;
  /// It cannot be renamed or replaced, as a mount point cannot.
  bool is_fixed = false;
};

/// A policy throws this from a call that has done nothing and may soon succeed, as for EAGAIN.
class TryAgain : public Error {
 public:
  /// An error of kind `io` about `path`, with `cause` saying what is in the way.
  TryAgain(std::string const& path, std::string const& cause) : Error(ErrorKind::io, path, cause) {}
};

/// An open file that a storage policy returns. `size()` is its length in bytes. `read_at(offset,
/// bytes)` returns how many it has read, which may be fewer than asked for, but is 0 only at the
/// end of the file.
template <class File>
concept ReadableFile =
    std::movable<File> && requires(File file, std::int64_t offset, std::span<std::byte> bytes) {
      { file.size() } -> std::convertible_to<std::int64_t>;
      { file.read_at(offset, bytes) } -> std::convertible_to<std::size_t>;
    };

/// An open file that can be changed too. `write_at(offset, bytes)` returns how many it has written,
/// which may be fewer than asked for. `truncate(size)` sets the length, `sync()` makes the contents
/// durable, and `close()` reports errors that come late.
template <class File>
concept WritableFile = ReadableFile<File> &&
                       requires(File file, std::int64_t offset, std::span<std::byte const> bytes) {
                         { file.write_at(offset, bytes) } -> std::convertible_to<std::size_t>;
                         file.truncate(offset);
                         file.sync();
                         file.close();
                       };

/// A storage policy that readers can use: it opens a file, says what a path leads to, and lists a
/// folder.
template <class S>
concept ReadableStorage = std::copyable<S> && requires(S storage, std::string const& path) {
  { storage.open(path) } -> ReadableFile;
  { storage.kind(path) } -> std::same_as<PathKind>;
  { storage.list(path) } -> std::same_as<std::vector<DirectoryEntry>>;
};

/// A storage policy that writers can use too. `make_directory` accepts a folder that exists, and
/// `remove` takes a file or an empty folder. `lock` returns an object that holds the lock, and
/// throws if another holds it.
template <class S>
concept Storage = ReadableStorage<S> && requires(S storage, std::string const& path) {
  { storage.open_for_writing(path, WriteMode::create) } -> WritableFile;
  storage.make_directory(path);
  storage.sync_directory(path);
  storage.rename(path, path);
  storage.remove(path);
  { storage.lock(path) } -> std::movable;
};

}  // namespace latkit
