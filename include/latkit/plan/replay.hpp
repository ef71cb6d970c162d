// The handle of a plan's replay in flight.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <exception>
#include <latkit/plan/detail/plan.hpp>
#include <memory>

namespace latkit {

/// A replay in flight, from a plan's `begin`. It owns its buffers, so replays may overlap. Dropping
/// it waits, except while an exception unwinds: then the copy is abandoned, since the other ranks
/// may never answer. Waiting needs the peers to have begun, but is not collective. It throws only
/// if MPI fails, which in the destructor ends the program.
/// @tparam Target The accessor of the destination.
template <ExecutionSpace Exec, Accessor Target>
class [[nodiscard]] PendingCopy {
 public:
  /// @cond
  template <Accessor Source>
  PendingCopy(std::shared_ptr<detail::Plan<Exec>> plan, detail::ReplayState<Exec>& replay,
              detail::MovedFields<Target> const& to, detail::MovedFields<Source> const& from)
      : plan_(std::move(plan)), replay_(&replay), to_(to) {
    plan_->start(replay, to, from);
  }
  /// @endcond

  PendingCopy(PendingCopy&&) noexcept = default;
  PendingCopy& operator=(PendingCopy&&) = delete;

  ~PendingCopy() {  // NOLINT(bugprone-exception-escape): only a failed device or MPI throws
    if (!plan_ || !detail::mpi_is_active()) return;
    if (std::uncaught_exceptions() <= exceptions_) {
      wait();
    } else {
      replay_ = plan_->abandon(*replay_);
    }
  }

  /// Blocks until the messages have arrived, then queues the unpacking on the replay's instance.
  /// A second call does nothing.
  void wait() {
    if (!plan_) return;
    Kokkos::Profiling::ScopedRegion const region("latkit::plan::wait");
    auto const plan = std::move(plan_);
    plan->finish(*replay_, to_);
  }

 private:
  std::shared_ptr<detail::Plan<Exec>> plan_;
  detail::ReplayState<Exec>* replay_;
  detail::MovedFields<Target> to_;
  int exceptions_ = std::uncaught_exceptions();
};

/// The PendingCopy of a shift or a halo exchange.
/// @tparam To The accessor of the output.
/// @tparam From The accessor of the input.
template <ExecutionSpace Exec, Accessor To, Accessor From = To>
class [[nodiscard]] PendingExchange : public PendingCopy<Exec, To> {
 public:
  /// @cond
  using PendingCopy<Exec, To>::PendingCopy;
  /// @endcond
};

}  // namespace latkit
