// Moves chunks between the files and memory, on one rank.
//
// On a CPU each thread reads a chunk, checksums it and decodes it while it is in cache, so one
// thread's reading overlaps another's decoding. For a device, or a storage that only the caller may
// use, the same steps are the stages of a Pipeline. Saving runs them backwards.
#pragma once

#include <Kokkos_Core.hpp>
#include <any>
#include <bit>
#include <functional>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/cevec/detail/converter.hpp>
#include <latkit/io/cevec/detail/set_checksums.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <memory>
#include <vector>

namespace latkit::detail::cevec {

class Mover {
 public:
  using PathOf = std::function<std::string(int file)>;

  Mover(Direction direction, Context context, StoragePointer storage, io::CevecShape const& shape,
        PathOf path_of, SetChecksums& checksums, Meter& meter)
      : direction_(direction),
        context_(std::move(context)),
        storage_(std::move(storage)),
        shape_(shape),
        path_of_(std::move(path_of)),
        checksums_(checksums),
        meter_(meter) {
    std::int64_t const room = context_.budget.chunk_buffers();
    std::int64_t const smallest = min_chunk_bytes(shape);
    workers_.resize(std::clamp<std::int64_t>(room / smallest, 1, context_.workers.count()));
    std::int64_t const share = room / std::ssize(workers_);
    chunk_bytes_ = std::max(smallest, std::min(loading() ? read_bytes : encode_bytes, share));
    write_bytes_ =
        std::min<std::int64_t>(max_write_bytes, std::bit_floor<std::uint64_t>(share | 1));
    pipeline_ =
        PipelineSize::within(context_.budget.staging(), smallest + ChunkBatch::description_bytes,
                             static_cast<int>(workers_.size()));
  }

  Context const& context() const { return context_; }
  Meter& meter() { return meter_; }
  PipelineSize const& pipeline() const { return pipeline_; }

  /// A device's streams and buffers, which are made once and then serve all converters.
  template <class Streams, ExecutionSpace Exec>
  Streams& device_streams(Exec const& exec) {
    if (streams_.type() != typeid(Streams)) streams_ = Streams(exec, pipeline_);
    return std::any_cast<Streams&>(streams_);
  }

  /// The files that `move` has written to.
  std::vector<int> touched_files() const {
    std::vector<int> files;
    for (std::size_t file = 0; file < touched_.size(); ++file) {
      if (touched_[file]) files.push_back(static_cast<int>(file));
    }
    return files;
  }

  /// Reads or writes these vectors of these blocks. Without a converter, they are only checksummed.
  /// Local; blocks.
  void move(std::span<BlockRef const> refs, VectorRange const& range, Converter* converter) {
    refs_ = refs;
    converter_ = converter;
    bool const staged = !storage_->concurrent() || uses_kernels() || context_.force_staging;
    std::int64_t const chunk_bytes =
        staged ? pipeline_.slot_bytes - ChunkBatch::description_bytes : chunk_bytes_;
    auto const max_chunks = static_cast<std::size_t>(
        std::max<std::int64_t>(1, context_.budget.table() / 2 / std::int64_t{sizeof(Chunk)}));
    std::vector<Chunk> chunks;
    auto const process = [&] {
      if (staged) {
        move_staged(chunks);
      } else {
        move_fused(chunks);
      }
      chunks.clear();
    };
    try {
      for_each_chunk(shape_, refs, range, chunk_bytes, [&](Chunk const& chunk) {
        touched_.resize(std::max<std::size_t>(touched_.size(), chunk.file + 1));
        touched_[chunk.file] = true;
        chunks.push_back(chunk);
        if (chunks.size() == max_chunks) process();
      });
      process();
      for (Worker& worker : workers_) {
        checksums_.flush(worker.partial_crc);
        close(worker);
      }
      close(caller_);
    } catch (...) {
      caller_.file.reset();
      for (Worker& worker : workers_) worker.file.reset();
      throw;
    }
  }

