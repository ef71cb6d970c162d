// One end of a pipe: standard input or output, or a FIFO.
#pragma once

#include <poll.h>
#include <sys/stat.h>

#include <latkit/core/report.hpp>
#include <latkit/io/detail/direction.hpp>
#include <latkit/io/storage/detail/posix_calls.hpp>
#include <span>

namespace latkit::detail::bricks {

/// All calls are local, and block.
class Pipe {
 public:
  /// Whether `path` is for this class. Standard input and output are, even if they lead to a file.
  static bool is_at(std::string const& path) {
    struct stat status{};
    return path == "-" || path == "/dev/null" || standard_descriptor(path) >= 0 ||
           (stat(system_path(path), &status) == 0 && S_ISFIFO(status.st_mode));
  }

  /// A path of an input that leads to the file, if any, that it is redirected from.
  static std::string place_of(std::string const& input) {
    return input == "-" ? "/dev/stdin" : input;
  }

  /// `waiting` is called now and then while the other end stalls, and may throw to stop. A FIFO is
  /// not opened until it is first used.
  Pipe(std::string const& path, Direction direction, ProgressCallback waiting)
      : is_input_(direction == Direction::load),
        name_(path != "-" ? path
              : is_input_ ? "standard input"
                          : "standard output"),
        descriptor_(path != "-" ? standard_descriptor(path)
                    : is_input_ ? STDIN_FILENO
                                : STDOUT_FILENO),
        is_own_(descriptor_ < 0),
        waiting_(std::move(waiting)) {
    if (!is_own_ && isatty(descriptor_) != 0)
      fail(ErrorKind::usage, name_, "is a terminal; redirect it, or name a file");
  }

  Pipe(Pipe const&) = delete;
  Pipe& operator=(Pipe const&) = delete;

  ~Pipe() {
    if (is_own_ && descriptor_ >= 0) ::close(descriptor_);
  }

  /// For messages.
  std::string const& name() const { return name_; }
  /// How many bytes have passed.
  int64_t position() const { return position_; }

  /// What `waiting` is told.
  Progress progress;

  /// Returns how many it has read, which is fewer than asked for only at the end.
  int64_t read(std::span<std::byte> bytes) {
    int64_t const start = position_;
    while (!bytes.empty() && !has_ended_) {
      auto const count = transfer("read", [&] {
        return ::read(descriptor_, bytes.data(), std::min(bytes.size(), most_at_once));
      });
      has_ended_ = count == 0;
      bytes = bytes.subspan(count);
    }
    return position_ - start;
  }

  /// Reads until `to` has `size` bytes, or the pipe ends. Memory grows only as bytes arrive.
  void extend(std::vector<std::byte>& to, int64_t size) {
    while (std::ssize(to) < size && !has_ended_) {
      std::size_t const old = to.size();
      to.resize(std::min<std::size_t>(size, old + most_at_once));
      to.resize(old + read(std::span(to).subspan(old)));
    }
  }

  /// Drops what comes before `offset`, or before the end.
  void skip_to(int64_t offset) {
    for (std::vector<std::byte> dropped; position_ < offset && !has_ended_; dropped.clear())
      extend(dropped, std::min<int64_t>(offset - position_, most_at_once));
  }

  /// Even with no bytes it opens a FIFO, whose reader would otherwise wait for ever.
  void write(std::span<std::byte const> bytes) {
    open();
    while (!bytes.empty()) {
      bytes = bytes.subspan(transfer("write", [&] {
        return ::write(descriptor_, bytes.data(), std::min(bytes.size(), most_at_once));
      }));
    }
  }

 private:
  static constexpr std::size_t most_at_once = 1 << 20;
  static constexpr int patience_milliseconds = 100;

  /// Negative for any other path.
  static int standard_descriptor(std::string const& path) {
    if (path == "/dev/stdin" || path == "/dev/fd/0") return STDIN_FILENO;
    return path == "/dev/stdout" || path == "/dev/fd/1" ? STDOUT_FILENO : -1;
  }

  void keep_waiting() const {
    if (waiting_) waiting_(progress);
  }

  /// A blocking open could not be stopped. ENXIO means that the FIFO has no reader yet.
  void open() {
    while (descriptor_ < 0) {
      descriptor_ =
          ::open(name_.c_str(), (is_input_ ? O_RDONLY : O_WRONLY) | O_NONBLOCK | O_CLOEXEC);
      if (descriptor_ >= 0) return;
      if (errno != ENXIO && errno != EINTR) fail_errno(name_, "open");
      poll(nullptr, 0, patience_milliseconds / 10);
      keep_waiting();
    }
  }

  /// Makes the system call once the pipe is ready for it, and returns its count of bytes.
  std::size_t transfer(std::string_view action, FunctionRef<ssize_t()> call) {
    open();
    for (;; keep_waiting()) {
      pollfd wanted{descriptor_, static_cast<short>(is_input_ ? POLLIN : POLLOUT), 0};
      int const ready = poll(&wanted, 1, patience_milliseconds);
      ssize_t const count = ready > 0 ? call() : -1;
      if (count >= 0) {
        position_ += count;
        return static_cast<std::size_t>(count);
      }
      if (ready != 0 && errno != EINTR && errno != EAGAIN) fail_errno(name_, action);
    }
  }

  bool is_input_;
  std::string name_;
  int descriptor_;
  bool is_own_;
  ProgressCallback waiting_;
  int64_t position_ = 0;
  bool has_ended_ = false;
};

}  // namespace latkit::detail::bricks
