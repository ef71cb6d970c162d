// Making a basis orthonormal within each block.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/eigen/detail/cholesky_qr.hpp>
#include <latkit/eigen/detail/gram_schmidt.hpp>

namespace latkit {

/// The same on every rank.
struct OrthonormalizeReport {
  /// Blocks in which a vector lay, to rounding, in the span of those before it.
  std::int64_t deficient_blocks = 0;
  /// Such vectors, summed over the blocks. Each was replaced by another orthonormal one.
  std::int64_t dependent_vectors = 0;
};

namespace detail {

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
    if constexpr (CpuForms<Exec>) {
      orthonormalize_by_thread(work, panel, first, end, work.counts.data());
    } else {
      CholeskyQr<Exec, T>(work, panel, first, end).run(work.counts.data());
    }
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
  basis.grid().fine().comm().check_call("orthonormalize",
                                        [&] { return detail::concat(basis.size(), " vectors"); });
  return detail::orthonormalize_range(exec, basis, 0, basis.size(), options);
}

}  // namespace latkit
