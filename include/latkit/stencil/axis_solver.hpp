// Dense or banded systems of equations along one axis of a field, as a field solve has.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/stencil/detail/matrix_systems.hpp>
#include <latkit/stencil/matrix_form.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <type_traits>

namespace latkit {

/// The inverse of AxisMatrices: it solves A x = b for each component and each line of sites along
/// an axis. Copies are shallow and share their buffers, so use them on one execution space instance
/// at a time.
/// @tparam Entry The type of the matrices' entries.
/// @tparam N The number of axes.
/// @tparam Exec Where the kernels run, and so where the factors lie.
template <StencilScalar Entry, int N, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class AxisSolver {
 public:
  /// Factorises the matrices, by Gaussian elimination with scaled partial pivoting. Collective;
  /// blocks. Throws on all ranks if the entries do not fit the lattice or the form, or without
  /// memory. It also throws, and names the matrix, if an entry is not finite, or if a pivot is zero
  /// or lost in rounding.
  /// @param exec The execution space instance that factorises.
  /// @param lattice That of the unknowns and the right-hand sides.
  /// @param axis The axis along which the matrices act. The ranks may cut it.
  /// @param entries A field or Window on `lattice.sub_lattice(entry_axes)`. A site's coordinate
  ///   along `axis` is a row, and its components are that row's entries. It is not changed.
  /// @param entry_axes `axis`, and the axes along which the matrix differs, in any order.
  /// @param form Whether the matrices are banded, and whether their adjoints are meant.
  template <StencilOperand F>
    requires std::same_as<std::remove_const_t<typename F::value_type>, Entry>
  AxisSolver(Exec const& exec, Lattice<N> const& lattice, int axis, F const& entries,
             Coord<F::axes> const& entry_axes, MatrixForm const& form = {}) {
    Kokkos::Profiling::ScopedRegion const region("latkit::AxisSolver");
    auto const given = detail::entries_on<Exec>(lattice, entries, entry_axes);
    systems_ = std::make_shared<Systems>(
        exec, detail::MatrixGeometry("AxisSolver", lattice, axis, given.shape, form), given);
  }

  /// Solves all systems. Queued on `exec`. If the ranks do not cut the axis, it is local and takes
  /// one launch. If they do, it is collective among the ranks along the axis, which all pass the
  /// same sites of the other axes, as the stages of a Chain with that inner axis do. It allocates
  /// only the first time. Throws, locally, if lattices or components do not fit, if a field has one
  /// parity, if `x` has only a part of this rank's share of the axis, or if it overlaps `b` without
  /// being the same.
  /// @param exec The execution space instance that runs the kernels.
  /// @param x The solutions. Of a Window, only the sites in its `box()` are written.
  /// @param b The right-hand sides, of the same element type. It may be `x`.
  /// @param launch How a GPU launches the kernel.
  template <StencilOperand X, StencilOperand B>
    requires(X::axes == N && B::axes == N)
  void solve(Exec const& exec, X const& x, B const& b, LaunchShape const& launch = {}) const {
    detail::require_matrix_operands<Exec, Entry, X, B>();
    Kokkos::Profiling::ScopedRegion const region("latkit::AxisSolver::solve");
    systems_->solve(exec, detail::spread_array<N>(x, detail::ascending<N>), detail::read_array(b),
                    launch);
  }

 private:
  using Systems = detail::MatrixSystems<Entry, Exec>;

  std::shared_ptr<Systems> systems_;
};

/// Deduces the entries' type, the number of axes and the execution space from the arguments.
template <ExecutionSpace Exec, int N, StencilOperand F>
AxisSolver(Exec, Lattice<N>, int, F, Coord<F::axes>, MatrixForm = {})
    -> AxisSolver<std::remove_const_t<typename F::value_type>, N, Exec>;

}  // namespace latkit
