// The weights of a neural entropy model, and the programs that stand for it and for the tables.
// The network's inputs are part of the format, and must not change.
#pragma once

#include <latkit/codec/bricks/detail/models/program.hpp>

namespace latkit::detail::bricks {

/// A residual's centre is a weighted sum of these neighbours, and of three bends along each axis.
inline constexpr std::array<Coord<3>, 9> wide_neighbours{{{-1, 0, 0},
                                                          {0, -1, 0},
                                                          {-1, -1, 0},
                                                          {-2, 0, 0},
                                                          {0, -2, 0},
                                                          {0, 0, -1},
                                                          {0, 0, -2},
                                                          {-1, 0, -1},
                                                          {0, -1, -1}}};
inline constexpr int bend_count = 9;
inline constexpr int wide_tap_count = wide_neighbours.size() + bend_count;
inline constexpr int wide_tap_bits = 6;
/// The network sees the last so many bends, and the misses of the first so many neighbours.
inline constexpr int seen_bends = 6;
inline constexpr int miss_count = 7;

/// Those bends and misses, the centre, the prior, the expected activity, the level and the band's
/// bits.
inline constexpr int network_inputs = 20;
/// The network's inputs and outputs have `fine_bits`, and its hidden units so many.
inline constexpr int hidden_bits = 7;
inline constexpr int most_hidden_value = 2047;

/// The places of the network's outputs. The first two are factors of terms of the mean.
namespace head {
inline constexpr int gain = 0;    ///< of the centre
inline constexpr int nudge = 1;   ///< of the clamped prediction
inline constexpr int scales = 2;  ///< each is added to the logarithm of twice the size
inline constexpr int odds = 4;
inline constexpr int count = 5;
/// A factor has so many fraction bits.
inline constexpr int factor_bits = 6;
}  // namespace head

struct Network {
  static constexpr int most_units = 32;
  static constexpr int most_weight = 127;
  static constexpr int least_precision = 2;
  static constexpr int most_precision = 6;

  struct Layer {
    int inputs = 0;
    int units = 0;
    /// A row for each input, and then one of biases.
    std::vector<int> weights = std::vector<int>(std::size_t{1} * (inputs + 1) * units);

    int operator()(int row, int unit) const { return weights[row * units + unit]; }
    bool operator==(Layer const&) const = default;
  };

  /// A row for each set.
  std::vector<int> taps = std::vector<int>(std::size_t{tap_sets} * wide_tap_count);
  /// The fraction bits of the layers' weights.
  int precision = most_precision;
  Layer hidden = {0, 0};
  Layer heads = {0, 0};

  bool operator==(Network const&) const = default;

  int hidden_shift() const { return precision + fine_bits - hidden_bits; }
  int head_shift() const { return precision + hidden_bits - fine_bits; }

  /// All weights of the layers become zero.
  void resize(int units) {
    hidden = {network_inputs, units};
    heads = {units, head::count};
  }

  bool has_layers_of(Network const& other) const {
    return precision == other.precision && hidden == other.hidden && heads == other.heads;
  }

  template <ByteStream Stream>
  void transfer_taps(Stream& stream) {
    if (std::same_as<Stream, ByteReader>) std::ranges::fill(taps, 0);
    transfer_rows(stream, taps, wide_tap_count, most_weight);
  }

  template <ByteStream Stream>
  void transfer_layers(Stream& stream) {
    int units = hidden.units;
    stream.number(units, most_units);
    stream.number(precision, most_precision);
    if constexpr (std::same_as<Stream, ByteReader>) {
      stream.require(units > 0 && precision >= least_precision);
      if (!stream.good()) return;
      resize(units);
    }
    transfer_rows(stream, hidden.weights, units, most_weight);
    transfer_rows(stream, heads.weights, head::count, most_weight);
  }
};

/// The built-in contexts, as in `context_of`.
inline Program context_program() {
  using enum Operation;
  constexpr int offset = 1 << activity_offset_bits;
  constexpr int first_log = activity_offset_bits << fine_bits;
  constexpr int to_eighths = fine_bits - eighth_bits;
  constexpr int unit_log = first_log + (unit_context << to_eighths);
  ProgramWriter writer({offset, first_log, unit_log, to_eighths + 1, to_eighths, most_context});
  Run const logarithm = writer.apply(log, {given::expected}, writer.constant(offset));
  // Quarters of an octave for small activities, and eighths for large ones.
  Run const above = writer.apply(subtract, logarithm, writer.constant(first_log).part(0, 2));
  Run const both = writer.apply(shift, above, writer.constant(to_eighths + 1).part(0, 2));
  return writer.finish(Verdict::context,
                       {writer.apply(clamp, both[0], both[1], writer.constant(most_context))});
}

/// Writes a network's program, or the start of it, from which a trainer gets its samples.
class NetworkWriter {
 public:
  /// The centre, the clamped prediction, and the logarithm of twice the size.
  static constexpr int basis_count = head::scales + 1;

