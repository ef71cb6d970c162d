// Moves a field from or to a file that holds its sites in global order.
#pragma once

#include <latkit/io/detail/share_pipeline.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <latkit/plan/replay.hpp>

namespace latkit::detail {

/// One plan takes the field to this rank's whole share, and each window replays a part of it.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
class FieldWindows final : public ShareWindows {
 public:
  /// Collective. `find` gives the patches that bring the share's rows.
  FieldWindows(Exec const& exec, F const& field, PlanOptions const& options,
               std::function<std::vector<Patch>()> const& find)
      : exec_(exec), field_(field) {
    Communicator const& comm = field.lattice().comm();
    site_bytes = field.components() * std::int64_t{sizeof(T)};
    on_device = !CpuForms<Exec>;
    agree_on_plan(comm, "file's plan", 0, options);
    route_ = negotiate<Patch>(comm, options, find);
    plan_ = std::make_shared<Plan<Exec>>(exec, comm, route_, options);
    if (Way == Direction::load) plan_ = plan_->reversed();
    auto* const dense = const_cast<T*>(dense_data(field.accessor(), field.components()));
    if (auto const row = route_.unmoved_rows(); row && dense != nullptr && !on_device) {
      exec.fence("latkit::io: host threads use the field next");
      in_place = reinterpret_cast<std::byte*>(dense) + *row * site_bytes;
    }
  }

  void prepare(RowWindow const& window) override {
    replay_ = &plan_->idle_replay(exec_, route_, window, site_bytes);
    if (on_device) reserve(staged_, "latkit::io::window", window.rows * site_bytes);
  }

  void move(std::span<std::byte> values) override {
    std::int64_t const bytes = std::ssize(values);
    bool const crosses_bus = on_device && bytes > 0;
    if (crosses_bus && Way == Direction::load)
      copy_between<Memory, PinnedSpace>(exec_, staged_.data(), values.data(), bytes);
    move_rows(on_device ? staged_.data() : values.data(), bytes / site_bytes);
    if (crosses_bus && Way == Direction::save)
      copy_between<PinnedSpace, Memory>(exec_, values.data(), staged_.data(), bytes);
    exec_.fence("latkit::io: the host uses the window's buffer next");
  }

  /// All ranks call it. Queues the copy of a window that lies in the memory of `Exec`.
  void move_rows(void* first, std::int64_t count) {
    Rows const rows(static_cast<T*>(first), count, field_.components());
    if constexpr (Way == Direction::load) {
      plan_->run(*replay_, field_, rows);
    } else {
      plan_->run(*replay_, rows, field_);
    }
  }

 private:
  using T = std::remove_const_t<typename F::value_type>;
  using Memory = typename Exec::memory_space;
  using Rows =
      Kokkos::View<T**, Kokkos::LayoutRight, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

  Exec exec_;
  F field_;
  Route<Patch> route_;
  std::shared_ptr<Plan<Exec>> plan_;
  ReplayState<Exec>* replay_ = nullptr;
  Kokkos::View<std::byte*, Memory> staged_;
};

/// Collective; blocks. Throws the same Error on every rank. Each rank takes an even share.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
void transfer_sites(Exec const& exec, F const& field, SiteFile const& file, SiteCodec const& codec,
                    TransferOptions const& options, Meter& meter) {
  Communicator const& comm = field.lattice().comm();
  std::int64_t const sites = field.lattice().global_sites(field.parity()).size();
  std::int64_t const first = share_start(sites, comm.rank(), comm.size());
  std::int64_t const end = share_start(sites, comm.rank() + 1, comm.size());
  FieldWindows<Way, Exec, F> windows(exec, field, options.plan, [&] {
    return fetch_in_global_order(WideLattice(field.lattice()), field.parity(), first, end);
  });
  transfer_share(Way, comm, first, end, file, codec, windows, HostWorkers(exec), options, meter);
}

/// `transfer_sites` for one field, so that a format's own code need not be a template.
struct FieldTransfer {
  Communicator comm;
  /// The codec's `thread` is below this.
  int threads;
  std::function<void(SiteFile const&, SiteCodec const&, TransferOptions const&, Meter&)> run;

  /// Collective. It refers to its arguments.
  template <Direction Way, ExecutionSpace Exec, FieldLike F>
  static FieldTransfer of(Exec const& exec, F const& field) {
    require_same_boxes(field.lattice());
    return {field.lattice().comm(), FilePipeline::most_threads(HostWorkers(exec)),
            [&](SiteFile const& file, SiteCodec const& codec, TransferOptions const& options,
                Meter& meter) { transfer_sites<Way>(exec, field, file, codec, options, meter); }};
  }
};

}  // namespace latkit::detail
