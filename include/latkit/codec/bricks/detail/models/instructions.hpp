// The machine that runs an entropy model for each sample of a band. docs/formats/brick-models.md
// describes it.
//
// A program has no loops, branches or addresses. It declares which neighbours it wants to see, and
// each instruction computes new registers from earlier ones.
#pragma once

#include <latkit/codec/bricks/detail/band.hpp>

// On a CPU one copy of such a stage serves all its callers, which keeps the compiler's time down.
#ifdef LATKIT_DEVICE_PASS
#define LATKIT_SHARED_STAGE LATKIT_STAGE
#else
#define LATKIT_SHARED_STAGE __attribute__((noinline)) LATKIT_FLAT_STAGE
#endif

namespace latkit::detail::bricks {

/// The limits of a program.
inline constexpr int most_constants = 32;
inline constexpr int most_inputs = 96;
inline constexpr int most_instructions = 96;
inline constexpr int most_registers = 384;
inline constexpr int most_weights = 4096;
inline constexpr int most_program_bytes = 5120;
/// In operations for each sample.
inline constexpr int most_program_cost = 3000;

/// Means and misses count steps, and logarithms count octaves, with so many fraction bits. Such
/// a part of a step is a fine step.
inline constexpr int fine_bits = 5;
inline constexpr int fine_one = 1 << fine_bits;

/// The registers that every program starts with. Its constants follow, and then its inputs.
namespace given {
inline constexpr int prediction = 0;  ///< in fine steps
inline constexpr int expected = 1;    ///< the activity from which the built-in context comes
inline constexpr int size = 2;     ///< about the mean magnitude that it stands for, in fine steps
inline constexpr int level = 3;    ///< 0 is the finest
inline constexpr int is_high = 4;  ///< 0 or 1 for each axis
inline constexpr int count = 7;
}  // namespace given

/// The limits of what a program is given: values, bends and the prediction; misses and activities;
/// and the size.
inline constexpr int most_fine_value = 1 << 19;
inline constexpr int most_size_input = 1 << 22;
inline constexpr int least_given_size = 10;
inline constexpr int most_given_size = least_given_size + (1 << 19);

/// What an input reads. Where there is no such sample, it is zero.
enum class Source {
  exists,    ///< a truth: whether the band has that neighbour
  value,     ///< an earlier sample of the band, in fine steps
  bend,      ///< a second difference along `axis` in the band that is low on it, likewise
  miss,      ///< an earlier residual less the program's centre for it, likewise
  activity,  ///< of an earlier cell
  prior
};
inline constexpr int source_count = static_cast<int>(Source::prior) + 1;

/// An input lies at most so far from the sample along each axis.
inline constexpr int most_reach = 2;

struct Input {
  Source source = Source::exists;
  Coord<3> offset = {};
  int axis = 0;

  bool operator==(Input const&) const = default;
};

/// Results from the operands a, b and c.
enum class Operation {
  add,
  subtract,
  product,  ///< (a * b) >> c
  shift,    ///< a >> b
  least,
  greatest,
  clamp,   ///< a, but at least b, and then at most c
  log,     ///< of |a| + b, with `fine_bits`
  less,    ///< a truth
  select,  ///< b where the truth a holds, and otherwise c
  taps,    ///< a weighted sum of registers from a on, by the set of taps, clamped to b and c
  layer    ///< weighted sums of registers of 16 bits from a on, clamped likewise
};
inline constexpr int operation_count = static_cast<int>(Operation::layer) + 1;

/// A layer has a multiple of so many results.
inline constexpr int layer_block = 8;

struct Operand {
  int first = 0;
  /// 1 if each result takes the next register, and 0 if all take the first.
  int step = 0;

  bool operator==(Operand const&) const = default;
};

struct Instruction {
  Operation operation = Operation::add;
  /// How many registers it adds.
  int count = 1;
  Operand a = {};
  Operand b = {};
  Operand c = {};
  /// For weighted sums: their length, the weights' fraction bits, and where the weights start.
  int terms = 0;
  int shift = 0;
  int first_weight = 0;

  bool operator==(Instruction const&) const = default;
};

/// What a program says about a residual.
enum class Verdict {
  context,  ///< which table codes it
  mixture,  ///< two logistic distributions with one mean
  records,  ///< nothing: an encoder hands registers to the host, which learns from them
  none      ///< there is no program
};

/// The places in a program's list of outputs. A context is alone in it.
namespace output {
inline constexpr int centre = 0;
inline constexpr int mean = 1;
inline constexpr int scales = 2;
inline constexpr int odds = 4;
inline constexpr int count = 5;
}  // namespace output

/// Which registers are recorded, and for every how many vectors of a brick.
struct Recording {
  int first = 0;
  int count = 0;
  int period = 1;

  /// A record has the registers, the residual, and the set of taps or -1 for an empty cell.
  KOKKOS_FUNCTION int width() const { return count + 2; }
  /// For a brick with so many cells.
  KOKKOS_FUNCTION int64_t bytes(int cells, int lanes) const {
    return divide_up(cells / lanes, period) * lanes * width() * int{sizeof(int32_t)};
  }

  bool operator==(Recording const&) const = default;
};

/// The logistic function is tabulated at the ends of so many pieces, which fill a register.
inline constexpr int logistic_pieces = 8;

/// A program as kernels use it. Only the verdict is set if there is none.
struct KernelProgram {
  Verdict verdict;
  int constant_count;
  int input_count;
  int instruction_count;
  int outputs[output::count];
  Recording recording;
  int32_t constants[most_constants];
  Input inputs[most_inputs];
  Instruction instructions[most_instructions];
  /// `logistic_tail`, where a device can index it.
  int32_t logistic[logistic_pieces + 1];
  /// A layer has its weights in pairs of 16 bits, a row for each pair of terms, and then biases.
  int32_t weights[most_weights];
};

}  // namespace latkit::detail::bricks
