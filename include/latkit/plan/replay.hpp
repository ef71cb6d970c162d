// One replay of a plan: its buffers, its messages and its handle.
#pragma once

#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <exception>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/detail/messages.hpp>
#include <latkit/plan/detail/copy_kernel.hpp>
#include <latkit/plan/operand.hpp>
#include <latkit/plan/route.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace latkit {
namespace detail {

/// A RouteEnd with its tables on the device.
template <MemorySpace Memory>
struct PlanEnd {
  std::int64_t rows = 0;
  std::uint64_t signature = 0;
  SiteList<Memory> local;
  SiteList<Memory> remote;
  std::vector<int> peers;
  std::vector<std::int64_t> peer_starts;
  Kokkos::View<std::int64_t*, Memory> device_peer_starts;

  PlanEnd() = default;

  template <ExecutionSpace Exec>
  PlanEnd(Exec const& exec, RouteEnd const& end)
      : rows(end.rows),
        signature(end.signature),
        local(exec, end.local),
        remote(exec, end.remote),
        peers(end.peers),
        peer_starts(end.peer_starts),
        device_peer_starts(upload(exec, "latkit::plan::peers", end.peer_starts)) {}
};

/// The messages of one direction.
template <MemorySpace Memory>
struct MessageBuffer {
  Kokkos::View<unsigned char*, Memory> device;
  Kokkos::View<unsigned char*, PinnedSpace> host;
  AccessorStore<Memory> accessors;

  void resize(std::int64_t bytes, bool staged) {
    reserve(device, "latkit::plan::messages", bytes);
    if (staged) reserve(host, "latkit::plan::staged_messages", bytes);
  }
};

/// What one replay needs while it is pending. The plan keeps it for the next.
template <ExecutionSpace Exec>
struct Workspace {
  MessageBuffer<typename Exec::memory_space> outgoing;
  MessageBuffer<typename Exec::memory_space> incoming;
  Messages requests;
  /// The instance whose kernels may still use the buffers.
  std::optional<Exec> last_user;
  bool busy = false;
};

template <ExecutionSpace Exec>
struct PlanState {
  using Memory = typename Exec::memory_space;

  Communicator comm;
  PlanOptions options;
  bool reversible;
  PlanEnd<Memory> source;
  PlanEnd<Memory> destination;
  /// Replays that overlap share it: MPI matches their messages in the order that they began.
  int tag = comm.next_tag();
  std::vector<std::unique_ptr<Workspace<Exec>>> workspaces;

  bool staged() const { return options.transport == Transport::staged; }

  Workspace<Exec>& idle_workspace(Exec const& exec) {
    auto idle = std::find_if(workspaces.begin(), workspaces.end(),
                             [](auto const& workspace) { return !workspace->busy; });
    if (idle == workspaces.end()) {
      idle = workspaces.insert(idle, std::make_unique<Workspace<Exec>>());
    }
    Workspace<Exec>& workspace = **idle;
    if (workspace.last_user && *workspace.last_user != exec) {
      workspace.last_user->fence("latkit::CopyPlan: another instance takes over the buffers");
    }
    workspace.last_user = exec;
    return workspace;
  }

  /// Starts the sends or receives of one direction.
  void post(Messages::Way way, PlanEnd<Memory> const& end, MessageBuffer<Memory> const& buffer,
            std::int64_t site_bytes, Messages& requests) const {
    unsigned char* const data = staged() ? buffer.host.data() : buffer.device.data();
    for (std::size_t i = 0; i < end.peers.size(); ++i) {
      std::int64_t const stop = end.peer_starts[i + 1] * site_bytes;
      for (auto at = end.peer_starts[i] * site_bytes; at < stop; at += options.max_message_bytes) {
        requests.post(way, data + at, std::min(options.max_message_bytes, stop - at), end.peers[i],
                      tag, comm);
      }
    }
  }

  /// For the checking mode.
  template <PlanOperands Operands>
  void check_replay(std::string_view name, Operands const& operands) const {
    comm.check_call(name, [&] { return concat("plan ", tag, ", ", operands_text(operands)); });
  }

  /// Makes `workspace` busy, with room for the messages.
  void occupy(Workspace<Exec>& workspace, std::int64_t site_bytes) const {
    workspace.outgoing.resize(source.peer_starts.back() * site_bytes, staged());
    workspace.incoming.resize(destination.peer_starts.back() * site_bytes, staged());
    workspace.busy = true;
  }

  /// Starts all messages, once the packing that is queued on `exec` has finished.
  void send(Exec const& exec, Workspace<Exec>& workspace, std::int64_t site_bytes) const {
    if (source.peers.empty() && destination.peers.empty()) return;
    auto const& outgoing = workspace.outgoing;
    if (staged()) {
      copy_between<PinnedSpace, Memory>(exec, outgoing.host.data(), outgoing.device.data(),
                                        source.peer_starts.back() * site_bytes);
    }
    exec.fence("latkit::CopyPlan: MPI reads what was packed and overwrites what was unpacked");
    post(Messages::Way::receive, destination, workspace.incoming, site_bytes, workspace.requests);
    post(Messages::Way::send, source, outgoing, site_bytes, workspace.requests);
  }

