// The part of a team's workspace that a program needs. It is empty without one.
#pragma once

#include <latkit/codec/bricks/detail/models/instructions.hpp>

namespace latkit::detail::bricks {

/// How to read an input in the band at hand.
struct InputPlan {
  /// For cell 0.
  int32_t const* from;
  /// The flags of a cell that has this input.
  int32_t needs;
  /// Between the three samples of a bend.
  int32_t stride;
  Source source;
  /// Its register.
  int target;
};

/// The misses follow it. A masked load reaches less than a band beyond its own, so they have room
/// for one on each side.
struct alignas(64) ProgramMemory {
  int32_t registers[most_registers * most_lanes];

  // What a vector's lanes hand to the program and get from it.
  int32_t predictions[most_lanes];
  int32_t expected[most_lanes];
  int32_t slots[most_lanes];
  int32_t centres[most_lanes];
  /// The context, or the members of a `Bin`.
  int32_t results[4][most_lanes];

  // For the band at hand. Inputs that it has nowhere are not listed.
  InputPlan inputs[most_inputs];
  int input_count;
  int32_t const* flags;
  int32_t* misses;
  int number;
  int tap_set;
  /// From units to fine steps.
  int value_shift;
  int value_factor;

  /// For bands of up to so many cells.
  KOKKOS_FUNCTION static int64_t bytes(int64_t cells) {
    return int64_t{sizeof(ProgramMemory)} + 3 * cells * int{sizeof(int32_t)};
  }

  KOKKOS_FUNCTION int32_t* misses_for(int cells) {
    return reinterpret_cast<int32_t*>(this + 1) + cells;
  }
};

}  // namespace latkit::detail::bricks