 private:
  /// Long reads gain more than is lost when a chunk spills from the L2 cache.
  static constexpr std::int64_t read_bytes = 1 << 20;
  /// The page cache takes aligned writes of a power of two a quarter faster than others. Small
  /// chunks are gathered into such writes, so that little is left over to carry to the next.
  static constexpr std::int64_t max_write_bytes = 2 << 20;
  static constexpr std::int64_t encode_bytes = 128 << 10;
  static constexpr std::int64_t progress_step_bytes = 512 << 20;
  /// A read from the page cache does better than this, in seconds and in bytes a second.
  static constexpr double cached_read_latency = 20e-6;
  static constexpr double cached_read_rate = 2e9;

  struct FileRange {
    int file = 0;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };

  static FileRange range_of(Chunk const& chunk) {
    return {chunk.file, chunk.offset, chunk.bytes()};
  }

  struct alignas(64) Worker {
    Kokkos::View<std::byte*, Kokkos::HostSpace> buffer;
    std::unique_ptr<AnyFile> file;
    int file_number = -1;
    SetChecksums::PartialCrc partial_crc;
    PhaseTimes times;
    Stopwatch clock;
    /// The last read waited for a disk or a network.
    bool starved = false;
    std::size_t prefetched = 0;
    /// What is not written yet: at `borrowed` in the caller's memory, or else in `buffer`.
    FileRange unwritten;
    std::byte const* borrowed = nullptr;
  };

  bool loading() const { return direction_ == Direction::load; }
  bool uses_kernels() const { return converter_ != nullptr && converter_->uses_kernels(); }
  Phase conversion() const { return loading() ? Phase::decode : Phase::encode; }

  static void close(Worker& worker) {
    if (auto const file = std::move(worker.file)) file->close();
  }

  AnyFile& open(Worker& worker, int file) const {
    if (!worker.file || worker.file_number != file) {
      close(worker);
      std::string const path = path_of_(file);
      worker.file =
          loading() ? storage_->open(path) : storage_->open_for_writing(path, WriteMode::existing);
      worker.file_number = file;
    }
    return *worker.file;
  }

  void write(Worker& worker, FileRange const& range, std::byte const* data) const {
    open(worker, range.file).write(range.offset, std::span(data, range.bytes));
    worker.clock.lap(worker.times[Phase::write], range.bytes);
  }

  /// Reads or writes one range.
  void transfer(Worker& worker, FileRange const& range, std::byte* data) const {
    if (!loading()) return write(worker, range, data);
    open(worker, range.file).read(range.offset, std::span(data, range.bytes));
    double const seconds = worker.clock.lap(worker.times[Phase::read], range.bytes);
    worker.starved =
        seconds > cached_read_latency + static_cast<double>(range.bytes) / cached_read_rate;
  }

  /// Lets a slow storage fetch the next chunks while this one is decoded. Where the data is cached
  /// anyway, asking would only cost time.
  static void prefetch_after(Worker& worker, std::span<Chunk const> chunks, std::size_t current) {
    constexpr std::size_t depth = 16;
    if (!worker.starved) return;
    if (worker.prefetched <= current || worker.prefetched > current + depth) {
      worker.prefetched = current + 1;
    }
    for (; worker.prefetched < std::min(chunks.size(), current + depth); ++worker.prefetched) {
      Chunk const& next = chunks[worker.prefetched];
      if (next.file != worker.file_number) return;
      worker.file->prefetch(next.offset, next.bytes());
    }
  }

  void checksum(Worker& worker, Chunk const& chunk, std::byte const* data) const {
    if (!checksums_.is_active()) return;
    checksums_.add(worker.partial_crc, refs_, chunk, data);
    worker.clock.lap(worker.times[Phase::checksum], chunk.bytes());
  }

  /// The steps between the file and the values that run on the host.
  void digest(Worker& worker, Chunk const& chunk, std::byte* data) const {
    bool const converts = converter_ != nullptr && !converter_->uses_kernels();
    auto const convert = [&] {
      converter_->convert(chunk, data);
      worker.clock.lap(worker.times[conversion()], chunk.bytes());
    };
    if (converts && !loading()) convert();
    checksum(worker, chunk, data);
    if (converts && loading()) convert();
  }

  void move_chunk(Worker& worker, std::span<Chunk const> chunks, std::size_t i,
                  std::byte* data) const {
    if (!loading()) digest(worker, chunks[i], data);
    transfer(worker, range_of(chunks[i]), data);
    prefetch_after(worker, chunks, i);
    if (loading()) digest(worker, chunks[i], data);
  }

