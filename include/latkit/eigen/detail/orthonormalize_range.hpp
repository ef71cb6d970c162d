// Orthonormalising some of a basis's vectors, in the form that suits the execution space.
#pragma once

#include <array>
#include <latkit/eigen/detail/cholesky_qr.hpp>
#include <latkit/eigen/detail/gram_schmidt.hpp>
#include <latkit/eigen/reports.hpp>

namespace latkit::detail {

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
  auto const [deficient_blocks, dependent_vectors, non_finite_blocks] = counts;
  if (non_finite_blocks > 0)
    fail_usage("orthonormalize: ", non_finite_blocks,
               " blocks of the basis have NaN or infinity, or a vector longer than 1e154");
  return {deficient_blocks, dependent_vectors};
}

}  // namespace latkit::detail
