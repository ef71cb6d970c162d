// Coding a band with the distributions that a program gives. Its values are those that the
// built-in contexts would code, so a program changes only the size of a stream.
#pragma once

#include <latkit/codec/bricks/detail/models/mixture.hpp>
#include <latkit/codec/bricks/detail/models/program_memory.hpp>

namespace latkit::detail::bricks {

/// A value is first shifted until a step has so many bits, and then multiplied into fine steps.
inline constexpr int shifted_step_bits = 4;
inline constexpr int value_factor_bits = 11;
inline constexpr int most_value_factor = 4 << value_factor_bits;

/// `from` is null if no cell of the band has the input.
KOKKOS_INLINE_FUNCTION InputPlan plan_input(Input const& input, Band const& band,
                                            int32_t const* misses) {
  CellGrid const& grid = band.grid;
  InputPlan plan{nullptr, 1 << flag::inside, 0, input.source};
  int distance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    int const offset = input.offset[axis];
    int const wider = input.source == Source::bend && axis == input.axis ? 1 : 0;
    int const back = Kokkos::max(wider - offset, 0);
    int const on = Kokkos::max(wider + offset, 0);
    if (back + on >= grid.size[axis]) return plan;
    if (back > 0) plan.needs |= 1 << ((back == 1 ? +flag::before : +flag::two_before) + axis);
    if (on > 0) plan.needs |= 1 << ((on == 1 ? +flag::after : +flag::two_after) + axis);
    if (wider > 0) plan.stride = grid.strides[axis];
    distance += offset * grid.strides[axis];
  }
  // Only these are sure to lie in an earlier vector.
  bool const is_decoded = distance <= -grid.strides[0];
  int const bit = band.number & 1 << input.axis;
  if (input.source == Source::exists) plan.from = band.flags;
  if (input.source == Source::prior) plan.from = band.prior + distance;
  if (input.source == Source::value && is_decoded) plan.from = band.values + distance;
  if (input.source == Source::miss && is_decoded) plan.from = misses + distance;
  if (input.source == Source::activity && is_decoded) plan.from = band.activity + distance;
  if (input.source == Source::bend && bit != 0)
    plan.from = band.values + (distance - bit * grid.cells);
  return plan;
}

/// Sets what is the same for all cells of the band.
template <Team T>
LATKIT_SHARED_STAGE void plan_band(T const& team, Band const& band, KernelProgram const& program,
                                   ProgramMemory& memory) {
  int const first_input = given::count + program.constant_count;
  team.once([&] {
    memory.flags = band.flags;
    memory.misses = memory.misses_for(band.grid.cells);
    memory.number = band.number;
    memory.tap_set = band.tap_set;
    memory.value_shift = Kokkos::max(0, bit_length(band.step) - step_bits - shifted_step_bits);
    int const scale = value_factor_bits + fine_bits + step_bits + memory.value_shift;
    memory.value_factor = static_cast<int>(
        Kokkos::min<int64_t>((int64_t{1} << scale) / band.step, int{most_value_factor}));
    memory.input_count = 0;
    for (int i = 0; i < program.input_count; ++i) {
      InputPlan& plan = memory.inputs[memory.input_count];
      plan = plan_input(program.inputs[i], band, memory.misses);
      plan.target = first_input + i;
      if (plan.from != nullptr) ++memory.input_count;
    }
  });
  team.in_lanes(band.grid.strides[0], [&](auto const wave) {
    wave.each_part([&](auto part, int lane) {
      using V = decltype(part);
      Registers<V> const registers(memory.registers, lane);
      registers.set(given::level, V::all(band.level));
      for (int axis = 0; axis < 3; ++axis)
        registers.set(given::is_high + axis, V::all(band.number >> axis & 1));
      for (int i = 0; i < program.constant_count; ++i)
        registers.set(given::count + i, V::all(program.constants[i]));
      for (int i = 0; i < program.input_count; ++i) registers.set(first_input + i, V::all(0));
    });
    return true;
  });
}

/// Hands a vector's predictions and expected activities to the program.
template <Wave W>
KOKKOS_FORCEINLINE_FUNCTION void start_vector(W const& wave, Band const& band, int cell,
                                              typename W::Ints const& prediction,
                                              ProgramMemory& memory) {
  auto const prior = wave.load(band.prior + cell);
  auto const near = near_activity(wave, band.activity + cell, band.grid.strides,
                                  wave.load(band.flags + cell), prior);
  wave.store(memory.expected, BandActivity::expected(near, prior));
  wave.store(memory.predictions, prediction);
}

