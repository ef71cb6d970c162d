// All of the brick codec that only a GPU can run: who a thread is, barriers, votes and the launch.
// The tests have a twin for CPUs, in tests/support/fiber_threads.hpp.
#pragma once

#include <latkit/core/detail/teams.hpp>

namespace latkit::detail::bricks {

/// A crew has a power of two of threads, from a warp up to this.
inline constexpr int most_crew_threads = 256;

/// A team is a block whose threads Kokkos counts along y, so neighbours share a warp. They know
/// their places from registers, which spares each stage a pointer to Kokkos's handle on the stack.
struct GpuThreads {
  /// A warp starts at every multiple of so many threads. AMD's have 32 or 64.
#ifdef KOKKOS_ENABLE_HIP
  static constexpr int warp_alignment = 64;
#else
  static constexpr int warp_alignment = 32;
#endif

  /// The entropy coders wait for memory, so they want many bricks at once. This leaves a thread 80
  /// registers; with 64 the coders' loops would spill.
  static constexpr int teams_of_most = 3;
  using Bounds = Kokkos::LaunchBounds<most_crew_threads, teams_of_most>;

  /// How many threads the GPU then holds; most have room for 2048 in a multiprocessor.
  template <ExecutionSpace Exec>
  static int resident(Exec const& exec) {
    return exec.concurrency() / 2048 * teams_of_most * most_crew_threads;
  }

  /// Queues `kernel(scratch, team)` on all threads. A team shares the room for a `Kernel::Shared`.
  template <ExecutionSpace Exec, class Kernel>
  static void launch(std::string const& label, Exec const& exec, int teams, int threads,
                     Kernel const& kernel) {
    launch_teams(label, exec, {teams, threads, 1, sizeof(typename Kernel::Shared)},
                 InScratch<Kernel>{kernel});
  }

#ifdef __CUDA_ARCH__
  // These are read anew at each use. nvcc would keep them, and all that follows from them, across
  // the calls of stages, where there is no room but on the stack.
#define LATKIT_READ(name, place)                            \
  __device__ __forceinline__ static int name() {            \
    int value;                                              \
    asm volatile("mov.u32 %0, %%" place ";" : "=r"(value)); \
    return value;                                           \
  }
  LATKIT_READ(team, "ctaid.x")
  LATKIT_READ(thread, "tid.y")
  LATKIT_READ(size, "ntid.y")
#undef LATKIT_READ
#else
  KOKKOS_FORCEINLINE_FUNCTION static int team() {
    KOKKOS_IF_ON_DEVICE((return blockIdx.x;))
    KOKKOS_IF_ON_HOST((return 0;))
  }
  KOKKOS_FORCEINLINE_FUNCTION static int thread() {
    KOKKOS_IF_ON_DEVICE((return threadIdx.y;))
    KOKKOS_IF_ON_HOST((return 0;))
  }
  KOKKOS_FORCEINLINE_FUNCTION static int size() {
    KOKKOS_IF_ON_DEVICE((return blockDim.y;))
    KOKKOS_IF_ON_HOST((return 1;))
  }
#endif
  KOKKOS_FORCEINLINE_FUNCTION static void sync() { KOKKOS_IF_ON_DEVICE((__syncthreads();)) }

  // The first `lanes` threads of one warp call the next two, and no others do.

  /// A bit for each lane that is `set`. It does not order memory accesses.
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t vote([[maybe_unused]] int lanes, bool set) {
#if defined(__CUDA_ARCH__)
    return __ballot_sync(~0U >> (32 - lanes), set);
#elif defined(__HIP_DEVICE_COMPILE__)
    // A wavefront runs in lockstep, and its idle lanes vote no.
    return static_cast<std::uint32_t>(__ballot(set));
#else
    return set ? 1 : 0;
#endif
  }

  /// Afterwards each lane sees what the others stored before.
  KOKKOS_FORCEINLINE_FUNCTION static void sync_lanes([[maybe_unused]] int lanes) {
#if defined(__CUDA_ARCH__)
    __syncwarp(~0U >> (32 - lanes));
#elif defined(__HIP_DEVICE_COMPILE__)
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#endif
  }

  template <class Kernel>
  struct InScratch {
    using Bounds = GpuThreads::Bounds;

    Kernel kernel;

    template <class Member>
    KOKKOS_FORCEINLINE_FUNCTION void operator()(Member const& member) const {
      kernel(team_scratch<typename Kernel::Shared>(member, 1), member.league_rank());
    }
  };
};

}  // namespace latkit::detail::bricks
