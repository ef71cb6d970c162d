// Thousands of ranks as coroutines of one process. It takes the place of the MPI calls that plans,
// loads and saves make, and counts what each rank sends. Include it in one file of a program.
#pragma once

#include <mpi.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <vector>

namespace simulation {

struct Counts {
  std::int64_t messages = 0;
  std::int64_t message_bytes = 0;
  std::int64_t collectives = 0;
  std::int64_t collective_bytes = 0;
  /// All that was asked for, however soon it was freed.
  std::int64_t allocated_bytes = 0;
};

struct Message {
  int source;
  int tag;
  std::vector<std::byte> bytes;
};

struct Rank {
  static constexpr std::size_t stack_bytes = 256 << 10;

  ucontext_t context{};
  std::unique_ptr<char[]> stack = std::make_unique_for_overwrite<char[]>(stack_bytes);
  std::list<Message> inbox;
  /// What a Waitall must still receive.
  std::vector<std::function<void()>> receives;
  /// The length of each request since the last Waitall.
  std::vector<int> lengths;
  std::int64_t collectives_joined = 0;
  Counts counts;
  bool finished = false;
};

struct World {
  std::vector<Rank> ranks;
  int current = -1;
  ucontext_t scheduler{};
  std::function<void()> program;
  std::int64_t arrivals = 0;
  /// A rank is at most one collective ahead of another.
  std::vector<std::byte> results[2];
  /// The simulation's own memory is not a rank's.
  bool counting = false;

  int size() const { return static_cast<int>(ranks.size()); }
  Rank& me() { return ranks[current]; }
};

inline World world;

inline void yield() { swapcontext(&world.me().context, &world.scheduler); }

/// Runs `program` on `size` ranks.
inline void run(int size, std::function<void()> const& program) {
  world.ranks = std::vector<Rank>(size);
  world.program = program;
  world.arrivals = 0;
  for (Rank& rank : world.ranks) {
    getcontext(&rank.context);
    rank.context.uc_stack = {.ss_sp = rank.stack.get(), .ss_size = Rank::stack_bytes};
    rank.context.uc_link = &world.scheduler;
    makecontext(
        &rank.context,
        [] {
          world.program();
          world.me().finished = true;
        },
        0);
  }
  world.counting = true;
  while (!std::ranges::all_of(world.ranks, &Rank::finished)) {
    for (world.current = 0; world.current < size; ++world.current) {
      if (!world.me().finished) swapcontext(&world.scheduler, &world.me().context);
    }
  }
  world.counting = false;
}

inline std::size_t bytes_of(int count, MPI_Datatype type) {
  return count * std::size_t{type == MPI_BYTE ? 1U : type == MPI_UINT32_T ? 4U : 8U};
}

/// Enters the next collective, and returns its shared result, which starts empty.
inline std::vector<std::byte>& join(std::size_t bytes) {
  ++world.me().counts.collectives;
  world.me().counts.collective_bytes += static_cast<std::int64_t>(bytes);
  auto& result = world.results[world.me().collectives_joined++ % 2];
  if (world.arrivals++ % world.size() == 0) result.clear();
  return result;
}

inline bool all_have_joined() {
  return world.arrivals >= world.me().collectives_joined * world.size();
}

inline void keep(std::vector<std::byte>& to, void const* from, std::size_t bytes) {
  world.counting = false;
  to.assign(static_cast<std::byte const*>(from), static_cast<std::byte const*>(from) + bytes);
  world.counting = true;
}

inline int finish(std::vector<std::byte> const& result, void* to) {
  while (!all_have_joined()) yield();
  std::ranges::copy(result, static_cast<std::byte*>(to));
  return MPI_SUCCESS;
}

template <class T>
void combine(std::vector<std::byte>& result, void const* values, MPI_Op op) {
  auto* const a = reinterpret_cast<T*>(result.data());
  for (std::size_t i = 0; i < result.size() / sizeof(T); ++i) {
    T const b = static_cast<T const*>(values)[i];
    if (op == MPI_SUM) a[i] += b;
    if (op == MPI_MIN) a[i] = std::min(a[i], b);
    if (op == MPI_MAX) a[i] = std::max(a[i], b);
    if constexpr (std::is_integral_v<T>) {
      if (op == MPI_BOR) a[i] |= b;
      if (op == MPI_BXOR) a[i] ^= b;
    }
  }
}

inline std::list<Message>::iterator find(int source, int tag) {
  return std::ranges::find_if(world.me().inbox, [=](Message const& message) {
    return message.tag == tag && (source == MPI_ANY_SOURCE || source == message.source);
  });
}

inline int answer(int* result, int value) {
  *result = value;
  return MPI_SUCCESS;
}

}  // namespace simulation

