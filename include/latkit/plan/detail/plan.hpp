// The one plan behind copies, shifts, halos, gauge neighbours and files in global order: a route's
// tables on the device, and the buffers and messages of its replays.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/messages.hpp>
#include <latkit/plan/detail/message_layout.hpp>
#include <latkit/plan/detail/move_kernel.hpp>
#include <latkit/plan/detail/operands.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace latkit::detail {

/// The messages of one direction, and the fields at this rank's end of them.
template <MemorySpace Memory>
struct MessageBuffer {
  Kokkos::View<unsigned char*, Memory> device;
  Kokkos::View<unsigned char*, PinnedSpace> host;
  AccessorStore<Memory> accessors;
  /// On a CPU, the fields of the replay that began last.
  std::vector<FieldBytes> field_bytes;

  template <Accessor A>
  void describe(MovedFields<A> const& moved, bool may_be_in_place) {
    field_bytes.clear();
    for (std::int64_t i = 0; i < moved.count; ++i) {
      auto const& field = moved.table[i];
      void const* const rows = dense_data(field.accessor, field.components);
      field_bytes.push_back(
          {may_be_in_place ? static_cast<std::byte*>(const_cast<void*>(rows)) : nullptr,
           field.components * std::int64_t{sizeof(ElementOf<A>)}});
    }
  }

  void resize(std::int64_t bytes, bool staged) {
    reserve(device, "latkit::plan::messages", bytes);
    if (staged) reserve(host, "latkit::plan::staged_messages", bytes);
  }

  /// `accessor_of(operand)` gives the accessor of the rows that the plan numbers.
  template <ExecutionSpace Exec, PlanOperand T, std::invocable<T const&> Get>
  MovedFields<std::invoke_result_t<Get, T const&>> fields(Exec const& exec,
                                                          std::span<T const> operands,
                                                          Get const& accessor_of) {
    static_assert(Reaches<Exec, typename T::memory_space>,
                  "latkit: the execution space cannot reach an operand of a plan");
    using Moved = MovedField<std::invoke_result_t<Get, T const&>>;
    int all_components = 0;
    auto const table = accessors.template table<Moved>(exec, operands.size(), [&](std::size_t i) {
      Moved field{accessor_of(operands[i]), operand_components(operands[i]), all_components};
      all_components += field.components;
      return field;
    });
    return {table, std::ssize(operands), all_components};
  }

  template <ExecutionSpace Exec, PlanOperands T>
  MovedFields<OperandAccessor<T>> fields(Exec const& exec, T const& operands) {
    return fields(exec, operand_span(operands),
                  [](OperandOf<T> const& operand) { return operand_accessor(operand); });
  }
};

/// What one replay needs while it is pending. The plan keeps it for the next.
template <ExecutionSpace Exec>
struct ReplayState {
  using Memory = typename Exec::memory_space;

  /// The instance whose kernels may still use the buffers.
  Exec exec;
  MessageBuffer<Memory> outgoing = {};
  MessageBuffer<Memory> incoming = {};
  Messages requests = {};
  /// If `is_window`, these stand in for the plan's tables.
  RouteTables<Memory> window = {};
  bool is_window = false;
  bool busy = false;
  bool must_unpack = false;
};

template <ExecutionSpace Exec>
class Plan {
 public:
  using Memory = typename Exec::memory_space;
  using Replay = ReplayState<Exec>;

  /// Collective; blocks. The ranks have agreed on `options`.
  template <Move M>
  [[gnu::cold]] Plan(Exec const& exec, Communicator const& comm, Route<M> const& route,
                     PlanOptions const& options)
      : comm_(comm), options_{resolve<Exec>(options.transport), options.max_message_bytes} {
    comm.collectively([&] { tables_.assign(exec, route); });
  }

  /// The opposite movement, on the same tables. All ranks call it; it sends nothing.
  std::shared_ptr<Plan> reversed() const {
    return std::shared_ptr<Plan>(new Plan(comm_, options_, tables_, !backward_));
  }

  Transport transport() const { return options_.transport; }
  std::int64_t table_bytes() const { return tables_.bytes(); }

