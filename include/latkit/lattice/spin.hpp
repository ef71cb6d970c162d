// Spinors and propagators between the gamma bases and index orders of other programs.
#pragma once

#include <latkit/lattice/conventions.hpp>
#include <latkit/lattice/detail/component_view.hpp>
#include <latkit/lattice/detail/overlap.hpp>
#include <latkit/lattice/detail/spin_kernels.hpp>
#include <vector>

namespace latkit {

/// Copies a spinor field into another gamma basis, computing in double. Component
/// `spin * colours + colour` is that spin and colour. Local; queued on `exec`. Throws if the fields
/// differ in lattice, parity or components, or unless those are 4 spins times some colours.
/// @param exec The execution space instance that runs the kernel.
/// @param out,to The result, which may be `in`, and its basis.
/// @param in,from The spinors and their basis. The precision and layout may differ from `out`'s.
template <ExecutionSpace Exec, ComplexField Out, ComplexField In>
  requires(Out::axes == In::axes) && Reaches<Exec, typename Out::memory_space> &&
          Reaches<Exec, typename In::memory_space>
void convert_spinor(Exec const& exec, Out const& out, GammaBasis to, In const& in,
                    GammaBasis from) {
  detail::require_same_shape("convert_spinor", out, in);
  if (in.components() % 4 != 0) {
    detail::fail_usage("convert_spinor: ", in.components(),
                       " components are not 4 spins times some colours");
  }
  int const colours = in.components() / 4;
  detail::SpinStrides const strides{.sink_spin = colours, .sink_colour = 1};
  detail::convert_spins<1>("latkit::convert_spinor::sites", exec, out, strides, in, strides,
                           detail::SpinRotation(to, from), colours);
}

/// Copies a propagator into another order of its indices and another gamma basis, computing in
/// double. Local; queued on `exec`. Throws if the fields differ in lattice or parity, unless they
/// have 144 components, or if the order is to change in place.
/// @param exec The execution space instance that runs the kernel.
/// @param out,to The result and its form. It may be `in` if the orders are the same.
/// @param in,from The propagator and its form. The precision and layout may differ from `out`'s.
template <ExecutionSpace Exec, ComplexField Out, ComplexField In>
  requires(Out::axes == In::axes) && Reaches<Exec, typename Out::memory_space> &&
          Reaches<Exec, typename In::memory_space>
void convert_propagator(Exec const& exec, Out const& out, PropagatorForm const& to, In const& in,
                        PropagatorForm const& from) {
  detail::require_same_shape("convert_propagator", out, in);
  detail::require_propagator("convert_propagator", in);
  if (to.order != from.order) detail::require_no_overlap("convert_propagator", out, in);
  detail::convert_spins<4>("latkit::convert_propagator::sites", exec, out,
                           detail::strides_of(to.order), in, detail::strides_of(from.order),
                           detail::SpinRotation(to.basis, from.basis), 3);
}

/// The spinor field that a propagator holds for one source, as a WrappedField in its memory. Its
/// component `3 * spin + colour` is that of the sink. Local. Throws unless the propagator has 144
/// components and the source exists.
/// @param propagator In any layout.
/// @param order That of its components.
/// @param spin,colour Of the source: from 0 to 3, and from 0 to 2.
template <ComplexField F>
FieldLike auto propagator_column(F const& propagator, PropagatorOrder order, int spin, int colour) {
  detail::require_propagator("propagator_column", propagator);
  if (spin < 0 || spin > 3 || colour < 0 || colour > 2) {
    detail::fail_usage("propagator_column: no source has spin ", spin, " and colour ", colour);
  }
  return detail::component_view(propagator, 12,
                                detail::PickColumn{detail::strides_of(order), spin, colour});
}

/// All 12 columns of `propagator`, whose components are in `order`, as a std::vector of fields in
/// its memory. Number `3 * spin + colour` is that source's. Local. Throws unless the propagator has
/// 144 components.
template <ComplexField F>
FieldRange auto propagator_columns(F const& propagator, PropagatorOrder order) {
  std::vector<decltype(propagator_column(propagator, order, 0, 0))> columns;
  columns.reserve(12);
  for (int source = 0; source < 12; ++source) {
    columns.push_back(propagator_column(propagator, order, source / 3, source % 3));
  }
  return columns;
}

}  // namespace latkit
