// Start-up and shut-down of MPI and Kokkos for latkit's own programs.
#pragma once

#include <mpi.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <thread>

namespace latkit::tools {

class Session {
 public:
  Session() {
    // Without mpirun, Open MPI would start a daemon that nothing here needs.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    // All such processes share one session folder, and two that start at once, as in a pipeline,
    // may fail over it.
    if (!is_launched()) setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    Kokkos::InitializationSettings settings;
    settings.set_disable_warnings(true);
    int const threads = fair_threads();
    if (std::getenv("OMP_NUM_THREADS") == nullptr && std::getenv("KOKKOS_NUM_THREADS") == nullptr) {
      settings.set_num_threads(threads);
    }
    Kokkos::initialize(settings);
  }

  Session(Session const&) = delete;
  Session& operator=(Session const&) = delete;

  ~Session() {
    Kokkos::finalize();
    MPI_Finalize();
  }

 private:
  /// By mpirun, srun or the like.
  static bool is_launched() {
    return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"},
                               [](char const* name) { return std::getenv(name) != nullptr; });
  }

  /// This rank's share of its machine's cores, and no more than it is bound to.
  static int fair_threads() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int ranks = 1;
    MPI_Comm_size(machine, &ranks);
    MPI_Comm_free(&machine);
    int cores = static_cast<int>(std::thread::hardware_concurrency()) / ranks;
#ifdef _OPENMP
    cores = std::min(cores, omp_get_num_procs());
#endif
    return std::max(1, cores);
  }
};

inline int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

inline int world_size() {
  int size = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

}  // namespace latkit::tools
