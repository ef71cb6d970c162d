// Choosing a plan's transport, and checking its options.
#pragma once

#include <mpi.h>
#include <strings.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <cstdlib>
#include <latkit/core/detail/forms.hpp>
#include <latkit/plan/transport.hpp>
#include <optional>
#include <string_view>

namespace latkit::detail {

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

inline char const* transport_setting() {
  char const* const setting = std::getenv("LATKIT_TRANSPORT");
  return setting != nullptr && *setting != '\0' ? setting : "automatic";
}

/// LATKIT_TRANSPORT, in any letter case. It serves where MPI misreports what it can do.
inline std::optional<Transport> transport_from_environment() {
  if (strcasecmp(transport_setting(), "automatic") == 0) return Transport::automatic;
  if (strcasecmp(transport_setting(), "direct") == 0) return Transport::direct;
  if (strcasecmp(transport_setting(), "staged") == 0) return Transport::staged;
  return std::nullopt;
}

/// For the checking mode.
inline std::string options_text(PlanOptions const& options) {
  return concat("transport ", static_cast<int>(options.transport), ", max_message_bytes ",
                options.max_message_bytes);
}

inline void check_options(std::string_view caller, PlanOptions const& options) {
  if (options.max_message_bytes < 1 ||
      options.max_message_bytes > std::int64_t{max_transfer_bytes}) {
    fail_usage(caller, ": max_message_bytes must be from 1 to 2^30");
  }
  if (!transport_from_environment()) {
    fail_usage(caller, ": LATKIT_TRANSPORT is \"", transport_setting(),
               "\"; it can be automatic, direct or staged");
  }
}

template <ExecutionSpace Exec>
Transport resolve(Transport asked) {
  if (asked == Transport::automatic) asked = transport_from_environment().value_or(asked);
  if (asked != Transport::automatic) return asked;
  return CpuForms<Exec> || mpi_is_gpu_aware() ? Transport::direct : Transport::staged;
}

}  // namespace latkit::detail
