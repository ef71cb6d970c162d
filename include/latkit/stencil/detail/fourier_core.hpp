// What a FourierPlan shares among its copies, and what it checks of its operands.
#pragma once

#include <latkit/core/detail/complex.hpp>
#include <latkit/stencil/detail/fourier_engine.hpp>
#include <latkit/stencil/detail/operands.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <span>

namespace latkit::detail {

/// A Window without its types.
template <class Real>
struct FourierOperand {
  Real* data;
  WindowShape shape;
  int parts;

  template <class T, int N, class Memory>
  explicit FourierOperand(Window<T, N, Memory> const& field)
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): inputs are only read
      : data(reinterpret_cast<Real*>(const_cast<std::remove_const_t<T>*>(field.data()))),
        shape(field.shape()),
        parts(parts_of<T>) {}

  FourierArray<Real> within(WideBox const& box) const {
    FourierArray<Real> array{.data = data,
                             .box = box,
                             .component_stride = shape.addressing.component_stride * parts,
                             .components = shape.components,
                             .parts = parts};
    if (box.volume() > 0) array.data += shape.addressing.position(box.origin) * parts;
    for (int axis = 0; axis < max_axes; ++axis) {
      array.strides[axis] = shape.addressing.strides[axis] * parts;
    }
    return array;
  }

  /// Each element of one is that of the other, so a line can be replaced after it has been read.
  bool coincides_with(FourierOperand const& other) const {
    Addressing const& a = shape.addressing;
    Addressing const& b = other.shape.addressing;
    return data == other.data && parts == other.parts && a.origin == b.origin &&
           a.component_stride == b.component_stride && std::ranges::equal(a.strides, b.strides);
  }
};

/// It holds neither lattice, so that one of them can keep it in its cache.
template <std::floating_point Real, ExecutionSpace Exec>
class FourierCore {
 public:
  using Operand = FourierOperand<Real>;

  /// Collective.
  template <int N>
  FourierCore(Exec const& exec, Lattice<N> const& grid, Lattice<N> const& modes,
              std::vector<int> const& axes, bool is_real, FourierOptions const& options)
      : comm_(grid.comm()), axes_(N), grid_(shape_on(grid, 1, {})), modes_(shape_on(modes, 1, {})) {
    start(exec, WideLattice(grid), WideLattice(modes), axes, is_real, options);
  }

  bool is_local() const { return is_local_; }

  void transform(Exec const& exec, Operand const& out, Operand const& in, bool is_forward) const {
    if (out.shape.components != in.shape.components) {
      fail_usage("FourierPlan: the output has ", out.shape.components,
                 " components, but the input ", in.shape.components);
    }
    check_call(is_forward ? "FourierPlan::forward" : "FourierPlan::backward", out);
    auto const to = checked_output(out, is_forward ? modes_ : grid_);
    engine().transform(exec, to, checked_input(in, is_forward ? grid_ : modes_, out), is_forward);
  }

  /// `arrays` has room for one for each input.
  void pointwise(Exec const& exec, Operand const& out, std::span<Operand const> inputs,
                 std::span<FourierArray<Real>> arrays,
                 FunctionRef<void(GridLines<Real> const&)> on_grid) const {
    check_call("FourierPlan::pointwise", out);
    auto const to = checked_output(out, modes_);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      arrays[i] = checked_input(inputs[i], modes_, out);
    }
    engine().pointwise(exec, to, arrays, on_grid);
  }

 private:
  using Engine = FourierEngine<Real, Exec>;

  void start(Exec const& exec, WideLattice const& grid, WideLattice const& modes,
             std::vector<int> const& axes, bool is_real, FourierOptions const& options) {
    if (!BatchedFft<Real, Exec>::is_available) {
      fail_usage("FourierPlan: this program was built without ", fft_requirement<Exec>());
    }
    comm_.require_same(digest(axes, is_real, sizeof(Real), options.scaling, grid.extents,
                              modes.extents, grid_.cuts, modes_.cuts),
                       "the lattices, axes or options of a FourierPlan");
    int relation = MPI_UNEQUAL;
    check_mpi(MPI_Comm_compare(comm_.handle(), modes.comm.handle(), &relation));
    if (relation != MPI_IDENT && relation != MPI_CONGRUENT) {
      fail_usage("FourierPlan: the grid and the modes need the same ranks, in the same order");
    }
    FourierRoute const route = fourier_route(grid, modes, axes, is_real, options.scaling);
    engine_.get() = std::make_unique<Engine>(exec, comm_, route, is_real, options);
    is_local_ = engine().is_local();
  }

  Engine& engine() const { return *engine_.get(); }

  void check_call(std::string_view name, Operand const& out) const {
    if (is_local_) return;
    comm_.check_call(name, [&] { return concat(out.shape.components, " components"); });
  }

  /// The sites of `lattice` that belong to those of the output.
  WindowShape matching(WindowShape lattice, WindowShape const& out) const {
    WideCoord const transformed = engine().transformed();
    for (int axis = 0; is_local_ && axis < max_axes; ++axis) {
      if (transformed[axis] != 0) continue;
      lattice.box.origin[axis] = out.box.origin[axis];
      lattice.box.extents[axis] = out.box.extents[axis];
    }
    if (is_local_ && out.box.volume() == 0) lattice.box = {};
    return lattice;
  }

  FourierArray<Real> checked_output(Operand const& out, WindowShape const& lattice) const {
    WindowShape const sites = matching(lattice, out.shape);
    OperandCheck{"FourierPlan", axes_, out.shape}.output();
    OperandCheck{"FourierPlan", axes_, sites}.pointwise("the output", out.shape);
    if (sites.box.volume() != out.shape.box.volume()) {
      fail_usage(
          "FourierPlan: the output's box must span ",
          is_local_ ? "the transformed axes" : "this rank's, since the ranks exchange sites");
    }
    return out.within(sites.box);
  }

  FourierArray<Real> checked_input(Operand const& in, WindowShape const& lattice,
                                   Operand const& out) const {
    WindowShape const sites = matching(lattice, out.shape);
    OperandCheck const check{"FourierPlan", axes_, sites};
    check.pointwise("an input", in.shape);
    if (!in.coincides_with(out)) check.apart("an input", in.shape, out.shape);
    return in.within(sites.box);
  }

  Communicator comm_;
  int axes_;
  WindowShape grid_;
  WindowShape modes_;
  bool is_local_ = true;
  UntilFinalize<std::unique_ptr<Engine>> engine_;
};

}  // namespace latkit::detail