  /// Blocks until the messages have arrived; kernels on `exec` may then unpack them.
  void receive(Exec const& exec, Workspace<Exec>& workspace, std::int64_t site_bytes) const {
    workspace.busy = false;
    workspace.requests.wait();
    if (staged() && !destination.peers.empty()) {
      auto const& incoming = workspace.incoming;
      copy_between<Memory, PinnedSpace>(exec, incoming.device.data(), incoming.host.data(),
                                        destination.peer_starts.back() * site_bytes);
    }
  }

  /// Gives up a replay. MPI may still use its buffers, so they are never freed.
  Workspace<Exec>* abandon(Workspace<Exec>& workspace) {
    workspace.requests.abandon();
    auto const mine = std::find_if(workspaces.begin(), workspaces.end(),
                                   [&](auto const& held) { return held.get() == &workspace; });
    Workspace<Exec>* const released = mine->release();
    workspaces.erase(mine);
    return released;
  }
};

template <class T, ExecutionSpace Exec, MemorySpace Memory>
MessageSide<T> message_side(PlanEnd<Memory> const& end, MessageBuffer<Memory> const& buffer,
                            std::int64_t fields, int components) {
  return {{end.device_peer_starts.data(), std::ssize(end.peers)},
          reinterpret_cast<T*>(buffer.device.data()),
          fields,
          components,
          !CpuForms<Exec>};
}

}  // namespace detail

/// A replay in flight. It owns its buffers, so replays may overlap. Dropping it waits, except while
/// an exception unwinds: then the copy is abandoned, since the other ranks may never answer.
/// Waiting needs the peers to have begun, but is not collective. It throws only if MPI fails,
/// which in the destructor ends the program.
template <ExecutionSpace Exec, Accessor Target>
class [[nodiscard]] PendingCopy {
 public:
  /// Made by `CopyPlan::begin`.
  template <Accessor Source>
  PendingCopy(std::shared_ptr<detail::PlanState<Exec>> plan, detail::Workspace<Exec>& workspace,
              detail::AccessorTable<Target> const& to, detail::AccessorTable<Source> const& from,
              std::int64_t fields, int components)
      : plan_(std::move(plan)),
        workspace_(&workspace),
        to_(to),
        fields_(fields),
        components_(components) {
    send(from);
    detail::copy_sites("latkit::plan::local", exec_,
                       detail::FieldSide<Target>{plan_->destination.local.ref(), to_},
                       detail::FieldSide<Source>{plan_->source.local.ref(), from},
                       plan_->source.local.size(), fields_, components_);
  }

  PendingCopy(PendingCopy&&) noexcept = default;
  PendingCopy& operator=(PendingCopy&&) = delete;

  ~PendingCopy() {  // NOLINT(bugprone-exception-escape): only a failed device or MPI throws
    if (!plan_ || !detail::mpi_is_active()) return;
    if (std::uncaught_exceptions() <= exceptions_) {
      wait();
      return;
    }
    workspace_ = plan_->abandon(*workspace_);
  }

  /// Blocks until the messages have arrived, then queues the unpacking on the replay's instance.
  void wait() {
    if (!plan_) return;
    Kokkos::Profiling::ScopedRegion const region("latkit::CopyPlan::wait");
    auto const plan = std::move(plan_);
    plan->receive(exec_, *workspace_, site_bytes());
    auto const& end = plan->destination;
    auto const& buffer = workspace_->incoming;
    detail::copy_sites("latkit::plan::unpack", exec_,
                       detail::FieldSide<Target>{end.remote.ref(), to_},
                       detail::message_side<T, Exec>(end, buffer, fields_, components_),
                       end.remote.size(), fields_, components_);
  }

 private:
  using T = ElementOf<Target>;

  std::int64_t site_bytes() const { return fields_ * components_ * std::int64_t{sizeof(T)}; }

  template <Accessor Source>
  void send(detail::AccessorTable<Source> const& from) {
    auto const& source = plan_->source;
    auto& outgoing = workspace_->outgoing;
    plan_->occupy(*workspace_, site_bytes());
    detail::copy_sites("latkit::plan::pack", exec_,
                       detail::message_side<T, Exec>(source, outgoing, fields_, components_),
                       detail::FieldSide<Source>{source.remote.ref(), from}, source.remote.size(),
                       fields_, components_);
    plan_->send(exec_, *workspace_, site_bytes());
  }

  std::shared_ptr<detail::PlanState<Exec>> plan_;
  detail::Workspace<Exec>* workspace_;
  Exec exec_ = *workspace_->last_user;
  detail::AccessorTable<Target> to_;
  std::int64_t fields_;
  int components_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace latkit
