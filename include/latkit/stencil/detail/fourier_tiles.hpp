// The CPU form of a transform along one axis. Each thread copies a tile of neighbouring lines into
// a buffer that stays in its cache, padding them on the way, and gives FFTW one line at a time.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <latkit/core/detail/erased.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/stencil/detail/fftw.hpp>
#include <latkit/stencil/detail/fourier_array.hpp>
#include <latkit/stencil/detail/lane_rows.hpp>
#include <span>

namespace latkit::detail {

/// The lines of a box, in tiles of neighbours.
class LineTiles {
 public:
  static constexpr int most_lanes = full_lanes;

  struct Tile {
    WideCoord offset;
    int lanes;
  };

  explicit LineTiles(WideCoord const& lines) : counts_(lines) {
    while (lane_axis_ + 1 < max_axes && lines[lane_axis_] == 1) ++lane_axis_;
    extent_ = lines[lane_axis_];
    counts_[lane_axis_] = static_cast<int>(divide_up(extent_, most_lanes));
    unravel_ = Unravel<max_axes>(counts_);
  }

  std::int64_t size() const { return volume(counts_); }
  int lane_axis() const { return lane_axis_; }
  int widest() const { return std::min(extent_, most_lanes); }

  Tile operator[](std::int64_t index) const {
    WideCoord offset = unravel_(index);
    offset[lane_axis_] *= most_lanes;
    return {offset, std::min(most_lanes, extent_ - offset[lane_axis_])};
  }

 private:
  WideCoord counts_;
  int lane_axis_ = 0;
  int extent_ = 1;
  Unravel<max_axes> unravel_;
};

template <std::floating_point Real, ExecutionSpace Exec>
class TiledTransform {
 public:
  using Array = FourierArray<Real>;
  using Buffer = Kokkos::View<Real*, Kokkos::HostSpace>;

  TiledTransform(FourierAxis const& along, bool measure)
      : along_(along),
        pitch_(divide_up(std::int64_t{2} * along.kept_modes().length, alignment) * alignment),
        buffer_(allocate<Buffer>("latkit::FourierPlan::tiles", 2 * pitch_)),
        forward_(plan(true, measure)),
        backward_(plan(false, measure)) {}

  void transform(Exec const& exec, Array const& out, Array const& in, bool is_forward) {
    LineTiles const tiles(along_.lines_of(out.box));
    FftwPlan<Real> const& fft = is_forward ? forward_ : backward_;
    share_out(exec, tiles, tiles.widest() + 1, [&](Real* lines, LineTiles::Tile const& tile) {
      for (int c = 0; c < out.components; ++c) {
        // Each result takes the place of the line before, which is no longer needed.
        gather(lines + pitch_, rows_of(in, tiles, tile, c), tile.lanes, !is_forward);
        for (int i = 0; i < tile.lanes; ++i) fft(lines + i * pitch_, lines + (i + 1) * pitch_);
        scatter(rows_of(out, tiles, tile, c), lines, tile.lanes, is_forward);
      }
    });
  }

  void pointwise(Exec const& exec, Array const& out, std::span<Array const> inputs,
                 FunctionRef<void(GridLines<Real> const&)> on_grid) {
    LineTiles const tiles(along_.lines_of(out.box));
    int read = 0;
    for (Array const& in : inputs) read += in.components;
    // A tile's results take the place of its inputs.
    std::int64_t const mode_lines = std::int64_t{std::max(read, out.components)} * tiles.widest();
    std::int64_t const tile_pitch = tiles.widest() * pitch_;
    bool const is_large =
        out.box.volume() * (read + out.components) * 2 * std::int64_t{sizeof(Real)} >
        cached_bytes * exec.concurrency();
    auto const work = [&](Real* modes, LineTiles::Tile const& tile) {
      Real* next = modes;
      for (Array const& in : inputs) {
        for (int c = 0; c < in.components; ++c, next += tile_pitch) {
          gather(next, rows_of(in, tiles, tile, c), tile.lanes, true);
        }
      }
      Real* const values = modes + mode_lines * pitch_;
      Real* const results = values + read * pitch_;
      GridLines<Real> grid{results,
                           values,
                           pitch_ / along_.grid_parts(),
                           {out.box.origin + tile.offset, ones<max_axes>},
                           along_.axis,
                           false};
      grid.box.extents[along_.axis] = along_.points;
      for (int lane = 0; lane < tile.lanes; ++lane) {
        Real* const own = modes + lane * pitch_;
        for (int c = 0; c < read; ++c) backward_(values + c * pitch_, own + c * tile_pitch);
        on_grid(grid);
        if (is_large) {
          for (Array const& in : inputs) prefetch_next_tile(in, tile, lane);
          if (out.data != inputs[0].data) prefetch_next_tile(out, tile, lane);
        }
        for (int c = 0; c < out.components; ++c)
          forward_(own + c * tile_pitch, results + c * pitch_);
        ++grid.box.origin[tiles.lane_axis()];
      }
      for (int c = 0; c < out.components; ++c) {
        scatter(rows_of(out, tiles, tile, c), modes + c * tile_pitch, tile.lanes, true);
      }
    };
    share_out(exec, tiles, mode_lines + read + out.components, work);
  }

