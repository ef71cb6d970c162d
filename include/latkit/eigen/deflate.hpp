// Using compressed eigenvectors without expanding them.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <concepts>
#include <latkit/eigen/detail/deflation.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/eigen/project.hpp>
#include <latkit/lattice/linear.hpp>

namespace latkit {

/// Maps an eigenvalue to a real or complex weight.
template <class F>
concept SpectralFunction = std::invocable<F const&, double> &&
                           (std::is_arithmetic_v<std::invoke_result_t<F const&, double>> ||
                            detail::is_complex<std::invoke_result_t<F const&, double>>);

/// x = the sum over eigenvectors of v * function(eigenvalue) * (v^dagger b), computed in the
/// coarse space.
///
/// Collective, with one reduction however many fields there are. It takes fields as `project`
/// does, and throws, locally, if they do not fit the basis. Throws on all ranks if `function`
/// throws on any, or gives a weight that is not finite. After the first call with as many fields
/// it allocates nothing.
///
/// @param exec The result is ready for later work on this instance.
/// @param x One output for each source. It may be `b`.
/// @param eigen It needs an eigenvalue for each eigenvector that is used.
/// @param b One source or several, with the basis's lattice, parity and components.
/// @param function Called on the host, once for each eigenvalue that is used.
/// @param options How many eigenvectors to use, and how to stream a set that `exec` cannot reach.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Out, ComplexFields<N, Exec> In, SpectralFunction Function>
void apply_spectral(Exec const& exec, Out const& x,
                    EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
                    In const& b, Function const& function, DeflateOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::apply_spectral");
  detail::apply_modes(
      "apply_spectral", exec, detail::operand_span(x), eigen, detail::operand_span(b),
      [&function](double value) { return detail::widen(function(value)); }, options);
}

/// `apply_spectral` with 1 / eigenvalue: the solution of A x = b within the low modes.
///
/// Collective. Throws if the fields do not fit the basis, or an eigenvalue is zero.
///
/// @param exec The result is ready for later work on this instance.
/// @param x One output for each source. It may be `b`.
/// @param eigen It needs an eigenvalue for each eigenvector that is used.
/// @param b One source or several, with the basis's lattice, parity and components.
/// @param options How many eigenvectors to use, and how to stream a set that `exec` cannot reach.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Out, ComplexFields<N, Exec> In>
void deflate(Exec const& exec, Out const& x,
             EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
             In const& b, DeflateOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::deflate");
  detail::apply_modes(
      "deflate", exec, detail::operand_span(x), eigen, detail::operand_span(b),
      [](double value) { return detail::host::Sum(1 / value); }, options);
}

/// z = r + the sum over eigenvectors of v (ceiling / eigenvalue - 1) (v^dagger r): a preconditioner
/// for conjugate gradients, which lifts the low eigenvalues to the ceiling.
///
/// It is Hermitian and positive however inexact the eigenvectors are, so it keeps helping where a
/// deflated guess has stopped at their error. Collective, with one reduction. Throws if the fields
/// do not fit the basis or overlap, or unless the eigenvalues and the ceiling are positive.
///
/// @param exec The result is ready for later work on this instance.
/// @param z One output for each residual, in memory of its own.
/// @param eigen It needs an eigenvalue for each eigenvector that is used.
/// @param r One residual or several, with the basis's lattice, parity and components.
/// @param options The ceiling, and how many eigenvectors to use.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Out, ComplexFields<N, Exec> In>
void precondition(Exec const& exec, Out const& z,
                  EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
                  In const& r, PreconditionOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::precondition");
  auto const results = detail::operand_span(z);
  auto const residuals = detail::operand_span(r);
  int const modes = detail::checked_range("precondition", eigen, 0, options.modes).count;
  double const ceiling = detail::checked_ceiling(options.ceiling, eigen.eigenvalues, modes);
  auto const& [buffer_bytes, transport, launch] = options.algebra;
  detail::apply_modes(
      "precondition", exec, results, eigen, residuals,
      [=](double value) { return detail::host::Sum(std::max(ceiling / value - 1, 0.0)); },
      {modes, buffer_bytes, transport, launch}, detail::Aliasing::refused);
  for (std::size_t i = 0; i < results.size(); ++i) {
    axpby(exec, results[i], 1, results[i], 1, residuals[i]);
  }
}

/// Sets the fields to the eigenvectors from number `first` on.
///
/// All ranks call it; throws, locally, if the fields do not fit the basis, or there are too few
/// eigenvectors. It communicates and allocates as `project` does.
///
/// @param exec The result is ready for later work on this instance.
/// @param fine One output or several, with the basis's lattice, parity and components.
/// @param eigen Its eigenvalues are not needed.
/// @param first The number of the first eigenvector, from 0.
/// @param options Buffer size, transport and launch shape.
template <ExecutionSpace Exec, class Real, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory,
          ComplexFields<N, Exec> Fine>
void reconstruct(Exec const& exec, Fine const& fine,
                 EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& eigen,
                 int first, AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::reconstruct");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("reconstruct", eigen.basis, fields, "first", first);
  detail::require_distinct_outputs("reconstruct", fields);
  detail::check_modes("reconstruct", eigen, first, std::ssize(fields));
  detail::check_fine("reconstruct", eigen.basis, fields);
  auto& work = detail::workspace_of(exec, eigen.basis, options);
  detail::reserve_coefficients(work, eigen.basis, std::ssize(fields));
  detail::for_each_panel(work, eigen.coarse, first, static_cast<int>(fields.size()),
                         [&](auto const& panel) { detail::copy_coarse(work, panel); });
  detail::promote_fields(work, eigen.basis, fields);
}

}  // namespace latkit
