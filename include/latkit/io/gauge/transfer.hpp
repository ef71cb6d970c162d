// Links between a field and a file. Each rank takes one stretch of the file, a bounded chunk at a
// time, and a plan moves the chunk's sites to or from the ranks that own them.
#pragma once

#include <Kokkos_Core.hpp>
#include <functional>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/detail/workers.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/gauge/detail/tally.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/plan/copy_plan.hpp>

namespace latkit {

/// What the file formats hold.
template <class F>
concept Su3LinkField = LinkField<F> && (F::colours == 3) && (F::axes == 4);

namespace detail::gauge {

enum class Flow { to_field, to_file };

/// The caller's field, behind an interface that is not a template.
struct FieldPort {
  Lattice<4> lattice;
  HostWorkers workers;
  /// Of the field's numbers.
  int bits;
  /// Local. Host memory for the numbers of that many sites.
  std::function<void*(std::int64_t sites)> stage;
  /// Collective; blocks. Each run names sites of the field, and where the stage holds them.
  std::function<void(std::vector<CopyRun> runs, PlanOptions const& options)> move;
  /// Collective; blocks.
  std::function<void(LinkFindings& found)> measure;
};

template <Flow Direction, ExecutionSpace Exec, Su3LinkField U>
FieldPort port_of(Exec const& exec, U const& links) {
  using T = std::remove_const_t<typename U::value_type>;
  using Memory = typename Exec::memory_space;
  struct Stage {
    Kokkos::View<T**, SiteMajor, Memory> device;
    Kokkos::View<T*, PinnedSpace> host;
  };
  constexpr bool on_host = CpuForms<Exec>;
  links.lattice().comm().collectively([&] { require_links("a gauge file", links, 3); });
  require_same_boxes(links.lattice());
  links.lattice().comm().require_same(sizeof(T), "the precision of the links");
  auto const stage = std::make_shared<Stage>();
  FieldPort port{links.lattice(), HostWorkers(exec), 4 * static_cast<int>(sizeof(T)), {}, {}, {}};
  port.stage = [stage](std::int64_t sites) -> void* {
    stage->device = allocate<decltype(stage->device)>("latkit::gauge::stage", sites, 36);
    if (on_host) return stage->device.data();
    stage->host = allocate<decltype(stage->host)>("latkit::gauge::host_stage", sites * 36);
    return stage->host.data();
  };
  port.move = [stage, exec, links](std::vector<CopyRun> runs, PlanOptions const& options) {
    auto const& [device, host] = *stage;
    CopyPlan<Exec> const plan(exec, links.lattice().comm(), device.extent(0),
                              links.lattice().local_box().volume(), std::move(runs), options);
    if constexpr (Direction == Flow::to_field) {
      if (!on_host)
        copy_between<Memory, PinnedSpace>(exec, device.data(), host.data(), host.size());
      plan.reversed()(exec, links, device);
    } else {
      plan(exec, device, links);
      if (!on_host)
        copy_between<PinnedSpace, Memory>(exec, host.data(), device.data(), host.size());
    }
    exec.fence("latkit::gauge: the host uses the stage next");
  };
  port.measure = [exec, links](LinkFindings& found) {
    found.plaquette = mean_plaquette(exec, links, true);
    found.link_trace = link_trace(exec, links);
  };
  return port;
}

class LinkTransfer {
 public:
  /// Collective.
  LinkTransfer(FieldPort const& port, io::GaugeLayout const& layout, CrcFunction crc,
               std::int64_t buffer_bytes, PlanOptions const& plan, Meter& meter)
      : port_(port), layout_(layout), crc_(crc), plan_(plan), meter_(meter) {
    Communicator const& comm = port.lattice.comm();
    std::int64_t const sites = volume(layout.dims);
    first_ = share_start(sites, comm.rank(), comm.size());
    end_ = share_start(sites, comm.rank() + 1, comm.size());
    // The file's bytes, the stage and messages both ways. More than 4 MiB would leave the cache.
    std::int64_t const share = divide_up(sites, comm.size());
    std::int64_t const each =
        std::min<std::int64_t>(buffer_bytes / (comm.size() > 1 ? 6 : 2), 4 << 20);
    chunk_ = std::clamp<std::int64_t>(each / (site_reals * 8), 1, share);
    rounds_ = divide_up(share, chunk_);
    comm.require_same(digest(chunk_), "buffer_bytes");
    comm.collectively([&] {
      bytes_.resize(chunk_ * layout.site_bytes());
      stage_ = port.stage(chunk_);
    });
  }

