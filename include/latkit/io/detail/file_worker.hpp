// One thread's use of the storage: its open files, its gathered writes and its times.
#pragma once

#include <algorithm>
#include <cstring>
#include <ctime>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/detail/file_ranges.hpp>
#include <map>
#include <mutex>
#include <utility>

namespace latkit::detail {

/// Scratch memory that is no View, since sets of files are also opened and closed without Kokkos.
class HostBuffer {
 public:
  /// Aligned as a cache line. It keeps its contents unless it must grow.
  std::byte* at_least(std::int64_t bytes) {
    if (bytes > bytes_) {
      lines_ = std::make_unique_for_overwrite<Line[]>(divide_up(bytes, sizeof(Line)));
      bytes_ = bytes;
      prefer_huge_pages(lines_.get(), bytes);
    }
    return reinterpret_cast<std::byte*>(lines_.get());
  }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  std::unique_ptr<Line[]> lines_;
  std::int64_t bytes_ = 0;
};

class alignas(64) FileWorker {
 public:
  FileWorker(NumberedFiles const& files, std::mutex& handle_turn)
      : files_(files), handle_turn_(handle_turn) {}

  PhaseTimes times;
  Stopwatch clock;
  HostBuffer buffer;
  /// How many of its last reads waited for a disk or a network.
  int slow_reads = 0;
  /// Whether its last write did.
  bool wrote_slowly = false;
  std::size_t most_open_files = 1;

  /// Valid until the next call.
  AnyFile& file(int number) {
    if (auto const found = handles_.find(number); found != handles_.end()) return *found->second;
    // Files are visited in turn, so the highest one is needed again last.
    while (handles_.size() >= most_open_files) close_last();
    auto opened = files_.open(number);
    return *(handles_[number] = std::move(opened));
  }

  void read(FileRange const& range, std::byte* data) {
    AnyFile& source = file(range.file);
    double const busy_before = slow_reads > 0 ? busy_seconds() : 0;
    source.read(range.offset, std::span(data, range.bytes));
    double const seconds = clock.lap(times[Phase::read], range.bytes);
    bool const is_slow = seconds > cached_latency + static_cast<double>(range.bytes) / cached_rate;
    // A policy that inflates is slow too, but more readers would only add to its work.
    bool const has_waited =
        is_slow && (slow_reads == 0 || busy_seconds() - busy_before < seconds / 2);
    slow_reads = has_waited ? slow_reads + 1 : 0;
  }

  void write(FileRange const& range, std::byte const* data) {
    std::unique_lock turn(handle_turn_, std::defer_lock);
    if (files_.share_a_handle) turn.lock();
    file(range.file).write(range.offset, std::span(data, range.bytes));
    double const seconds = clock.lap(times[Phase::write], range.bytes);
    wrote_slowly = seconds > network_latency + static_cast<double>(range.bytes) / cached_rate;
  }

  /// Appends `range` to what is not written yet, and returns the place of its bytes: its own
  /// memory, or a part of `room`. What it does not continue is written first.
  std::byte* gather(FileRange const& range, std::byte* room) {
    if (!range.continues(unwritten_)) {
      write_gathered();
      unwritten_ = {range.file, range.offset, 0, range.memory};
    }
    buffer_ = room;
    unwritten_.bytes += range.bytes;
    return range.memory != nullptr ? range.memory : room + unwritten_.bytes - range.bytes;
  }

  /// Writes what has been gathered, up to the last offset that is a multiple of `alignment`.
  void write_gathered(std::int64_t alignment = 1) {
    std::int64_t const bytes =
        unwritten_.bytes - (unwritten_.offset + unwritten_.bytes) % alignment;
    if (bytes <= 0) return;
    bool const is_buffered = unwritten_.memory == nullptr;
    write({unwritten_.file, unwritten_.offset, bytes}, is_buffered ? buffer_ : unwritten_.memory);
    unwritten_.drop_front(bytes);
    if (is_buffered) std::memmove(buffer_, buffer_ + bytes, unwritten_.bytes);
  }

  /// Network file systems report errors, and show the data to other machines, on closing.
  void close_files() {
    while (!handles_.empty()) close_last();
  }

  /// After a failure: lets go of the files, and reports nothing more of them.
  void drop_files() { handles_.clear(); }

  /// Forgets what is not written, as after a failure.
  void drop_gathered() { unwritten_ = {}; }

 private:
  /// A read from the page cache does better than this, in seconds and in bytes a second.
  static constexpr double cached_latency = 50e-6;
  static constexpr double cached_rate = 2e9;
  static constexpr double network_latency = 500e-6;

  /// This thread's time on a core. It takes a system call, so it is read only after a slow read.
  static double busy_seconds() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  void close_last() {
    auto const last = handles_.extract(std::prev(handles_.end()));
    if (!files_.share_a_handle) last.mapped()->close();
  }

  NumberedFiles const& files_;
  std::mutex& handle_turn_;
  std::map<int, std::shared_ptr<AnyFile>> handles_;
  FileRange unwritten_;
  /// Holds those bytes, unless they have memory of their own.
  std::byte* buffer_ = nullptr;
};

}  // namespace latkit::detail
