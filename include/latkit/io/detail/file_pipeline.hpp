// The one pipeline between files and memory, on one rank:
//
//   load:  ranges -> read -> checksum -> codec
//   save:  ranges -> codec -> checksum -> write
//
// On a CPU each thread takes a range through all steps while it is in cache. Once reads are slow,
// many threads of the pipeline's own do so, and keep as many reads in flight. For a device, or a
// storage that only the caller may use, the steps are stages that batches of ranges pass.
#pragma once

#include <unistd.h>

#include <atomic>
#include <bit>
#include <deque>
#include <latkit/core/detail/pipeline.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/detail/file_worker.hpp>
#include <latkit/io/storage/detail/posix_calls.hpp>
#include <set>
#include <vector>

namespace latkit::detail {

/// All calls are local, and block.
class FilePipeline {
 public:
  /// So many reads are in flight on a slow storage, if the buffers allow it.
  static constexpr int most_readers = 32;

  struct Resources {
    HostWorkers workers;
    /// It is raised to a few times `smallest_range`.
    std::int64_t buffer_bytes;
    /// The format cannot cut its data into shorter ranges.
    std::int64_t smallest_range = 1;
    /// Use the stages even without a device.
    bool force_staging = false;
  };

  FilePipeline(Direction direction, NumberedFiles files, Resources resources)
      : loading_(direction == Direction::load), files_(std::move(files)) {
    set_resources(std::move(resources));
  }

  /// Between runs. Open files stay open.
  void set_resources(Resources resources) {
    resources_ = std::move(resources);
    // The host's threads have small buffers. The rest is for the ring, if that is ever needed.
    std::int64_t const own_bytes = resources_.buffer_bytes / 6;
    std::int64_t const ring_bytes = resources_.buffer_bytes - own_bytes;
    std::int64_t const smallest = resources_.smallest_range;
    host_threads_ = at_most(own_bytes / smallest, resources_.workers.count());
    std::int64_t const share = own_bytes / host_threads_;
    range_bytes_ = std::max(smallest, std::min(loading_ ? cached_bytes() : encode_bytes, share));
    write_bytes_ =
        std::min<std::int64_t>(most_write_bytes, std::bit_floor<std::uint64_t>(share | 1));
    // The page cache copies fastest from the L2 cache, while a network wants few, long writes.
    cached_write_bytes_ =
        std::min<std::int64_t>(write_bytes_, std::bit_floor<std::uint64_t>(cached_bytes()));
    ranges_per_read_ = at_most(std::min(long_read_bytes, ring_bytes / 8) / range_bytes_, 8);
    readers_ = at_most(ring_bytes / (ranges_per_read_ * range_bytes_), most_readers);
    group_bytes_ = std::min(long_read_bytes, ring_bytes / std::max(host_threads_, readers_));
    int const stage_threads =
        loading_ && files_.concurrent ? std::max(host_threads_, staged_readers) : host_threads_;
    ring_ =
        PipelineSize::within(ring_bytes, smallest + RangeBatch::description_bytes, stage_threads);
    use_threads(host_threads_);
  }

  /// For a format whose codec has threads of its own.
  FilePipeline(Direction direction, NumberedFiles files)
      : FilePipeline(direction, std::move(files), {{}, io::default_buffer_bytes}) {}

  /// The steps' `thread` is below this.
  static int most_threads(HostWorkers const& workers) {
    return std::max(workers.count() + 1, most_readers);
  }

  bool is_loading() const { return loading_; }
  int host_threads() const { return host_threads_; }
  PipelineSize const& ring() const { return ring_; }
  /// Whether the last run's reads waited for a disk or a network.
  bool is_slow() const { return is_slow_; }

  /// The longest range without memory of its own that `run` takes, and a good length for others.
  std::int64_t range_bytes(bool on_device = false) const {
    return is_staged(on_device) ? ring_.slot_bytes - RangeBatch::description_bytes : range_bytes_;
  }

  /// The same for ranges that the codec takes in groups. It may be below `smallest_range`.
  std::int64_t grouped_range_bytes(int group) const {
    if (group == 1) return range_bytes();
    return is_staged(false) ? ring_.slot_bytes / group - RangeBatch::description_bytes
                            : group_bytes_ / group;
  }

  /// Appends `next` in parts of that length. The first may lengthen a range that it continues.
  void append_ranges(std::vector<FileRange>& ranges, FileRange next) const {
    while (next.bytes > 0) {
      if (ranges.empty() || !next.continues(ranges.back()) || ranges.back().bytes == range_bytes())
        ranges.push_back({next.file, next.offset, 0, next.memory});
      std::int64_t const bytes = std::min(next.bytes, range_bytes() - ranges.back().bytes);
      ranges.back().bytes += bytes;
      next.drop_front(bytes);
    }
  }

