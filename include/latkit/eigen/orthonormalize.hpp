// Making a basis orthonormal within each block.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/complex.hpp>
#include <latkit/eigen/workspace.hpp>

namespace latkit {

/// The same on every rank.
struct OrthonormalizeReport {
  /// Blocks in which a vector lay, to rounding, in the span of those before it.
  std::int64_t deficient_blocks = 0;
  /// Such vectors, summed over the blocks. Each was replaced by another orthonormal one.
  std::int64_t dependent_vectors = 0;
};

namespace detail {

inline constexpr int gram_schmidt_panel = 12;
inline constexpr int gram_schmidt_group = 4;

/// Element `k` of a vector that no data resembles.
template <class T>
KOKKOS_FUNCTION T arbitrary_element(std::int64_t k, int seed) {
  std::uint64_t bits = (k + 1) * 0x9E3779B97F4A7C15U + seed * 0xD1B54A32D192ED03U;
  bits = (bits ^ (bits >> 29)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 32)) * 0x94D049BB133111EBU;
  return T(static_cast<std::int16_t>(bits >> 48), static_cast<std::int16_t>(bits >> 32));
}

/// Gram-Schmidt on vectors `first .. end - 1` of one block, a panel at a time so that most of the
/// work is matrix products. A vector that loses much of its length is orthogonalised again, which
/// keeps the result orthonormal to rounding however dependent the input. Returns the number of
/// dependent vectors, or -1 for NaN or infinity.
template <class Block>
KOKKOS_FUNCTION int gram_schmidt(Block const& block, int first, int end) {
  constexpr double epsilon = sizeof(typename Block::Real) == 4 ? 1.2e-7 : 2.3e-16;
  int dependent = 0;
  for (int start = first; start < end; start += gram_schmidt_panel) {
    int const stop = Kokkos::min(end, start + gram_schmidt_panel);
    double lengths[gram_schmidt_panel];
    for (int v = start; v < stop; ++v) {
      double const length = block.norm(v);
      if (!Kokkos::isfinite(length)) return -1;
      bool const extreme = length > 0 && (length < 1e-10 || length > 1e10);
      if (extreme) block.scale(v, 1 / length);
      lengths[v - start] = extreme || length == 0 ? 1 : length;
    }
    block.subtract(start, stop, 0, start);
    for (int v = start; v < stop; ++v) {
      int const group = v - (v - start) % gram_schmidt_group;
      if (v == group) block.subtract(v, Kokkos::min(stop, v + gram_schmidt_group), start, v);
      block.subtract(v, v + 1, group, v);
      double norm = block.norm(v);
      double kept = norm / lengths[v - start];
      bool lost = false;
      for (double left = kept; kept < 0.75; left *= kept) {
        lost |= left < 16 * epsilon;
        if (left < epsilon * epsilon) {
          block.replace(v);
          norm = block.norm(v);
          left = 1;
        }
        block.scale(v, 1 / norm);
        block.subtract(v, v + 1, 0, v);
        kept = norm = block.norm(v);
      }
      block.scale(v, 1 / norm);
      dependent += lost ? 1 : 0;
    }
  }
  return dependent;
}

/// A block that the threads of a team share.
template <class T, class Team>
struct TeamBlock {
  using Real = typename T::value_type;
  Team const& team;
  T* data;
  std::int64_t dimension;
  mutable int replacements = 0;

