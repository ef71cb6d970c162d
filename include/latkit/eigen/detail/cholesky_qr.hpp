// Orthonormalising on a GPU: block Gram-Schmidt between groups of 16 vectors, and shifted Cholesky
// QR within a group. Nearly all the work is the products of `project` and `promote`.
//
// A pass takes the earlier groups out of a group P, factorises P^dagger P = R^dagger R, and
// replaces P by P R^-1. Substitution keeps each prefix's span to rounding, whatever R is. Where P
// is far from orthogonal, a shift of the diagonal keeps the factorisation from failing, and the
// pass only improves P, some 200 times in float. A block repeats passes until one finds P nearly
// orthogonal.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/detail/block_products.hpp>
#include <latkit/eigen/detail/dependence.hpp>

namespace latkit::detail {

inline constexpr int qr_group = vectors_per_pass;

/// One block's small matrices and progress. Entry [j][i] belongs to vectors i <= j of the group.
template <class T>
struct GroupState {
  /// P^dagger P, and then R for vectors of unit length.
  host::Sum gram[qr_group][qr_group];
  /// For substituting: -R(i, j), and 1 / R(j, j), which is 0 for a vector to replace.
  T factors[qr_group][qr_group];
  double norms[qr_group];
  /// Each vector's fraction that lies outside the span of those before it, as far as is known.
  double left[qr_group];
  /// Bit j says that vector j is dependent.
  unsigned dependent_mask;
  /// Whether this pass substitutes.
  int substitutes;
  /// In all groups so far, or -1 for NaN or infinity.
  int dependent;
};

/// A warp finds a vector's length. It normalises a vector whose products might not fit a float.
template <class T>
struct MeasureKernel {
  using Bounds = LightBounds;

  VectorBatch<T> vectors;
  /// By (block, vector), after any normalising.
  double* lengths;
  int dimension;
  Divisor<std::int64_t> count;

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team, std::int64_t item) const {
    std::int64_t block = item;
    int const number = count.split(block);
    T* const vector = vectors.at(block, number);
    double const length =
        Kokkos::sqrt(warp_sum<double>(team, 0, dimension, [&](int k, double& squares) {
          squares += squared_modulus(widen(vector[k]));
        }));
    bool const extreme = length > 0 && Kokkos::isfinite(length) && (length < 1e-3 || length > 1e3);
    if (extreme) {
      double const factor = 1 / length;
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, dimension),
                           [&](int k) { convert_into(vector[k], widen(vector[k]) * factor); });
    }
    Kokkos::single(Kokkos::PerThread(team),
                   [&] { lengths[item] = extreme || length == 0 ? 1 : length; });
  }
};

/// A thread factorises one block's Gram matrix, and decides whether it needs another pass.
template <class T>
struct FactorKernel {
  using Bounds = Kokkos::LaunchBounds<warp_lanes, 1>;
  using State = GroupState<T>;
  using Limits = DependenceLimits<typename T::value_type>;

  State* states;
  /// The blocks that need the next pass, and a flag that there is any.
  int* active;
  int* any_active;
  VectorBatch<double> lengths;
  /// By (block, vector): its components along the `earlier` vectors, which this pass took out.
  VectorBatch<T> overlaps;
  int earlier;
  int count;
  bool is_first_pass;

  KOKKOS_FUNCTION void operator()(std::int64_t block) const {
    State& state = states[block];
    if (is_first_pass) active[block] = start(state, lengths.at(block, 0)) ? 1 : 0;
    state.substitutes = active[block];
    if (state.substitutes == 0) return;
    bool const has_all = normalize(state);
    bool const is_well_conditioned = is_diagonally_dominant(state);
    // The shift exceeds what rounding can do to the Gram matrix.
    factorize(state, is_well_conditioned ? 0 : 160 * Limits::epsilon);
    if (has_all && is_well_conditioned && kept_lengths(state, block)) {
      active[block] = 0;
      state.dependent += Kokkos::popcount(state.dependent_mask);
    } else {
      Kokkos::atomic_store(any_active, 1);
    }
  }

  /// Returns whether the block is finite.
  KOKKOS_FUNCTION bool start(State& state, double const* length) const {
    LATKIT_NO_UNROLL
    for (int j = 0; j < count; ++j) {
      if (!Kokkos::isfinite(length[j])) state.dependent = -1;
      state.left[j] = 1 / length[j];
    }
    state.dependent_mask = 0;
    return state.dependent >= 0;
  }

