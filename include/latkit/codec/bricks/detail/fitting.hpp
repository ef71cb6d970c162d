// From sums over bricks to taps and tables, in integers.
#pragma once

#include <latkit/codec/bricks/detail/entropy_model.hpp>
#include <latkit/codec/bricks/detail/fixed_log.hpp>
#include <latkit/codec/bricks/detail/moments.hpp>
#include <numeric>

namespace latkit::detail::bricks {

/// The normal equations of `Count` taps with `Bits` fraction bits, scaled to `matrix_width` bits.
template <int Count, int Bits, int RidgeDivisor>
class LeastSquares {
 public:
  using Solution = std::array<std::int8_t, Count>;

  explicit LeastSquares(int64_t const* moments) {
    int64_t largest = 1;
    for (int i = 0; i <= Count; ++i) largest = std::max(largest, moments[moment_index(i, i)]);
    int const excess = bit_length(largest) - matrix_width;
    for (int a = 0; a <= Count; ++a) {
      for (int b = 0; b <= Count; ++b) {
        int64_t const sum = moments[moment_index(a, b)];
        matrix_[a][b] = excess > 0 ? sum >> excess : sum << -excess;
      }
    }
  }

  /// Each tap is rounded before the next is solved for, which then makes up for it.
  Solution solve() const {
    auto rows = matrix_;
    for (int i = 0; i < Count; ++i) rows[i][i] += rows[i][i] / RidgeDivisor + ridge_floor;
    for (int pivot = 0; pivot < Count; ++pivot) {
      if (rows[pivot][pivot] < least_pivot) return {};
      for (int row = pivot + 1; row < Count; ++row) {
        int64_t const factor = (rows[row][pivot] << factor_bits) / rows[pivot][pivot];
        for (int i = pivot; i <= Count; ++i) rows[row][i] -= factor * rows[pivot][i] >> factor_bits;
      }
    }
    Solution taps{};
    for (int row = Count - 1; row >= 0; --row) {
      int64_t rest = rows[row][Count] << Bits;
      for (int i = row + 1; i < Count; ++i) rest -= rows[row][i] * taps[i];
      int64_t const rounded = (16 * rest / rows[row][row] + 8) >> 4;
      taps[row] = static_cast<std::int8_t>(std::clamp<int64_t>(rounded, -INT8_MAX, INT8_MAX));
    }
    return taps;
  }

  int64_t log_of_squared_residuals(Solution const& taps) const {
    auto const weight = [&](int i) { return i < Count ? int{taps[i]} : -(1 << Bits); };
    int64_t sum = 0;
    for (int a = 0; a <= Count; ++a) {
      for (int b = 0; b <= Count; ++b) sum += matrix_[a][b] * weight(a) * weight(b);
    }
    return fixed_log(std::max<int64_t>(sum, 1));
  }

 private:
  static constexpr int matrix_width = 30;
  /// Ridge regression: the diagonal grows by a share of itself and a constant.
  static constexpr int ridge_floor = 1 << 16;
  /// Below this the equations count as singular.
  static constexpr int least_pivot = 1 << 14;
  /// The fraction bits of an elimination's factors.
  static constexpr int factor_bits = 20;

