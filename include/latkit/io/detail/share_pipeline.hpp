// The pipeline of a file in global order. Each rank takes one contiguous share of the sites,
// however the lattice is cut, and passes it through a few buffers, a chunk at a time:
//
//   load:  read, on several threads -> checksum and decode -> a window of a plan
//   save:  a window of a plan -> encode and checksum -> write, on another thread
//
// Nothing here depends on the field's type.
#pragma once

#include <latkit/core/detail/pipeline.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/detail/site_file.hpp>
#include <latkit/plan/detail/move_table.hpp>

namespace latkit::detail {

/// The caller's field, as the windows of this rank's share.
class ShareWindows {
 public:
  /// Local. Allocates all that `move` needs for a window.
  virtual void prepare(RowWindow const& window) = 0;
  /// All ranks call it; blocks. Copies that window from or to pinned memory.
  virtual void move(std::span<std::byte> values) = 0;

 protected:
  ShareWindows() = default;
  ShareWindows(ShareWindows const&) = default;
  ShareWindows& operator=(ShareWindows const&) = default;
  ~ShareWindows() = default;
};

/// Which sites this rank reads or writes.
struct FileShare {
  Communicator comm;
  /// Of the whole lattice.
  std::int64_t sites;
  /// In the field.
  std::int64_t site_bytes;

  std::int64_t first() const { return share_start(sites, comm.rank(), comm.size()); }
  std::int64_t end() const { return share_start(sites, comm.rank() + 1, comm.size()); }
  std::int64_t longest() const { return divide_up(sites, comm.size()); }
};

class SharePipeline {
 public:
  /// Collective.
  SharePipeline(Direction direction, FileShare share, SiteFile const& file, SiteCodec codec,
                TransferOptions const& options, HostWorkers workers, Meter& meter)
      : loading_(direction == Direction::load),
        share_(std::move(share)),
        file_(file),
        codec_(std::move(codec)),
        io_ranks_(options.io_ranks),
        workers_(std::move(workers)),
        meter_(meter) {
    // Besides the slots: the values, their copy on a device, and the messages both ways.
    constexpr std::int64_t buffers = most_slots + 4;
    std::int64_t const chunk_bytes =
        std::min(options.buffer_bytes / buffers, PipelineSize::largest_slot);
    std::int64_t const site_bytes = std::max(share_.site_bytes, codec_.stored_site_bytes);
    chunk_sites_ = std::clamp<std::int64_t>(chunk_bytes / site_bytes, 1, share_.longest());
    chunks_ = divide_up(share_.longest(), chunk_sites_);
    // Ranks that take turns at the storage must do so in step, on the calling thread.
    bool const takes_turns = io_ranks_ != 0 && io_ranks_ < share_.comm.size();
    if (!takes_turns && chunks_ > 1 && file.storage.concurrent()) {
      size_.slots = static_cast<int>(std::min<std::int64_t>(loading_ ? most_slots : 2, chunks_));
      // One file takes writes in order best.
      size_.workers = loading_ ? size_.slots : 1;
    }
    share_.comm.require_same(digest(chunk_sites_, io_ranks_), "buffer_bytes or io_ranks");
    share_.comm.collectively([&] {
      slots_.resize(size_.slots);
      readers_.resize(size_.workers);
      stored_.resize("latkit::io::stored", size_.slots, chunk_sites_ * codec_.stored_site_bytes);
      if (codec_.converts)
        values_.resize("latkit::io::values", 1, chunk_sites_ * share_.site_bytes);
    });
  }

  /// Collective; blocks. All ranks take the same number of chunks, some of them empty.
  void run(ShareWindows& windows) {
    meter_.expect((share_.end() - share_.first()) * codec_.stored_site_bytes);
    auto const on_caller = [&](std::int64_t chunk, int /*thread*/) {
      if (loading_) return load_chunk(chunk, windows);
      save_chunk(chunk, windows);
    };
    std::vector<PipelineStage> stages{{PipelineStage::Kind::caller, on_caller}};
    if (has_threads()) {
      auto const on_thread = [this](std::int64_t chunk, int thread) { use_storage(chunk, thread); };
      stages.insert(loading_ ? stages.begin() : stages.end(),
                    {PipelineStage::Kind::workers, on_thread});
    }
    auto const problem = error_of([&] {
      Pipeline(size_, stages, chunks_).run();
      for (std::int64_t chunk = chunks_ - size_.slots; chunk < chunks_; ++chunk) account(chunk);
    });
    // A rank that could not start its threads meets the others at their next `in_step`.
    if (all_failed_ && problem) throw Error(*problem);
    share_.comm.throw_if_any(problem);
  }

 private:
  /// So many reads are in flight, which hides a parallel file system's latency.
  static constexpr int most_slots = 4;