  /// For the checking mode.
  template <PlanOperands Operands>
  void check_replay(std::string_view name, Operands const& operands) const {
    comm_.check_call(name, [&] { return concat("plan ", tag_, ", ", operands_text(operands)); });
  }

  /// The state for a new replay on `exec`. It stays idle until `start`.
  Replay& idle_replay(Exec const& exec) {
    auto idle = std::find_if(replays_.begin(), replays_.end(),
                             [](auto const& replay) { return !replay->busy; });
    if (idle == replays_.end())
      idle = replays_.insert(idle, std::make_unique<Replay>(Replay{exec}));
    Replay& replay = **idle;
    if (replay.exec != exec) {
      replay.exec.fence("latkit::plan: another instance takes over the buffers");
    }
    replay.exec = exec;
    replay.is_window = false;
    return replay;
  }

  /// The same for a window of `route`, which may be any route among the plan's ranks. It needs no
  /// other rank, and allocates all that a replay with `site_bytes` on each site will.
  template <Move M>
  Replay& idle_replay(Exec const& exec, Route<M> const& route, RowWindow const& window,
                      std::int64_t site_bytes) {
    Replay& replay = idle_replay(exec);
    replay.window.assign(exec, route, window);
    replay.is_window = true;
    reserve_messages(replay, replay.window.sent.sites() * site_bytes,
                     replay.window.received.sites() * site_bytes);
    return replay;
  }

  /// Makes room for so many bytes of what a route sends and receives.
  void reserve_messages(Replay& replay, std::int64_t sent, std::int64_t received) const {
    replay.outgoing.resize(backward_ ? received : sent, is_staged());
    replay.incoming.resize(backward_ ? sent : received, is_staged());
  }

  /// The first half of a replay. It waits for no other rank. With `may_be_in_place`, MPI may use
  /// both operands until `finish`.
  template <Accessor To, Accessor From>
  void start(Replay& replay, MovedFields<To> const& to, MovedFields<From> const& from,
             bool may_be_in_place = false) const {
    static std::string const pack = "latkit::plan::pack";
    static std::string const copy = "latkit::plan::local";
    if constexpr (CpuForms<Exec>) {
      replay.outgoing.describe(from, may_be_in_place && !is_staged());
      replay.incoming.describe(to, may_be_in_place && !is_staged());
    }
    auto const& sent = outgoing(replay);
    MessageLayout const sends = lay_out(sent, replay.outgoing, to.site_bytes());
    MessageLayout const receives = lay_out(incoming(replay), replay.incoming, to.site_bytes());
    replay.busy = true;
    replay.must_unpack = !receives.is_in_place();
    // Gather what other ranks want into one message for each.
    if (!sends.is_in_place()) {
      launch_moves(pack, replay.exec, operands(message_rows(replay.outgoing, sent, to), from, sent),
                   {to.count, to.site_bytes()});
    }
    // Let the messages travel while the sites that stay on this rank are copied.
    post_messages(replay, sends, receives, to.site_bytes());
    launch_moves(copy, replay.exec, operands(to, from, tables(replay).local), size_of(replay, to));
  }

  /// The second half. It blocks until the messages have arrived, and queues their unpacking.
  template <Accessor To>
  void finish(Replay& replay, MovedFields<To> const& to) const {
    static std::string const unpack = "latkit::plan::unpack";
    replay.busy = false;
    replay.requests.wait();
    if (!replay.must_unpack) return;
    auto const& received = incoming(replay);
    auto const& buffer = replay.incoming;
    if (is_staged() && received.sites() > 0) {
      copy_between<Memory, PinnedSpace>(replay.exec, buffer.device.data(), buffer.host.data(),
                                        received.sites() * to.site_bytes());
    }
    launch_moves(unpack, replay.exec, operands(to, message_rows(buffer, received, to), received),
                 size_of(replay, to));
  }

  /// Both halves, for operands that are known to fit. Nothing else can use them meanwhile, so
  /// messages may travel in place.
  template <PlanOperands To, PlanOperands From>
  void run(Replay& replay, To const& to, From const& from) const {
    auto const targets = replay.incoming.fields(replay.exec, to);
    start(replay, targets, replay.outgoing.fields(replay.exec, from), true);
    finish(replay, targets);
  }

