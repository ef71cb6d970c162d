// Dense or banded matrices that act along one axis of a field, as a gyro-average does.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/stencil/detail/matrix_products.hpp>
#include <latkit/stencil/matrix_form.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <type_traits>

namespace latkit {

/// Square matrices along one axis: out(i) is the sum over j of A(i, j) in(j), for each component
/// and each line of sites along the axis. The matrix may differ along any of the other axes. Copies
/// are shallow and share their buffers, so use them on one execution space instance at a time.
/// @tparam Entry The type of the matrices' entries.
/// @tparam N The number of axes.
/// @tparam Exec Where the kernels run, and so where the matrices lie.
template <StencilScalar Entry, int N, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class AxisMatrices {
 public:
  /// Copies the matrices into the order in which the kernels read them. Collective; blocks. Throws
  /// on all ranks if the entries do not fit the lattice or the form, or without memory.
  /// @param exec The execution space instance that copies.
  /// @param lattice That of the fields which the matrices will act on.
  /// @param axis The axis along which they act. The ranks may cut it.
  /// @param entries A field or Window on `lattice.sub_lattice(entry_axes)`. A site's coordinate
  ///   along `axis` is a row, and its components are that row's entries.
  /// @param entry_axes `axis`, and the axes along which the matrix differs, in any order.
  /// @param form Whether the matrices are banded, and whether their adjoints are meant.
  template <StencilOperand F>
    requires std::same_as<std::remove_const_t<typename F::value_type>, Entry>
  AxisMatrices(Exec const& exec, Lattice<N> const& lattice, int axis, F const& entries,
               Coord<F::axes> const& entry_axes, MatrixForm const& form = {}) {
    Kokkos::Profiling::ScopedRegion const region("latkit::AxisMatrices");
    auto const given = detail::entries_on<Exec>(lattice, entries, entry_axes);
    products_ = std::make_shared<Products>(
        exec, detail::MatrixGeometry("AxisMatrices", lattice, axis, given.shape, form), given);
  }

  /// Multiplies `in` by the matrices. Queued on `exec`. If the ranks do not cut the axis, it is
  /// local and takes one launch. If they do, it is collective among the ranks along the axis, which
  /// all pass the same sites of the other axes, as the stages of a Chain with that inner axis do.
  /// It allocates only the first time. Throws, locally, if `out` aliases `in`, if lattices or
  /// components do not fit, if a field has one parity, or if `out` has only a part of this rank's
  /// share of a cut axis.
  /// @param exec The execution space instance that runs the kernels.
  /// @param out The result. Of a Window, only the sites in its `box()` are written.
  /// @param in The input, of the same element type; see `broadcast` for one that lacks axes. Its
  ///   ghosts are not read.
  /// @param options Whether the result is added to `out`, and how a GPU launches the kernel.
  template <StencilOperand Out, StencilOperand In>
    requires(Out::axes == N && In::axes == N)
  void apply(Exec const& exec, Out const& out, In const& in,
             MatrixOptions const& options = {}) const {
    apply_onto(exec, out, in, detail::ascending<N>, options);
  }

  /// Like `apply`, for an output that lacks axes. The products are summed along those of them that
  /// `in` or the matrices have. If the ranks cut such an axis, the call is collective over the
  /// lattice and blocks, and every rank gets its box of the sum. It also throws unless `kept` has
  /// the matrices' axis.
  /// @param exec The execution space instance that runs the kernels.
  /// @param out A field or Window on `sub_lattice(kept)`.
  /// @param in The input. Of a Window, only the sites in its `box()` count along the summed axes.
  /// @param kept Axis i of the output is axis `kept[i]` of the lattice.
  /// @param options Whether the result is added to `out`, and how a GPU launches the kernel.
  template <StencilOperand Out, StencilOperand In>
    requires(Out::axes <= N && In::axes == N)
  void apply_onto(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
                  MatrixOptions const& options = {}) const {
    detail::require_matrix_operands<Exec, Entry, Out, In>();
    Kokkos::Profiling::ScopedRegion const region("latkit::AxisMatrices::apply");
    products_->apply(exec, detail::spread_array<N>(out, kept), detail::read_array(in), options);
  }

 private:
  using Products = detail::MatrixProducts<Entry, Exec>;

  std::shared_ptr<Products> products_;
};

/// Deduces the entries' type, the number of axes and the execution space from the arguments.
template <ExecutionSpace Exec, int N, StencilOperand F>
AxisMatrices(Exec, Lattice<N>, int, F, Coord<F::axes>, MatrixForm = {})
    -> AxisMatrices<std::remove_const_t<typename F::value_type>, N, Exec>;

}  // namespace latkit
