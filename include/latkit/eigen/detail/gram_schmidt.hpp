// Orthonormalising on a CPU: blocked Gram-Schmidt, with a block for each thread.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/detail/dependence.hpp>
#include <latkit/eigen/detail/host_products.hpp>
#include <latkit/eigen/detail/panels.hpp>

namespace latkit::detail {

inline constexpr int gram_schmidt_panel = 12;
inline constexpr int gram_schmidt_group = 6;

/// Gram-Schmidt on vectors `first .. end - 1` of one block, a panel at a time so that most of the
/// work is matrix products. A vector that loses much of its length is orthogonalised again, which
/// keeps the result orthonormal to rounding however dependent the input. Returns the number of
/// dependent vectors, or -1 for NaN or infinity.
template <class Block>
int gram_schmidt(Block const& block, int first, int end) {
  using Limits = DependenceLimits<typename Block::Real>;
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
        lost |= left < Limits::dependent;
        if (left < Limits::vanished) {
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

/// A block that one CPU thread has to itself.
template <class R>
struct HostBlock {
  using Real = R;
  using Pack = simd::WidestPack<Real>;
  host::Rows<Real> rows;
  /// For a panel of vectors.
  host::Sums sums;
  mutable int replacements = 0;

  double norm(int v) const { return Kokkos::sqrt(sum_squares(rows[v])); }
  void scale(int v, double factor) const {
    Real* const row = rows.data + v * rows.stride;
    std::int64_t const length = rows.stride;
    // The tiniest and the largest vectors need a factor that a float cannot hold.
    int const steps = factor > 1e30 || factor < 1e-30 ? 2 : 1;
    auto const part = static_cast<Real>(steps == 2 ? Kokkos::sqrt(factor) : factor);
    for (int step = 0; step < steps; ++step) {
      std::int64_t k = 0;
      for (; k + Pack::lanes <= length; k += Pack::lanes)
        (Pack::load(row + k) * part).store(row + k);
      for (; k < length; ++k) row[k] *= part;
    }
  }
  void replace(int v) const {
    ++replacements;
    auto* const row = reinterpret_cast<Kokkos::complex<Real>*>(rows.data + v * rows.stride);
    for (std::int64_t k = 0; k < rows.stride / 2; ++k)
      row[k] = arbitrary_element<Kokkos::complex<Real>>(k, replacements);
  }

  /// In double, so that no float's square overflows. Several sums hide the additions' latency.
  double sum_squares(Real const* row) const {
    using Doubles =
        simd::Pack<double, 4 * simd::WidestPack<double>::lanes, simd::WidestPack<double>::width>;
    using Reals = simd::Pack<Real, Doubles::lanes, Doubles::width>;
    Doubles partial{};
    std::int64_t k = 0;
    for (; k + Reals::lanes <= rows.stride; k += Reals::lanes) {
      simd::prefetch_ahead(row + k, sizeof(Reals));
      Doubles const values = Reals::load(row + k).template to<double>();
      partial.add_product(values, values);
    }
    host::Sum const pairs = host::add_up(partial);
    double total = pairs.real() + pairs.imag();
    for (; k < rows.stride; ++k) total += static_cast<double>(row[k]) * row[k];
    return total;
  }

  /// Takes from vectors `first .. end - 1` their components along `from .. to - 1`.
  void subtract(int first, int end, int from, int to) const {
    int const count = end - first;
    int const others = to - from;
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

}  // namespace latkit::detail
