// An open POSIX file.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <latkit/core/error.hpp>
#include <latkit/core/storage.hpp>
#include <latkit/io/storage/detail/posix_calls.hpp>
#include <utility>

namespace latkit::io {

/// An open file of a PosixStorage. Its members are local, and throw an Error that names the path.
class PosixFile {
 public:
  /// Opens `path` with the `flags` of POSIX's `open`.
  PosixFile(std::string path, int flags) : path_(std::move(path)) {
    // O_NONBLOCK keeps a named pipe from blocking the open. A lease, or a file that has been moved
    // to tape, must be waited for.
    descriptor_ = open_with(flags | O_NONBLOCK);
    if (descriptor_ < 0 && errno == EWOULDBLOCK) descriptor_ = open_with(flags);
    if (descriptor_ < 0) detail::fail_errno(path_, "open");
    fcntl(descriptor_, F_SETFL, flags);
  }

  /// Takes over the file of `other`.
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

  /// The file descriptor, which stays this object's; -1 once it is closed.
  int descriptor() const { return descriptor_; }

  /// The size in bytes. Throws unless it is a regular file.
  std::int64_t size() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) detail::fail_errno(path_, "get the size");
    if (!S_ISREG(status.st_mode)) detail::fail(ErrorKind::io, path_, "is not a regular file");
    return status.st_size;
  }

  /// Reads into `bytes` from `offset`. Returns how many it read: perhaps fewer, but 0 only at the
  /// end.
  std::size_t read_at(std::int64_t offset, std::span<std::byte> bytes) const {
    auto const count = detail::uninterrupted(
        [&] { return pread(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count < 0) detail::fail_errno(path_, "read");
    return static_cast<std::size_t>(count);
  }

  /// Starts to bring `bytes` bytes from `offset` into the page cache, and returns at once.
  void prefetch([[maybe_unused]] std::int64_t offset, [[maybe_unused]] std::int64_t bytes) const {
#ifdef POSIX_FADV_WILLNEED
    posix_fadvise(descriptor_, offset, bytes, POSIX_FADV_WILLNEED);
#endif
  }

  /// Writes `bytes` at `offset`. Returns how many it wrote, perhaps fewer.
  std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) const {
    auto const count = detail::uninterrupted(
        [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count < 0) detail::fail_errno(path_, "write");
    return static_cast<std::size_t>(count);
  }

  /// Lets other machines write other bytes of the same pages. Linux's NFS client writes back whole
  /// pages, unless the file has a lock or is written synchronously. The lock is a shared one, far
  /// beyond the data, so it holds nobody up.
  void share() {
    constexpr off_t far_byte = off_t{1} << 62;
    if (detail::lock_range(descriptor_, F_RDLCK, far_byte, 1) == ENOLCK) {
      *this = PosixFile(path_, O_RDWR | O_DSYNC);
    }
  }

  /// Sets the size to `bytes`.
  void truncate(std::int64_t bytes) const {
    if (detail::uninterrupted([&] { return ftruncate(descriptor_, bytes); }) != 0) {
      detail::fail_errno(path_, "set the size");
    }
  }

  /// Sets space aside for the first `bytes` bytes, so that a full disk shows at once and later
  /// writes are faster.
  void reserve(std::int64_t bytes) const { reserve_at(0, bytes); }

  /// The same for `bytes` bytes from `offset`. The file may grow.
  void reserve_at([[maybe_unused]] std::int64_t offset, [[maybe_unused]] std::int64_t bytes) const {
#ifdef __linux__
    // Not posix_fallocate, which writes to every block where the file system cannot do this.
    if (detail::uninterrupted([&] { return fallocate(descriptor_, 0, offset, bytes); }) != 0 &&
        (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) {
      detail::fail_errno(path_, detail::concat("reserve ", bytes, " bytes"));
    }
#endif
  }

  /// Returns once what was written is on disk.
  void sync() const {
    // EINVAL: this file system has nothing to sync, as some have not for folders.
    if (detail::uninterrupted([&] { return fsync(descriptor_); }) != 0 && errno != EINVAL) {
      detail::fail_errno(path_, "sync");
    }
  }

  /// Closes the file, and throws any error that came late. Closing again does nothing.
  void close() {
    if (descriptor_ >= 0 && ::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
      detail::fail_errno(path_, "close");
    }
  }

 private:
  int open_with(int flags) const {
    return detail::uninterrupted(
        [&] { return ::open(detail::system_path(path_), flags | O_CLOEXEC, 0666); });
  }

  std::string path_;
  int descriptor_ = -1;
};

}  // namespace latkit::io
