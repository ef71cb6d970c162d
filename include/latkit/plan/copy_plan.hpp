// CopyPlan: movement of rows between fields, buffers and ranks, worked out once and replayed.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/plan/detail/runs.hpp>
#include <latkit/plan/replay.hpp>
#include <memory>
#include <vector>

namespace latkit {

/// A movement of rows between fields, buffers and ranks. It is independent of the element type and
/// the number of components. Its tables live in the memory of `Exec`. Copies are shallow. See also
/// `box_plan`, `site_plan` and `gather_plan`. Members are local and throw nothing, unless they say
/// otherwise.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class CopyPlan {
 public:
  /// A plan from a list of runs. Collective; blocks. Throws on all ranks if a run leaves its source
  /// or destination, or if two write the same row.
  /// @param exec The instance that uploads the tables.
  /// @param comm The ranks that the runs name.
  /// @param destination_rows The rows of this rank's destination.
  /// @param source_rows The rows of this rank's source.
  /// @param runs What this rank receives, in any order.
  /// @param options How the messages travel.
  CopyPlan(Exec const& exec, Communicator const& comm, std::int64_t destination_rows,
           std::int64_t source_rows, std::vector<CopyRun> runs, PlanOptions const& options = {})
      : CopyPlan(exec, comm, detail::OperandShape{destination_rows},
                 detail::OperandShape{source_rows}, std::move(runs), options) {}

  /// @cond
  CopyPlan(Exec const& exec, Communicator const& comm, detail::OperandShape const& destination,
           detail::OperandShape const& source, std::vector<CopyRun> runs,
           PlanOptions const& options)
      : destination_(destination), source_(source) {
    detail::agree_on_plan(comm, "CopyPlan", 0, options);
    auto const route = detail::negotiate<CopyRun>(comm, options, [&] {
      return detail::checked_runs(comm, std::move(runs), destination.rows);
    });
    // Only now does a rank know which of its own rows are read.
    std::int64_t repeats = 0;
    comm.collectively([&] {
      detail::RowUse read("source", comm.rank(), source.rows);
      for (CopyRun const& run : route.local) read.add(run.source, run.length);
      for (CopyRun const& run : route.sent) read.add(run.source, run.length);
      repeats = read.has_repeats();
    });
    is_reversible_ = comm.all_reduce(repeats, MPI_MAX) == 0;
    plan_ = std::make_shared<detail::Plan<Exec>>(exec, comm, route, options);
  }

  CopyPlan(std::shared_ptr<detail::Plan<Exec>> plan, detail::OperandShape const& destination,
           detail::OperandShape const& source)
      : plan_(std::move(plan)), destination_(destination), source_(source) {}
  /// @endcond

  /// The rows that this rank's source must have.
  std::int64_t source_rows() const { return source_.rows; }
  /// The rows that this rank's destination must have.
  std::int64_t destination_rows() const { return destination_.rows; }

  /// The path that messages take: direct or staged.
  Transport transport() const { return plan_->transport(); }

  /// The size of this rank's tables of sites.
  std::int64_t table_bytes() const { return plan_->table_bytes(); }

  /// The opposite movement, on the same tables. All ranks call it; it sends nothing. Throws on all
  /// if a source row is read twice.
  CopyPlan reversed() const {
    if (!is_reversible_) {
      detail::fail_usage("CopyPlan: a source row is read twice, so the plan has no reverse");
    }
    return {plan_->reversed(), source_, destination_};
  }

  /// Starts a replay for one operand or many, in at most three kernels; all ranks call it, and in
  /// the same order for one plan. Rows that are written must not also be read. Once the buffers
  /// have reached their size, a replay allocates nothing. Throws, locally, if the operands do not
  /// fit the plan.
  /// @param exec The instance on which the kernels are queued.
  /// @param to The destinations, which must live until the wait.
  /// @param from As many sources. Work queued on `exec` afterwards may change them.
  template <PlanOperands To, PlanOperands From>
  PendingCopy<Exec, detail::OperandAccessor<To>> begin(Exec const& exec, To const& to,
                                                       From const& from) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::CopyPlan::begin");
    check(to, from);
    auto& replay = plan_->idle_replay(exec);
    return {plan_, replay, replay.incoming.fields(exec, to), replay.outgoing.fields(exec, from)};
  }

  /// A whole replay from `from` to `to`, as by `begin`. The result is ready for later work on
  /// `exec`. On a CPU it can be faster, since long lines of sites then travel without being packed.
  template <PlanOperands To, PlanOperands From>
  void operator()(Exec const& exec, To const& to, From const& from) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::CopyPlan");
    check(to, from);
    plan_->run(plan_->idle_replay(exec), to, from);
  }

 private:
  template <PlanOperands To, PlanOperands From>
  void check(To const& to, From const& from) const {
    static_assert(std::is_same_v<ElementOf<detail::OperandAccessor<To>>,
                                 std::remove_const_t<ElementOf<detail::OperandAccessor<From>>>>,
                  "latkit::CopyPlan: the destination must be writable and of the source's type");
    plan_->check_replay("CopyPlan", from);
    auto const targets = detail::operand_span(to);
    auto const sources = detail::operand_span(from);
    if (targets.size() != sources.size()) {
      detail::fail_usage("CopyPlan: ", targets.size(), " destinations for ", sources.size(),
                         " sources");
    }
    int const components = sources.empty() ? 1 : detail::operand_components(sources[0]);
    if (components < 1) detail::fail_usage("CopyPlan: the source has no components");
    for (auto const& target : targets) destination_.check(target, "destination", components);
    for (auto const& source : sources) source_.check(source, "source", components);
  }

  std::shared_ptr<detail::Plan<Exec>> plan_;
  detail::OperandShape destination_;
  detail::OperandShape source_;
  bool is_reversible_ = true;
};

}  // namespace latkit
