// CopyPlan: movement of rows between fields, buffers and ranks, worked out once and replayed.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/plan/operand.hpp>
#include <latkit/plan/replay.hpp>
#include <latkit/plan/route.hpp>
#include <memory>
#include <vector>

namespace latkit {

/// A plan is independent of the element type and the number of components. Its tables live in the
/// memory of `Exec`. Copies are shallow. See also `box_plan`, `site_plan` and `gather_plan`.
/// Members are local and throw nothing, unless they say otherwise.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class CopyPlan {
 public:
  /// Collective; blocks. Each rank lists the runs that it receives, and how many rows its own
  /// destination and source have. Throws if a run leaves either, or if two write the same row.
  CopyPlan(Exec const& exec, Communicator const& comm, std::int64_t destination_rows,
           std::int64_t source_rows, std::vector<CopyRun> runs, PlanOptions const& options = {})
      : CopyPlan(exec, comm,
                 detail::route_from_runs(comm, detail::RouteEnd(destination_rows),
                                         detail::RouteEnd(source_rows), std::move(runs), options),
                 options) {}

  /// For latkit's own builders.
  CopyPlan(Exec const& exec, Communicator const& comm, detail::Route const& route,
           PlanOptions options)
      : state_(std::make_shared<State>(State{comm, options, route.reversible, {}, {}})) {
    state_->options.transport = detail::resolve<Exec>(options.transport);
    comm.collectively([&] {
      detail::check_options("CopyPlan", options);
      state_->source = {exec, route.source};
      state_->destination = {exec, route.destination};
    });
    comm.require_same(detail::digest(options.max_message_bytes), "a plan's max_message_bytes");
  }

  std::int64_t source_rows() const { return state_->source.rows; }
  std::int64_t destination_rows() const { return state_->destination.rows; }

  /// The path that messages take: direct or staged.
  Transport transport() const { return state_->options.transport; }

  /// The size of this rank's tables of sites.
  std::int64_t table_bytes() const {
    return state_->source.local.table_bytes() + state_->source.remote.table_bytes() +
           state_->destination.local.table_bytes() + state_->destination.remote.table_bytes();
  }

  /// The opposite movement, on the same tables. All ranks call it; it sends nothing. Throws on all
  /// if a source row is read twice.
  CopyPlan reversed() const {
    if (!state_->reversible) {
      detail::fail_usage("CopyPlan: a source row is read twice, so the plan has no reverse");
    }
    return CopyPlan(std::make_shared<State>(
        State{state_->comm, state_->options, true, state_->destination, state_->source}));
  }

  /// Starts a replay for one operand or many, in at most three kernels; all ranks call it, and in
  /// the same order for one plan. Work queued on `exec` afterwards may change `from`. `to` must
  /// live until the wait, and rows that are written must not also be read. Once the buffers have
  /// reached their size, a replay allocates nothing. Throws, locally, if the operands do not fit
  /// the plan.
  template <PlanOperands To, PlanOperands From>
  PendingCopy<Exec, detail::OperandAccessor<To>> begin(Exec const& exec, To const& to,
                                                       From const& from) const {
    using Target = detail::OperandAccessor<To>;
    using Source = detail::OperandAccessor<From>;
    static_assert(std::is_same_v<ElementOf<Target>, std::remove_const_t<ElementOf<Source>>>,
                  "latkit::CopyPlan: the destination must be writable and of the source's type");
    static_assert(Reaches<Exec, typename detail::OperandOf<To>::memory_space> &&
                      Reaches<Exec, typename detail::OperandOf<From>::memory_space>,
                  "latkit::CopyPlan: the execution space cannot reach an operand");
    Kokkos::Profiling::ScopedRegion const region("latkit::CopyPlan::begin");
    state_->check_replay("CopyPlan", from);
    auto const targets = detail::operand_span(to);
    auto const sources = detail::operand_span(from);
    if (targets.size() != sources.size()) {
      detail::fail_usage("CopyPlan: ", targets.size(), " destinations for ", sources.size(),
                         " sources");
    }
    int const components = sources.empty() ? 1 : detail::operand_components(sources[0]);
    if (components < 1) detail::fail_usage("CopyPlan: the source has no components");
    auto& workspace = state_->idle_workspace(exec);
    return {
        state_,
        workspace,
        table_of<Target>(exec, targets, "destination", state_->destination, components,
                         workspace.incoming),
        table_of<Source>(exec, sources, "source", state_->source, components, workspace.outgoing),
        std::ssize(sources),
        components};
  }

  /// A whole replay. The result is ready for later work on `exec`.
  template <PlanOperands To, PlanOperands From>
  void operator()(Exec const& exec, To const& to, From const& from) const {
    begin(exec, to, from).wait();
  }

 private:
  using State = detail::PlanState<Exec>;
  using Memory = typename Exec::memory_space;

  explicit CopyPlan(std::shared_ptr<State> state) : state_(std::move(state)) {}

  template <Accessor A, PlanOperand T>
  static detail::AccessorTable<A> table_of(Exec const& exec, std::span<T const> operands,
                                           std::string_view side,
                                           detail::PlanEnd<Memory> const& end, int components,
                                           detail::MessageBuffer<Memory>& buffer) {
    for (T const& operand : operands) {
      detail::check_operand(operand, side, end.rows, end.signature, components);
    }
    return buffer.accessors.template table<A>(exec, operands.size(), [&](std::size_t i) {
      return detail::operand_accessor(operands[i]);
    });
  }

  std::shared_ptr<State> state_;
};

}  // namespace latkit
