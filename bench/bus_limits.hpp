// The limits of moving files to and from a GPU: reading or writing, and the transfer over the bus.
#pragma once

#include <latkit/core/detail/pipeline.hpp>

#include "limits.hpp"

namespace latkit::bench {

inline constexpr char const* read_and_upload = "read the same files + upload them";
inline constexpr char const* download_and_write = "download as many bytes + write them";

/// Each host thread has two pinned buffers, with a stream and a device buffer each, and uses them
/// in turn. So its file access overlaps its transfers, and no thread waits for another.
class BusLanes {
 public:
  BusLanes() {
    pinned_.resize("bench::pinned", 2 * workers_.count(), largest_step);
    device_.resize("bench::device", 2 * workers_.count(), largest_step);
  }

  void read(FileRanges const& ranges, std::int64_t step) const {
    workers_.run("bench::limit", workers_.count(), [&](int thread) {
      int lane = 2 * thread;
      ranges.for_share(thread, workers_.count(), O_RDONLY, step,
                       [&](io::PosixFile const& file, std::int64_t offset, std::int64_t bytes) {
                         lane ^= 1;
                         read_all_of(file, offset, idle_buffer(lane, bytes));
                         detail::copy_between<Exec::memory_space, detail::PinnedSpace>(
                             streams_[lane], device_[lane], pinned_[lane], bytes);
                       });
    });
  }

  void write(FileRanges const& ranges, WriteForm const& form, bool sync) const {
    workers_.run("bench::limit", workers_.count(), [&](int thread) {
      int lane = 2 * thread;
      auto const download = [&](int to) {
        detail::copy_between<detail::PinnedSpace, Exec::memory_space>(streams_[to], pinned_[to],
                                                                      device_[to], form.step);
      };
      download(lane ^ 1);
      write_share(ranges, thread, workers_.count(), form, sync, [&](std::int64_t bytes) {
        download(lane);
        lane ^= 1;
        return idle_buffer(lane, bytes);
      });
    });
  }

 private:
  Bytes idle_buffer(int lane, std::int64_t bytes) const {
    streams_[lane].fence("bench: the host uses the pinned buffer next");
    return {pinned_[lane], static_cast<std::size_t>(bytes)};
  }

  detail::HostWorkers workers_ = detail::HostWorkers::separate(detail::HostWorkers(Exec()).count());
  detail::StreamRing<Exec> streams_{Exec(), 2 * workers_.count()};
  detail::BufferRing<detail::PinnedSpace> pinned_;
  detail::BufferRing<Exec::memory_space> device_;
};

inline std::vector<Step> upload_limits(FileRanges const& ranges) {
  std::vector<Step> forms;
  for (BusLanes const lanes; std::int64_t const step : {512 << 10, 1 << 20, 4 << 20}) {
    forms.emplace_back([=] { lanes.read(ranges, step); });
  }
  return forms;
}

inline std::vector<Step> download_limits(FileRanges const& ranges, bool sync) {
  std::vector<Step> forms;
  forms.reserve(write_forms.size());
  for (BusLanes const lanes; WriteForm const form : write_forms) {
    forms.emplace_back([=] { lanes.write(ranges, form, sync); });
  }
  return forms;
}

}  // namespace latkit::bench
