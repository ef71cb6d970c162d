// A program on the host: its bytes, its form for the kernels, and a way to write one.
#pragma once

#include <array>
#include <latkit/codec/bricks/detail/brick_coder.hpp>
#include <latkit/codec/bricks/detail/models/packed_rows.hpp>
#include <vector>

namespace latkit::detail::bricks {

constexpr int operand_count(Operation operation) {
  using enum Operation;
  bool const has_three = operation == product || operation == clamp || operation == select;
  return has_three || operation == taps || operation == layer ? 3 : 2;
}

constexpr bool has_weights(Operation operation) {
  return operation == Operation::taps || operation == Operation::layer;
}

/// Taps have a row for each set. A layer has one for each term, and then one of biases.
inline int weight_rows(Instruction const& own) {
  return own.operation == Operation::taps ? tap_sets : own.terms + 1;
}
inline int weight_columns(Instruction const& own) {
  return own.operation == Operation::taps ? own.terms : own.count;
}

struct Program {
  Verdict verdict = Verdict::context;
  std::vector<int> constants;
  std::vector<Input> inputs;
  std::vector<Instruction> instructions;
  std::vector<int> weights;
  std::array<int, output::count> outputs{};
  Recording recording;

  bool operator==(Program const&) const = default;

  int output_count() const { return verdict == Verdict::mixture ? output::count : 1; }

  /// Reads or writes it. Before reading it must be empty. Reading checks sizes alone.
  template <ByteStream Stream>
  void transfer(Stream& stream) {
    transfer_list(stream, constants, most_constants,
                  [&](int& constant) { stream.signed_number(constant, INT32_MAX); });
    transfer_list(stream, inputs, most_inputs,
                  [&](Input& input) { transfer_input(stream, input); });
    int weight_count = 0;
    transfer_list(stream, instructions, most_instructions,
                  [&](Instruction& own) { transfer_instruction(stream, own, weight_count); });
    transfer_choice(stream, verdict, static_cast<int>(Verdict::mixture) + 1);
    for (int i = 0; i < output_count(); ++i) stream.number(outputs[i], most_registers);
  }

  std::vector<uint8_t> bytes() const {
    Program copy = *this;
    ByteWriter counter(nullptr);
    copy.transfer(counter);
    std::vector<uint8_t> result(counter.size());
    ByteWriter writer(result.data());
    copy.transfer(writer);
    return result;
  }

  /// It must be sound.
  void prepare(KernelProgram& kernel) const {
    kernel.verdict = verdict;
    kernel.constant_count = static_cast<int>(constants.size());
    kernel.input_count = static_cast<int>(inputs.size());
    kernel.instruction_count = static_cast<int>(instructions.size());
    kernel.recording = recording;
    std::ranges::copy(outputs, kernel.outputs);
    std::ranges::copy(constants, kernel.constants);
    std::ranges::copy(inputs, kernel.inputs);
    std::ranges::copy(instructions, kernel.instructions);
    std::ranges::copy(weights, kernel.weights);
    std::ranges::copy(logistic_tail, kernel.logistic);
    for (Instruction const& own : instructions) {
      if (own.operation != Operation::layer) continue;
      int32_t* to = kernel.weights + own.first_weight;
      int const* row = &weights[own.first_weight];
      for (int term = 0; term < own.terms; term += 2, row += std::ptrdiff_t{2} * own.count) {
        for (int i = 0; i < own.count; ++i)
          *to++ = (row[i] & UINT16_MAX) | row[own.count + i] << 16;
      }
      std::copy_n(row, own.count, to);
    }
  }

 private:
  template <class Stream, class Entry, class Visit>
  static void transfer_list(Stream& stream, std::vector<Entry>& list, int most,
                            Visit const& visit) {
    std::size_t count = list.size();
    stream.number(count, most);
    list.resize(count);
    for (Entry& entry : list) visit(entry);
  }

  template <class Stream, class Enumeration>
  static void transfer_choice(Stream& stream, Enumeration& choice, int choices) {
    int number = static_cast<int>(choice);
    stream.number(number, choices - 1);
    choice = static_cast<Enumeration>(number);
  }

