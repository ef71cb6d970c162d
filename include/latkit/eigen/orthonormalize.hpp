// Making a basis orthonormal within each block.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/eigen/detail/orthonormalize_range.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/eigen/reports.hpp>

namespace latkit {

/// Orthonormalises each block's vectors in their order, so that the first n keep their span.
///
/// One call is enough. Collective; blocks. Throws if there are more vectors than a block has
/// elements, or if any one's squared length is not finite.
///
/// @param exec The instance that does the work.
/// @param basis It is changed in place. None of its vectors may be in the 16-bit code.
/// @param options Buffer size, transport and launch shape.
/// @return How many vectors were linearly dependent, and so were replaced.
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
