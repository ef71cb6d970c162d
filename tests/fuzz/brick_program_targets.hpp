// The verifier and the interpreter of the programs that brick streams carry.
#pragma once

#include "../support/brick_programs.hpp"
#include "support.hpp"

namespace latkit::fuzz {

/// Runs the program on the ends of its inputs' ranges, and on values between them.
inline void check_register_ranges(detail::bricks::Program const& program) {
  using namespace detail::bricks;
  using V = detail::simd::Ints<8>;
  std::vector<Interval> const ranges = Verifier(program).registers();
  auto const kernel = std::make_unique<KernelProgram>();
  program.prepare(*kernel);
  std::vector<int32_t> memory(std::size_t{most_registers} * V::lanes);
  Registers<V> const registers(memory.data(), 0);
  int const first_result = given::count + kernel->constant_count + kernel->input_count;
  for (int set = 0; set < tap_sets; set += 5) {
    for (int i = 0; i < first_result; ++i) {
      Interval const range = ranges[i];
      registers.set(i, V::each([&](int lane) {
                      uint64_t const bits = detail::digest(set, i, lane);
                      if (lane < 6) return bits % 2 == 0 ? range.low : range.high;
                      return range.low + static_cast<int64_t>(bits % (range.high - range.low + 1));
                    }));
    }
    interpret(*kernel, set, registers);
    for (std::size_t i = 0; i < ranges.size() * V::lanes; ++i) {
      expect(Interval{memory[i], memory[i]}.lies_in(ranges[i / V::lanes].low,
                                                    ranges[i / V::lanes].high),
             "a register leaves the range that the verifier gave it");
    }
  }
}

/// Whatever the verifier accepts must code an array, and decode it to the stream's hash.
inline void brick_program(std::string const& input) {
  using namespace detail::bricks;
  Program const program = read_program(std::vector<uint8_t>(input.begin(), input.end()), "f");
  expect(read_program(program.bytes(), "") == program,
         "a program changes when it is written again");
  check_register_ranges(program);
  Kokkos::DefaultHostExecutionSpace const host;
  auto const choice = static_cast<int>(xxh3(std::as_bytes(std::span(input))) % 1024);
  auto const values = test::rough_field({5 + choice % 30, 1 + choice % 7, 1 + choice % 5}, 0);
  try {
    auto const stream =
        codec::compress_bricks(host, values,
                               {.target = codec::ErrorTarget::absolute(1 << choice % 11),
                                .lanes = 8 << choice % 3,
                                .fit = codec::BrickFit::nothing,
                                .model = test::model_with(program),
                                .threads = 1,
                                .ship_decoder = true});
    codec::decompress_bricks(host, values, stream, {.threads = 1});
  } catch (Error const& error) {
    throw Finding{error.what()};
  }
}

inline std::vector<std::string> brick_program_seeds() {
  using namespace detail::bricks;
  std::string const file = golden("bricks/model-v2.lkm");
  auto const trained = codec::BrickModel::from_bytes(std::as_bytes(std::span(file)));
  std::vector<std::string> seeds;
  for (Program const& program :
       {context_program(), *trained.parts().as_program().program,
        test::foreign_program(Verdict::context), test::foreign_program(Verdict::mixture)}) {
    auto const bytes = program.bytes();
    seeds.emplace_back(bytes.begin(), bytes.end());
  }
  return seeds;
}

}  // namespace latkit::fuzz
