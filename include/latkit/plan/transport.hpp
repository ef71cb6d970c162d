// How plans use MPI.
#pragma once

#include <cstdint>
#include <latkit/core/communicator.hpp>
#include <latkit/core/concepts.hpp>

namespace latkit {

/// How device buffers reach MPI.
enum class Transport {
  automatic,  ///< LATKIT_TRANSPORT; else direct where MPI can reach the memory, else staged
  direct,     ///< MPI gets the device buffers
  staged      ///< through pinned host buffers; works on every back end
};

/// For building a plan. All ranks pass the same ones.
struct PlanOptions {
  /// The path of the messages.
  Transport transport = Transport::automatic;
  /// Longer messages are split. At most 2^30, and the same on all ranks.
  std::int64_t max_message_bytes = detail::max_transfer_bytes;
};

}  // namespace latkit
