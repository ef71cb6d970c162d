// A writer's lock on a POSIX file system.
#pragma once

#include <sys/file.h>

#include <latkit/io/storage/detail/mount_table.hpp>
#include <latkit/io/storage/posix_file.hpp>
#include <memory>

namespace latkit::io {

/// A writer's lock, held until it is destroyed or its process dies. It removes its file on release.
/// Local.
class PosixLock {
 public:
  /// Locks the file `path`, which it creates if need be. Throws, without waiting, if another holds
  /// it.
  explicit PosixLock(std::string const& path) {
    // The previous holder may remove the file between our open and our lock.
    do {
      held_.reset();
      PosixFile file(path, O_RDWR | O_CREAT | O_NOFOLLOW);
      // After a crash, a colleague must be able to take it over.
      if (file.size() == 0) fchmod(file.descriptor(), 0666);
      is_effective_ = take(path, file.descriptor()) && !detail::has_local_locks(path);
      held_ = std::make_unique<Held>(path, std::move(file));
    } while (!held_->is_current());
  }

  /// False where the file system has no locks, or says that they do not reach other machines.
  bool is_effective() const { return is_effective_; }

 private:
  /// It takes both kinds: fcntl locks reach other machines on GPFS, and latkit 0.1 knows only
  /// flock. Returns whether either works here.
  static bool take(std::string const& path, int descriptor) {
    auto const by_flock = [=] { return flock(descriptor, LOCK_EX | LOCK_NB) == 0 ? 0 : errno; };
    auto const by_fcntl = [=] { return detail::lock_range(descriptor, F_WRLCK, 0, 0); };
    auto const is_taken = [](int code) { return code == EWOULDBLOCK || code == EACCES; };
    int const flock_code = by_flock();
    int fcntl_code = by_fcntl();
    if (flock_code == 0 && is_taken(fcntl_code)) {
      // NFS turns a flock into an fcntl lock, so the other holder may be this one.
      flock(descriptor, LOCK_UN);
      fcntl_code = by_fcntl();
      if (fcntl_code == 0) by_flock();
    }
    if (flock_code == EWOULDBLOCK || is_taken(fcntl_code)) {
      detail::fail(ErrorKind::io, path, "another writer holds the lock");
    }
    return flock_code == 0 || fcntl_code == 0;
  }

  struct Held {
    std::string path;
    PosixFile file;

    Held(std::string name, PosixFile opened) : path(std::move(name)), file(std::move(opened)) {}
    ~Held() {
      struct stat opened{};
      // A file with contents is somebody's own.
      if (is_current() && fstat(file.descriptor(), &opened) == 0 && opened.st_size == 0) {
        unlink(path.c_str());
      }
    }

    bool is_current() const {
      struct stat named{};
      struct stat opened{};
      return stat(path.c_str(), &named) == 0 && fstat(file.descriptor(), &opened) == 0 &&
             named.st_ino == opened.st_ino;
    }
  };

  std::unique_ptr<Held> held_;
  bool is_effective_ = false;
};

}  // namespace latkit::io
