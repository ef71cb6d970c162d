// Passes over a gauge file's links that need no field, and so only bounded memory.
//
// A chunk is whole along the axes before one `split` axis, some steps long on that, and one site
// thick on the others. It is thus contiguous in the file, and so are its neighbours along each
// axis.
#pragma once

#include <latkit/io/detail/file_pipeline.hpp>
#include <latkit/io/gauge/detail/tally.hpp>

namespace latkit::detail::gauge {

/// All calls are collective.
class LinkScan {
 public:
  LinkScan(Communicator const& comm, HostWorkers const& workers, NumberedFiles const& file,
           io::GaugeLayout const& layout, CrcFunction crc, io::GaugeLoadOptions const& options,
           Meter& meter)
      : comm_(comm),
        workers_(workers),
        file_(Direction::load, file),
        layout_(layout),
        crc_(crc),
        io_ranks_(options.io_ranks),
        meter_(meter) {
    Coord<4> const& dims = layout.dims;
    constexpr std::int64_t areas = 5;  // the chunk, and its neighbours
    std::int64_t const most_sites = std::clamp<std::int64_t>(
        comm.all_reduce(options.buffer_bytes, MPI_MIN) / areas / (site_reals * 8), 1,
        divide_up(volume(dims), comm.size()));
    for (int axis = 1; axis < 4; ++axis) strides_[axis] = strides_[axis - 1] * dims[axis - 1];
    while (split_ < 3 && strides_[split_ + 1] <= most_sites) ++split_;
    steps_ = std::min<std::int64_t>(most_sites / strides_[split_], dims[split_]);
  }

  /// With `as_two_rows`, the plaquette and the trace are those of links whose third row is rebuilt.
  LinkFindings measure(bool as_two_rows = false) {
    std::vector<LinkTally> tallies(workers_.count(), {layout_, crc_});
    for_each_chunk([&](Chunk const& chunk) {
      read_neighbours(chunk);
      for_each_site(chunk, [&](int worker, std::int64_t row) {
        measure_site(chunk, row, as_two_rows, tallies[worker]);
      });
    });
    return LinkTally::total(comm_, tallies, volume(layout_.dims));
  }

  /// Writes the links to `output` in another layout, and gives each link and its number to `check`
  /// first. Returns the checksums of what was read and of what was written.
  std::array<io::GaugeChecksum, 2> copy_to(
      NumberedFiles const& output, io::GaugeLayout const& to,
      std::function<void(Link const&, std::int64_t)> const& check) {
    std::vector<LinkTally> read(workers_.count(), {layout_, crc_});
    std::vector<LinkTally> written(workers_.count(), {to, crc_});
    std::vector<std::byte>& bytes = ahead_[0];
    for_each_chunk([&](Chunk const& chunk) {
      bytes.resize(chunk.sites * to.site_bytes());
      for_each_site(chunk, [&](int worker, std::int64_t row) {
        auto const site = std::span(bytes).subspan(row * to.site_bytes(), to.site_bytes());
        for (int mu = 0; mu < 4; ++mu) {
          Link const link = link_in(own_, row, mu);
          check(link, 4 * (chunk.first + row) + mu);
          encode_link(to, link, site.data() + mu * (to.site_bytes() / 4));
        }
        add_to_sum(chunk, row, read[worker]);
        written[worker].sum.add(site, chunk.first + row, to.site_bytes());
      });
      Stopwatch clock;
      output.open(0)->write(to.offset + chunk.first * to.site_bytes(), bytes);
      clock.lap(meter_.phases()[Phase::write], std::ssize(bytes));
    });
    return {LinkTally::total(comm_, read, 1).checksum,
            LinkTally::total(comm_, written, 1).checksum};
  }

 private:
  struct Chunk {
    std::int64_t first = 0;
    std::int64_t sites = 0;
  };

  std::int64_t chunks_in_line() const { return divide_up(layout_.dims[split_], steps_); }

  Chunk chunk_at(std::int64_t number) const {
    std::int64_t const length = layout_.dims[split_];
    std::int64_t const step = number % chunks_in_line() * steps_;
    return {(number / chunks_in_line() * length + step) * strides_[split_],
            std::min(steps_, length - step) * strides_[split_]};
  }

  std::int64_t next_site(std::int64_t site, int axis) const {
    std::int64_t const length = layout_.dims[axis];
    return site + strides_[axis] * (site / strides_[axis] % length == length - 1 ? 1 - length : 1);
  }

