// Sending lists to ranks that do not know in advance who will send to them.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <latkit/core/communicator.hpp>
#include <map>
#include <vector>

namespace latkit::detail {

using ListsByRank = std::map<int, std::vector<std::int64_t>>;

/// Collective. Delivers each list to its rank, and returns the lists received by sender. Only ranks
/// that have something for each other exchange messages: once a rank's synchronous sends are all
/// matched it enters a barrier, and when that completes nothing is left in flight.
inline ListsByRank exchange_lists(Communicator const& comm, ListsByRank const& outgoing,
                                  std::int64_t max_message_bytes = max_transfer_bytes) {
  int const tag = comm.next_tag();
  std::int64_t const step = std::max<std::int64_t>(1, max_message_bytes / 8);
  std::vector<MPI_Request> sends;
  for (auto const& [peer, list] : outgoing) {
    for (std::int64_t at = 0; at < std::ssize(list); at += step) {
      check_mpi(MPI_Issend(list.data() + at,
                           static_cast<int>(std::min(step, std::ssize(list) - at)), MPI_INT64_T,
                           peer, tag, comm.handle(), &sends.emplace_back()));
    }
  }
  ListsByRank incoming;
  MPI_Request barrier = MPI_REQUEST_NULL;
  for (int all_sent = 0, finished = 0; finished == 0;) {
    int arrived = 0;
    MPI_Status status;
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, tag, comm.handle(), &arrived, &status));
    if (arrived != 0) {
      int count = 0;
      check_mpi(MPI_Get_count(&status, MPI_INT64_T, &count));
      auto& list = incoming[status.MPI_SOURCE];
      list.resize(list.size() + count);
      check_mpi(MPI_Recv(list.data() + list.size() - count, count, MPI_INT64_T, status.MPI_SOURCE,
                         tag, comm.handle(), MPI_STATUS_IGNORE));
    } else if (all_sent != 0) {
      check_mpi(MPI_Test(&barrier, &finished, MPI_STATUS_IGNORE));
    } else {
      check_mpi(MPI_Testall(static_cast<int>(sends.size()), sends.data(), &all_sent,
                            MPI_STATUSES_IGNORE));
      if (all_sent != 0) check_mpi(MPI_Ibarrier(comm.handle(), &barrier));
    }
  }
  return incoming;
}

}  // namespace latkit::detail
