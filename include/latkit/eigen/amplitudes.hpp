// Between fine fields and their amplitudes in a range of compressed eigenvectors.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/vector_source.hpp>

namespace latkit {

/// Numbers on the host, indexed by (field, mode).
using Amplitudes = Kokkos::View<Kokkos::complex<double>**, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// A View on the host of real or complex numbers, indexed by (field, mode), in any layout.
template <class V>
concept ModeCoefficients =
    ViewOfRank<V, 2> && Reaches<Kokkos::DefaultHostExecutionSpace, typename V::memory_space> &&
    std::floating_point<detail::RealPartOf<typename V::value_type>>;

/// v^dagger b for each source b and each eigenvector v of a range, computed in the coarse space.
///
/// Collective, with one reduction however many sources there are; blocks. It takes fields as
/// `project` does. Throws, locally, if they do not fit the basis, or the set lacks the range.
///
/// @param exec The execution space instance that runs the kernels.
/// @param eigen Its eigenvalues are not needed. What it keeps in 16 bits is not expanded.
/// @param b One source or several, with the basis's lattice, parity and components.
/// @param options The range, by default all eigenvectors.
/// @return Entry (r, j) is for source r and eigenvector `options.first + j`; the same on all ranks.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> In>
Amplitudes amplitudes(Exec const& exec,
                      EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
                      In const& b, ModeOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::amplitudes");
  auto const sources = detail::operand_span(b);
  auto const modes =
      detail::checked_operands("amplitudes", eigen, sources, options.first, options.modes);
  auto result =
      detail::allocate<Amplitudes>("latkit::amplitudes::result", sources.size(), modes.count);
  if (result.size() == 0) return result;
  auto& work = detail::workspace_of(exec, eigen.basis, options.algebra);
  detail::find_amplitudes(work, eigen, sources, modes, std::nullopt);
  std::copy_n(work.host_amplitudes.data(), result.size(), result.data());
  return result;
}

/// Sets each field to a sum of eigenvectors with the caller's coefficients, computed in the coarse
/// space.
///
/// All ranks call it with the same coefficients. It has no reduction, and communicates and
/// allocates as `promote` does. Throws, locally, if the fields or the coefficients do not fit, or
/// the set lacks the range.
///
/// @param exec The result is ready for later work on this instance.
/// @param x One output or several, with the basis's lattice, parity and components.
/// @param eigen Its eigenvalues are not needed. What it keeps in 16 bits is not expanded.
/// @param coefficients Entry (r, j) multiplies eigenvector `options.first + j` in field r. They may
///   change once the call has returned.
/// @param options The first eigenvector.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Out, ModeCoefficients Coefficients>
void combine(Exec const& exec, Out const& x,
             EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
             Coefficients const& coefficients, ModeOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::combine");
  auto const results = detail::operand_span(x);
  auto const modes = detail::checked_operands("combine", eigen, results, options.first,
                                              options.modes.value_or(coefficients.extent_int(1)));
  if (coefficients.extent(0) != results.size() || coefficients.extent_int(1) != modes.count) {
    detail::fail_usage("combine: there are ", coefficients.extent(0), " by ",
                       coefficients.extent(1), " coefficients for ", results.size(), " fields and ",
                       modes.count, " eigenvectors");
  }
  detail::require_distinct_outputs("combine", results);
  if (results.empty()) return;
  auto& work = detail::workspace_of(exec, eigen.basis, options.algebra);
  exec.fence("latkit::combine: an earlier call may still upload its amplitudes");
  detail::reserve_amplitudes(work, std::ssize(results), modes.count);
  auto* amplitude = work.host_amplitudes.data();
  for (std::size_t r = 0; r < results.size(); ++r) {
    for (int j = 0; j < modes.count; ++j) *amplitude++ = detail::widen(coefficients(r, j));
  }
  detail::expand_amplitudes(work, eigen, results, modes);
}

/// A range of eigenvectors as a VectorSource, which expands a batch when it is read. Local. Throws
/// if the set lacks the range.
///
/// @param exec The instance that expands them.
/// @param eigen The source keeps a shallow copy.
/// @param options The range, by default all eigenvectors.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
VectorSource<Kokkos::complex<Real>, N, Exec> modes_of(
    Exec const& exec, EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
    ModeOptions const& options = {}) {
  using Batch = typename VectorSource<Kokkos::complex<Real>, N, Exec>::Batch;
  auto const modes = detail::checked_range("modes_of", eigen, options.first, options.modes);
  return {modes.count, eigen.basis.components(), eigen.basis.parity(), [=](int first, Batch batch) {
            reconstruct(exec, batch, eigen, modes.first + first, options.algebra);
          }};
}

}  // namespace latkit
