// Training a network's layers by gradient descent. It is all in integers, and in a fixed order, so
// the weights depend on the samples alone.
#pragma once

#include <latkit/codec/bricks/detail/models/mixture_gradient.hpp>
#include <latkit/core/hash.hpp>
#include <vector>

// As LATKIT_STAGE, for code that runs only on the host.
#if __GNUC__ >= 12 && defined(__OPTIMIZE__) && !defined(__clang__) && !defined(__CUDACC__)
#define LATKIT_HOST_STAGE __attribute__((optimize("O3"), flatten))
#else
#define LATKIT_HOST_STAGE
#endif

namespace latkit::detail::bricks {

/// The samples of one step. Their products of a gradient and a unit add up within 32 bits.
inline constexpr int batch_samples = 128;
template <class T>
using BatchRow = std::array<T, batch_samples>;

struct Batch {
  std::array<BatchRow<std::int16_t>, network_inputs> inputs;
  std::array<BatchRow<int32_t>, NetworkWriter::basis_count> basis;
  BatchRow<int32_t> residuals;
};

struct TrainingPlan {
  int units = 0;
  int precision = 0;
  int steps = 0;
  /// How many samples share the cost of the weights.
  int64_t samples = 0;
};

class LayerTrainer {
 public:
  LayerTrainer(std::vector<Batch> const& batches, TrainingPlan const& plan)
      : batches_(batches), plan_(plan) {
    network_.precision = plan.precision;
    network_.resize(plan.units);
    hidden_ = first_state(network_.hidden, one / 4, std::vector(plan.units, fine_one / 4));
    // The components start apart, or they would stay the same.
    heads_ = first_state(network_.heads, one / 10, {0, 0, -46, -22, 24});
  }

  /// The network has no taps.
  LATKIT_HOST_STAGE Network train() {
    for (int step = 0; step < plan_.steps; ++step) {
      // Each pass over the batches starts at another.
      std::size_t const count = batches_.size();
      Batch const& batch = batches_[(step + digest(step / count) % count) % count];
      forward(network_.hidden, batch.inputs.data(), fine_bits, network_.hidden_shift(), 0,
              most_hidden_value, hidden_);
      forward(network_.heads, hidden_.units.data(), hidden_bits, network_.head_shift(), -most_odds,
              most_odds, heads_);
      find_head_gradients(batch);
      find_hidden_gradients();
      descend(network_.heads, hidden_.units.data(), hidden_bits, step, heads_);
      descend(network_.hidden, batch.inputs.data(), fine_bits, step, hidden_);
    }
    return network_;
  }

 private:
  using V = MixtureGradient::V;
  using Units = BatchRow<std::int16_t>;

  /// While they are trained, weights have so many fraction bits. The network holds them rounded, so
  /// that the others learn to make up for that.
  static constexpr int weight_bits = 20;
  static constexpr int one = 1 << weight_bits;

  /// About how far a weight moves in the first steps.
  static constexpr int64_t first_rate = one / 80;
  /// What it costs to store a weight that is larger by one.
  static constexpr int64_t bits_per_weight = 8;
  /// Running means follow about so many steps, as powers of two.
  static constexpr int drift_bits = 3;
  static constexpr int spread_bits = 7;
  /// A gradient far below this is mostly rounding, and hardly moves its weight.
  static constexpr int least_spread = 64;

  struct Weight {
    int32_t value = 0;
    /// Running means of its gradient, and of that one's magnitude.
    int32_t drift = 0;
    int32_t spread = 0;
  };

  struct LayerState {
    std::vector<Weight> weights;
    std::vector<Units> units;
    std::vector<Units> gradients;
  };

  int rounded(Weight const& weight) const {
    int const shift = weight_bits - plan_.precision;
    return (weight.value + (1 << (shift - 1))) >> shift;
  }

  /// Random weights up to `most`, and biases with `fine_bits`.
  LayerState first_state(Network::Layer& layer, int most, std::vector<int> const& biases) const {
    std::size_t const count = layer.weights.size();
    LayerState state{std::vector<Weight>(count), std::vector<Units>(layer.units),
                     std::vector<Units>(layer.units)};
    std::size_t const first_bias = count - layer.units;
    for (std::size_t i = 0; i < count; ++i) {
      state.weights[i].value = i < first_bias
                                   ? static_cast<int>(digest(i, most) % (2 * most + 1)) - most
                                   : biases[i - first_bias] * (one / fine_one);
      layer.weights[i] = rounded(state.weights[i]);
    }
    return state;
  }

