// Joins the pipeline to a plan. Each rank reads or writes its share of the sites, however the
// lattice is cut, a window at a time:
//
//   load:  ranges -> read -> checksum -> codec -> a window of the plan
//   save:  a window of the plan -> codec -> checksum -> write
//
// Nothing here depends on the field's type.
#pragma once

#include <latkit/core/detail/ranks.hpp>
#include <latkit/core/detail/simd.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/detail/site_file.hpp>
#include <latkit/plan/detail/route.hpp>

namespace latkit::detail {

/// The caller's field, as the windows of this rank's share.
class ShareWindows {
 public:
  /// Rows of the share, and their values on the host.
  struct Placed {
    RowWindow rows;
    std::byte* values;
  };

  /// In the field.
  std::int64_t site_bytes = 0;
  bool on_device = false;
  /// The other ranks whose shares have sites of this rank's field.
  std::int64_t peers = 0;
  /// What the share has of this rank's own field, if the host has that in long runs.
  std::vector<Placed> in_place;

  ShareWindows() = default;
  ShareWindows(ShareWindows const&) = delete;
  ShareWindows& operator=(ShareWindows const&) = delete;
  virtual ~ShareWindows() = default;

  /// Local. Makes room for any window of `rows` rows, and returns pinned memory for its values.
  virtual std::byte* host_window(std::int64_t rows) = 0;
  /// Local. Allocates all that `move` needs for a window.
  virtual void prepare(RowWindow const& window) = 0;
  /// All ranks call it; blocks. Copies that window from or to pinned memory.
  virtual void move(std::span<std::byte> values) = 0;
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

  /// If it is set, a save hands it the values of each chunk, and neither sums nor writes them.
  std::function<void(SiteChunk const&)> divert;

  /// Collective; blocks.
  void run(Communicator const& comm, TransferOptions const& options) {
    comm.require_same(digest(options.buffer_bytes, options.io_ranks), "buffer_bytes or io_ranks");
    meter_.expect(rows() * codec_.stored_site_bytes);
    std::array<std::int64_t, 3> most{rows(), files_.host_threads(), windows_.peers};
    comm.all_reduce(std::span<std::int64_t>(most), MPI_MAX);
    auto const [longest, threads, peers] = most;
    // A window stays in cache, unless it takes a long one to keep a storage or a bus busy. Beside
    // it are its copy on a device, the messages that fill it, and a message for each peer.
    std::int64_t const window_bytes =
        (options.buffer_bytes - pipeline_part_of(options.buffer_bytes)) /
        (3 + std::max<std::int64_t>(1, peers));
    auto const rows_in = [&](std::int64_t bytes) {
      return std::max<std::int64_t>(1, std::min(bytes / windows_.site_bytes, most[0]));
    };
    long_window_ = rows_in(window_bytes);
    short_window_ = rows_in(std::min(window_bytes, threads * cached_window_bytes));
    if (peers > 0) return run_windows(Ranks(comm), options.io_ranks, longest);
    // No site changes rank, so each goes at its own pace.
    comm.in_turns(options.io_ranks, [&] {
      std::int64_t placed_rows = 0;
      for (Placed const& part : windows_.in_place) placed_rows += part.rows.rows;
      if (placed_rows == rows()) return use_storage(windows_.in_place, true);
      run_windows(Ranks(), 0, rows());
    });
  }

 private:
  using Placed = ShareWindows::Placed;

  /// For each thread.
  static constexpr std::int64_t cached_window_bytes = 1 << 20;

  std::int64_t rows() const { return first_rows_.back(); }

  /// All `ranks` take the same windows, some of them empty, and agree on success before each moves.
  void run_windows(Ranks const& ranks, int io_ranks, std::int64_t longest) {
    Placed window{{0, windows_.on_device ? long_window_ : short_window_}, nullptr};
    std::optional<Error> move_failure;
    // What lies between two moves: writing the window that has moved, or reading the next.
    auto const between_moves = [&] {
      if (move_failure) throw Error(*move_failure);
      if (window.values != nullptr) {
        if (!files_.is_loading()) use_storage({&window, 1}, false);
        window.rows = {window.rows.end(), is_slow_ ? long_window_ : window.rows.rows};
      }
      if (window.rows.first >= longest) return;
      window.values = windows_.host_window(window.rows.rows);
      windows_.prepare(window.rows);
      if (files_.is_loading()) use_storage({&window, 1}, false);
    };
    for (std::int64_t count = 1;; ++count) {
      ranks.in_turns(io_ranks, between_moves);
      if (window.rows.first >= longest) return;
      move_failure = error_of([&] { move_window(window); });
      if (files_.is_loading() && window.rows.rows < long_window_ && count % 4 == 0)
        is_slow_ = ranks.reduce(std::int64_t{files_.is_slow()}, MPI_MAX) != 0;
    }
  }

  void move_window(Placed const& window) {
    Stopwatch clock;
    auto const own_rows = std::clamp<std::int64_t>(rows() - window.rows.first, 0, window.rows.rows);
    windows_.move(std::span(window.values, own_rows * windows_.site_bytes));
    clock.lap(meter_.phases()[Phase::distribute], own_rows * codec_.stored_site_bytes);
  }

  /// Local. Reads or writes some of the share's rows.
  void use_storage(std::span<Placed const> parts, bool in_field) {
    // Reading in place would fetch each line of a large field once to overwrite it, and again for
    // the checksum. Its sites are read into cache and streamed out from there.
    bool const streams = files_.is_loading() && !codec_.convert && in_field &&
                         rows() * windows_.site_bytes > simd::streaming_threshold_bytes;
    ranges_.clear();
    chunks_.clear();
    for (Placed const& part : parts)
      add_ranges(part.rows, part.values, !codec_.convert && !streams);
    if (divert) {
      for (SiteChunk const& chunk : chunks_) divert(chunk);
      return;
    }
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

  void add_ranges(RowWindow const& window, std::byte* values, bool as_stored) {
    std::int64_t const stored_bytes = codec_.stored_site_bytes;
    std::int64_t const most_sites =
        divert ? max_size : std::max<std::int64_t>(1, files_.range_bytes() / stored_bytes);
    std::int64_t const end = std::min(rows(), window.end());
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
  /// In rows.
  std::int64_t short_window_ = 1;
  std::int64_t long_window_ = 1;
  /// Some rank's reads have waited for the storage.
  bool is_slow_ = false;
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
