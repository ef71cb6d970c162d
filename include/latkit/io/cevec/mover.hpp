// The pipeline between the files and memory, on one rank.
//
// On a CPU each thread reads a chunk, checksums it and decodes it while it is in cache, so one
// thread's reading overlaps another's decoding. For a device, host threads fill one pinned buffer
// while a kernel decodes the other. Saving runs the same steps backwards.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <bit>
#include <functional>
#include <latkit/core/memory.hpp>
#include <latkit/core/report.hpp>
#include <latkit/core/workers.hpp>
#include <latkit/io/cevec/tally.hpp>
#include <latkit/io/storage/any_storage.hpp>
#include <memory>
#include <vector>

namespace latkit::detail::cevec {

enum class Direction { load, save };

/// Chunks in a staging buffer.
struct Batch {
  std::span<Chunk const> chunks;
  std::byte* data = nullptr;
  std::int64_t bytes = 0;
};

/// Turns stored bytes into values in memory, or values into stored bytes.
class Converter {
 public:
  Converter() = default;
  Converter(Converter const&) = delete;
  Converter& operator=(Converter const&) = delete;
  virtual ~Converter() = default;

  /// One chunk, on a host thread; many threads call it at once.
  virtual void convert(Chunk const& chunk, std::byte* data) const = 0;

  /// The chunk in host memory, if that holds it just as it is stored; a save then copies nothing.
  virtual std::byte const* as_stored(Chunk const& /*chunk*/) const { return nullptr; }

  /// If true, `launch` and `wait` take the place of `convert`.
  virtual bool uses_kernels() const { return false; }
  /// Queues the conversion of a batch. Only one is under way at a time.
  virtual void launch(Batch const& /*batch*/) {}
  virtual void wait() {}
};

/// The shares of a call's bound on working memory.
struct Budget {
  std::int64_t total;

  /// The threads' chunks, or the three staging buffers of a device.
  std::int64_t chunk_buffers() const { return total / 4; }
  /// Lists of blocks, sites and chunks; three may exist at once.
  std::int64_t table() const { return total / 16; }
  /// Values on their way between files, layouts or ranks; a plan's messages take as much again.
  std::int64_t exchange() const { return total / 8; }

  std::int64_t table_blocks() const {
    return std::max<std::int64_t>(1, table() / std::int64_t{sizeof(BlockRef) + 8});
  }
};

/// What the calls on sets have in common.
struct Context {
  HostWorkers workers;
  CrcFunction crc;
  Budget budget;
  bool force_staging = false;
  bool legacy_order = false;
  /// The caller's thread has fenced once, and goes on queueing work that must not be waited for.
  bool in_background = false;
  int io_ranks = 0;
};

class Mover {
 public:
  using PathOf = std::function<std::string(int file)>;

  Mover(Direction direction, Context context, StoragePointer storage, io::CevecShape const& shape,
        PathOf path_of, Tally& tally, Meter& meter)
      : direction_(direction),
        context_(std::move(context)),
        storage_(std::move(storage)),
        shape_(shape),
        path_of_(std::move(path_of)),
        tally_(tally),
        meter_(meter) {
    std::int64_t const room = context_.budget.chunk_buffers() / 3;
    std::int64_t const smallest = min_chunk_bytes(shape);
    workers_.resize(std::clamp<std::int64_t>(room / smallest, 1, context_.workers.count()));
    std::int64_t const share = room / std::ssize(workers_);
    chunk_bytes_ = std::max(smallest, std::min(loading() ? read_bytes : encode_bytes, share));
    write_bytes_ =
        std::min<std::int64_t>(max_write_bytes, std::bit_floor<std::uint64_t>(share | 1));
    batch_bytes_ = std::max(chunk_bytes_, room);
  }

