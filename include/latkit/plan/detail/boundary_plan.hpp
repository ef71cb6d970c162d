// A plan whose sites may come from beyond the lattice's edge: that of a shift or a halo.
#pragma once

#include <latkit/plan/detail/patch_finder.hpp>
#include <latkit/plan/detail/plan.hpp>

namespace latkit::detail {

/// What the phases of a plan, on any rank, ask of the element type.
enum class PhaseKind : std::int64_t { none, real, complex };

/// Collective.
inline PhaseKind phase_kind(Communicator const& comm, Route<Patch> const& route) {
  auto kind = PhaseKind::none;
  for (auto const* const patches : {&route.local, &route.received}) {
    for (Patch const& patch : *patches) {
      if (patch.phase.copies() || patch.phase.clears()) continue;
      kind = std::max(kind, patch.phase.imag != 0 ? PhaseKind::complex : PhaseKind::real);
    }
  }
  return static_cast<PhaseKind>(comm.all_reduce(static_cast<std::int64_t>(kind), MPI_MAX));
}

template <ExecutionSpace Exec>
class BoundaryPlan : public Plan<Exec> {
 public:
  /// Collective; blocks. `request` digests all that the ranks must agree on, but the boundaries.
  [[gnu::cold]] static std::shared_ptr<BoundaryPlan> make(
      Exec const& exec, std::string_view name, Communicator const& comm, std::uint64_t request,
      PatchFinder::Boundaries const& boundaries, PlanOptions const& options,
      std::function<std::vector<Patch>()> const& find) {
    for (Boundary const& boundary : boundaries) request = digest(request, boundary.digest());
    agree_on_plan(comm, name, request, options);
    return std::make_shared<BoundaryPlan>(exec, comm, negotiate(comm, options, find), boundaries,
                                          options);
  }

  BoundaryPlan(Exec const& exec, Communicator const& comm, Route<Patch> const& route,
               PatchFinder::Boundaries boundaries, PlanOptions const& options)
      : Plan<Exec>(exec, comm, route, options),
        phases_(phase_kind(comm, route)),
        boundaries_(std::move(boundaries)) {}

  template <class T>
  void require_scalable(std::string_view caller) const {
    if (phases_ == PhaseKind::complex && !is_complex<T>) {
      fail_usage(caller, ": a complex boundary phase or value needs a complex field");
    }
    if (phases_ == PhaseKind::real && !Scalable<T>) {
      fail_usage(caller, ": a boundary phase or value needs a real or complex field");
    }
  }

 private:
  PhaseKind phases_;
  /// Kept so that no other map takes the address under which a cache knows this plan.
  PatchFinder::Boundaries boundaries_;
};

}  // namespace latkit::detail
