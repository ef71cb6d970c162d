// Joins the pipeline to a plan. Each rank reads or writes its share of the sites, however the
// lattice is cut, a window at a time:
//
//   load:  ranges -> read -> checksum -> codec -> a window of the plan
//   save:  a window of the plan -> codec -> checksum -> write
//
// Nothing here depends on the field's type.
#pragma once

#include <latkit/core/detail/simd.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/detail/site_file.hpp>
#include <latkit/plan/detail/move_table.hpp>

namespace latkit::detail {

/// The caller's field, as the windows of this rank's share.
class ShareWindows {
 public:
  /// In the field.
  std::int64_t site_bytes = 0;
  bool on_device = false;
  /// The whole share, if that is a part of this rank's field on the host, and nothing else moves.
  std::optional<std::byte*> in_place;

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

/// Sites of a share that follow each other in one file. A share is a list of these.
struct StoredSites {
  int file = 0;
  std::int64_t offset = 0;
  /// What the codec is told of the first.
  std::int64_t first = 0;
  std::int64_t sites = 0;
};

/// The pipeline's part of a call's working memory. The rest is for a window, its copy on a device,
/// and its messages both ways.
inline std::int64_t pipeline_part_of(std::int64_t buffer_bytes) { return buffer_bytes / 3; }

class SharePipeline {
 public:
  /// It refers to its arguments. `files` takes ranges of one site.
  SharePipeline(FilePipeline& files, std::span<StoredSites const> share, SiteCodec const& codec,
                ShareWindows& windows, Meter& meter)
      : files_(files), share_(share), codec_(codec), windows_(windows), meter_(meter) {
    for (StoredSites const& part : share) first_rows_.push_back(rows() + part.sites);
  }

  /// Collective; blocks. All ranks take the same windows, some of them empty, and agree on success
  /// before each moves.
  void run(Communicator const& comm, TransferOptions const& options) {
    comm.require_same(digest(options.buffer_bytes, options.io_ranks), "buffer_bytes or io_ranks");
    meter_.expect(rows() * codec_.stored_site_bytes);
    std::array<std::int64_t, 3> most{rows(), files_.host_threads(), windows_.in_place ? 0 : 1};
    comm.all_reduce(std::span<std::int64_t>(most), MPI_MAX);
    auto const [longest, threads, needs_plan] = most;
    if (needs_plan == 0) {
      comm.in_turns(options.io_ranks, [&] { use_storage({0, rows()}, *windows_.in_place); });
      return;
    }
    // A window stays in cache, unless it takes a long one to keep a storage or a bus busy.
    auto const rows_in = [&](std::int64_t bytes) {
      return std::max<std::int64_t>(
          1, std::min(bytes, options.buffer_bytes / 6) / windows_.site_bytes);
    };
    std::int64_t const long_window = std::min(longest, rows_in(max_size));
    std::int64_t const short_window = std::min(longest, rows_in(threads * cached_window_bytes));
    RowWindow window{0, windows_.on_device ? long_window : short_window};
    for (std::int64_t count = 1; window.first < longest; ++count) {
      if (files_.is_loading()) {
        comm.in_turns(options.io_ranks, [&] { use_storage(window, prepare(window)); });
        move_window(window);
      } else {
        comm.collectively([&] { prepare(window); });
        move_window(window);
        comm.in_turns(options.io_ranks, [&] { use_storage(window, values_.data()); });
      }
      window.first += window.rows;
      bool const may_grow = files_.is_loading() && window.rows < long_window && count % 4 == 0;
      if (may_grow && comm.all_reduce<std::int64_t>(files_.is_slow(), MPI_MAX) != 0)
        window.rows = long_window;
    }
  }

 private:
  /// For each thread.
  static constexpr std::int64_t cached_window_bytes = 1 << 20;

  std::int64_t rows() const { return first_rows_.back(); }

  std::byte* prepare(RowWindow const& window) {
    reserve(values_, "latkit::io::window", window.rows * windows_.site_bytes);
    windows_.prepare(window);
    return values_.data();
  }

