// Running a verified program for the lanes that one thread holds. Registers lie in the workspace.
#pragma once

#include <latkit/codec/bricks/detail/models/instructions.hpp>

namespace latkit::detail::bricks {

/// To base 2 with `fine_bits`, linear within each octave, for 1 to 2^24.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V fine_log(V const& value) {
  return (float_bits(value) >> (float_fraction_bits - fine_bits)) - (float_bias << fine_bits);
}

template <simd::IntLanes V, class Limit>
KOKKOS_FORCEINLINE_FUNCTION V clamped(V const& value, Limit low, Limit high) {
  return least(greatest(value, low), high);
}

/// Two registers of 16 bits, to be multiplied by two weights at once.
template <simd::IntLanes V>
class TermPair {
 public:
  KOKKOS_FORCEINLINE_FUNCTION TermPair(V const& first, V const& second)
      : first_(first), second_(second) {}

  /// The first term's weight is the low half of `weights`.
  KOKKOS_FORCEINLINE_FUNCTION V times(int32_t weights) const {
#ifdef LATKIT_SIMD_AVX2
    if constexpr (V::lanes == 8) {
      using Halves = simd::Register<std::int16_t, 16>;
      V const both = (first_ & UINT16_MAX) | second_ << 16;
      return V{{__builtin_ia32_pmaddwd256(Halves(both.part[0]), Halves(V::all(weights).part[0]))}};
    }
#endif
    return first_ * static_cast<std::int16_t>(weights) + second_ * (weights >> 16);
  }

 private:
  V first_;
  V second_;
};

/// The registers of the lanes of a `V`, from `lane` on.
template <simd::IntLanes V>
class Registers {
 public:
  /// A CPU keeps a vector's registers together, and a GPU the lanes of a register.
  static constexpr int pitch = V::lanes == 1 ? most_lanes : V::lanes;

  KOKKOS_FORCEINLINE_FUNCTION Registers(int32_t* all, int lane)
      : first_(all + (V::lanes == 1 ? lane : lane * most_registers)) {}

  KOKKOS_FORCEINLINE_FUNCTION V operator[](std::ptrdiff_t index) const {
    return V::load(first_ + index * pitch);
  }
  KOKKOS_FORCEINLINE_FUNCTION void set(std::ptrdiff_t index, V const& value) const {
    value.store(first_ + index * pitch);
  }

 private:
  int32_t* first_;
};

template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION void run_layer(Instruction const& own, int32_t const* weights,
                                           Registers<V> const registers, int result) {
  int const count = own.count;
  int const first = own.a.first;
  int const end = first + own.terms;
  int const shift = own.shift;
  V const low = registers[own.b.first];
  V const high = registers[own.c.first];
  for (int block = 0; block < count; block += layer_block) {
    int32_t const* row = weights + block;
    V sums[layer_block];
    LATKIT_UNROLL_ON_HOST
    for (V& sum : sums) sum = V::all(1 << shift >> 1);
    for (int term = first; term < end; term += 2, row += count) {
      TermPair<V> const pair(registers[term], registers[term + 1]);
      LATKIT_UNROLL_ON_HOST
      for (int i = 0; i < layer_block; ++i) sums[i] = sums[i] + pair.times(row[i]);
    }
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < layer_block; ++i)
      registers.set(result + block + i, clamped((sums[i] + row[i]) >> shift, low, high));
  }
}

template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V sum_of_taps(Instruction const& own, int32_t const* weights,
                                          Registers<V> const registers) {
  V sum = V::all(1 << own.shift >> 1);
  for (int i = 0; i < own.terms; ++i) sum = sum + registers[own.a.first + i] * weights[i];
  return clamped(sum >> own.shift, registers[own.b.first], registers[own.c.first]);
}

/// The given registers, the constants and the inputs must be set.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION void interpret(KernelProgram const& program, int tap_set,
                                           Registers<V> const registers) {
  int result = given::count + program.constant_count + program.input_count;
  Instruction const* const end = program.instructions + program.instruction_count;
  for (Instruction const* own = program.instructions; own != end; ++own) {
    int const next = result + own->count;
    // An operand that the operation ignores is not loaded.
    auto const each = [&](auto const& operation) {
      Operand a = own->a;
      Operand b = own->b;
      Operand c = own->c;
      do {
        registers.set(result,
                      operation(registers[a.first], registers[b.first], registers[c.first]));
        a.first += a.step;
        b.first += b.step;
        c.first += c.step;
      } while (++result < next);
    };
    switch (own->operation) {
      case Operation::add:
        each([](V a, V b, V) { return a + b; });
        break;
      case Operation::subtract:
        each([](V a, V b, V) { return a - b; });
        break;
      case Operation::product:
        each([](V a, V b, V c) { return (a * b) >> c; });
        break;
      case Operation::shift:
        each([](V a, V b, V) { return a >> b; });
        break;
      case Operation::least:
        each([](V a, V b, V) { return least(a, b); });
        break;
      case Operation::greatest:
        each([](V a, V b, V) { return greatest(a, b); });
        break;
      case Operation::clamp:
        each([](V a, V b, V c) { return clamped(a, b, c); });
        break;
      case Operation::log:
        each([](V a, V b, V) { return fine_log(greatest(a, V::all(0) - a) + b); });
        break;
      case Operation::less:
        each([](V a, V b, V) { return exceeds(b, a); });
        break;
      case Operation::select:
        each([](V a, V b, V c) { return a.select(b, c); });
        break;
      case Operation::taps:
        registers.set(result,
                      sum_of_taps(*own, program.weights + own->first_weight + tap_set * own->terms,
                                  registers));
        break;
      case Operation::layer:
        run_layer(*own, program.weights + own->first_weight, registers, result);
        break;
    }
    result = next;
  }
}

}  // namespace latkit::detail::bricks