  Context const& context() const { return context_; }
  Meter& meter() { return meter_; }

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
    bool const staged = !storage_->concurrent() || uses_kernels();
    auto const max_chunks = static_cast<std::size_t>(
        std::max<std::int64_t>(1, context_.budget.table() / 2 / std::int64_t{sizeof(Chunk)}));
    std::vector<Chunk> chunks;
    auto const process = [&] {
      staged ? move_staged(chunks) : move_fused(chunks);
      chunks.clear();
    };
    try {
      for_each_chunk(shape_, refs, range, chunk_bytes_, [&](Chunk const& chunk) {
        touched_.resize(std::max<std::size_t>(touched_.size(), chunk.file + 1));
        touched_[chunk.file] = true;
        chunks.push_back(chunk);
        if (chunks.size() == max_chunks) process();
      });
      process();
      for (Worker& worker : workers_) {
        tally_.flush(worker.streak);
        close(worker);
      }
    } catch (...) {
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
    Tally::Streak streak;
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
    worker.starved = seconds > 20e-6 + 0.5e-9 * static_cast<double>(range.bytes);  // below 2 GB/s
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
    if (!tally_.is_active()) return;
    tally_.add(worker.streak, refs_, chunk, data);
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

  /// Runs `step(worker, i)` for every chunk on up to `threads` threads, pausing to report progress.
  void for_each(std::span<Chunk const> chunks, std::int64_t threads, bool counts_as_progress,
                std::function<void(Worker&, std::size_t)> const& step) {
    auto const count = static_cast<int>(std::min(threads, std::ssize(chunks)));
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
      if (counts_as_progress) meter_.advance(done);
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

  void gather_chunk(Worker& worker, Chunk const& chunk) const {
    FileRange& gathered = worker.unwritten;
    std::byte const* const stored = converter_->as_stored(chunk);
    if (chunk.file != gathered.file || chunk.offset != gathered.offset + gathered.bytes ||
        stored != (worker.borrowed != nullptr ? worker.borrowed + gathered.bytes : nullptr)) {
      write_gathered(worker, gathered.bytes);
      gathered = {chunk.file, chunk.offset, 0};
      worker.borrowed = stored;
    }
    if (stored != nullptr) {
      checksum(worker, chunk, stored);
    } else {
      digest(worker, chunk, worker.buffer.data() + gathered.bytes);
    }
    gathered.bytes += chunk.bytes();
    write_gathered(worker, gathered.bytes - (gathered.offset + gathered.bytes) % write_bytes_);
  }

  void move_fused(std::span<Chunk const> chunks) {
    for (Worker& worker : workers_) {
      reserve(worker.buffer, "latkit::cevec::chunk", chunk_bytes_ + (loading() ? 0 : write_bytes_));
    }
    for_each(chunks, std::ssize(workers_), true, [&](Worker& worker, std::size_t i) {
      loading() ? move_chunk(worker, chunks, i, worker.buffer.data())
                : gather_chunk(worker, chunks[i]);
    });
    for (Worker& worker : workers_) {
      worker.clock = {};
      write_gathered(worker, worker.unwritten.bytes);
      meter_.absorb(worker.times, 1);
    }
  }

  /// The host's part of a batch. A storage that is not thread-safe sees only the calling thread.
  void move_batch(Batch const& batch) {
    auto const chunks = batch.chunks;
    auto const data = [&](std::size_t i) { return batch.data + chunks[i].staged_at; };
    if (storage_->concurrent()) {
      return for_each(chunks, std::ssize(workers_), true, [&](Worker& worker, std::size_t i) {
        move_chunk(worker, chunks, i, data(i));
      });
    }
    auto const transfer_all = [&] {
      for_each(chunks, 1, true, [&](Worker& worker, std::size_t i) {
        transfer(worker, range_of(chunks[i]), data(i));
        prefetch_after(worker, chunks, i);
      });
    };
    if (loading()) transfer_all();
    for_each(chunks, std::ssize(workers_), false,
             [&](Worker& worker, std::size_t i) { digest(worker, chunks[i], data(i)); });
    if (!loading()) transfer_all();
  }

  /// Takes as many chunks off the front as fit a staging buffer.
  Batch next_batch(std::span<Chunk>& chunks, std::size_t buffer) {
    std::int64_t bytes = 0;
    std::size_t count = 0;
    for (; count < chunks.size() && bytes + chunks[count].bytes() <= batch_bytes_; ++count) {
      chunks[count].staged_at = bytes;
      bytes += chunks[count].bytes();
    }
    reserve(staging_[buffer], "latkit::cevec::staging", batch_bytes_);
    Batch const batch{chunks.first(count), staging_[buffer].data(), bytes};
    chunks = chunks.subspan(count);
    return batch;
  }

  void move_staged(std::span<Chunk> chunks) {
    if (!uses_kernels()) {
      while (!chunks.empty()) move_batch(next_batch(chunks, 0));
      return;
    }
    // In each turn the host works on one batch while the kernel works on its neighbour.
    Batch previous;
    for (std::size_t turn = 0; !chunks.empty() || previous.bytes > 0; ++turn) {
      Batch const next = next_batch(chunks, turn % 2);
      Batch const& for_kernel = loading() ? previous : next;
      Stopwatch clock;
      if (for_kernel.bytes > 0) converter_->launch(for_kernel);
      clock.lap(meter_.phases()[conversion()], for_kernel.bytes);
      move_batch(loading() ? next : previous);
      clock = {};
      converter_->wait();
      clock.lap(meter_.phases()[conversion()], 0);
      previous = next;
    }
  }

  Direction direction_;
  Context context_;
  StoragePointer storage_;
  io::CevecShape shape_;
  PathOf path_of_;
  Tally& tally_;
  Meter& meter_;
  std::vector<Worker> workers_;
  std::array<Kokkos::View<std::byte*, PinnedSpace>, 2> staging_;
  std::int64_t chunk_bytes_ = 0;
  std::int64_t write_bytes_ = 0;
  std::int64_t batch_bytes_ = 0;
  std::vector<bool> touched_;
  std::span<BlockRef const> refs_;
  Converter* converter_ = nullptr;
};

}  // namespace latkit::detail::cevec
