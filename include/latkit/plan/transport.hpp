// How plans use MPI.
#pragma once

#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <cstdlib>
#include <latkit/core/communicator.hpp>
#include <latkit/core/concepts.hpp>
#include <map>
#include <string_view>
#include <vector>

namespace latkit {

enum class Transport {
  automatic,  ///< direct where MPI says that it can reach the memory, otherwise staged
  direct,     ///< MPI gets the device buffers
  staged      ///< through pinned host buffers; works on every back end
};

struct PlanOptions {
  Transport transport = Transport::automatic;
  /// Longer messages are split. At most 2^30, and the same on all ranks.
  std::int64_t max_message_bytes = detail::max_transfer_bytes;
};

namespace detail {

inline bool mpi_is_gpu_aware() {
#if defined(KOKKOS_ENABLE_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support() == 1;
#elif defined(KOKKOS_ENABLE_HIP) && defined(MPIX_ROCM_AWARE_SUPPORT) && MPIX_ROCM_AWARE_SUPPORT
  return MPIX_Query_rocm_support() == 1;
#elif defined(CRAY_MPICH_VERSION)
  char const* const setting = std::getenv("MPICH_GPU_SUPPORT_ENABLED");
  return setting != nullptr && std::string_view(setting) == "1";
#else
  return false;
#endif
}

template <ExecutionSpace Exec>
Transport resolve(Transport asked) {
  if (asked != Transport::automatic) return asked;
  return HostExecutionSpace<Exec> || mpi_is_gpu_aware() ? Transport::direct : Transport::staged;
}

/// Collective. Delivers each list to its rank, and returns the lists received by sender. Only ranks
/// that have something for each other exchange messages: once a rank's synchronous sends are all
/// matched it enters a barrier, and when that completes nothing is left in flight.
inline std::map<int, std::vector<std::int64_t>> exchange_lists(
    Communicator const& comm, std::map<int, std::vector<std::int64_t>> const& outgoing,
    std::int64_t max_message_bytes) {
  int const tag = comm.next_tag();
  std::int64_t const step = std::max<std::int64_t>(1, max_message_bytes / 8);
  std::vector<MPI_Request> sends;
  for (auto const& [peer, list] : outgoing) {
    for (std::int64_t at = 0; at < std::ssize(list); at += step) {
      MPI_Issend(list.data() + at, static_cast<int>(std::min(step, std::ssize(list) - at)),
                 MPI_INT64_T, peer, tag, comm.handle(), &sends.emplace_back());
    }
  }
  std::map<int, std::vector<std::int64_t>> incoming;
  MPI_Request barrier = MPI_REQUEST_NULL;
  for (int all_sent = 0, finished = 0; finished == 0;) {
    int arrived = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, comm.handle(), &arrived, &status);
    if (arrived != 0) {
      int count = 0;
      MPI_Get_count(&status, MPI_INT64_T, &count);
      auto& list = incoming[status.MPI_SOURCE];
      list.resize(list.size() + count);
      MPI_Recv(list.data() + list.size() - count, count, MPI_INT64_T, status.MPI_SOURCE, tag,
               comm.handle(), MPI_STATUS_IGNORE);
    } else if (all_sent != 0) {
      MPI_Test(&barrier, &finished, MPI_STATUS_IGNORE);
    } else {
      MPI_Testall(static_cast<int>(sends.size()), sends.data(), &all_sent, MPI_STATUSES_IGNORE);
      if (all_sent != 0) MPI_Ibarrier(comm.handle(), &barrier);
    }
  }
  return incoming;
}

}  // namespace detail
}  // namespace latkit