  /// Collective. It measures no plaquette or trace.
  LinkFindings run(Flow flow, AnyFile& file, int io_ranks) {
    Communicator const& comm = port_.lattice.comm();
    std::vector<LinkTally> tallies(port_.workers.count(), {layout_, crc_});
    meter_.expect((end_ - first_) * layout_.site_bytes());
    for (std::int64_t round = 0; round < rounds_; ++round) {
      std::int64_t const first = std::min(end_, first_ + round * chunk_);
      std::int64_t const count = std::min(chunk_, end_ - first);
      std::span const bytes(bytes_.data(), count * layout_.site_bytes());
      std::int64_t const offset = layout_.offset + first * layout_.site_bytes();
      Stopwatch clock;
      auto const lap = [&](Phase phase) { clock.lap(meter_.phases()[phase], std::ssize(bytes)); };
      auto const distribute = [&] {
        port_.move(runs_of(first, count), plan_);
        lap(Phase::distribute);
      };
      if (flow == Flow::to_file) distribute();
      comm.in_turns(io_ranks, [&] {
        if (flow == Flow::to_field) {
          file.read(offset, bytes);
          lap(Phase::read);
        }
        port_.workers.run("latkit::gauge::code", port_.workers.count(), [&](int worker) {
          code(flow, first, share_start(count, worker, std::ssize(tallies)),
               share_start(count, worker + 1, std::ssize(tallies)), tallies[worker]);
        });
        lap(flow == Flow::to_field ? Phase::decode : Phase::encode);
        if (flow == Flow::to_file) {
          file.write(offset, bytes);
          lap(Phase::write);
        }
        meter_.advance(std::ssize(bytes));
      });
      if (flow == Flow::to_field) distribute();
    }
    return LinkTally::total(comm, tallies, volume(layout_.dims));
  }

 private:
  std::vector<CopyRun> runs_of(std::int64_t first, std::int64_t count) const {
    auto const& boxes = port_.lattice.decomposition();
    std::vector<CopyRun> runs;
    for (std::int64_t row = 0; row < count; row += runs.back().length) {
      Coord<4> const point = point_at(first + row, layout_.dims);
      int const owner = boxes.owner(point);
      Box<4> const box = boxes.box(owner);
      runs.push_back(
          {owner, box.index(point), row,
           std::min<std::int64_t>(count - row, box.origin[0] + box.extents[0] - point[0])});
    }
    return runs;
  }

  /// Rows `begin` up to `end` of the chunk that starts at site `first`.
  void code(Flow flow, std::int64_t first, std::int64_t begin, std::int64_t end, LinkTally& tally) {
    io::GaugeLayout const native{.bits = port_.bits, .big_endian = false};
    std::int64_t const site_bytes = layout_.site_bytes();
    for (std::int64_t row = begin; row < end; ++row) {
      for (int mu = 0; mu < 4; ++mu) {
        std::byte* const stored = bytes_.data() + (4 * row + mu) * (site_bytes / 4);
        auto* const staged =
            static_cast<std::byte*>(stage_) + (4 * row + mu) * (native.site_bytes() / 4);
        std::int64_t const number = 4 * (first + row) + mu;
        if (flow == Flow::to_field) {
          Link const link = decode_link(layout_, stored);
          tally.inspect(link, number);
          encode_link(native, link, staged);
        } else {
          Link const link = decode_link(native, staged);
          require_storable(layout_, link, number, 64);
          encode_link(layout_, link, stored);
        }
      }
      tally.sum.add(std::span(bytes_).subspan(row * site_bytes, site_bytes), first + row,
                    site_bytes);
    }
  }

  FieldPort const& port_;
  io::GaugeLayout layout_;
  CrcFunction crc_;
  PlanOptions plan_;
  Meter& meter_;
  std::int64_t first_;
  std::int64_t end_;
  std::int64_t chunk_;
  std::int64_t rounds_;
  std::vector<std::byte> bytes_;
  void* stage_ = nullptr;
};

}  // namespace detail::gauge
}  // namespace latkit
