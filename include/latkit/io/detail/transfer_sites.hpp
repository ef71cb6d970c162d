// Moves a field from or to a file that holds its sites in global order.
#pragma once

#include <latkit/io/detail/share_pipeline.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <latkit/plan/replay.hpp>

namespace latkit::detail {

template <Accessor A>
struct ClearRows {
  A field;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    SiteRef<A> const site(field, row);
    for (int c = 0; c < components; ++c) memset(static_cast<void*>(&site[c]), 0, sizeof(site[c]));
  }
};

/// Queues setting rows to zero bytes, for a field that a file fills only in part.
template <ExecutionSpace Exec, PlanOperand F>
void clear_rows(Exec const& exec, F const& field, std::int64_t rows) {
  Kokkos::parallel_for(
      "latkit::io::clear", Range<Exec>(exec, 0, rows),
      ClearRows<OperandAccessor<F>>{operand_accessor(field), operand_components(field)});
}

/// What the windows of a transfer allocate. Later transfers among the same ranks may use it again.
template <ExecutionSpace Exec>
struct WindowState {
  /// It has no route of its own, and replays any.
  std::shared_ptr<Plan<Exec>> plan;
  Kokkos::View<std::byte*, PinnedSpace> on_host;
  Kokkos::View<std::byte*, typename Exec::memory_space> on_device;

  /// Collective.
  WindowState(Direction direction, Exec const& exec, Communicator const& comm,
              PlanOptions const& options) {
    agree_on_plan(comm, "file's plan", 0, options);
    plan = share_new<Plan<Exec>>(exec, comm, Route<Patch>(), options);
    if (direction == Direction::load) plan = plan->reversed();
  }
};

/// One route takes the field to this rank's whole share, and each window replays a part of it.
template <Direction Way, ExecutionSpace Exec, PlanOperand F, Move M = Patch>
class FieldWindows final : public ShareWindows {
 public:
  /// Collective. `find` gives the moves that bring the share's rows.
  FieldWindows(Exec const& exec, F const& field, PlanOptions const& options,
               std::function<std::vector<M>()> const& find)
      : exec_(exec),
        field_(field),
        state_(share_new<WindowState<Exec>>(Way, exec, field.lattice().comm(), options)),
        route_(share_new<Route<M>>(negotiate<M>(field.lattice().comm(), options, find))) {
    describe();
  }

  FieldWindows(Exec const& exec, F const& field, std::shared_ptr<WindowState<Exec>> state,
               std::shared_ptr<Route<M> const> route)
      : exec_(exec), field_(field), state_(std::move(state)), route_(std::move(route)) {
    describe();
  }

  std::byte* host_window(std::int64_t rows) override {
    reserve(state_->on_host, "latkit::io::window", rows * site_bytes);
    // Windows differ in their messages. Room for the longest spares later ones an allocation.
    Plan<Exec>& plan = *state_->plan;
    plan.reserve_messages(plan.idle_replay(exec_),
                          std::min(peers * rows, route_->source_sites) * site_bytes,
                          route_->received.empty() ? 0 : rows * site_bytes);
    return state_->on_host.data();
  }

  void prepare(RowWindow const& window) override {
    replay_ = &state_->plan->idle_replay(exec_, *route_, window, site_bytes);
    if (on_device) reserve(state_->on_device, "latkit::io::window", window.rows * site_bytes);
  }

  void move(std::span<std::byte> values) override {
    std::int64_t const bytes = std::ssize(values);
    bool const crosses_bus = on_device && bytes > 0;
    std::byte* const staged = state_->on_device.data();
    if (crosses_bus && Way == Direction::load)
      copy_between<Memory, PinnedSpace>(exec_, staged, values.data(), bytes);
    move_rows(on_device ? staged : values.data(), bytes / site_bytes);
    if (crosses_bus && Way == Direction::save)
      copy_between<PinnedSpace, Memory>(exec_, values.data(), staged, bytes);
    exec_.fence("latkit::io: the host uses the window's buffer next");
  }

  /// All ranks call it. Queues the copy of a window that lies in the memory of `Exec`.
  void move_rows(void* first, std::int64_t count) {
    Rows const rows(static_cast<T*>(first), count, operand_components(field_));
    if constexpr (Way == Direction::load) {
      state_->plan->run(*replay_, field_, rows);
    } else {
      state_->plan->run(*replay_, rows, field_);
    }
  }

 private:
  using T = std::remove_const_t<typename F::value_type>;
  using Memory = typename Exec::memory_space;
  using Rows =
      Kokkos::View<T**, Kokkos::LayoutRight, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

  /// Shorter runs are better gathered into a window than read or written one by one.
  static constexpr std::int64_t long_run_bytes = 256 << 10;

  void describe() {
    int const components = operand_components(field_);
    site_bytes = components * std::int64_t{sizeof(T)};
    on_device = !CpuForms<Exec>;
    peers = route_->receivers;
    void const* const dense = dense_data(operand_accessor(field_), components);
    std::int64_t const cuts = std::ssize(route_->local) - 1;
    if (dense == nullptr || on_device || cuts * long_run_bytes > route_->source_sites * site_bytes)
      return;
    exec_.fence("latkit::io: host threads use the field next");
    auto* const first = static_cast<std::byte*>(const_cast<void*>(dense));
    for (M const& move : route_->local) {
      if (auto const run = as_run(move))
        in_place.push_back({extent_of(*run), first + run->source * site_bytes});
    }
  }

  Exec exec_;
  F field_;
  std::shared_ptr<WindowState<Exec>> state_;
  std::shared_ptr<Route<M> const> route_;
  ReplayState<Exec>* replay_ = nullptr;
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
