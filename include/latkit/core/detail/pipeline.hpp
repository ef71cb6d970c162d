// Moves data between host threads and a device without a barrier.
//
// The data is cut into batches. Each batch owns a slot, a pinned buffer, while it passes through a
// list of stages, such as read, checksum, upload and decode. Different batches are in different
// stages at once. Only the calling thread talks to the device, so Kokkos and its tools see no other
// thread. Nothing here knows a file format.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/detail/workers.hpp>
#include <mutex>
#include <optional>
#include <vector>

namespace latkit::detail {

/// The buffers and threads of a pipeline.
struct PipelineSize {
  /// So that one batch crosses the bus while the last is decoded and the next is being queued.
  static constexpr int most_streams = 3;
  /// A transfer of this size loses nothing to its start-up.
  static constexpr std::int64_t largest_slot = 4 << 20;

  int workers = 0;
  int slots = 1;
  /// Batches on the device at once.
  int streams = 1;
  std::int64_t slot_bytes = 0;

  /// Within `budget` bytes, counting a device buffer for each stream; but at least one slot and one
  /// stream of `smallest` bytes.
  static PipelineSize within(std::int64_t budget, std::int64_t smallest, int threads) {
    int const wanted = threads + 2 * most_streams + 1;
    auto const buffers = static_cast<int>(std::clamp<std::int64_t>(budget / smallest, 2, wanted));
    int const streams = std::clamp(buffers / 3, 1, most_streams);
    int const slots = buffers - streams;
    std::int64_t const bytes = std::max(smallest, std::min(budget / buffers, largest_slot));
    constexpr std::int64_t cache_line = 64;
    return {std::min(threads, slots), slots, streams, divide_up(bytes, cache_line) * cache_line};
  }
};

struct PipelineStage {
  /// Where it runs. The calling thread prefers its stages in this order.
  enum class Kind {
    launch,  ///< on the caller: queues work on a stream. The next stage must be a `wait`.
    caller,  ///< on the caller
    wait,    ///< on the caller: blocks until the batch's stream is idle
    workers  ///< on the other threads, for several batches at once
  };

  Kind kind;
  /// `worker` numbers the other threads; it is 0 on the caller.
  std::function<void(std::int64_t batch, int worker)> run;
};

/// Each stage starts its batches in order. Batch b has slot `b % slots` and stream `b % streams`.
class Pipeline {
 public:
  Pipeline(PipelineSize const& size, std::vector<PipelineStage> stages, std::int64_t batches)
      : size_(size), stages_(std::move(stages)), batches_(batches), started_(stages_.size()) {
    // With one batch nothing overlaps, so the caller does it all.
    if (batches <= 1) size_.workers = 0;
    for (int slot = 0; slot < size.slots; ++slot) turns_.push_back({slot, 0});
  }

  /// Blocks. After a stage has thrown no other starts, and the exception is rethrown. The streams
  /// may then still be busy.
  void run() {
    std::vector<std::jthread> threads;
    try {
      for (int worker = 0; worker < size_.workers; ++worker) {
        threads.push_back(start_thread([this, worker] { serve(false, worker); }));
      }
    } catch (...) {
      std::lock_guard const lock(mutex_);
      failure_ = std::current_exception();
    }
    serve(true, 0);
    threads.clear();
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  using Kind = PipelineStage::Kind;

  /// What a slot is waiting for, or is in.
  struct Turn {
    std::int64_t batch;
    std::size_t stage;

    bool operator==(Turn const&) const = default;
  };

  bool can_start(std::size_t stage) const {
    std::int64_t const batch = started_[stage];
    if (batch == batches_ || turns_[batch % size_.slots] != Turn{batch, stage}) return false;
    return stages_[stage].kind != Kind::launch || batch < started_[stage + 1] + size_.streams;
  }

  std::optional<std::size_t> next_stage(bool is_caller) const {
    std::optional<std::size_t> best;
    for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
      bool const for_caller = stages_[stage].kind != Kind::workers || size_.workers == 0;
      if (for_caller != is_caller || !can_start(stage)) continue;
      // Among equals the later stage wins, since it frees a slot sooner.
      if (!best || stages_[stage].kind <= stages_[*best].kind) best = stage;
    }
    return best;
  }

  /// Runs stages as they become ready, until all batches are through or one has failed.
  void serve(bool is_caller, int worker) {
    std::unique_lock lock(mutex_);
    while (!failure_ && finished_ < batches_) {
      auto const stage = next_stage(is_caller);
      if (!stage) {
        (is_caller ? caller_has_work_ : workers_have_work_).wait(lock);
        continue;
      }
      std::int64_t const batch = started_[*stage]++;
      wake_others();
      lock.unlock();
      std::exception_ptr thrown;
      try {
        stages_[*stage].run(batch, worker);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (!failure_) failure_ = thrown;
      pass_on(turns_[batch % size_.slots]);
    }
    caller_has_work_.notify_one();
    workers_have_work_.notify_all();
  }

  void pass_on(Turn& turn) {
    if (++turn.stage == stages_.size()) {
      turn = {turn.batch + size_.slots, 0};
      ++finished_;
    }
    wake_others();
  }

  void wake_others() {
    if (next_stage(true)) caller_has_work_.notify_one();
    if (next_stage(false)) workers_have_work_.notify_one();
  }

  PipelineSize size_;
  std::vector<PipelineStage> stages_;
  std::int64_t batches_;

  std::mutex mutex_;
  std::condition_variable caller_has_work_;
  std::condition_variable workers_have_work_;
  /// For each stage, the batches that it has begun.
  std::vector<std::int64_t> started_;
  std::vector<Turn> turns_;
  std::int64_t finished_ = 0;
  std::exception_ptr failure_;
};

/// The slots' memory, or the streams' on the device: buffers that batches take in turn.
template <MemorySpace Memory>
class BufferRing {
 public:
  /// Allocates only if it has too little.
  void resize(std::string const& label, std::int64_t buffers, std::int64_t bytes) {
    reserve(memory_, label, buffers * bytes);
    buffers_ = buffers;
    bytes_ = bytes;
  }

  std::byte* operator[](std::int64_t batch) const {
    return memory_.data() + batch % buffers_ * bytes_;
  }

 private:
  Kokkos::View<std::byte*, Memory> memory_;
  std::int64_t buffers_ = 1;
  std::int64_t bytes_ = 0;
};

/// Instances that batches take in turn. They do not wait for work that is queued on `exec`.
template <ExecutionSpace Exec>
class StreamRing {
 public:
  StreamRing(Exec const& exec, int streams) {
    if constexpr (HostExecutionSpace<Exec>) {
      streams_.assign(streams, exec);
    } else {
      streams_ = Kokkos::Experimental::partition_space(exec, std::vector<int>(streams, 1));
    }
  }

  Exec const& operator[](std::int64_t batch) const { return streams_[batch % streams_.size()]; }

  void fence(std::string const& reason) const {
    for (Exec const& stream : streams_) stream.fence(reason);
  }

 private:
  std::vector<Exec> streams_;
};

/// The device's side of a pipeline whose batches pass through device buffers.
template <ExecutionSpace Exec>
struct DeviceStreams {
  StreamRing<Exec> streams;
  BufferRing<typename Exec::memory_space> buffers;

  DeviceStreams(Exec const& exec, PipelineSize const& size) : streams(exec, size.streams) {
    buffers.resize("latkit::pipeline::device", size.streams, size.slot_bytes);
  }
};

}  // namespace latkit::detail
