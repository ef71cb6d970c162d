// Weighted sums over some axes onto the lattice of the others: velocity moments, time-slice sums.
#pragma once

#include <latkit/lattice/reductions.hpp>
#include <latkit/stencil/detail/axis_sums.hpp>
#include <latkit/stencil/options.hpp>
#include <latkit/stencil/window.hpp>

namespace latkit {

/// Sums `in` over the axes that are not `kept`, in double. `out` is on `sub_lattice(kept)`, and
/// every rank gets its box of it. Collective; blocks; allocates only the first time. Throws, alike
/// on all ranks, if `out` has another lattice or other components.
template <ExecutionSpace Exec, NumericField Out, NumericField In>
void sum_onto(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
              Update update = Update::assign, LaunchShape const& launch = {}) {
  detail::sum_onto_axes(exec, out, in, kept, detail::UnitWeight(), update, launch);
}

/// The same for `weights` times `in`; see `broadcast` for weights that lack axes. Several weights
/// give several sums in one pass: component `k * in.components() + c` of `out` has component k of
/// `weights` and component c of `in`. Collective, and throws, as `sum_onto`.
template <ExecutionSpace Exec, NumericField Out, NumericField In, StencilOperand Weights>
  requires(Weights::axes == In::axes && Reaches<Exec, typename Weights::memory_space>)
void weighted_sum(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
                  Weights const& weights, Update update = Update::assign,
                  LaunchShape const& launch = {}) {
  auto const factors = window(weights);
  auto sites = detail::shape_on(in.lattice(), 1, {});
  sites.set_rows(in.parity(), 1, 1);
  detail::OperandCheck{"weighted_sum", In::axes, sites}.pointwise("the weight field",
                                                                  factors.shape());
  detail::sum_onto_axes(exec, out, in, kept, factors, update, launch);
}

}  // namespace latkit