  /// Reads or writes bytes of file 0, as they are stored.
  void move(std::int64_t offset, std::span<std::byte> memory, Meter* meter = nullptr) {
    std::vector<FileRange> ranges;
    append_ranges(ranges, {0, offset, std::ssize(memory), memory.data()});
    Meter uncounted;
    run(ranges, {}, meter != nullptr ? *meter : uncounted);
  }

  /// Moves `ranges`, which are best in the files' order, and reports their progress.
  void run(std::span<FileRange const> ranges, FormatSteps const& steps, Meter& meter) {
    if (ranges.empty()) return;
    if (!loading_) {
      for (FileRange const& range : ranges) unsynced_.insert(range.file);
    }
    for (FileWorker& worker : workers_) worker.drop_gathered();
    if (is_staged(steps.launch != nullptr)) return run_staged(ranges, steps, meter);
    run_fused(ranges, steps, meter);
  }

  /// The calling thread's handle, for a format's headers. It is valid until the next call.
  AnyFile& file(int number) {
    if (!loading_) unsynced_.insert(number);
    return workers_[0].file(number);
  }

  /// Hands all that was written to the file system.
  void close_files() {
    for (FileWorker& worker : workers_) worker.close_files();
  }

  /// After a failure.
  void drop_files() {
    for (FileWorker& worker : workers_) worker.drop_files();
  }

  /// Like `close_files`, and makes it durable. Each rank must, since other machines cannot flush
  /// its cache.
  void sync_files() {
    std::vector<int> const files(unsynced_.begin(), unsynced_.end());
    int const count = files_.concurrent ? at_most(std::ssize(files), host_threads_) : 1;
    resources_.workers.run("latkit::io::sync", count, [&](int thread) {
      for (std::size_t i = thread; i < files.size(); i += count)
        workers_[thread].file(files[i]).sync();
    });
    unsynced_.clear();
    close_files();
  }

 private:
  using Ranges = std::span<FileRange const>;

  /// A slow storage gets consecutive ranges in reads of this length.
  static constexpr std::int64_t long_read_bytes = 1 << 20;
  /// The page cache takes aligned writes of a power of two a quarter faster than others. Small
  /// ranges are gathered into such writes, so that little is left over to carry to the next.
  static constexpr std::int64_t most_write_bytes = 2 << 20;
  static constexpr std::int64_t encode_bytes = 128 << 10;
  static constexpr std::int64_t progress_step_bytes = 512 << 20;
  /// A device's batches are long, so fewer readers than `most_readers` hide the latency.
  static constexpr int staged_readers = 8;
  /// One slow read may be an accident of scheduling, but not so many in a row.
  static constexpr int slow_streak = 3;

  static int at_most(std::int64_t wanted, int limit) {
    return static_cast<int>(std::clamp<std::int64_t>(wanted, 1, limit));
  }

