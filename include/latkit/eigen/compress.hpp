// From fine eigenvectors to an EigenSystem.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/eigen/detail/compressor.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/eigen/reports.hpp>
#include <latkit/eigen/vector_source.hpp>
#include <span>

namespace latkit {

/// Builds a block basis of `options.nbasis` vectors, and the coefficients of all vectors in it.
///
/// Collective; blocks. Throws on all ranks if the sizes make no sense, a value is not finite, or
/// the source throws.
///
/// @tparam Real The precision of the result.
/// @param exec The instance that does the work. The result lies in its memory space.
/// @param grid The fine lattice, and the blocks into which it is cut.
/// @param source The vectors; for BasisKind::leading, the most important first.
/// @param eigenvalues Copied into the result as they are. There may be any number of them.
/// @param options The size and kind of the basis. `nbasis` must be set.
/// @return The compressed set, with each vector's error in its `report`.
template <std::floating_point Real = float, ExecutionSpace Exec, class T, int N>
Compressed<Kokkos::complex<Real>, N, typename Exec::memory_space> compress(
    Exec const& exec, BlockGrid<N> const& grid, VectorSource<T, N, Exec> const& source,
    std::span<double const> eigenvalues, CompressOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::compress");
  auto result = detail::Compressor<Real, Exec, T, N>(exec, grid, source, options).run();
  result.eigenvalues.assign(eigenvalues.begin(), eigenvalues.end());
  return result;
}

/// The options with the smallest `nbasis` that GPT can read and that keeps each vector's relative
/// error within `max_error`.
///
/// Collective; blocks. Throws if no size is enough, and otherwise as `compress` does.
///
/// @tparam Real The precision in which the vectors will be compressed.
/// @param exec The instance that does the work.
/// @param grid The fine lattice, and the blocks into which it is cut.
/// @param source The vectors, as for `compress`.
/// @param max_error A positive bound on each of CompressReport::errors.
/// @param options It compresses once with these, so their `nbasis` is the largest size tried; 0
///   stands for all vectors.
/// @return `options` with `nbasis` and `search` set, ready for `compress`.
template <std::floating_point Real = float, ExecutionSpace Exec, class T, int N>
CompressOptions smallest_basis(Exec const& exec, BlockGrid<N> const& grid,
                               VectorSource<T, N, Exec> const& source, double max_error,
                               CompressOptions options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::smallest_basis");
  grid.fine().comm().check_call(
      "smallest_basis", [&] { return detail::concat(Kokkos::bit_cast<std::int64_t>(max_error)); });
  if (!(max_error > 0)) detail::fail_usage("smallest_basis: the error must be positive");
  if (options.nbasis == 0) {
    options.nbasis = static_cast<int>(std::min<std::int64_t>(
        source.count, grid.sites_per_block(source.parity) * source.components));
  }
  // With the same search, a smaller basis is the start of this one.
  options.search = detail::search_size(options);
  detail::Compressor<Real, Exec, T, N> compressor(exec, grid, source, options);
  auto const largest = compressor.run();
  auto const weights = detail::coefficient_weights(exec, largest.coarse);
  std::vector<double> errors = largest.report.errors;
  // Dropping the last basis vector adds its weight to each squared error.
  int best = 0;
  for (int size = options.nbasis;
       size > 0 && *std::max_element(errors.begin(), errors.end()) <= max_error; --size) {
    if (gpt_reads_basis(size, options.nsingle.value_or(size))) best = size;
    for (std::size_t j = 0; j < errors.size(); ++j) {
      double const norm2 = compressor.norms2()[j];
      if (norm2 > 0)
        errors[j] =
            std::sqrt(errors[j] * errors[j] + weights[j * options.nbasis + size - 1] / norm2);
    }
  }
  if (best == 0) {
    detail::fail_usage("smallest_basis: no basis that GPT can read, of up to ", options.nbasis,
                       " vectors, reaches that error");
  }
  options.nbasis = best;
  return options;
}

}  // namespace latkit
