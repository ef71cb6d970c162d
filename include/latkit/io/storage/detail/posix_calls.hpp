// Helpers around system calls: their errors, interruptions, locks and limits.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <latkit/core/error.hpp>
#include <latkit/core/storage.hpp>
#include <system_error>

namespace latkit::detail {

[[noreturn]] inline void fail_errno(std::string const& path, std::string_view action) {
  int const code = errno;
  std::string const cause = concat("cannot ", action, ": ", std::generic_category().message(code));
  if (code == EAGAIN) throw TryAgain(path, cause);
  fail(ErrorKind::io, path, cause);
}

/// The system would take the first NUL for the end, and act on another file.
inline void refuse_nul(std::string const& path) {
  if (auto const nul = path.find('\0'); nul != std::string::npos) {
    fail(ErrorKind::usage, path.substr(0, nul), "the path goes on with a NUL character");
  }
}

inline char const* system_path(std::string const& path) {
  refuse_nul(path);
  return path.c_str();
}

/// What the symbolic link at `path` says; empty if there is none.
inline std::string link_target(std::string const& path) {
  std::string target(PATH_MAX, '\0');
  target.resize(std::max<ssize_t>(0, readlink(path.c_str(), target.data(), target.size())));
  return target;
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(Call const& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// Tries for an fcntl lock on `bytes` bytes, or all for 0. Returns 0 or errno.
inline int lock_range(int descriptor, short type, off_t offset, off_t bytes) {
#ifdef F_OFD_SETLK
  constexpr int command = F_OFD_SETLK;  // it belongs to the open file, and not to the process
#else
  constexpr int command = F_SETLK;
#endif
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = offset;
  range.l_len = bytes;
  return uninterrupted([&] { return fcntl(descriptor, command, &range); }) == 0 ? 0 : errno;
}

/// How many files one reader or writer may keep open, leaving room for others and for MPI.
inline std::size_t open_file_budget() {
  constexpr rlim_t most = 128;
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::min(most, limit.rlim_cur / 8) : most;
}

}  // namespace latkit::detail