  /// What stays in the L2 cache beside its decoded values, within the lengths that read well.
  static std::int64_t cached_bytes() {
    std::int64_t bytes = 256 << 10;
#ifdef _SC_LEVEL2_CACHE_SIZE
    bytes = std::clamp<std::int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE) / 2, bytes, long_read_bytes);
#endif
    return bytes;
  }

  static bool needs_buffers(Ranges ranges) {
    return std::ranges::any_of(ranges, [](FileRange const& range) { return !range.memory; });
  }

  bool is_staged(bool on_device) const {
    return on_device || resources_.force_staging || !files_.concurrent;
  }

  Phase codec_phase(FormatSteps const& steps) const {
    return steps.codec_phase.value_or(loading_ ? Phase::decode : Phase::encode);
  }

  /// Gives each a worker, and a share of the files that the process may have open.
  void use_threads(int count) {
    while (std::ssize(workers_) < count) workers_.emplace_back(files_, handle_turn_);
    for (FileWorker& worker : workers_)
      worker.most_open_files = std::max<std::size_t>(1, open_files_ / workers_.size());
  }

  /// The steps between the file and the values that run on the host.
  void apply_steps(Ranges ranges, FormatSteps const& steps, std::size_t i, std::byte* data,
                   int thread) {
    FileWorker& worker = workers_[thread];
    std::int64_t const bytes = ranges[i].bytes;
    auto const apply = [&](FormatSteps::RangeStep const& step, Phase phase, int before, int count) {
      if (!step) return;
      step(i - before, std::span(data - before * bytes, count * bytes), thread);
      worker.clock.lap(worker.times[phase], count * bytes);
    };
    // A group is encoded before its first range, and decoded after its last.
    auto const member = static_cast<int>(i % steps.group);
    bool const converts = ranges[i].memory == nullptr && member == (loading_ ? steps.group - 1 : 0);
    if (converts && !loading_) apply(steps.codec, codec_phase(steps), member, steps.group);
    apply(steps.checksum, Phase::checksum, 0, 1);
    if (converts && loading_) apply(steps.codec, codec_phase(steps), member, steps.group);
  }

  /// Takes range `first` through all steps, and for a load those before `end` that continue it.
  /// Or takes the group that it starts. Returns the next range.
  std::size_t move_ranges(Ranges ranges, FormatSteps const& steps, std::size_t first,
                          std::size_t end, std::byte* buffer, int thread) {
    FileWorker& worker = workers_[thread];
    if (steps.group > 1) {
      move_batch(ranges, &steps, true, {0, first, end - first, buffer}, thread);
      return end;
    }
    if (!loading_) {
      apply_steps(ranges, steps, first, worker.gather(ranges[first], buffer), thread);
      worker.write_gathered(worker.wrote_slowly ? write_bytes_ : cached_write_bytes_);
      return first + 1;
    }
    FileRange joined = ranges[first];
    std::size_t next = first + 1;
    for (; next < end && ranges[next].continues(joined); ++next) joined.bytes += ranges[next].bytes;
    std::byte* const data = joined.memory != nullptr ? joined.memory : buffer;
    worker.read(joined, data);
    for (std::size_t i = first; i < next; ++i)
      apply_steps(ranges, steps, i, data + (ranges[i].offset - joined.offset), thread);
    return next;
  }

  void run_fused(Ranges ranges, FormatSteps const& steps, Meter& meter) {
    int const group = steps.group;
    std::int64_t buffer_bytes =
        group > 1 ? group_bytes_ : range_bytes_ + (loading_ ? 0 : write_bytes_);
    if (!needs_buffers(ranges)) buffer_bytes = 0;
    int const per_read = group > 1 ? 1 : ranges_per_read_;
    int count = at_most(std::ssize(ranges) / group, host_threads_);
    WorkQueue queue(std::ssize(ranges) / group, count);
    HostWorkers threads = resources_.workers;
    int ranges_at_once = 1;
    // Now and then a run starts on the host's threads anyway, so that a storage can prove fast.
    std::atomic<bool> waits = std::exchange(is_slow_, false) && ++slow_runs_ % 16 != 0;
    // The threads pause to report progress, and to make way for the readers.
    for (bool more = true; more;) {
      int const readers = at_most(divide_up(queue.remaining(), per_read), readers_);
      if (waits && readers > count) {
        ranges_at_once = per_read;
        threads = HostWorkers::separate(readers);
        count = readers;
        use_threads(count);
      }
      if (waits.exchange(false)) is_slow_ = true;
      std::atomic<std::int64_t> done = 0;
      std::atomic<bool> paused = false;
      threads.run("latkit::io::ranges", count, [&](int thread) {
        FileWorker& worker = workers_[thread];
        std::byte* const buffer = worker.buffer.at_least(ranges_at_once * buffer_bytes);
        worker.clock = {};
        try {
          while (!paused) {
            auto const [first, taken] = queue.take_several(thread, ranges_at_once);
            if (taken == 0) return worker.write_gathered();
            for (std::size_t i = first * group, end = (first + taken) * group; i < end;)
              i = move_ranges(ranges, steps, i, end, buffer, thread);
            for (FileRange const& range : ranges.subspan(first * group, taken * group))
              done += range.bytes;
            if (!is_slow_ && worker.slow_reads >= slow_streak) waits = true;
            if (done >= progress_step_bytes || waits) paused = true;
          }
        } catch (...) {
          queue.cancel();
          throw;
        }
      });
      for (int thread = 0; thread < count; ++thread) meter.absorb(workers_[thread].times, count);
      meter.advance(done);
      more = paused;
    }
  }

  /// Fills slot after slot with as many groups of ranges as fit.
  std::vector<RangeBatch> cut_into_batches(Ranges ranges, int group, bool for_device) {
    std::int64_t const slot_bytes = needs_buffers(ranges) ? ring_.slot_bytes : 0;
    if (for_device) reserve(pinned_ring_, "latkit::io::ring", ring_.slots * slot_bytes);
    std::byte* const ring =
        for_device ? pinned_ring_.data() : host_ring_.at_least(ring_.slots * slot_bytes);
    std::vector<RangeBatch> batches;
    std::int64_t room = 0;
    for (std::size_t i = 0; i < ranges.size(); i += group) {
      std::int64_t const needed = group * (ranges[i].bytes + RangeBatch::description_bytes);
      if (needed > room) {
        std::int64_t const number = std::ssize(batches);
        batches.push_back({number, i, 0, ring + number % ring_.slots * slot_bytes, 0});
        room = ring_.slot_bytes;
      }
      room -= needed;
      batches.back().ranges += group;
      batches.back().bytes += group * ranges[i].bytes;
    }
    return batches;
  }

  /// A batch's turn at the host's steps, at the storage, or at both.
  void move_batch(Ranges ranges, FormatSteps const* steps, bool uses_storage,
                  RangeBatch const& batch, int thread) {
    std::byte* next = batch.data;
    for (std::size_t i = batch.first_range; i < batch.first_range + batch.ranges; ++i) {
      std::byte* const data = ranges[i].memory != nullptr ? ranges[i].memory : next;
      if (uses_storage && loading_) workers_[thread].read(ranges[i], data);
      if (steps != nullptr) apply_steps(ranges, *steps, i, data, thread);
      if (uses_storage && !loading_) workers_[thread].write(ranges[i], data);
      if (ranges[i].memory == nullptr) next += ranges[i].bytes;
    }
  }

  /// A storage that only one thread may use can still be asked to fetch ahead.
  void prefetch(Ranges ranges, RangeBatch const& batch) {
    for (FileRange const& range : ranges.subspan(batch.first_range, batch.ranges))
      workers_[0].file(range.file).prefetch(range.offset, range.bytes);
  }

  void run_staged(Ranges ranges, FormatSteps const& steps, Meter& meter) {
    using Kind = PipelineStage::Kind;
    std::vector<RangeBatch> const batches =
        cut_into_batches(ranges, steps.group, steps.launch != nullptr);
    PipelineSize size = ring_;
    // A rank that has one thread keeps to it, unless the caller must feed a device.
    if (size.workers == 1 && !steps.launch) size.workers = 0;
    use_threads(ring_.workers + 1);
    // Worker 0 is the caller's. The others leave their times here, by slot.
    std::vector<PhaseTimes> times(size.slots);
    FileWorker& caller = workers_[0];
    auto const on_thread = [&](std::int64_t number, int other) {
      FileWorker& worker = workers_[other + 1];
      worker.clock = {};
      move_batch(ranges, &steps, files_.concurrent, batches[number], other + 1);
      times[number % size.slots] = std::exchange(worker.times, {});
    };
    auto const on_caller = [&](std::int64_t number, int /*other*/) {
      caller.clock = {};
      move_batch(ranges, nullptr, true, batches[number], 0);
      is_slow_ = caller.slow_reads >= slow_streak;
      if (is_slow_ && number + 1 < std::ssize(batches)) prefetch(ranges, batches[number + 1]);
    };
    auto const on_device = [&](FormatSteps::BatchStep const& step, bool counts_bytes) {
      return [&, counts_bytes](std::int64_t number, int /*other*/) {
        caller.clock = {};
        step(batches[number]);
        caller.clock.lap(caller.times[codec_phase(steps)],
                         counts_bytes ? batches[number].bytes : 0);
      };
    };
    std::int64_t unreported = 0;
    auto const report = [&](std::int64_t number, int /*other*/) {
      meter.absorb(times[number % size.slots], std::max(1, size.workers));
      meter.absorb(caller.times, 1);
      unreported += batches[number].bytes;
      if (unreported >= progress_step_bytes) meter.advance(std::exchange(unreported, 0));
    };

    std::vector<PipelineStage> stages{{Kind::workers, on_thread}};
    if (!files_.concurrent) {
      stages.insert(loading_ ? stages.begin() : stages.end(), {Kind::caller, on_caller});
    }
    if (steps.launch) {
      stages.insert(loading_ ? stages.end() : stages.begin(),
                    {{Kind::launch, on_device(steps.launch, true)},
                     {Kind::wait, on_device(steps.wait, false)}});
    }
    stages.push_back({Kind::caller, report});
    Pipeline(size, std::move(stages), std::ssize(batches)).run();
    meter.advance(unreported);
  }

  bool loading_;
  NumberedFiles files_;
  Resources resources_;
  int host_threads_ = 1;
  int readers_ = 1;
  int ranges_per_read_ = 1;
  std::int64_t range_bytes_ = 0;
  std::int64_t write_bytes_ = 0;
  std::int64_t cached_write_bytes_ = 0;
  std::int64_t group_bytes_ = 0;
  std::size_t open_files_ = open_file_budget();
  PipelineSize ring_;
  bool is_slow_ = false;
  std::int64_t slow_runs_ = 0;
  std::mutex handle_turn_;
  std::deque<FileWorker> workers_;
  HostBuffer host_ring_;
  Kokkos::View<std::byte*, PinnedSpace> pinned_ring_;
  std::set<int> unsynced_;
};

}  // namespace latkit::detail
