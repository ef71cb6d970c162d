// From the samples that kernels record to a network: first its taps, and then its layers.
#pragma once

#include <latkit/codec/bricks/detail/fitting.hpp>
#include <latkit/codec/bricks/detail/models/training.hpp>
#include <numeric>

namespace latkit::detail::bricks {

/// Fitting to an array, and pretraining, look at about so many samples at most. With the limits on
/// their steps, that bounds their time and memory.
inline constexpr int most_fitted_samples = 1 << 17;
inline constexpr int most_pretraining_samples = 1 << 19;
inline constexpr int most_fitting_steps = 6000;
inline constexpr int most_pretraining_steps = 24000;

/// One after another, each with a program's recorded registers, its residual and its set of taps.
struct Samples {
  int width = 0;
  std::vector<int32_t> numbers;
  /// How many samples of the array each stands for.
  int64_t weight = 1;

  int64_t size() const { return width > 0 ? std::ssize(numbers) / width : 0; }
  int32_t const* operator[](int64_t index) const { return &numbers[index * width]; }
};

/// From a brick's records, which go by vectors, to `Samples::numbers`. Empty cells are left out.
inline std::vector<int32_t> unpack_records(std::span<uint8_t const> records, int width, int lanes) {
  auto const at = [&](std::size_t index) {
    return simd::load_unaligned<int32_t>(&records[index * sizeof(int32_t)]);
  };
  std::size_t const vector = std::size_t{1} * width * lanes;
  std::vector<int32_t> numbers;
  for (std::size_t first = 0; first < records.size() / sizeof(int32_t); first += vector) {
    for (int lane = 0; lane < lanes; ++lane) {
      if (at(first + vector - lanes + lane) < 0) continue;
      for (std::size_t i = lane; i < vector; i += lanes) numbers.push_back(at(first + i));
    }
  }
  return numbers;
}

/// A sample's neighbours and then its residual, scaled to its size, or a few large samples would
/// decide the fit.
inline std::array<int32_t, wide_tap_count + 1> scaled_features(int32_t const* sample) {
  constexpr int size_bits = 6;
  constexpr int factor_bits = 32;
  int64_t const residual = int64_t{sample[wide_tap_count + 1]} << fine_bits;
  // An outlier counts for no more than 16 sizes.
  int64_t const size = sample[wide_tap_count] + std::abs(residual) / 16;
  int64_t const factor = (int64_t{1} << (factor_bits + size_bits)) / size;
  std::array<int32_t, wide_tap_count + 1> features{};
  for (int i = 0; i <= wide_tap_count; ++i) {
    int64_t const product = (i < wide_tap_count ? sample[i] : residual) * factor;
    int64_t const rounded = (product + (int64_t{1} << (factor_bits - 1))) >> factor_bits;
    features[i] = static_cast<int32_t>(std::clamp<int64_t>(rounded, -INT16_MAX, INT16_MAX));
  }
  return features;
}

/// The taps of each set that saves more than their bits, by least squares.
LATKIT_HOST_STAGE inline std::vector<int> fit_wide_taps(Samples const& samples) {
  using Problem = LeastSquares<wide_tap_count, wide_tap_bits, 1 << 14>;
  constexpr int features = wide_tap_count + 1;
  constexpr int pairs = features * (features + 1) / 2;
  constexpr int least_samples_per_tap = 4;
  std::vector<std::array<int64_t, pairs>> moments(tap_sets);
  std::array<int64_t, tap_sets> counts{};
  for (int64_t i = 0; i < samples.size(); ++i) {
    auto const scaled = scaled_features(samples[i]);
    int const set = samples[i][samples.width - 1];
    counts[set] += scaled.back() != 0 ? 1 : 0;
    int64_t* sum = moments[set].data();
    for (int a = 0; a < features; sum += ++a) {
      for (int b = 0; b <= a; ++b) sum[b] += int64_t{scaled[a]} * scaled[b];
    }
  }
  std::vector<int> all = Network().taps;
  for (int set = 0; set < tap_sets; ++set) {
    if (counts[set] < least_samples_per_tap * wide_tap_count) continue;
    Problem const problem(moments[set].data());
    auto const taps = problem.solve();
    std::vector<int> const row(taps.begin(), taps.end());
    int64_t const saving =
        problem.log_of_squared_residuals({}) - problem.log_of_squared_residuals(taps);
    // Any taps save about a bit each on the very samples that they are fitted to.
    int64_t const bits = golomb_bits(row, best_golomb_order(row)) / samples.weight + wide_tap_count;
    if (saving > 2 * log_one * bits / counts[set])
      std::ranges::copy(row, all.begin() + std::ptrdiff_t{set} * wide_tap_count);
  }
  return all;
}

/// In a shuffled order; the last samples are left out.
inline std::vector<Batch> batches_of(Samples const& samples) {
  std::vector<int> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[digest(i) % (i + 1)]);
  std::vector<Batch> batches(order.size() / batch_samples);
  for (std::size_t i = 0; i < batches.size() * batch_samples; ++i) {
    Batch& batch = batches[i / batch_samples];
    int32_t const* from = samples[order[i]];
    for (auto& row : batch.inputs) row[i % batch_samples] = static_cast<std::int16_t>(*from++);
    for (auto& row : batch.basis) row[i % batch_samples] = *from++;
    batch.residuals[i % batch_samples] = *from;
  }
  return batches;
}

/// A network without taps; it has no units if there are too few samples. The more there is to code,
/// the more and finer weights can pay for themselves. Pretrained ones cost nothing.
inline Network fit_layers(Samples const& samples, bool pretrains) {
  constexpr int fewest_batches = 8;
  constexpr int most_passes = 64;
  std::vector<Batch> const batches = batches_of(samples);
  if (batches.size() < fewest_batches) return {};
  int64_t nonzero = 0;
  for (Batch const& batch : batches)
    nonzero += batch_samples - std::ranges::count(batch.residuals, 0);
  nonzero *= samples.weight;
  TrainingPlan plan{.units = layer_block,
                    .precision = Network::most_precision - 1,
                    .steps = most_pretraining_steps,
                    .samples = INT32_MAX};
  if (!pretrains) {
    plan = {.units = nonzero < 3000 ? layer_block / 2 : layer_block,
            .precision = nonzero < 30000    ? 3
                         : nonzero < 200000 ? 4
                                            : 5,
            .steps = most_fitting_steps,
            .samples = samples.size() * samples.weight};
  }
  plan.steps = static_cast<int>(std::min<int64_t>(plan.steps, most_passes * std::ssize(batches)));
  return LayerTrainer(batches, plan).train();
}

}  // namespace latkit::detail::bricks