  /// Runs `step(worker, i)` for every chunk on the host's threads, pausing to report progress.
  void for_each(std::span<Chunk const> chunks,
                std::function<void(Worker&, std::size_t)> const& step) {
    auto const count = static_cast<int>(std::min(workers_.size(), chunks.size()));
    WorkQueue queue(std::ssize(chunks), count);
    for (bool more = count > 0; more;) {
      std::atomic<std::int64_t> done = 0;
      context_.workers.run("latkit::cevec::chunks", count, [&](int number) {
        Worker& worker = workers_[number];
        worker.clock = {};
        try {
          while (done < progress_step_bytes) {
            auto const i = queue.take(number);
            if (!i) break;
            step(worker, *i);
            done += chunks[*i].bytes();
          }
        } catch (...) {
          queue.cancel();
          throw;
        }
      });
      for (int number = 0; number < count; ++number) meter_.absorb(workers_[number].times, count);
      meter_.advance(done);
      more = done >= progress_step_bytes;
    }
  }

  /// Writes the first `bytes` of what the worker has gathered.
  void write_gathered(Worker& worker, std::int64_t bytes) const {
    if (bytes <= 0) return;
    FileRange& rest = worker.unwritten;
    std::byte* const buffer = worker.buffer.data();
    write(worker, {rest.file, rest.offset, bytes},
          worker.borrowed != nullptr ? worker.borrowed : buffer);
    rest = {rest.file, rest.offset + bytes, rest.bytes - bytes};
    if (worker.borrowed != nullptr) {
      worker.borrowed += bytes;
    } else {
      std::memmove(buffer, buffer + bytes, rest.bytes);
    }
  }

  /// Whether `chunk` follows what the worker has gathered, both in the file and in memory. `stored`
  /// is its place in the caller's memory, or null if it must be encoded into the buffer.
  static bool continues_gathered(Worker const& worker, Chunk const& chunk,
                                 std::byte const* stored) {
    FileRange const& gathered = worker.unwritten;
    if (chunk.file != gathered.file || chunk.offset != gathered.offset + gathered.bytes)
      return false;
    if (worker.borrowed == nullptr) return stored == nullptr;
    return stored == worker.borrowed + gathered.bytes;
  }

  /// Adds a chunk to the worker's unwritten range, and writes that in large aligned parts.
  void gather_chunk(Worker& worker, Chunk const& chunk) const {
    FileRange& gathered = worker.unwritten;
    std::byte const* const stored = converter_->as_stored(chunk);
    // A chunk that does not continue the range ends it, and starts the next.
    if (!continues_gathered(worker, chunk, stored)) {
      write_gathered(worker, gathered.bytes);
      gathered = {chunk.file, chunk.offset, 0};
      worker.borrowed = stored;
    }
    // Bytes that are held as they are stored stay where they are. Others are encoded at the end.
    if (stored != nullptr) {
      checksum(worker, chunk, stored);
    } else {
      digest(worker, chunk, worker.buffer.data() + gathered.bytes);
    }
    gathered.bytes += chunk.bytes();
    // What lies past the last aligned offset waits for the next chunk.
    std::int64_t const unaligned_bytes = (gathered.offset + gathered.bytes) % write_bytes_;
    write_gathered(worker, gathered.bytes - unaligned_bytes);
  }

  void move_fused(std::span<Chunk const> chunks) {
    for (Worker& worker : workers_) {
      reserve(worker.buffer, "latkit::cevec::chunk", chunk_bytes_ + (loading() ? 0 : write_bytes_));
    }
    for_each(chunks, [&](Worker& worker, std::size_t i) {
      if (loading()) {
        move_chunk(worker, chunks, i, worker.buffer.data());
      } else {
        gather_chunk(worker, chunks[i]);
      }
    });
    for (Worker& worker : workers_) {
      worker.clock = {};
      write_gathered(worker, worker.unwritten.bytes);
      meter_.absorb(worker.times, 1);
    }
  }

