// Warns of releases of Kokkos that are known to fail on GPUs. These are messages, not #warning, so
// that they do not stop a build with -Werror. LATKIT_NO_VERSION_WARNINGS silences them.
#pragma once

#include <Kokkos_Macros.hpp>

#ifndef LATKIT_NO_VERSION_WARNINGS

#if defined(KOKKOS_ENABLE_IMPL_CUDA_MALLOC_ASYNC) && defined(KOKKOS_ENABLE_CUDA)
#pragma message( \
    "latkit: this Kokkos allocates with cudaMallocAsync, which crashes GPU-aware MPI. Rebuild it with Kokkos_ENABLE_IMPL_CUDA_MALLOC_ASYNC=OFF, or set LATKIT_TRANSPORT=staged.")
#endif

#if defined(KOKKOS_ENABLE_HIP) && KOKKOS_VERSION < 40600
#pragma message( \
    "latkit: before 4.6, Kokkos's HIP back end allocates on GPU 0 from a background thread. Upgrade it, or show each rank only its own GPU.")
#endif

#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ >= 13 && KOKKOS_VERSION < 40701
#pragma message("latkit: CUDA 13 needs Kokkos 4.7.01 or later.")
#endif

#endif
