// Describing the hardware and the compiler, for the key of a tuner's result.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <fstream>
#include <latkit/core/communicator.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/detail/simd_registers.hpp>
#include <string>

namespace latkit::detail {

inline std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    auto const colon = line.find(": ");
    if (colon == std::string::npos) continue;
    for (char const* const key : {"model name", "CPU part", "cpu\t"}) {
      if (line.starts_with(key)) return line.substr(colon + 2);
    }
  }
  return "unknown processor";
}

inline std::string compiler_name() {
#if defined(__CUDACC_VER_MAJOR__)
  return concat("nvcc ", __CUDACC_VER_MAJOR__, ".", __CUDACC_VER_MINOR__, " on ", __VERSION__);
#elif defined(__clang__)
  return __VERSION__;
#else
  return concat("GCC ", __VERSION__);
#endif
}

/// Collective.
inline std::int64_t count_nodes(Communicator const& comm) {
  MPI_Comm node = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(comm.handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  int rank = 0;
  check_mpi(MPI_Comm_rank(node, &rank));
  check_mpi(MPI_Comm_free(&node));
  return comm.all_reduce<std::int64_t>(rank == 0, MPI_SUM);
}

/// Collective. Rank 0's.
template <ExecutionSpace Exec>
std::string describe_hardware(Exec const& exec, Communicator const& comm) {
  std::string device = Exec::name();
  if constexpr (requires { exec.cuda_device_prop(); }) {
    device += concat(" on ", exec.cuda_device_prop().name);
  } else if constexpr (requires { exec.hip_device_prop(); }) {
    device += concat(" on ", exec.hip_device_prop().name);
  }
  std::string text = concat(processor_name(), " with ", simd::name, "; ", device, " x ",
                            exec.concurrency(), "; ", comm.size(), " ranks on ", count_nodes(comm),
                            " nodes; ", compiler_name(), "; Kokkos ", KOKKOS_VERSION);
  comm.broadcast(text);
  return text;
}

}  // namespace latkit::detail