  /// Fills slot after slot with as many chunks as fit.
  std::vector<ChunkBatch> cut_into_batches(std::span<Chunk> chunks) {
    slots_.resize("latkit::cevec::staging", pipeline_.slots, pipeline_.slot_bytes);
    std::vector<ChunkBatch> batches;
    while (!chunks.empty()) {
      ChunkBatch batch{std::ssize(batches), {}, slots_[std::ssize(batches)], 0};
      std::size_t count = 0;
      for (std::int64_t room = pipeline_.slot_bytes; count < chunks.size(); ++count) {
        room -= chunks[count].bytes() + ChunkBatch::description_bytes;
        if (room < 0) break;
        chunks[count].staged_at = batch.bytes;
        batch.bytes += chunks[count].bytes();
      }
      batch.chunks = chunks.first(count);
      chunks = chunks.subspan(count);
      batches.push_back(batch);
    }
    return batches;
  }

  /// The stages that a batch passes. The other threads leave their times in `times`, by slot.
  std::vector<PipelineStage> stages(std::span<ChunkBatch const> batches,
                                    std::span<PhaseTimes> times) {
    using Kind = PipelineStage::Kind;
    auto const on_workers = [=, this](std::int64_t number, int thread) {
      ChunkBatch const& batch = batches[number];
      Worker& worker = workers_[thread];
      worker.clock = {};
      for (std::size_t i = 0; i < batch.chunks.size(); ++i) {
        std::byte* const data = batch.data + batch.chunks[i].staged_at;
        if (storage_->concurrent()) {
          move_chunk(worker, batch.chunks, i, data);
        } else {
          digest(worker, batch.chunks[i], data);
        }
      }
      times[number % times.size()] = std::exchange(worker.times, {});
    };
    auto const transfer_on_caller = [=, this](std::int64_t number, int /*thread*/) {
      ChunkBatch const& batch = batches[number];
      caller_.clock = {};
      for (std::size_t i = 0; i < batch.chunks.size(); ++i) {
        transfer(caller_, range_of(batch.chunks[i]), batch.data + batch.chunks[i].staged_at);
        prefetch_after(caller_, batch.chunks, i);
      }
    };
    auto const launch = [=, this](std::int64_t number, int /*thread*/) {
      caller_.clock = {};
      converter_->launch(batches[number]);
      caller_.clock.lap(caller_.times[conversion()], batches[number].bytes);
    };
    auto const wait = [=, this](std::int64_t number, int /*thread*/) {
      caller_.clock = {};
      converter_->wait(batches[number]);
      caller_.clock.lap(caller_.times[conversion()], 0);
    };

    std::vector<PipelineStage> all{{Kind::workers, on_workers}};
    if (!storage_->concurrent()) {
      all.insert(loading() ? all.begin() : all.end(), {Kind::caller, transfer_on_caller});
    }
    if (uses_kernels()) {
      all.insert(loading() ? all.end() : all.begin(), {{Kind::launch, launch}, {Kind::wait, wait}});
    }
    return all;
  }

  void move_staged(std::span<Chunk> chunks) {
    std::vector<ChunkBatch> const batches = cut_into_batches(chunks);
    PipelineSize size = pipeline_;
    // A rank that has one thread keeps to it, unless the caller must feed a device.
    if (size.workers == 1 && !uses_kernels()) size.workers = 0;
    std::vector<PhaseTimes> times(size.slots);
    std::int64_t unreported = 0;
    auto const report = [&](std::int64_t number, int /*thread*/) {
      meter_.absorb(times[number % size.slots], std::max(1, size.workers));
      meter_.absorb(caller_.times, 1);
      unreported += batches[number].bytes;
      if (unreported >= progress_step_bytes) meter_.advance(std::exchange(unreported, 0));
    };
    std::vector<PipelineStage> all = stages(batches, times);
    all.push_back({PipelineStage::Kind::caller, report});
    Pipeline(size, std::move(all), std::ssize(batches)).run();
    meter_.advance(unreported);
  }

  Direction direction_;
  Context context_;
  StoragePointer storage_;
  io::CevecShape shape_;
  PathOf path_of_;
  SetChecksums& checksums_;
  Meter& meter_;
  std::vector<Worker> workers_;
  /// The calling thread's part in a pipeline.
  Worker caller_;
  PipelineSize pipeline_;
  BufferRing<PinnedSpace> slots_;
  std::any streams_;
  std::int64_t chunk_bytes_ = 0;
  std::int64_t write_bytes_ = 0;
  std::vector<bool> touched_;
  std::span<BlockRef const> refs_;
  Converter* converter_ = nullptr;
};

}  // namespace latkit::detail::cevec