  void read_sites(std::vector<std::byte>& bytes, std::int64_t first, std::int64_t count,
                  Meter* meter) {
    bytes.resize(count * layout_.site_bytes());
    file_.move(layout_.offset + first * layout_.site_bytes(), bytes, meter);
  }

  void for_each_chunk(std::function<void(Chunk const&)> const& body) {
    std::int64_t const chunks =
        volume(layout_.dims) / strides_[split_] / layout_.dims[split_] * chunks_in_line();
    std::int64_t const first = share_start(chunks, comm_.rank(), comm_.size());
    std::int64_t const end = share_start(chunks, comm_.rank() + 1, comm_.size());
    meter_.expect((chunk_at(end).first - chunk_at(first).first) * layout_.site_bytes());
    for (std::int64_t round = 0; round < divide_up(chunks, comm_.size()); ++round) {
      comm_.in_turns(io_ranks_, [&] {
        if (first + round >= end) return;
        Chunk const chunk = chunk_at(first + round);
        read_sites(own_, chunk.first, chunk.sites, &meter_);
        body(chunk);
      });
    }
  }

  template <std::invocable<int, std::int64_t> Body>
  void for_each_site(Chunk const& chunk, Body const& body) {
    Stopwatch clock;
    int const count = workers_.count();
    workers_.run("latkit::gauge::scan", count, [&](int worker) {
      std::int64_t const end = share_start(chunk.sites, worker + 1, count);
      for (auto row = share_start(chunk.sites, worker, count); row < end; ++row) body(worker, row);
    });
    clock.lap(meter_.phases()[Phase::decode], std::ssize(own_));
  }

  /// Along the split axis, only those of the chunk's last step lie outside it.
  void read_neighbours(Chunk const& chunk) {
    Stopwatch clock;
    for (int axis = split_; axis < 4; ++axis) {
      std::int64_t const count = axis == split_ ? strides_[split_] : chunk.sites;
      ahead_first_[axis] = next_site(chunk.first + chunk.sites - count, axis);
      read_sites(ahead_[axis], ahead_first_[axis], count, nullptr);
    }
    clock.lap(meter_.phases()[Phase::read], 0);
  }

  Link link_in(std::vector<std::byte> const& bytes, std::int64_t row, int mu) const {
    return decode_link(layout_, bytes.data() + (4 * row + mu) * (layout_.site_bytes() / 4));
  }

  void add_to_sum(Chunk const& chunk, std::int64_t row, LinkTally& tally) const {
    std::int64_t const site_bytes = layout_.site_bytes();
    tally.sum.add(std::span(own_).subspan(row * site_bytes, site_bytes), chunk.first + row,
                  site_bytes);
  }

  void measure_site(Chunk const& chunk, std::int64_t row, bool as_two_rows,
                    LinkTally& tally) const {
    auto const as_wanted = [=](Link link) {
      if (as_two_rows) rebuild_third_row(link);
      return link;
    };
    SiteLinks here{};
    std::array<std::int64_t, 4> next{};
    for (int mu = 0; mu < 4; ++mu) {
      here[mu] = as_wanted(link_in(own_, row, mu));
      next[mu] = next_site(chunk.first + row, mu);
    }
    add_to_sum(chunk, row, tally);
    tally.inspect(here, chunk.first + row);
    tally.measure(here, [&](int mu, int nu) {
      bool const is_own = next[nu] >= chunk.first && next[nu] < chunk.first + chunk.sites;
      return as_wanted(is_own ? link_in(own_, next[nu] - chunk.first, mu)
                              : link_in(ahead_[nu], next[nu] - ahead_first_[nu], mu));
    });
  }

  Communicator const& comm_;
  HostWorkers const& workers_;
  /// It reads straight into the areas below, and so allocates no buffers.
  FilePipeline file_;
  io::GaugeLayout layout_;
  CrcFunction crc_;
  int io_ranks_;
  Meter& meter_;
  std::array<std::int64_t, 4> strides_{1};
  int split_ = 0;
  std::int64_t steps_ = 1;
  std::vector<std::byte> own_;
  /// For each axis, neighbours that lie outside the chunk, and the first of them.
  std::array<std::vector<std::byte>, 4> ahead_;
  std::array<std::int64_t, 4> ahead_first_{};
};

}  // namespace latkit::detail::gauge