  /// Scales the Gram matrix to a unit diagonal. A vector that has vanished gets a norm of 0, and is
  /// left out. Returns whether none has.
  KOKKOS_FUNCTION bool normalize(State& state) const {
    bool has_all = true;
    LATKIT_NO_UNROLL
    for (int j = 0; j < count; ++j) {
      state.norms[j] = Kokkos::sqrt(state.gram[j][j].real());
      if (state.left[j] * state.norms[j] < Limits::vanished) {
        state.norms[j] = 0;
        has_all = false;
      }
      LATKIT_NO_UNROLL
      for (int i = 0; i < j; ++i) {
        double const both = state.norms[i] * state.norms[j];
        state.gram[j][i] *= both > 0 ? 1 / both : 0;
      }
    }
    return has_all;
  }

  /// If so, the condition number is at most 3, by Gershgorin's theorem.
  KOKKOS_FUNCTION bool is_diagonally_dominant(State const& state) const {
    for (int j = 0; j < count; ++j) {
      double sum = 0;
      LATKIT_NO_UNROLL
      for (int i = 0; i < count; ++i) {
        if (i != j)
          sum += Kokkos::sqrt(squared_modulus(state.gram[Kokkos::max(i, j)][Kokkos::min(i, j)]));
      }
      if (sum > 0.5) return false;
    }
    return true;
  }

  /// Whether each vector kept three quarters of its length against the earlier groups. Otherwise
  /// the rounding of what was taken out is not small beside the rest.
  KOKKOS_FUNCTION bool kept_lengths(State const& state, std::int64_t block) const {
    for (int j = 0; j < count; ++j) {
      double taken = 0;
      for (int i = 0; i < earlier; ++i) taken += squared_modulus(widen(overlaps.at(block, j)[i]));
      if (taken > 0.75 * state.norms[j] * state.norms[j]) return false;
    }
    return true;
  }

  KOKKOS_FUNCTION void factorize(State& state, double shift) const {
    LATKIT_NO_UNROLL
    for (int j = 0; j < count; ++j) {
      host::Sum* const column = state.gram[j];
      double pivot = 1 + shift;
      LATKIT_NO_UNROLL
      for (int i = 0; i < j; ++i) {
        host::Sum entry = column[i];
        for (int l = 0; l < i; ++l) entry -= Kokkos::conj(state.gram[i][l]) * column[l];
        column[i] = entry * (1 / state.gram[i][i].real());
        pivot -= squared_modulus(column[i]);
        convert_into(state.factors[j][i], -state.norms[j] * column[i]);
      }
      column[j] = Kokkos::sqrt(Kokkos::max(pivot, shift / 2));
      double const diagonal = state.norms[j] * column[j].real();
      state.left[j] *= diagonal;
      if (state.left[j] < Limits::dependent) state.dependent_mask |= 1U << j;
      if (diagonal == 0) state.left[j] = 1;
      store_parts(state.factors[j][j], diagonal == 0 ? 0 : 1 / diagonal, 0.0);
    }
  }
};

/// P = P R^-1. A thread holds one element of each vector of the group.
template <class T>
struct SubstituteKernel {
  using Bounds = Kokkos::LaunchBounds<256, 1>;
  using Real = typename T::value_type;

  VectorBatch<T> vectors;
  GroupState<T> const* states;
  int count;
  Divisor<std::int64_t> dimension;
  /// For vectors that are replaced.
  int seed;
  Real replacement_scale;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    int const k = dimension.split(item);
    GroupState<T> const& state = states[item];
    if (state.substitutes == 0) return;
    Pack<T, 1> elements[qr_group] = {};
    LATKIT_UNROLL
    for (int j = 0; j < qr_group; ++j) {
      if (j < count) elements[j] = load_pack<1>(vectors.at(item, j), k);
    }
    LATKIT_UNROLL
    for (int j = 0; j < qr_group; ++j) {
      if (j >= count) continue;
      Real* const own = elements[j].at;
      LATKIT_UNROLL
      for (int i = 0; i < j; ++i) {
        add_complex_product<false>(own, load_pack<1>(state.factors[j], i).at, elements[i].at);
      }
      Real const reciprocal = state.factors[j][j].real();
      for (int part = 0; part < 2; ++part) own[part] *= reciprocal;
      vectors.at(item, j)[k] = reciprocal != 0
                                   ? T(own[0], own[1])
                                   : replacement_scale * arbitrary_element<T>(k, seed + j);
    }
  }
};

