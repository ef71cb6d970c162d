// Replays of a plan of patches, which is what shift and halo plans are.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <exception>
#include <latkit/core/hash.hpp>
#include <latkit/plan/detail/patch_finder.hpp>
#include <latkit/plan/detail/patch_kernel.hpp>
#include <latkit/plan/detail/patch_route.hpp>
#include <latkit/plan/operand.hpp>
#include <latkit/plan/replay.hpp>
#include <memory>

namespace latkit {

/// One field, or a std::vector, std::array or std::span of fields.
template <class T>
concept FieldOrFields = FieldLike<T> || FieldRange<T>;

namespace detail {

template <ExecutionSpace Exec>
struct PatchPlan {
  using Memory = typename Exec::memory_space;

  PlanState<Exec> messages;
  PatchList<Memory> local;
  PatchList<Memory> packed;
  PatchList<Memory> unpacked;
  PhaseKind phases = PhaseKind::none;
  /// Kept so that no other map takes the address under which a cache knows this plan.
  PatchFinder::Boundaries boundaries;

  /// Collective; blocks. `request` digests all that the ranks must agree on, but the boundaries.
  [[gnu::cold]] PatchPlan(Exec const& exec, std::string_view name, Communicator const& comm,
                          std::uint64_t request, PatchFinder::Boundaries const& rules,
                          PlanOptions const& options,
                          std::function<std::vector<Patch>()> const& find)
      : messages{comm,
                 {resolve<Exec>(options.transport), options.max_message_bytes},
                 false,
                 {},
                 {}},
        boundaries(rules) {
    for (Boundary const& boundary : rules) request = digest(request, boundary.digest());
    comm.require_same(
        digest(request, options.max_message_bytes, transport_from_environment().has_value()),
        concat("the arguments of a ", name));
    check_options(name, options);
    PatchRoute const route = route_patches(comm, options, find);
    phases = route.phases;
    comm.collectively([&] {
      messages.source = {exec, route.source};
      messages.destination = {exec, route.destination};
      local = {exec, route.local};
      packed = {exec, route.packed};
      unpacked = {exec, route.unpacked};
    });
  }

  std::int64_t table_bytes() const {
    return local.table_bytes() + packed.table_bytes() + unpacked.table_bytes();
  }

  template <class T>
  void require_scalable(std::string_view caller) const {
    if (phases == PhaseKind::complex && !is_complex<T>) {
      fail_usage(caller, ": a complex boundary phase needs a complex field");
    }
    if (phases == PhaseKind::real && !Scalable<T>) {
      fail_usage(caller, ": a boundary phase needs a real or complex field");
    }
  }
};

template <FieldLike F>
int count_components(std::span<F const> fields) {
  int count = 0;
  for (F const& field : fields) count += field.components();
  return count;
}

/// `accessor_of(field)` gives the accessor of the rows that the plan numbers.
template <Accessor A, ExecutionSpace Exec, FieldLike F, class Get>
PatchOperands<A> patch_operands(Exec const& exec,
                                MessageBuffer<typename Exec::memory_space>& buffer,
                                std::span<F const> fields, Get const& accessor_of) {
  static_assert(Reaches<Exec, typename F::memory_space>,
                "latkit: the execution space cannot reach a field");
  return buffer.accessors.template table<PatchOperand<A>>(exec, fields.size(), [&](std::size_t i) {
    return PatchOperand<A>{accessor_of(fields[i]), fields[i].components(),
                           count_components(fields.first(i))};
  });
}

}  // namespace detail

/// A shift or halo exchange in flight. It owns its buffers, so several may overlap. Dropping it
/// waits, except while an exception unwinds: then it is abandoned, as a PendingCopy is. Waiting
/// needs the peers to have begun, but is not collective, and throws as a PendingCopy does.
template <ExecutionSpace Exec, Accessor To, Accessor From = To>
class [[nodiscard]] PendingExchange {
 public:
  /// Made by a plan's `begin`.
  PendingExchange(std::shared_ptr<detail::PatchPlan<Exec>> plan, detail::Workspace<Exec>& workspace,
                  detail::PatchFields<To, From> const& fields)
      : plan_(std::move(plan)), workspace_(&workspace), fields_(fields) {
    plan_->messages.occupy(workspace, fields.site_bytes());
    detail::move_patches(exec_, detail::PatchStep::pack, plan_->packed, fields,
                         workspace.outgoing.device.data());
    plan_->messages.send(exec_, workspace, fields.site_bytes());
    detail::move_patches(exec_, detail::PatchStep::local, plan_->local, fields, nullptr);
  }

  PendingExchange(PendingExchange&&) noexcept = default;
  PendingExchange& operator=(PendingExchange&&) = delete;

  ~PendingExchange() {  // NOLINT(bugprone-exception-escape): only a failed device or MPI throws
    if (!plan_ || !detail::mpi_is_active()) return;
    if (std::uncaught_exceptions() <= exceptions_) {
      wait();
    } else {
      workspace_ = plan_->messages.abandon(*workspace_);
    }
  }

  /// Blocks until the messages have arrived, then queues the unpacking on the exchange's instance.
  void wait() {
    if (!plan_) return;
    Kokkos::Profiling::ScopedRegion const region("latkit::PendingExchange::wait");
    auto const plan = std::move(plan_);
    plan->messages.receive(exec_, *workspace_, fields_.site_bytes());
    detail::move_patches(exec_, detail::PatchStep::unpack, plan->unpacked, fields_,
                         workspace_->incoming.device.data());
  }

 private:
  std::shared_ptr<detail::PatchPlan<Exec>> plan_;
  detail::Workspace<Exec>* workspace_;
  Exec exec_ = *workspace_->last_user;
  detail::PatchFields<To, From> fields_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace latkit