  void move_window(RowWindow const& window) {
    Stopwatch clock;
    std::int64_t const own_rows = std::clamp<std::int64_t>(rows() - window.first, 0, window.rows);
    windows_.move(std::span(values_.data(), own_rows * windows_.site_bytes));
    clock.lap(meter_.phases()[Phase::distribute], own_rows * codec_.stored_site_bytes);
  }

  /// Local. Reads or writes the share's rows in `window`, whose values are at `values`.
  void use_storage(RowWindow const& window, std::byte* values) {
    // Reading in place would fetch each line of a large field once to overwrite it, and again for
    // the checksum. Its sites are read into cache and streamed out from there.
    bool const streams = files_.is_loading() && !codec_.convert && values != values_.data() &&
                         window.rows * windows_.site_bytes > simd::streaming_threshold_bytes;
    cut_into_ranges(window, values, !codec_.convert && !streams);
    auto const on_chunks = [this](SiteCodec::Step step) -> FormatSteps::RangeStep {
      if (!step) return {};
      return [this, step = std::move(step)](std::size_t i, std::span<std::byte> bytes, int thread) {
        SiteChunk chunk = chunks_[i];
        chunk.stored = bytes;
        step(chunk, thread);
      };
    };
    FormatSteps steps{on_chunks(codec_.checksum), on_chunks(streams ? stream_out : codec_.convert)};
    if (streams) steps.codec_phase = Phase::distribute;
    files_.run(ranges_, steps, meter_);
  }

  static void stream_out(SiteChunk const& chunk, int /*thread*/) {
    simd::copy_bytes(chunk.values.data(), chunk.stored.data(), std::ssize(chunk.stored), true);
    simd::finish_streaming();
  }

  void cut_into_ranges(RowWindow const& window, std::byte* values, bool as_stored) {
    ranges_.clear();
    chunks_.clear();
    std::int64_t const stored_bytes = codec_.stored_site_bytes;
    std::int64_t const most_sites = std::max<std::int64_t>(1, files_.range_bytes() / stored_bytes);
    std::int64_t const end = std::min(rows(), window.first + window.rows);
    for (std::int64_t row = window.first; row < end; row += chunks_.back().sites) {
      std::size_t const i = std::ranges::upper_bound(first_rows_, row) - first_rows_.begin() - 1;
      StoredSites const& part = share_[i];
      std::int64_t const skipped = row - first_rows_[i];
      std::int64_t const sites = std::min({most_sites, end - row, part.sites - skipped});
      std::span const held(values + (row - window.first) * windows_.site_bytes,
                           sites * windows_.site_bytes);
      chunks_.push_back({part.file, part.first + skipped, sites, {}, held});
      ranges_.push_back({part.file, part.offset + skipped * stored_bytes, sites * stored_bytes,
                         as_stored ? held.data() : nullptr});
    }
  }

  FilePipeline& files_;
  std::span<StoredSites const> share_;
  SiteCodec const& codec_;
  ShareWindows& windows_;
  Meter& meter_;
  /// The share's row at which each of its parts starts, and then the number of its rows.
  std::vector<std::int64_t> first_rows_{0};
  std::vector<FileRange> ranges_;
  std::vector<SiteChunk> chunks_;
  Kokkos::View<std::byte*, PinnedSpace> values_;
};

/// Collective. Moves the sites from `first` up to `end` of a file in global order.
inline void transfer_share(Direction direction, Communicator const& comm, std::int64_t first,
                           std::int64_t end, SiteFile const& file, SiteCodec const& codec,
                           ShareWindows& windows, HostWorkers const& workers,
                           TransferOptions const& options, Meter& meter) {
  FilePipeline files(direction, file.files,
                     {workers, pipeline_part_of(options.buffer_bytes), codec.stored_site_bytes});
  StoredSites const share{0, file.offset + first * codec.stored_site_bytes, first, end - first};
  SharePipeline(files, {&share, 1}, codec, windows, meter).run(comm, options);
}

}  // namespace latkit::detail