 private:
  /// In reals. Every line starts a cache line, as the plans' own lines did.
  static constexpr int alignment = 64 / sizeof(Real);
  /// Measuring takes seconds for longer lines.
  static constexpr int longest_measured = 4096;

  /// Operands that are smaller, for each thread, tend to be in its L2 cache.
  static constexpr std::int64_t cached_bytes = 1 << 20;

  FftwPlan<Real> plan(bool is_forward, bool measure) const {
    return {FftShape{along_.points, along_.is_real, is_forward}, buffer_.data(),
            buffer_.data() + pitch_, measure && along_.points <= longest_measured};
  }

  /// Calls `work` for each tile, with a buffer of `lines` lines that is the thread's own.
  void share_out(Exec const& exec, LineTiles const& tiles, std::int64_t lines,
                 FunctionRef<void(Real*, LineTiles::Tile const&)> work) {
    std::int64_t const threads = std::min<std::int64_t>(exec.concurrency(), tiles.size());
    reserve(buffer_, "latkit::FourierPlan::tiles", threads * lines * pitch_);
    Kokkos::parallel_for("latkit::FourierPlan::tiles", Range<Exec>(exec, 0, threads),
                         [&](std::int64_t thread) {
                           Real* const own = buffer_.data() + thread * lines * pitch_;
                           std::int64_t const end = tiles.size() * (thread + 1) / threads;
                           for (auto i = tiles.size() * thread / threads; i < end; ++i) {
                             work(own, tiles[i]);
                           }
                         });
    exec.fence("latkit::FourierPlan: the kernel refers to its caller's variables");
  }

  LaneRows<Real> rows_of(Array const& array, LineTiles const& tiles, LineTiles::Tile const& tile,
                         int component) const {
    return {array.at(tile.offset, component), array.strides[along_.axis],
            array.strides[tiles.lane_axis()]};
  }

  /// A lane's share of the rows, which then arrive while FFTW computes. Out of line, GCC would drop
  /// it.
  [[gnu::always_inline]] void prefetch_next_tile(Array const& modes, LineTiles::Tile const& tile,
                                                 int lane) const {
    constexpr int row_bytes = full_lanes * 2 * sizeof(Real);
    std::int64_t const stride = modes.strides[along_.axis];
    int const rows = stride == 2 ? 0 : along_.modes;
    Real const* first = modes.at(tile.offset, 0);
    for (int c = 0; c < modes.components; ++c, first += modes.component_stride) {
      for (int row = lane; row < rows; row += full_lanes) {
        // From its last byte's cache line back, since rows need not be aligned.
        simd::prefetch_ahead(first + row * stride, row_bytes, row_bytes + 63);
      }
    }
  }

  void gather(Real* lines, LaneRows<Real> const& from, int lanes, bool are_modes) const {
    if (!are_modes) return copy_points({lines, along_.grid_parts(), pitch_}, from, lanes);
    KeptElements const kept = along_.kept_modes();
    LaneRows<Real> const to{lines, 2, pitch_};
    auto const scale = static_cast<Real>(along_.backward_scale);
    copy_rows<2>(to, from, kept.first, lanes, scale);
    if (kept.count > kept.first) {
      copy_rows<2>(to.from_row(kept.first + kept.dropped()), from.from_row(kept.first),
                   kept.count - kept.first, lanes, scale);
    }
    // FFTW ignores the imaginary parts of the modes that are their own conjugates.
    for (int lane = 0; lane < lanes; ++lane) {
      set_to_zero(lines + lane * pitch_ + 2 * kept.first, 2 * kept.dropped());
    }
  }

  void scatter(LaneRows<Real> const& to, Real* lines, int lanes, bool are_modes) const {
    if (!are_modes) return copy_points(to, {lines, along_.grid_parts(), pitch_}, lanes);
    KeptElements const kept = along_.kept_modes();
    LaneRows<Real> const from{lines, 2, pitch_};
    auto const scale = static_cast<Real>(along_.forward_scale);
    copy_rows<2>(to, from, kept.first, lanes, scale);
    if (kept.count > kept.first) {
      copy_rows<2>(to.from_row(kept.first), from.from_row(kept.first + kept.dropped()),
                   kept.count - kept.first, lanes, scale);
    }
  }

  void copy_points(LaneRows<Real> const& to, LaneRows<Real> const& from, int lanes) const {
    if (along_.is_real) return copy_rows<1>(to, from, along_.points, lanes, Real{1});
    copy_rows<2>(to, from, along_.points, lanes, Real{1});
  }

  FourierAxis along_;
  /// From a line to the next, in reals.
  std::int64_t pitch_;
  Buffer buffer_;
  FftwPlan<Real> forward_;
  FftwPlan<Real> backward_;
};

}  // namespace latkit::detail