// There is one communicator, and a send is delivered at once.
// NOLINTBEGIN(readability-*,misc-definitions-in-headers): MPI's own names
extern "C" {

int MPI_Initialized(int* flag) { return simulation::answer(flag, 1); }
int MPI_Finalized(int* flag) { return simulation::answer(flag, 0); }
int MPI_Comm_rank(MPI_Comm, int* rank) {
  return simulation::answer(rank, simulation::world.current);
}
int MPI_Comm_size(MPI_Comm, int* size) {
  return simulation::answer(size, simulation::world.size());
}
int MPI_Comm_compare(MPI_Comm, MPI_Comm, int* same) { return simulation::answer(same, MPI_IDENT); }
int MPI_Comm_free(MPI_Comm*) { return MPI_SUCCESS; }

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* copy) {
  *copy = comm;
  return simulation::finish(simulation::join(0), nullptr);
}

int MPI_Allreduce(void const*, void* values, int count, MPI_Datatype type, MPI_Op op, MPI_Comm) {
  using namespace simulation;
  auto& result = join(bytes_of(count, type));
  if (result.empty()) {
    keep(result, values, bytes_of(count, type));
  } else {
    (type == MPI_DOUBLE     ? combine<double>
     : type == MPI_INT64_T  ? combine<std::int64_t>
     : type == MPI_UINT64_T ? combine<std::uint64_t>
                            : combine<std::uint32_t>)(result, values, op);
  }
  return finish(result, values);
}

int MPI_Bcast(void* values, int count, MPI_Datatype type, int root, MPI_Comm) {
  using namespace simulation;
  auto& result = join(bytes_of(count, type));
  if (world.current == root) keep(result, values, bytes_of(count, type));
  return finish(result, values);
}

int MPI_Ibarrier(MPI_Comm, MPI_Request*) {
  simulation::join(0);
  return MPI_SUCCESS;
}

/// Only barriers are tested singly.
int MPI_Test(MPI_Request*, int* done, MPI_Status*) {
  *done = simulation::all_have_joined() ? 1 : 0;
  if (*done == 0) simulation::yield();
  return MPI_SUCCESS;
}

int MPI_Send(void const* values, int count, MPI_Datatype type, int peer, int tag, MPI_Comm) {
  using namespace simulation;
  ++world.me().counts.messages;
  world.me().counts.message_bytes += static_cast<std::int64_t>(bytes_of(count, type));
  world.counting = false;
  keep(world.ranks[peer].inbox.emplace_back(Message{world.current, tag}).bytes, values,
       bytes_of(count, type));
  return MPI_SUCCESS;
}

int MPI_Isend(void const* values, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
              MPI_Request*) {
  simulation::world.me().lengths.push_back(count);
  return MPI_Send(values, count, type, peer, tag, comm);
}

int MPI_Issend(void const* values, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
               MPI_Request*) {
  return MPI_Send(values, count, type, peer, tag, comm);
}

int MPI_Testall(int, MPI_Request*, int* done, MPI_Status*) { return simulation::answer(done, 1); }

/// The status carries the length in its error field.
int MPI_Iprobe(int source, int tag, MPI_Comm, int* found, MPI_Status* status) {
  auto const message = simulation::find(source, tag);
  if (message == simulation::world.me().inbox.end()) return simulation::answer(found, 0);
  status->MPI_SOURCE = message->source;
  status->MPI_ERROR = static_cast<int>(message->bytes.size());
  return simulation::answer(found, 1);
}

int MPI_Get_count(MPI_Status const* status, MPI_Datatype type, int* count) {
  return simulation::answer(count,
                            status->MPI_ERROR / static_cast<int>(simulation::bytes_of(1, type)));
}

int MPI_Recv(void* values, int, MPI_Datatype, int source, int tag, MPI_Comm, MPI_Status*) {
  using namespace simulation;
  while (find(source, tag) == world.me().inbox.end()) yield();
  std::ranges::copy(find(source, tag)->bytes, static_cast<std::byte*>(values));
  world.me().inbox.erase(find(source, tag));
  return MPI_SUCCESS;
}

int MPI_Irecv(void* values, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
              MPI_Request*) {
  simulation::world.me().lengths.push_back(count);
  simulation::world.me().receives.emplace_back(
      [=] { MPI_Recv(values, count, type, source, tag, comm, MPI_STATUS_IGNORE); });
  return MPI_SUCCESS;
}

int MPI_Waitall(int count, MPI_Request*, MPI_Status* statuses) {
  for (int i = 0; i < count; ++i) statuses[i].MPI_ERROR = simulation::world.me().lengths[i];
  simulation::world.me().lengths.clear();
  for (auto const& receive : simulation::world.me().receives) receive();
  simulation::world.me().receives.clear();
  return MPI_SUCCESS;
}
}
// NOLINTEND(readability-*,misc-definitions-in-headers)