  /// Gives up a replay. MPI may still use its buffers, so they are never freed.
  Replay* abandon(Replay& replay) {
    replay.requests.abandon();
    auto const mine = std::find_if(replays_.begin(), replays_.end(),
                                   [&](auto const& held) { return held.get() == &replay; });
    Replay* const released = mine->release();
    replays_.erase(mine);
    return released;
  }

 private:
  using Table = MoveTable<Memory>;

  Plan(Communicator const& comm, PlanOptions const& options, RouteTables<Memory> tables,
       bool backward)
      : comm_(comm), options_(options), tables_(std::move(tables)), backward_(backward) {}

  bool is_staged() const { return options_.transport == Transport::staged; }

  RouteTables<Memory> const& tables(Replay const& replay) const {
    return replay.is_window ? replay.window : tables_;
  }
  Table const& outgoing(Replay const& replay) const {
    return backward_ ? tables(replay).received : tables(replay).sent;
  }
  Table const& incoming(Replay const& replay) const {
    return backward_ ? tables(replay).sent : tables(replay).received;
  }

  template <class To, class From>
  MoveOperands<To, From> operands(To const& to, From const& from, Table const& table) const {
    return {to, from, table.ref(), table.sites(), backward_};
  }

  template <Accessor A>
  static MessageRows<ElementOf<A>, !CpuForms<Exec>> message_rows(
      MessageBuffer<Memory> const& buffer, Table const& table, MovedFields<A> const& fields) {
    return {reinterpret_cast<ElementOf<A>*>(buffer.device.data()), table.device_message_starts(),
            std::ssize(table.messages().peers), fields.all_components};
  }

  /// A window is a buffer that is used at once. Reversed, it is one of many that fill a field.
  template <Accessor A>
  MoveSize size_of(Replay const& replay, MovedFields<A> const& to) const {
    RouteTables<Memory> const& own = tables(replay);
    return {to.count, to.site_bytes(),
            backward_ ? own.source_sites : own.local.sites() + own.received.sites()};
  }

  /// Also makes room in the buffer, if the messages need it.
  MessageLayout lay_out(Table const& table, MessageBuffer<Memory>& buffer,
                        std::int64_t site_bytes) const {
    MessageLayout const layout(table.messages(), table.ref(), buffer.field_bytes, site_bytes);
    if (!layout.is_in_place()) buffer.resize(table.sites() * site_bytes, is_staged());
    return layout;
  }

  /// Starts all messages, once the packing that is queued has finished.
  void post_messages(Replay& replay, MessageLayout const& sends, MessageLayout const& receives,
                     std::int64_t site_bytes) const {
    std::int64_t const sent_bytes = outgoing(replay).sites() * site_bytes;
    if (sent_bytes == 0 && incoming(replay).sites() == 0) return;
    if (is_staged() && sent_bytes > 0) {
      copy_between<PinnedSpace, Memory>(replay.exec, replay.outgoing.host.data(),
                                        replay.outgoing.device.data(), sent_bytes);
    }
    replay.exec.fence("latkit::plan: MPI reads what was packed and overwrites what was unpacked");
    post(Messages::Way::receive, receives, replay.incoming, replay.requests);
    post(Messages::Way::send, sends, replay.outgoing, replay.requests);
  }

  void post(Messages::Way way, MessageLayout const& layout, MessageBuffer<Memory> const& buffer,
            Messages& requests) const {
    auto* const packed =
        reinterpret_cast<std::byte*>(is_staged() ? buffer.host.data() : buffer.device.data());
    std::int64_t const longest = options_.max_message_bytes;
    layout.for_each_piece(packed, [&](int peer, std::byte* data, std::int64_t bytes) {
      for (std::int64_t at = 0; at < bytes; at += longest) {
        requests.post(way, data + at, std::min(longest, bytes - at), peer, tag_, comm_);
      }
    });
  }

  Communicator comm_;
  PlanOptions options_;
  RouteTables<Memory> tables_;
  bool backward_ = false;
  /// Replays that overlap share it: MPI matches their messages in the order that they began.
  int tag_ = comm_.next_tag();
  std::vector<std::unique_ptr<Replay>> replays_;
};

}  // namespace latkit::detail
