// A command that is told to stop first removes its drafts, and then dies of the same signal.
#pragma once

#include <atomic>
#include <csignal>
#include <latkit/io/storage/posix.hpp>

namespace latkit::cli {

/// 0 until one has been caught.
inline std::atomic<int>& caught_signal() {
  static constinit std::atomic<int> number = 0;
  return number;
}

/// A second Ctrl-C ends the program at once. A signal that is ignored, as under nohup, stays so.
inline void catch_signals() {
  for (int const number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int caught) { caught_signal() = caught; };
    action.sa_flags = number == SIGINT ? static_cast<int>(SA_RESTART | SA_RESETHAND) : SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

inline void throw_if_interrupted() {
  if (int const number = caught_signal(); number != 0) {
    throw Error(ErrorKind::io, "", "stopped by signal " + std::to_string(number));
  }
}

/// For calls that show no progress while they write.
struct InterruptibleStorage : io::PosixStorage {
  struct File : io::PosixFile {
    std::size_t write_at(std::int64_t offset, std::span<std::byte const> bytes) const {
      throw_if_interrupted();
      return PosixFile::write_at(offset, bytes);
    }
  };

  static File open_for_writing(std::string const& path, WriteMode mode) {
    return {PosixStorage::open_for_writing(path, mode)};
  }
};

inline void die_if_interrupted() {
  if (int const number = caught_signal(); number != 0) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace latkit::cli