template <class T>
struct CountKernel {
  using Bounds = LightBounds;

  GroupState<T> const* states;
  std::int64_t* counts;

  KOKKOS_FUNCTION void operator()(std::int64_t block) const {
    count_outcome(counts, states[block].dependent);
  }
};

template <ExecutionSpace Exec, class T>
class CholeskyQr {
 public:
  /// For vectors `first .. end - 1` of each block; those before are orthonormal.
  CholeskyQr(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel, int first, int end)
      : work_(work), panel_(panel), first_(first), end_(end) {
    reserve(work.factors, "latkit::blocks::factors", panel.blocks * qr_group * end);
    reserve(work.groups, "latkit::orthonormalize::groups", panel.blocks * sizeof(State));
    reserve(work.lengths, "latkit::orthonormalize::lengths", panel.blocks * (end - first));
    reserve(work.active, "latkit::orthonormalize::active", panel.blocks);
    reserve(work.any_active, "latkit::orthonormalize::any_active", 1);
  }

  /// Blocks, since the host decides after each pass whether to go on.
  void run(std::int64_t* counts) {
    Kokkos::deep_copy(exec(), work_.groups, 0);
    for_each_item_by_warp(
        "latkit::orthonormalize::measure", exec(), panel_.blocks * (end_ - first_),
        MeasureKernel<T>{panel_.plain_rows().from(0, first_), work_.lengths.data(),
                         static_cast<int>(panel_.dimension()),
                         Divisor<std::int64_t>(end_ - first_)},
        work_.options.launch);
    for (int start = first_; start < end_; start += qr_group) {
      int number = 0;
      while (pass(start, std::min(end_ - start, int{qr_group}), number)) ++number;
    }
    for_each_item("latkit::orthonormalize::count", exec(), panel_.blocks,
                  CountKernel<T>{states(), counts});
  }

 private:
  using State = GroupState<T>;

  Exec const& exec() const { return *work_.exec; }
  State* states() const { return reinterpret_cast<State*>(work_.groups.data()); }

  /// Returns whether any block needs another.
  bool pass(int start, int count, int number) {
    VectorBatch<T> const group = panel_.plain_rows().from(0, start);
    VectorBatch<T> const overlaps{work_.factors.data(), std::int64_t{qr_group} * start, start};
    MatrixBatch<T> matrix = plain_matrices(panel_, start);
    if (number > 0) matrix.active = work_.active.data();
    inner_products(work_, overlaps, matrix, group, count, Result::negate);
    combine_rows(work_, group, count, matrix, overlaps, true);

    matrix.plain = group;
    matrix.rows = count;
    // The Gram matrix leads each state.
    static_assert(sizeof(State) % sizeof(host::Sum) == 0);
    VectorBatch<host::Sum> const gram{reinterpret_cast<host::Sum*>(states()),
                                      sizeof(State) / sizeof(host::Sum), qr_group};
    inner_products(work_, gram, matrix, group, count);

    work_.any_active(0) = 0;
    VectorBatch<double> const lengths{work_.lengths.data() + start - first_, end_ - first_, 0};
    for_each_item("latkit::orthonormalize::factorize", exec(), panel_.blocks,
                  FactorKernel<T>{states(), work_.active.data(), work_.any_active.data(), lengths,
                                  overlaps, start, count, number == 0});
    auto const scale = static_cast<typename T::value_type>(
        0x1p-15 / std::sqrt(static_cast<double>(panel_.dimension())));
    for_each_item(
        "latkit::orthonormalize::substitute", exec(), panel_.blocks * panel_.dimension(),
        SubstituteKernel<T>{group, states(), count, Divisor<std::int64_t>(panel_.dimension()),
                            number * end_ + start, scale},
        work_.options.launch);
    exec().fence("latkit::orthonormalize: the host reads whether a block needs another pass");
    return work_.any_active(0) != 0;
  }

  AlgebraWorkspace<Exec, T>& work_;
  BasisPanel<T> panel_;
  int first_;
  int end_;
};

}  // namespace latkit::detail
