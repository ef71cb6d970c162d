// The default storage policy: POSIX files.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <latkit/core/error.hpp>
#include <latkit/core/storage.hpp>
#include <memory>
#include <system_error>
#include <utility>

namespace latkit {
namespace detail {

[[noreturn]] inline void fail_errno(std::string const& path, std::string_view action) {
  int const code = errno;
  fail(ErrorKind::io, path, "cannot ", action, ": ", std::generic_category().message(code));
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(Call const& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace detail

namespace io {

/// An open file. Its members are local, and throw an Error that names the path.
class PosixFile {
 public:
  /// O_NONBLOCK keeps a named pipe from blocking the open; it does not affect regular files.
  PosixFile(std::string path, int flags)
      : path_(std::move(path)), descriptor_(detail::uninterrupted([&] {
          return ::open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666);
        })) {
    if (descriptor_ < 0) detail::fail_errno(path_, "open");
  }

  PosixFile(PosixFile&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

  PosixFile& operator=(PosixFile&& other) noexcept {
    std::swap(path_, other.path_);
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }

  ~PosixFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  std::int64_t size() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) detail::fail_errno(path_, "get the size");
    if (!S_ISREG(status.st_mode)) detail::fail(ErrorKind::io, path_, "is not a regular file");
    return status.st_size;
  }

  std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
    auto const count = detail::uninterrupted(
        [&] { return pread(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count < 0) detail::fail_errno(path_, "read");
    return static_cast<std::size_t>(count);
  }

  /// Starts to bring a range into the page cache, and returns at once.
  void prefetch([[maybe_unused]] std::int64_t offset, [[maybe_unused]] std::int64_t bytes) const {
#ifdef POSIX_FADV_WILLNEED
    posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
#endif
  }

  std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) const {
    auto const count = detail::uninterrupted(
        [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count < 0) detail::fail_errno(path_, "write");
    return static_cast<std::size_t>(count);
  }

  void truncate(std::int64_t bytes) const {
    if (detail::uninterrupted([&] { return ftruncate(descriptor_, bytes); }) != 0) {
      detail::fail_errno(path_, "set the size");
    }
  }

  /// Sets space aside, so that a full disk shows at once and later writes are faster.
  void reserve(std::int64_t bytes) const { reserve_at(0, bytes); }

  void reserve_at([[maybe_unused]] std::int64_t offset, [[maybe_unused]] std::int64_t bytes) const {
#ifdef __linux__
    // Not posix_fallocate, which writes to every block where the file system cannot do this.
    if (detail::uninterrupted([&] { return fallocate(descriptor_, 0, offset, bytes); }) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
      detail::fail_errno(path_, detail::concat("reserve ", bytes, " bytes"));
    }
#endif
  }

  void sync() const {
    // EINVAL: this file system has nothing to sync, as some have not for folders.
    if (detail::uninterrupted([&] { return fsync(descriptor_); }) != 0 && errno != EINVAL) {
      detail::fail_errno(path_, "sync");
    }
  }

  void close() {
    if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
      detail::fail_errno(path_, "close");
    }
  }

 private:
  std::string path_;
  int descriptor_;
};

/// Held until it is destroyed or its process dies. It removes its file on release. Local. Taking it
/// throws if another holds it.
class PosixLock {
 public:
  explicit PosixLock(std::string const& path) {
    // The previous holder may remove the file between our open and our lock.
    do {
      held_.reset();
      PosixFile file(path, O_RDWR | O_CREAT);
      if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK)
          detail::fail(ErrorKind::io, path, "another writer holds the lock");
        // Lustre and NFS can be mounted without locks; writing must still work there.
        if (errno != ENOSYS && errno != ENOLCK && errno != EOPNOTSUPP) {
          detail::fail_errno(path, "lock");
        }
      }
      held_ = std::make_unique<Held>(path, std::move(file));
    } while (!held_->is_current());
  }

 private:
  struct Held {
    std::string path;
    PosixFile file;

    Held(std::string name, PosixFile opened) : path(std::move(name)), file(std::move(opened)) {}
    ~Held() {
      if (is_current()) unlink(path.c_str());
    }

    bool is_current() const {
      struct stat named{};
      struct stat opened{};
      return stat(path.c_str(), &named) == 0 && fstat(file.descriptor(), &opened) == 0 &&
             named.st_ino == opened.st_ino;
    }
  };

  std::unique_ptr<Held> held_;
};

/// Files through POSIX. Its members are local, and throw an Error that names the path.
struct PosixStorage {
  /// Threads may use the policy at once, each with files of its own.
  static bool concurrent() { return true; }

  static PosixFile open(std::string const& path) { return {path, O_RDONLY}; }

  static PosixFile open_for_writing(std::string const& path, WriteMode mode) {
    return {path, mode == WriteMode::create ? O_RDWR | O_CREAT | O_TRUNC : O_RDWR};
  }

  static PathKind kind(std::string const& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) == 0) {
      return S_ISDIR(status.st_mode) ? PathKind::directory : PathKind::file;
    }
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) detail::fail_errno(path, "look up");
    return PathKind::missing;
  }

  static std::vector<DirectoryEntry> list(std::string const& path) {
    auto const close = [](DIR* opened) { closedir(opened); };
    std::unique_ptr<DIR, decltype(close)> const directory(opendir(path.c_str()), close);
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

  /// The absolute path without symbolic links, or `path` itself if nothing is there.
  static std::string canonical(std::string const& path) {
    auto const release = [](char* text) { std::free(text); };
    std::unique_ptr<char, decltype(release)> const real(realpath(path.c_str(), nullptr), release);
    return real ? real.get() : path;
  }

  /// It is no error if the folder exists.
  static void make_directory(std::string const& path) {
    if (mkdir(path.c_str(), 0777) == 0) return;
    int const code = errno;
    if (kind(path) == PathKind::directory) return;
    errno = code;
    detail::fail_errno(path, "create the folder");
  }

  static void sync_directory(std::string const& path) {
    PosixFile(path, O_RDONLY | O_DIRECTORY).sync();
  }

  static void rename(std::string const& from, std::string const& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) detail::fail_errno(from, "rename to " + to);
  }

  /// Swaps two names in one step. Returns false, having done nothing, where that is impossible.
  static bool exchange([[maybe_unused]] std::string const& a,
                       [[maybe_unused]] std::string const& b) {
#ifdef RENAME_EXCHANGE
    return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
#else
    return false;
#endif
  }

  /// A file, a link or an empty folder.
  static void remove(std::string const& path) {
    if (std::remove(path.c_str()) != 0) detail::fail_errno(path, "remove");
  }

  static PosixLock lock(std::string const& path) { return PosixLock(path); }
};

}  // namespace io
}  // namespace latkit
