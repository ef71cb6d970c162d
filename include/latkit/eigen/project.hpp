// Between fine fields and their coefficients in a block basis.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/eigen/detail/operand_checks.hpp>
#include <latkit/eigen/detail/projection.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/plan/redistribute.hpp>

namespace latkit {

/// One complex field with N axes that `Exec` can reach, or a std::vector, std::array or std::span
/// of them. The precision may be either.
template <class F, int N, class Exec>
concept ComplexFields =
    PlanOperands<F> && ComplexField<detail::OperandOf<F>> && (detail::OperandOf<F>::axes == N) &&
    Reaches<Exec, typename detail::OperandOf<F>::memory_space>;

/// In each block, coefficient i of `coarse` becomes the inner product of basis vector i with
/// `fine`.
///
/// It takes one field or several, and computes in the basis's precision. A CPU reads the basis
/// once for every 16 fields. All ranks call it, but they communicate only if the caller's boxes
/// cut blocks. It throws, locally, if the fields do not fit the basis. After the first call with
/// as many fields it allocates nothing.
///
/// @param exec The result is ready for later work on this instance.
/// @param coarse One output for each fine field, on all sites of `basis.grid().coarse()`. It has
///   `basis.size()` components, or `basis.width()`, of which the rest become zero.
/// @param basis It may lie in memory that `exec` cannot reach, and is then streamed.
/// @param fine On `basis.grid().fine()` or `basis.grid().aligned()`, with the basis's parity and
///   components.
/// @param options Buffer size, transport and launch shape.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory, ComplexFields<N, Exec> Coarse,
          ComplexFields<N, Exec> Fine>
void project(Exec const& exec, Coarse const& coarse,
             BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis, Fine const& fine,
             AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::project");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("project", basis, fields);
  detail::check_fine("project", basis, fields);
  detail::require_distinct_outputs("project", detail::operand_span(coarse));
  detail::check_coarse("project", basis, detail::operand_span(coarse), fields.size());
  auto& work = detail::workspace_of(exec, basis, options);
  detail::project_fields(work, basis, fields);
  detail::exchange_coarse<true>(work, basis, detail::operand_span(coarse));
}

/// In each block, `fine` becomes the sum of the basis vectors times the coefficients of `coarse`.
///
/// All ranks call it; throws, locally, if the fields do not fit the basis. It batches,
/// communicates and allocates as `project` does.
///
/// @param exec The result is ready for later work on this instance.
/// @param fine One output for each coarse field, with the basis's lattice, parity and components.
/// @param basis It may lie in memory that `exec` cannot reach, and is then streamed.
/// @param coarse On all sites of `basis.grid().coarse()`, with `basis.size()` or `basis.width()`
///   components.
/// @param options Buffer size, transport and launch shape.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory, ComplexFields<N, Exec> Fine,
          ComplexFields<N, Exec> Coarse>
void promote(Exec const& exec, Fine const& fine,
             BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis, Coarse const& coarse,
             AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::promote");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("promote", basis, fields);
  detail::check_fine("promote", basis, fields);
  detail::require_distinct_outputs("promote", fields);
  detail::check_coarse("promote", basis, detail::operand_span(coarse), fields.size());
  auto& work = detail::workspace_of(exec, basis, options);
  detail::exchange_coarse<false>(work, basis, detail::operand_span(coarse));
  detail::promote_fields(work, basis, fields);
}

/// Copies fine fields into the basis, as its vectors from `first` on.
///
/// All ranks call it; throws, locally, if the fields do not fit the basis. It communicates and
/// allocates as `project` does.
///
/// @param exec The result is ready for later work on this instance.
/// @param basis Only vectors that are not in the 16-bit code can be set.
/// @param first The number of the first vector to set, from 0.
/// @param fine One field or several, with the basis's lattice, parity and components.
/// @param options Buffer size, transport and launch shape.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory, ComplexFields<N, Exec> Fine>
void set_vectors(Exec const& exec, BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis,
                 int first, Fine const& fine, AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::set_vectors");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("set_vectors", basis, fields, "first", first);
  detail::check_fine("set_vectors", basis, fields);
  int const plain = basis.size() - basis.packed_size();
  if (first < 0 || first + std::ssize(fields) > plain) {
    detail::fail_usage("set_vectors: ", fields.size(), " vectors from number ", first,
                       " do not fit the ", plain, " of the basis that are not in 16 bits");
  }
  auto& work = detail::workspace_of(exec, basis, options);
  detail::with_whole_blocks<false>(work, basis, fields, [&](auto const& operands) {
    detail::for_each_panel(work, basis, true, [&](auto const& panel) {
      detail::arrange<false>(work, panel.plain_rows().from(0, first + operands.before), panel,
                             operands, 0, operands.count);
    });
  });
}

}  // namespace latkit
