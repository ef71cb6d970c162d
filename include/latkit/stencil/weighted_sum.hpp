// Weighted sums over some axes onto the lattice of the others: velocity moments, time-slice sums.
#pragma once

#include <latkit/lattice/reductions.hpp>
#include <latkit/stencil/detail/axis_sums.hpp>
#include <latkit/stencil/detail/reproducible_sums.hpp>
#include <latkit/stencil/options.hpp>
#include <latkit/stencil/window.hpp>

namespace latkit {

/// Sums a field over some axes, in double. Collective; blocks; allocates only the first time.
/// Throws, alike on all ranks, if `out` has another lattice or other components.
/// @param exec The execution space instance that runs the kernels.
/// @param out A field on all sites of `sub_lattice(kept)`, with the components of `in`. Every rank
///   gets its box of it.
/// @param in The field to sum.
/// @param kept The axes that are not summed over.
/// @param update Whether the sums replace `out` or are added to it.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, NumericField Out, NumericField In>
void sum_onto(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
              Update update = Update::assign, LaunchShape const& launch = {}) {
  detail::sum_onto_axes(exec, out, in, kept, detail::UnitWeight(), update, launch);
}

/// Sums `weights` times `in` over some axes. Several weights give several sums in one pass.
/// Collective, and throws, as `sum_onto`; it also throws if the weights lack a site of `in`.
/// @param exec The execution space instance that runs the kernels.
/// @param out A field on all sites of `sub_lattice(kept)`. Its component `k * in.components() + c`
///   has component k of `weights` and component c of `in`.
/// @param in The field to sum.
/// @param kept The axes that are not summed over.
/// @param weights A field or Window on the lattice of `in`; see `broadcast` for weights that lack
///   axes.
/// @param update Whether the sums replace `out` or are added to it.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, NumericField Out, NumericField In, StencilOperand Weights>
  requires(Weights::axes == In::axes && Reaches<Exec, typename Weights::memory_space>)
void weighted_sum(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
                  Weights const& weights, Update update = Update::assign,
                  LaunchShape const& launch = {}) {
  auto const factors = window(weights);
  detail::check_weights(in, factors.shape());
  detail::sum_onto_axes(exec, out, in, kept, factors, update, launch);
}

/// Like `sum_onto` with `exec`, `out`, `in`, `kept` and `update`, but formed as `options` say. Each
/// reproducible sum has its own unit.
template <ExecutionSpace Exec, NumericField Out, NumericField In>
void sum_onto(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
              SumOptions const& options, Update update = Update::assign) {
  if (!options.reproducible) return sum_onto(exec, out, in, kept, update);
  detail::reproducible_sums(exec, out, in, kept, detail::UnitWeight(), update);
}

/// Like `weighted_sum` with `exec`, `out`, `in`, `kept`, `weights` and `update`, but formed as
/// `options` say. Each reproducible sum has its own unit.
template <ExecutionSpace Exec, NumericField Out, NumericField In, StencilOperand Weights>
  requires(Weights::axes == In::axes && Reaches<Exec, typename Weights::memory_space>)
void weighted_sum(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
                  Weights const& weights, SumOptions const& options,
                  Update update = Update::assign) {
  if (!options.reproducible) return weighted_sum(exec, out, in, kept, weights, update);
  auto const factors = window(weights);
  detail::check_weights(in, factors.shape());
  detail::reproducible_sums(exec, out, in, kept, factors, update);
}

}  // namespace latkit