/// An activity is about a mean magnitude up to one, and its root from there on.
template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V size_for(V const& activity) {
  constexpr int root_bits = 6;
  constexpr int most_root = 1 << 13;
  V const root = least(activity >> (activity_bits - root_bits), most_root);
  return (root * greatest(root, 1 << root_bits) >> (2 * root_bits - fine_bits)) + least_given_size;
}

/// After `start_vector`, for the lanes from `lane` on.
template <simd::IntLanes V>
LATKIT_SHARED_STAGE void run_program(KernelProgram const& program, ProgramMemory& memory, int cell,
                                     int lane) {
  Registers<V> const registers(memory.registers, lane);
  std::ptrdiff_t const own = cell + lane;
  V const flags = V::load(memory.flags + own);
  V const shift = V::all(memory.value_shift);
  V const factor = V::all(memory.value_factor);
  auto const scaled = [&](V const& value) {
    constexpr int most = most_fine_value / (most_value_factor >> value_factor_bits);
    return clamped(value >> shift, -most, most) * factor >> value_factor_bits;
  };
  V const expected = clamped(V::load(memory.expected + lane), 0, most_size_input);
  registers.set(given::prediction, scaled(V::load(memory.predictions + lane)));
  registers.set(given::expected, expected);
  registers.set(given::size, size_for(expected));
  for (int i = 0, count = memory.input_count; i < count; ++i) {
    InputPlan const plan = memory.inputs[i];
    Source const source = plan.source;
    int32_t const* const at = plan.from + own;
    V value = V::load(at);
    if (source == Source::miss) {
      // They were clamped when they were stored.
    } else if (source == Source::value) {
      value = scaled(value);
    } else if (source == Source::bend) {
      value = scaled(V::load(at - plan.stride) + V::load(at + plan.stride) - value - value);
    } else if (source == Source::exists) {
      value = V::all(-1);
    } else {
      value = clamped(value, 0, most_size_input);
    }
    registers.set(plan.target, value & equals(flags & plan.needs, plan.needs));
  }
  interpret(program, memory.tap_set, registers);
}

template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION MixtureSlots<V> mixture_of(KernelProgram const& program,
                                                       Registers<V> const registers) {
  return {Mixture<V>([&](int place) { return registers[program.outputs[place]]; }),
          program.logistic};
}

template <simd::IntLanes V>
KOKKOS_FORCEINLINE_FUNCTION V miss_of(V const& residual, V const& centre) {
  constexpr int most_residual = most_mean >> fine_bits;
  return clamped((clamped(residual, -most_residual, most_residual) << fine_bits) - centre,
                 -most_size_input, most_size_input);
}

/// After `run_program`. It finds the bins of the lanes' slots.
template <simd::IntLanes V>
LATKIT_SHARED_STAGE void find_bins(KernelProgram const& program, ProgramMemory& memory, int cell,
                                   int lane) {
  Registers<V> const registers(memory.registers, lane);
  V const present = holds_sample(V::load(memory.flags + cell + lane), memory.number);
  Bin<V> const bin = mixture_of(program, registers).bin_at(V::load(memory.slots + lane), present);
  bin.first.store(memory.results[0] + lane);
  bin.slots.store(memory.results[1] + lane);
  bin.lowest.store(memory.results[2] + lane);
  bin.raw_bits.store(memory.results[3] + lane);
  registers[program.outputs[output::centre]].store(memory.centres + lane);
}

template <Team T>
LATKIT_SHARED_STAGE void decode_band_by(T const& team, Band const& band,
                                        KernelProgram const& program, CodingTables const& tables,
                                        ProgramMemory& memory, WordReader& reader) {
  plan_band(team, band, program, memory);
  bool const mixes = program.verdict == Verdict::mixture;
  reader.at = team.in_lanes(band.grid.strides[0], [&](auto const wave) {
    using V = typename decltype(wave)::Ints;
    SymbolDecoder<std::remove_const_t<decltype(wave)>> decoder(wave, reader, tables, 0);
    // Like an encoder, a program needs the prediction first.
    walk_band<true, true>(
        wave, band, [&](int cell, Split<V> const& split, V const& present, V const& prediction) {
          start_vector(wave, band, cell, prediction, memory);
          wave.store(memory.slots, decoder.bin_slot());
          wave.each_part([&](auto part, int lane) {
            using Part = decltype(part);
            run_program<Part>(program, memory, cell, lane);
            if (mixes) return find_bins<Part>(program, memory, cell, lane);
            Registers<Part>(memory.registers, lane)[program.outputs[0]].store(memory.results[0] +
                                                                              lane);
          });
          auto const result = [&](int i) { return wave.load(memory.results[i]); };
          V const residual =
              mixes ? decoder.next(Bin<V>{result(0), result(1), result(2), result(3)}, present)
                    : decoder.next(Split<V>(result(0)), present).residual;
          V const centre = mixes ? wave.load(memory.centres) : V::all(0);
          wave.store(memory.misses + cell, miss_of(residual, centre) & present);
          return Coded<V>{residual, split.high_part(split.fold(residual))};
        });
    return decoder.leave(reader.states);
  });
}