  /// The outcome of a chunk's read or write, until the calling thread has accounted for it.
  struct Slot {
    PhaseTimes times;
    std::int64_t bytes = 0;
    std::optional<Error> failure;
  };

  bool has_threads() const { return size_.workers > 0; }

  RowWindow window_of(std::int64_t chunk) const { return {chunk * chunk_sites_, chunk_sites_}; }

  SiteChunk sites_of(std::int64_t chunk) const {
    std::int64_t const first = std::min(share_.end(), share_.first() + chunk * chunk_sites_);
    std::int64_t const sites = std::min(chunk_sites_, share_.end() - first);
    std::span const stored(stored_[chunk], sites * codec_.stored_site_bytes);
    return {first, sites, stored,
            codec_.converts ? std::span(values_[0], sites * share_.site_bytes) : stored};
  }

  /// Collective. A failure of `work` on any rank ends the transfer on all.
  void in_step(std::function<void()> const& work) {
    all_failed_ = true;
    share_.comm.in_turns(io_ranks_, work);
    all_failed_ = false;
  }

  void load_chunk(std::int64_t chunk, ShareWindows& windows) {
    in_step([&] {
      if (!has_threads()) use_storage(chunk, 0);
      account(chunk);
      apply_codec(sites_of(chunk));
      windows.prepare(window_of(chunk));
    });
    move_window(chunk, windows);
  }

  void save_chunk(std::int64_t chunk, ShareWindows& windows) {
    in_step([&] {
      account(chunk);  // the one that had this slot before
      windows.prepare(window_of(chunk));
    });
    move_window(chunk, windows);
    in_step([&] {
      apply_codec(sites_of(chunk));
      if (!has_threads()) use_storage(chunk, 0);
    });
  }

  void move_window(std::int64_t chunk, ShareWindows& windows) {
    Stopwatch clock;
    SiteChunk const sites = sites_of(chunk);
    windows.move(sites.values);
    clock.lap(meter_.phases()[Phase::distribute], std::ssize(sites.stored));
  }

  void apply_codec(SiteChunk const& whole) {
    if (!codec_.apply) return;
    Stopwatch clock;
    int const threads = workers_.count();
    workers_.run("latkit::io::codec", threads, [&](int thread) {
      std::int64_t const first = share_start(whole.sites, thread, threads);
      std::int64_t const sites = share_start(whole.sites, thread + 1, threads) - first;
      auto const part = [&](std::span<std::byte> bytes, std::int64_t site_bytes) {
        return bytes.subspan(first * site_bytes, sites * site_bytes);
      };
      codec_.apply({whole.first + first, sites, part(whole.stored, codec_.stored_site_bytes),
                    part(whole.values, share_.site_bytes)},
                   thread);
    });
    clock.lap(meter_.phases()[codec_.phase], std::ssize(whole.stored));
  }

  /// Reads or writes a chunk. It keeps a failure for `account`, since only the calling thread can
  /// tell the other ranks.
  void use_storage(std::int64_t chunk, int thread) {
    SiteChunk const sites = sites_of(chunk);
    std::int64_t const offset = file_.offset + sites.first * codec_.stored_site_bytes;
    Slot& slot = slots_[chunk % size_.slots];
    Stopwatch clock;
    slot.failure = error_of([&] {
      if (loading_) return file_of(thread).read(offset, sites.stored);
      file_.file.write(offset, sites.stored);
    });
    slot.bytes = std::ssize(sites.stored);
    clock.lap(slot.times[loading_ ? Phase::read : Phase::write], slot.bytes);
  }

  /// A storage policy may expect each thread to have files of its own.
  AnyFile& file_of(int thread) {
    if (thread == 0) return file_.file;
    if (!readers_[thread]) readers_[thread] = file_.storage.open(file_.path);
    return *readers_[thread];
  }

  /// Throws if the last use of the chunk's slot failed, and otherwise reports its progress.
  void account(std::int64_t chunk) {
    Slot& slot = slots_[chunk % size_.slots];
    if (slot.failure) throw Error(*slot.failure);
    meter_.absorb(slot.times, std::max(1, size_.workers));
    meter_.advance(std::exchange(slot.bytes, 0));
  }

  bool loading_;
  FileShare share_;
  SiteFile file_;
  SiteCodec codec_;
  int io_ranks_;
  HostWorkers workers_;
  Meter& meter_;
  std::int64_t chunk_sites_ = 1;
  std::int64_t chunks_ = 0;
  PipelineSize size_;
  bool all_failed_ = false;
  std::vector<Slot> slots_;
  std::vector<std::unique_ptr<AnyFile>> readers_;
  BufferRing<PinnedSpace> stored_;
  BufferRing<PinnedSpace> values_;
};

}  // namespace latkit::detail
