// Which form of a kernel, message or table an execution space gets: a CPU's or a GPU's.
//
// LATKIT_GPU_FORMS is the tests' switch. It gives a CPU every GPU form, so that these run where
// there is no GPU. It changes types, so all of a program must be compiled with it or without.
#pragma once

#include <latkit/core/concepts.hpp>
#include <latkit/core/detail/kokkos_versions.hpp>

// Inside a kernel, this hides what only a CPU has: intrinsics, prefetches and library calls.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(LATKIT_GPU_FORMS)
#define LATKIT_DEVICE_PASS
#endif

namespace latkit::detail {

#ifdef LATKIT_GPU_FORMS
inline constexpr bool gpu_forms_everywhere = true;
#else
inline constexpr bool gpu_forms_everywhere = false;
#endif

/// `Exec` gets the forms that suit a few threads with caches and vector registers.
template <class Exec>
concept CpuForms = HostExecutionSpace<Exec> && !gpu_forms_everywhere;

}  // namespace latkit::detail