/// A band that has just been quantised.
struct QuantisedBand {
  int lanes;
  /// They end where the band starts.
  SymbolBuffer earlier;
  /// For a program with that verdict.
  uint8_t* records;
};

/// For the lanes from `lane` on of the vector at `cell`.
template <simd::IntLanes V>
LATKIT_SHARED_STAGE void recode_lanes(QuantisedBand const& band, KernelProgram const& program,
                                      ProgramMemory& memory, int cell, int lane) {
  int const place = band.earlier.cells + cell;
  int32_t* const residuals = band.earlier.residuals + place + lane;
  int32_t* const contexts = band.earlier.contexts + place + lane;
  V const residual = V::load(residuals);
  V const absent = V::load(contexts) >> 31;
  run_program<V>(program, memory, cell, lane);
  Registers<V> const registers(memory.registers, lane);
  V centre = registers[program.outputs[0]];
  Recording const& recording = program.recording;
  if (program.verdict == Verdict::context) {
    (centre | absent).store(contexts);
    centre = V::all(0);
  } else if (program.verdict == Verdict::mixture) {
    auto const bin = BufferedBin<V>::of(mixture_of(program, registers).bin_of(residual), residual);
    (bin.range | absent).store(contexts);
    bin.rest.store(residuals);
  } else if (place / band.lanes % recording.period == 0) {
    int32_t* to =
        reinterpret_cast<int32_t*>(band.records + recording.bytes(place, band.lanes)) + lane;
    for (int i = 0; i < recording.count; ++i, to += band.lanes)
      registers[recording.first + i].store(to);
    residual.store(to);
    (absent | memory.tap_set).store(to + band.lanes);
  }
  absent.select(V::all(0), miss_of(residual, centre)).store(memory.misses + cell + lane);
}

/// The band is the last in `symbols`, and its symbols become the program's.
template <Team T>
LATKIT_SHARED_STAGE void recode_band_by(T const& team, Band const& band,
                                        KernelProgram const& program, ProgramMemory& memory,
                                        SymbolBuffer const& symbols, uint8_t* records) {
  plan_band(team, band, program, memory);
  int const cells = band.grid.cells;
  QuantisedBand const quantised{
      band.grid.strides[0], {symbols.residuals, symbols.contexts, symbols.cells - cells}, records};
  int32_t const* const residuals = symbols.residuals + quantised.earlier.cells;
  team.in_lanes(quantised.lanes, [&](auto const wave) {
    for (int cell = 0; cell < cells; cell += wave.lanes()) {
      auto const change = in_units(wave.load(residuals + cell), band.step);
      start_vector(wave, band, cell, wave.load(band.values + cell) - change, memory);
      wave.each_part([&](auto part, int lane) {
        recode_lanes<decltype(part)>(quantised, program, memory, cell, lane);
      });
      wave.sync();
    }
    return true;
  });
}

/// Like `encode_symbols`, for the cells that `recode_band_by` has given bins.
template <Team T>
LATKIT_SHARED_STAGE void encode_bins(T const& team, int lanes, SymbolBuffer const symbols,
                                     int first, WordWriter& writer) {
  writer.at = team.in_lanes(lanes, [&](auto const wave) {
    SymbolEncoder<std::remove_const_t<decltype(wave)>> encoder(wave, writer);
    for (int cell = symbols.cells - wave.lanes(); cell >= first && encoder.at() >= writer.limit;
         cell -= wave.lanes()) {
      encoder.prepend(BufferedBin<typename decltype(wave)::Ints>{
          wave.load(symbols.contexts + cell), wave.load(symbols.residuals + cell)});
    }
    return encoder.leave(writer.states);
  });
}

}  // namespace latkit::detail::bricks