  /// `start` plus the sum of `rows[i] * weights[i * stride]`.
  static BatchRow<int32_t> weighted_sum(Units const* rows, int count, int const* weights,
                                        std::ptrdiff_t stride, int start) {
    BatchRow<int32_t> sums;
    sums.fill(start);
    for (int i = 0; i < count; ++i) {
      auto const weight = static_cast<std::int16_t>(weights[i * stride]);
      for (int sample = 0; sample < batch_samples; ++sample)
        sums[sample] += rows[i][sample] * weight;
    }
    return sums;
  }

  static std::int16_t narrowed(int value, int low, int high) {
    return static_cast<std::int16_t>(std::min(std::max(value, low), high));
  }

  /// As the program computes it. The inputs have `bits` fraction bits.
  static void forward(Network::Layer const& layer, Units const* inputs, int bits, int shift,
                      int low, int high, LayerState& state) {
    for (int unit = 0; unit < layer.units; ++unit) {
      int const start = (layer(layer.inputs, unit) << bits) + (1 << shift >> 1);
      auto const sums =
          weighted_sum(inputs, layer.inputs, &layer.weights[unit], layer.units, start);
      Units& to = state.units[unit];
      for (int i = 0; i < batch_samples; ++i) to[i] = narrowed(sums[i] >> shift, low, high);
    }
  }

  void find_head_gradients(Batch const& batch) {
    std::array<BatchRow<int32_t>, head::count> wide;
    for (int i = 0; i < head::count; ++i) std::ranges::copy(heads_.units[i], wide[i].begin());
    for (int first = 0; first < batch_samples; first += V::lanes) {
      V heads[head::count];
      V basis[NetworkWriter::basis_count];
      V gradient[head::count];
      for (int i = 0; i < head::count; ++i) heads[i] = V::load(&wide[i][first]);
      for (int i = 0; i < NetworkWriter::basis_count; ++i)
        basis[i] = V::load(&batch.basis[i][first]);
      loss_(heads, basis, V::load(&batch.residuals[first]), gradient);
      for (int i = 0; i < head::count; ++i) gradient[i].store(&wide[i][first]);
    }
    for (int unit = 0; unit < head::count; ++unit) {
      Units& to = heads_.gradients[unit];
      for (int i = 0; i < batch_samples; ++i)
        to[i] = narrowed(wide[unit][i], -most_gradient, most_gradient);
    }
  }

  void find_hidden_gradients() {
    int const shift = plan_.precision;
    for (std::size_t unit = 0; unit < hidden_.units.size(); ++unit) {
      auto const sums =
          weighted_sum(heads_.gradients.data(), head::count,
                       &network_.heads.weights[unit * head::count], 1, 1 << shift >> 1);
      Units const values = hidden_.units[unit];
      Units& to = hidden_.gradients[unit];
      for (int i = 0; i < batch_samples; ++i)
        to[i] = narrowed(values[i] > 0 ? sums[i] >> shift : 0, -most_gradient, most_gradient);
    }
  }

  /// Like Adam, with the mean magnitude in place of the root mean square. The rate falls to zero.
  void descend(Network::Layer& layer, Units const* inputs, int bits, int step,
               LayerState& state) const {
    int64_t const rate = first_rate * (plan_.steps - step) / plan_.steps;
    int const most = Network::most_weight << (weight_bits - plan_.precision);
    // What a weight's own bits add to its gradient.
    auto const pull = static_cast<int32_t>(
        (bits_per_weight * batch_samples << (gradient_bits + bits)) / plan_.samples);
    int const spread_shift = std::min(bit_length(step), +spread_bits);
    Units constant;
    constant.fill(static_cast<std::int16_t>(1 << bits));
    for (int input = 0; input <= layer.inputs; ++input) {
      Units const& row = input < layer.inputs ? inputs[input] : constant;
      for (int unit = 0; unit < layer.units; ++unit) {
        Weight& weight = state.weights[input * layer.units + unit];
        Units const& gradients = state.gradients[unit];
        int32_t sum = 0;
        for (int i = 0; i < batch_samples; ++i) sum += row[i] * gradients[i];
        // A quarter, so that differences fit 32 bits too.
        int32_t const gradient = sum / 4 + (weight.value < 0 ? -pull : pull) / 4;
        weight.drift += (gradient - weight.drift) / (1 << drift_bits);
        weight.spread += (std::abs(gradient) - weight.spread) >> spread_shift;
        int64_t const change = rate * weight.drift / (weight.spread + least_spread);
        weight.value =
            static_cast<int32_t>(std::clamp<int64_t>(weight.value - change, -most, most));
        layer.weights[input * layer.units + unit] = rounded(weight);
      }
    }
  }

  std::vector<Batch> const& batches_;
  TrainingPlan plan_;
  Network network_;
  LayerState hidden_;
  LayerState heads_;
  MixtureGradient loss_;
};

}  // namespace latkit::detail::bricks