  std::array<std::array<int64_t, Count + 1>, Count + 1> matrix_{};
};

using TapProblem = LeastSquares<tap_count, tap_bits, 1024>;

/// Replaces the sets that save more than `price` bits for each of their bytes in the sample.
inline void fit_taps(Model& model, std::vector<int64_t> const& sums, int64_t price) {
  constexpr int least_samples_per_tap = 8;
  for (int set = 0; set < tap_sets; ++set) {
    int64_t const* const moments = &sums[set * moment_count];
    int64_t const samples = moments[moment_count - 1];
    if (samples < least_samples_per_tap * tap_count) continue;
    TapProblem const problem(moments);
    Taps const taps = problem.solve();
    int64_t const saving =
        problem.log_of_squared_residuals(model.taps[set]) - problem.log_of_squared_residuals(taps);
    if (saving > 2 * log_one * price * tap_count / samples) model.taps[set] = taps;
  }
}

/// The inverse of `weight_of`, with the likeliest token at the start of the last doubling.
inline Weights weights_for(int64_t const* counts) {
  constexpr int last_doubling = UINT8_MAX / weight_steps;
  int64_t const total = std::accumulate(counts, counts + table_tokens, int64_t{0});
  int64_t const top = fixed_log(*std::max_element(counts, counts + table_tokens));
  Weights weights{};
  int64_t escapes = 0;
  for (int token = 0; token < table_tokens; ++token) {
    // A token that would use under an eighth of its slot leaves it to the others.
    bool const is_rare = token < escape_token && counts[token] <= total / (8 * table_slots);
    int64_t const count = token < escape_token ? counts[token] : counts[token] + escapes;
    if (is_rare) escapes += count;
    if (is_rare || count == 0) continue;
    int64_t const log = std::max(log_one, last_doubling * log_one + fixed_log(count) - top);
    weights[token] = static_cast<uint8_t>(
        log / log_one * weight_steps +
        (weight_steps * fixed_power(log % log_one) + log_one / 2) / log_one - weight_steps);
  }
  return weights;
}

/// Costs count parts of a bit.
inline constexpr int cost_per_bit = 16;

/// Without the raw bits that all tables share.
inline int64_t cost_of(Weights const& weights, int64_t const* counts) {
  // About what an escape spends beyond its token.
  constexpr int escape_bits = 7;
  // From a logarithm to a cost, in two halves so that the product fits.
  constexpr int half_shift = 8;
  static_assert(log_one >> 2 * half_shift == cost_per_bit);
  Slots const slots = slots_of(weights);
  int64_t cost = 0;
  for (int token = 0; token < table_tokens; ++token) {
    if (counts[token] == 0) continue;
    bool const escapes = slots[token] == 0;
    int64_t const bits = (probability_bits + (escapes ? escape_bits : 0)) * log_one -
                         fixed_log(slots[escapes ? escape_token : token]);
    cost += counts[token] * (bits >> half_shift) >> half_shift;
  }
  return cost;
}

/// No taps, and magnitudes that are geometric about what each context expects.
inline Model blank_model() {
  Model model;
  for (int table = 0; table < table_count; ++table) {
    int const context = table % tables_in_set;
    // With `activity_bits`; the last four tables see magnitudes without their lowest bit.
    int const octave = std::min(context / per_octave, int{last_fine_octave});
    int64_t const mean =
        ((per_octave + context % per_octave) << (octave + 1)) - (1 << activity_offset_bits) + 1;
    std::array<int64_t, table_tokens> counts{};
    int64_t count = int64_t{1} << 40;
    for (int magnitude = 0; magnitude < least_escaping; ++magnitude) {
      int const extra = std::max(0, bit_length(magnitude) - 1 - quarter_bits);
      counts[per_octave * extra + (magnitude >> extra)] += count;
      count = count * mean / (mean + (1 << activity_bits));
    }
    model.tables[table] = weights_for(counts.data());
  }
  return model;
}

/// Like `fit_taps`.
inline void fit_tables(Model& model, std::vector<int64_t> const& sums, int64_t price) {
  for (int table = 0; table < table_count; ++table) {
    // So many of the old table's slots count as a sample, which keeps a token that the sample
    // lacks.
    constexpr int slots_per_sample = 64;
    std::array<int64_t, table_tokens> counts{};
    int64_t const* const seen = &sums[table * table_pitch];
    Slots const old = slots_of(model.tables[table]);
    for (int token = 0; token < table_tokens; ++token)
      counts[token] = slots_per_sample * seen[token] + old[token];
    Weights const weights = weights_for(counts.data());
    int64_t const bytes = 2 + table_tokens - std::count(weights.begin(), weights.end(), 0);
    if (cost_of(model.tables[table], seen) - cost_of(weights, seen) >
        cost_per_bit * price * bytes) {
      model.tables[table] = weights;
    }
  }
}

}  // namespace latkit::detail::bricks