  KOKKOS_FUNCTION host::Sum product(int u, int v) const {
    host::Sum total;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, dimension),
        [&](std::int64_t k, host::Sum& sum) {
          sum += Kokkos::conj(widen(data[u * dimension + k])) * widen(data[v * dimension + k]);
        },
        total);
    return total;
  }

  template <class Value>
  KOKKOS_FUNCTION void update(int v, Value const& value) const {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, dimension), [&](std::int64_t k) {
      host::Sum const result = value(k, widen(data[v * dimension + k]));
      data[v * dimension + k] =
          T(static_cast<Real>(result.real()), static_cast<Real>(result.imag()));
    });
    team.team_barrier();
  }

  KOKKOS_FUNCTION double norm(int v) const { return Kokkos::sqrt(product(v, v).real()); }
  KOKKOS_FUNCTION void scale(int v, double factor) const {
    update(v, [=](std::int64_t, host::Sum const& old) { return old * factor; });
  }
  KOKKOS_FUNCTION void replace(int v) const {
    int const seed = ++replacements;
    update(v,
           [=](std::int64_t k, host::Sum const&) { return arbitrary_element<host::Sum>(k, seed); });
  }
  KOKKOS_FUNCTION void subtract(int first, int end, int from, int to) const {
    for (int v = first; v < end; ++v) {
      for (int u = from; u < to; ++u) {
        host::Sum const overlap = product(u, v);
        update(v, [&](std::int64_t k, host::Sum const& old) {
          return old - overlap * widen(data[u * dimension + k]);
        });
      }
    }
  }
};

/// A block that one CPU thread has to itself. Its functions are empty in device code.
template <class R>
struct HostBlock {
  using Real = R;
  host::Rows<Real> rows;
  /// For a panel of vectors.
  host::Sums sums;
  mutable int replacements = 0;

  KOKKOS_FUNCTION double norm([[maybe_unused]] int v) const {
    double squares = 0;
    KOKKOS_IF_ON_HOST((squares = sum_squares(rows[v]);))
    return Kokkos::sqrt(squares);
  }
  KOKKOS_FUNCTION void scale(int v, double factor) const {
    Real* const row = rows.data + v * rows.stride;
    std::int64_t const length = rows.stride;
    // The tiniest and the largest vectors need a factor that a float cannot hold.
    int const steps = factor > 1e30 || factor < 1e-30 ? 2 : 1;
    auto const part = static_cast<Real>(steps == 2 ? Kokkos::sqrt(factor) : factor);
    for (int step = 0; step < steps; ++step) {
      for (std::int64_t k = 0; k < length; ++k) row[k] *= part;
    }
  }
  KOKKOS_FUNCTION void replace(int v) const {
    ++replacements;
    auto* const row = reinterpret_cast<Kokkos::complex<Real>*>(rows.data + v * rows.stride);
    for (std::int64_t k = 0; k < rows.stride / 2; ++k)
      row[k] = arbitrary_element<Kokkos::complex<Real>>(k, replacements);
  }
  KOKKOS_FUNCTION void subtract([[maybe_unused]] int first, [[maybe_unused]] int end,
                                [[maybe_unused]] int from, [[maybe_unused]] int to) const {
    KOKKOS_IF_ON_HOST((subtract_on_host(first, end - first, from, to - from);))
  }

  /// In double, so that no float's square overflows; several sums let the loop be vectorised.
  double sum_squares(Real const* row) const {
    constexpr int ways = 16;
    double partial[ways] = {};
    std::int64_t k = 0;
    for (; k + ways <= rows.stride; k += ways) {
      for (int i = 0; i < ways; ++i) partial[i] += static_cast<double>(row[k + i]) * row[k + i];
    }
    double total = 0;
    for (; k < rows.stride; ++k) total += static_cast<double>(row[k]) * row[k];
    for (double const part : partial) total += part;
    return total;
  }

  void subtract_on_host(int first, int count, int from, int others) const {
    std::int64_t const step = count == 1 ? rows.stride : host::tile_length<Real>;
    for (int r = 0; r < count; ++r) std::fill_n(sums[r], others, host::Sum());
    for (std::int64_t k = 0; k < rows.stride; k += step) {
      host::add_inner_products<Real>(sums, rows.from(from, k).read_only(), others,
                                     rows.from(first, k).read_only(), count,
                                     std::min(step, rows.stride - k));
    }
    for (std::int64_t k = 0; k < rows.stride; k += step) {
      host::combine<Real>(
          rows.from(first, k), count, rows.from(from, k).read_only(), others,
          std::min(step, rows.stride - k), [this](int i, int r) { return -sums[r][i]; }, true);
    }
  }
};