  template <class Stream>
  static void transfer_input(Stream& stream, Input& input) {
    transfer_choice(stream, input.source, source_count);
    for (int& offset : input.offset.values) stream.signed_number(offset, most_reach);
    if (input.source == Source::bend) stream.number(input.axis, 2);
  }

  template <class Stream>
  void transfer_instruction(Stream& stream, Instruction& own, int& weight_count) {
    transfer_choice(stream, own.operation, operation_count);
    stream.number(own.count, most_registers);
    std::array<Operand*, 3> const operands{&own.a, &own.b, &own.c};
    for (Operand* const operand : std::span(operands).first(operand_count(own.operation))) {
      int both = 2 * operand->first + operand->step;
      stream.number(both, uint64_t{2} * most_registers);
      *operand = {both / 2, both % 2};
    }
    if (!has_weights(own.operation)) return;
    stream.number(own.terms, most_registers);
    stream.number(own.shift, 30);
    int const count = weight_rows(own) * weight_columns(own);
    if constexpr (std::same_as<Stream, ByteReader>) {
      stream.require(weight_count + count <= most_weights);
      if (!stream.good()) return;
      own.first_weight = weight_count;
      weights.resize(weight_count + count);
    }
    transfer_rows(stream, std::span(weights).subspan(weight_count, count), weight_columns(own),
                  INT16_MAX);
    weight_count += count;
  }
};

/// Consecutive registers.
struct Run {
  int first = 0;
  int count = 1;

  Run operator[](int index) const { return {first + index, 1}; }
  Run part(int index, int length) const { return {first + index, length}; }
  /// From these to the end of `last`.
  Run through(Run const& last) const { return {first, last.first + last.count - first}; }
};

/// Writes a program. Constants come first among the registers, so they must be declared first.
class ProgramWriter {
 public:
  explicit ProgramWriter(std::vector<int> constants)
      : registers_(given::count + static_cast<int>(constants.size())) {
    program_.constants = std::move(constants);
  }

  Run constant(int value) const {
    auto const& all = program_.constants;
    auto const found = std::ranges::find(all, value);
    if (found == all.end()) fail_usage("a program lacks the constant ", value);
    return {given::count + static_cast<int>(found - all.begin())};
  }

  /// Before any instruction.
  Run inputs(std::vector<Input> const& wanted) {
    program_.inputs.insert(program_.inputs.end(), wanted.begin(), wanted.end());
    return take(static_cast<int>(wanted.size()));
  }

  /// A single register serves all results.
  Run apply(Operation operation, Run a, Run b, Run c = {}) {
    auto const operand = [](Run run) { return Operand{run.first, run.count > 1 ? 1 : 0}; };
    int const count = std::max({a.count, b.count, c.count});
    program_.instructions.push_back({operation, count, operand(a), operand(b), operand(c)});
    return take(count);
  }

  Run taps(Run terms, std::vector<int> const& weights, int shift, Run low, Run high) {
    return weigh(
        {Operation::taps, 1, {terms.first, 1}, {low.first}, {high.first}, terms.count, shift},
        weights);
  }

  Run layer(Run terms, std::vector<int> const& weights, int shift, Run low, Run high) {
    int const count = static_cast<int>(weights.size()) / (terms.count + 1);
    return weigh(
        {Operation::layer, count, {terms.first, 1}, {low.first}, {high.first}, terms.count, shift},
        weights);
  }

  Program finish(Verdict verdict, std::vector<Run> const& outputs) {
    program_.verdict = verdict;
    std::ranges::transform(outputs, program_.outputs.begin(), &Run::first);
    return program_;
  }

 private:
  Run take(int count) { return {std::exchange(registers_, registers_ + count), count}; }

  Run weigh(Instruction own, std::vector<int> const& weights) {
    own.first_weight = static_cast<int>(program_.weights.size());
    program_.weights.insert(program_.weights.end(), weights.begin(), weights.end());
    program_.instructions.push_back(own);
    return take(own.count);
  }

  Program program_;
  int registers_;
};

}  // namespace latkit::detail::bricks
