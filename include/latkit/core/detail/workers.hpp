// Host threads for work that is not a data-parallel kernel: system calls and checksums.
#pragma once

#if defined(_OPENMP) && defined(__linux__)
#include <omp.h>
#include <sched.h>
#endif

#include <Kokkos_Core.hpp>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <latkit/core/concepts.hpp>
#include <latkit/core/coordinates.hpp>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace latkit::detail {

/// Lets the calling thread run on any of OpenMP's places. A new thread inherits its parent's
/// binding, which OMP_PROC_BIND makes a single core.
inline void use_all_places() {
#if defined(_OPENMP) && defined(__linux__)
  cpu_set_t cores;
  CPU_ZERO(&cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> numbers(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, numbers.data());
    for (int const number : numbers) CPU_SET(number, &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof(cores), &cores);
#endif
}

/// A thread beside those of the execution spaces.
inline std::jthread start_thread(std::function<void()> work) {
  return std::jthread([work = std::move(work)] {
    use_all_places();
    work();
  });
}

/// The threads of a host execution space, behind an interface that is not a template.
class HostWorkers {
 public:
  using Task = std::function<void(int worker)>;

  /// The calling thread alone.
  HostWorkers() = default;

  /// The threads of `exec`, or of the default host space if `exec` is a device.
  template <ExecutionSpace Exec>
  explicit HostWorkers(Exec const& exec) {
    auto const host = space_reaching<Kokkos::HostSpace>(exec);
    count_ = host.concurrency();
    launch_ = [host](std::string const& label, int count, Task const& task) {
      Kokkos::parallel_for(label, Range<std::remove_const_t<decltype(host)>>(host, 0, count),
                           [&task](std::int64_t worker) { task(static_cast<int>(worker)); });
      host.fence("latkit::workers: the caller reads their results");
    };
  }

  /// Threads of its own, for work beside the execution space's.
  static HostWorkers separate(int threads) {
    HostWorkers workers;
    workers.count_ = threads;
    workers.launch_ = [](std::string const& /*label*/, int count, Task const& task) {
      std::vector<std::jthread> others;
      for (int worker = 1; worker < count; ++worker) {
        others.push_back(start_thread([&task, worker] { task(worker); }));
      }
      task(0);
    };
    return workers;
  }

  int count() const { return count_; }

  /// Runs `task` once for each of `count` workers, and rethrows the lowest one's exception.
  void run(std::string const& label, int count, Task const& task) const {
    if (count == 1) return task(0);
    std::vector<std::exception_ptr> failures(count);
    launch_(label, count, [&](int worker) {
      try {
        task(worker);
      } catch (...) {
        failures[worker] = std::current_exception();
      }
    });
    for (auto const& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

 private:
  int count_ = 1;
  std::function<void(std::string const&, int, Task const&)> launch_;
};

/// Gives each worker a contiguous share of a range, then lets it help with the others' shares.
/// Workers thus mostly stay in different files and read them in order.
class WorkQueue {
 public:
  WorkQueue(std::int64_t items, int workers) : shares_(workers) {
    for (int worker = 0; worker < workers; ++worker) {
      shares_[worker].next = share_start(items, worker, workers);
      shares_[worker].end = share_start(items, worker + 1, workers);
    }
  }

  /// The first of up to `count` consecutive items, and how many they are.
  std::pair<std::int64_t, std::int64_t> take_several(int worker, int count) {
    for (std::size_t step = 0; step < shares_.size(); ++step) {
      Share& share = shares_[(worker + step) % shares_.size()];
      if (share.next >= share.end) continue;
      std::int64_t const first = share.next.fetch_add(count);
      if (first < share.end) return {first, std::min<std::int64_t>(count, share.end - first)};
    }
    return {0, 0};
  }

  std::optional<std::int64_t> take(int worker) {
    auto const [item, count] = take_several(worker, 1);
    return count > 0 ? std::optional(item) : std::nullopt;
  }

  /// While no worker takes any.
  std::int64_t remaining() const {
    std::int64_t items = 0;
    for (Share const& share : shares_) items += std::max<std::int64_t>(0, share.end - share.next);
    return items;
  }

  /// Nothing more is handed out.
  void cancel() {
    for (Share& share : shares_) share.next = share.end;
  }

 private:
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end = 0;
  };
  std::vector<Share> shares_;
};

}  // namespace latkit::detail