  /// It records what the taps weigh, and then the size.
  static Program tap_samples() {
    NetworkWriter own({});
    Run const first = own.copy(own.neighbours_);
    return own.recording(first.through(own.copy({given::size})));
  }

  /// It records the network's inputs, and then the basis.
  static Program network_samples(std::vector<int> const& taps) {
    NetworkWriter own({.taps = taps});
    Run const inputs = own.write_inputs();
    own.copy(own.basis_);
    return own.recording(inputs.through(own.copy(own.log_size_)));
  }

  static Program program(Network const& network) {
    NetworkWriter own(network);
    Run const inputs = own.write_inputs();
    Run const hidden = own.write_layer(network.hidden, inputs, fine_bits, network.hidden_shift(), 0,
                                       most_hidden_value);
    return own.write_mixture(own.write_layer(network.heads, hidden, hidden_bits,
                                             network.head_shift(), -most_odds, most_odds));
  }

 private:
  static constexpr int most_nudge = fine_one;
  static constexpr int activity_floor = 4;
  static constexpr int usual_log_activity = 8 * fine_one;

  /// It declares the inputs, and writes the terms of the mean.
  explicit NetworkWriter(Network const& network)
      : writer_({0, activity_floor, head::factor_bits, fine_one, -most_nudge, usual_log_activity,
                 most_fine_value, -most_fine_value, most_hidden_value, most_odds, -most_odds,
                 most_scale}) {
    prior_ = writer_.inputs({{Source::prior}});
    std::vector<Input> inputs;
    inputs.reserve(wide_tap_count + miss_count);
    for (Coord<3> const& offset : wide_neighbours) inputs.push_back({Source::value, offset});
    for (int const offset : {-1, 0, 1}) {
      for (int axis = 0; axis < 3; ++axis) {
        inputs.push_back({Source::bend, {}, axis});
        inputs.back().offset[axis] = offset;
      }
    }
    for (Coord<3> const& offset : std::span(wide_neighbours).first<miss_count>())
      inputs.push_back({Source::miss, offset});
    Run const all = writer_.inputs(inputs);
    neighbours_ = all.part(0, wide_tap_count);
    centre_ = writer_.taps(neighbours_, network.taps, wide_tap_bits, number(-most_fine_value),
                           number(most_fine_value));
    sizes_ = all[wide_tap_count - seen_bends].through(centre_);
    basis_ = centre_.through(
        apply(Operation::clamp, {given::prediction}, number(-most_nudge), number(most_nudge)));
  }

  Run number(int value) const { return writer_.constant(value); }
  Run apply(Operation operation, Run a, Run b, Run c = {}) {
    return writer_.apply(operation, a, b, c);
  }
  Run copy(Run const& registers) { return apply(Operation::add, registers, number(0)); }

  Program recording(Run const& registers) {
    Program program = writer_.finish(Verdict::records, {centre_});
    program.recording = {registers.first, registers.count};
    return program;
  }

  /// A magnitude m becomes the logarithm of (m + size) / (2 size).
  Run write_inputs() {
    using enum Operation;
    log_size_ = apply(log, {given::size}, {given::size});
    Run const log_expected = apply(log, {given::expected}, number(activity_floor));
    Run const log_prior = apply(log, prior_, number(activity_floor));
    Run const first = apply(subtract, apply(log, sizes_, {given::size}), log_size_);
    apply(subtract, log_prior, log_expected);
    apply(subtract, log_expected, number(usual_log_activity));
    return first.through(apply(product, {given::level, 4}, number(fine_one), number(0)));
  }

  /// Units are padded to whole blocks, with weights of zero. The terms have `bits` fraction bits.
  Run write_layer(Network::Layer const& layer, Run const& terms, int bits, int shift, int low,
                  int high) {
    auto const count = static_cast<int>(divide_up(layer.units, layer_block) * layer_block);
    std::vector<int> weights(std::size_t{1} * (terms.count + 1) * count);
    for (int unit = 0; unit < layer.units; ++unit) {
      for (int row = 0; row < layer.inputs; ++row) weights[row * count + unit] = layer(row, unit);
      weights[terms.count * count + unit] = layer(layer.inputs, unit) << bits;
    }
    return writer_.layer(terms, weights, shift, number(low), number(high));
  }

  Program write_mixture(Run const& heads) {
    using enum Operation;
    Run const terms =
        apply(product, heads.part(0, head::scales), basis_, number(head::factor_bits));
    Run const mean = apply(add, apply(add, centre_, terms[head::gain]), terms[head::nudge]);
    Run const scales = apply(clamp, apply(add, heads.part(head::scales, 2), log_size_), number(0),
                             number(most_scale));
    return writer_.finish(Verdict::mixture,
                          {centre_, mean, scales[0], scales[1], heads[head::odds]});
  }

  ProgramWriter writer_;
  Run neighbours_;
  Run prior_;
  Run sizes_;
  Run centre_;
  Run basis_;
  Run log_size_;
};

}  // namespace latkit::detail::bricks
