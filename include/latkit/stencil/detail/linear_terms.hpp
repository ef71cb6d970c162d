// A linear stencil in terms of real numbers, and the kernel that serves any layout and back end.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/simd_registers.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/stencil/detail/site_walk.hpp>

namespace latkit::detail {

/// Terms travel as kernel arguments, so nothing is uploaded. A longer stencil takes several passes.
inline constexpr int terms_per_pass = 32;

/// What selects a kernel. `Parts` are 1 for real numbers and 2 for complex ones, and `Count` is 0
/// where the number of terms is known only at run time.
template <std::floating_point R, int ValueParts, int WeightParts, int Count>
struct LinearTerms {
  using Real = R;
  static constexpr int value_parts = ValueParts;
  static constexpr int weight_parts = WeightParts;
  static constexpr int known_count = Count;
  static constexpr int capacity = Count > 0 ? Count : terms_per_pass;

  R* out;
  R const* in;
  /// Null for constant weights.
  R const* coefficients;
  /// From one term's coefficient to the next, in reals, as are the distances.
  std::int64_t coefficient_stride;
  bool accumulate;
  int run_time_count;
  std::int64_t distances[capacity];
  R constants[capacity * WeightParts];

  KOKKOS_FUNCTION int count() const { return Count > 0 ? Count : run_time_count; }
  KOKKOS_FUNCTION R const* weights() const {
    return coefficients != nullptr ? coefficients : constants;
  }
  KOKKOS_FUNCTION std::int64_t weight_stride() const {
    return coefficients != nullptr ? coefficient_stride : WeightParts;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void add_term(R* sum, R const* weight, R const* neighbour) {
    for (int part = 0; part < ValueParts; ++part) {
      sum[part] = simd::multiply_add(weight[0], neighbour[part], sum[part]);
    }
    if constexpr (WeightParts == 2) {
      sum[0] = simd::multiply_add(weight[1], -neighbour[1], sum[0]);
      sum[1] = simd::multiply_add(weight[1], neighbour[0], sum[1]);
    }
  }

  /// One element; `value(term)` is the address of a neighbour. The vector kernel does the same
  /// operations in the same order, so no bit depends on tiles, blocks or ranks.
  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION void update(R* result, R const* weight, Value const& value) const {
    R sum[ValueParts];
    for (int part = 0; part < ValueParts; ++part) sum[part] = accumulate ? result[part] : R{0};
    for (int term = 0; term < count(); ++term, weight += weight_stride()) {
      add_term(sum, weight, value(term));
    }
    for (int part = 0; part < ValueParts; ++part) result[part] = sum[part];
  }
};

struct LinearAddressing {
  Addressing out;
  Addressing in;
  /// All zero for constant weights.
  Addressing coefficients;
  int components;
};

template <class Terms>
struct LinearSiteKernel {
  using Bounds = Kokkos::LaunchBounds<256, 1>;
  using Real = typename Terms::Real;

  Terms terms;
  LinearAddressing at;
  SiteWalk<max_axes> walk;
  /// For an input of one parity, where neighbours are not at fixed distances.
  WideCoord offsets[Terms::capacity];

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    constexpr int parts = Terms::value_parts;
    auto const run = walk[item];
    for (WideCoord point = run.first; point[0] < run.end; point[0] += run.step) {
      Real const* const weight =
          terms.weights() + at.coefficients.index(point) * Terms::weight_parts;
      Real* out = terms.out + at.out.index(point) * parts;
      Real const* in = terms.in;
      std::int64_t const centre = at.in.position(point) * parts;
      for (int component = 0; component < at.components; ++component) {
        terms.update(out, weight, [&](int term) {
          std::int64_t const there = centre + terms.distances[term];
          if (!at.in.is_halved()) return in + there;
          return in + at.in.halved_index(there / parts, point + offsets[term]) * parts;
        });
        out += at.out.component_stride * parts;
        in += at.in.component_stride * parts;
      }
    }
  }
};

}  // namespace latkit::detail
