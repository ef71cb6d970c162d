// Whether this processor can run a library that was compiled on another.
#pragma once

#include <latkit/core/error.hpp>

namespace latkit::detail {

/// Throws if the processor lacks the instructions that this file was compiled for.
inline void require_own_instructions() {
#if defined(__AVX2__) && !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
  if (!__builtin_cpu_supports("avx2")) {
    fail_usage(
        "latkit was built for AVX2, which this processor lacks; build it with -Davx2=disabled");
  }
#endif
}

}  // namespace latkit::detail