/// Counts, in this order, deficient blocks, dependent vectors and blocks that are not finite.
KOKKOS_INLINE_FUNCTION void count_outcome(std::int64_t* counts, int dependent) {
  if (dependent == 0) return;
  Kokkos::atomic_add(counts + (dependent > 0 ? 0 : 2), std::int64_t{1});
  if (dependent > 0) Kokkos::atomic_add(counts + 1, std::int64_t{dependent});
}

template <ExecutionSpace Exec, class T>
void orthonormalize_by_team(Exec const& exec, BasisPanel<T> const& panel, int first, int end,
                            std::int64_t* counts) {
  using Policy = Kokkos::TeamPolicy<Exec>;
  using Team = typename Policy::member_type;
  Kokkos::parallel_for(
      "latkit::orthonormalize::teams", Policy(exec, static_cast<int>(panel.blocks), Kokkos::AUTO),
      KOKKOS_LAMBDA(Team const& team) {
        int const dependent = gram_schmidt(
            TeamBlock<T, Team>{team, panel.plain(team.league_rank(), 0), panel.dimension()}, first,
            end);
        if (team.team_rank() == 0) count_outcome(counts, dependent);
      });
}

template <HostExecutionSpace Exec, class T>
void orthonormalize_by_thread(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel,
                              int first, int end, std::int64_t* counts) {
  std::int64_t const size = std::int64_t{gram_schmidt_panel} * panel.vectors();
  reserve(work.sums, "latkit::blocks::sums", work.exec->concurrency() * size);
  for_each_task("latkit::orthonormalize::blocks", *work.exec, panel.blocks,
                [&](std::int64_t thread, std::int64_t block) {
                  HostBlock<typename T::value_type> const vectors{
                      real_rows(panel.plain(block, 0), panel.dimension()),
                      {work.sums.data() + thread * size, panel.vectors()}};
                  count_outcome(counts, gram_schmidt(vectors, first, end));
                });
}

/// Collective. The vectors before `first` are orthonormal already.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
OrthonormalizeReport orthonormalize_range(Exec const& exec, BlockBasis<T, N, Memory> const& basis,
                                          int first, int end, AlgebraOptions const& options) {
  if (end > basis.block_dimension()) {
    fail_usage("a basis of ", end, " vectors is larger than a block's dimension, ",
               basis.block_dimension());
  }
  if (basis.packed_size() > 0) fail_usage("orthonormalize: the basis is kept in 16 bits");
  auto& work = workspace_of(exec, basis, options);
  reserve(work.counts, "latkit::blocks::counts", 3);
  Kokkos::deep_copy(exec, work.counts, 0);
  for_each_panel(work, basis, true, [&](BasisPanel<T> const& panel) {
    if constexpr (HostExecutionSpace<Exec>) {
      if (work.uses_host_kernels())
        return orthonormalize_by_thread(work, panel, first, end, work.counts.data());
    }
    orthonormalize_by_team(exec, panel, first, end, work.counts.data());
  });
  std::array<std::int64_t, 3> counts{};
  copy_between<Kokkos::HostSpace, typename Exec::memory_space>(exec, counts.data(),
                                                               work.counts.data(), 3);
  exec.fence("latkit::orthonormalize: the host reads the counts");
  basis.grid().fine().comm().all_reduce(std::span<std::int64_t>(counts), MPI_SUM);
  if (counts[2] > 0)
    fail_usage("orthonormalize: ", counts[2],
               " blocks of the basis have NaN or infinity, or a vector longer than 1e154");
  return {counts[0], counts[1]};
}

}  // namespace detail

/// Orthonormalises each block's vectors in their order, so that the first n keep their span. One
/// call is enough. Collective; blocks. Throws if there are more vectors than a block has elements,
/// or if any one's squared length is not finite.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory>
OrthonormalizeReport orthonormalize(Exec const& exec,
                                    BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis,
                                    AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::orthonormalize");
  return detail::orthonormalize_range(exec, basis, 0, basis.size(), options);
}

}  // namespace latkit
