// The unit in which a caller lists what a CopyPlan moves.
#pragma once

#include <cstdint>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/transport.hpp>

namespace latkit {

/// Consecutive rows that this rank receives, from itself or from another rank.
struct CopyRun {
  int peer = 0;                  ///< the rank that has them
  std::int64_t source = 0;       ///< the first of them in the peer's source
  std::int64_t destination = 0;  ///< where that goes in this rank's destination
  std::int64_t length = 1;       ///< how many rows
};

}  // namespace latkit
