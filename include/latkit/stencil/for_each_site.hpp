// Stencils that are the caller's own device functor.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/stencil/detail/functor_kernel.hpp>
#include <latkit/stencil/neighbours.hpp>
#include <latkit/stencil/options.hpp>
#include <latkit/stencil/window.hpp>
#include <utility>

namespace latkit {

/// A StencilOperand, or the result of `around`, with `N` axes.
template <class F, int N>
concept SiteOperand = requires(F const& field) { detail::site_operand(field); } && F::axes == N;

/// Calls a device functor for each of this rank's sites of an output. Local; queued on `exec`.
/// Throws, alike on all ranks, if an operand has another lattice or parity, if a reach exceeds the
/// ghosts, or if a marked operand aliases a writable one.
/// @param exec The execution space instance that runs the kernels.
/// @param part Which sites are visited. The interior is where no marked operand's reach meets a
///   ghost.
/// @param functor It gets one argument for each operand, `out` first: a Site for a plain one, and
///   Neighbours for one that `around` marks.
/// @param out The field or Window whose sites are visited.
/// @param others Further operands. Ghosts are read as they are.
template <ExecutionSpace Exec, class Functor, StencilOperand Out, SiteOperand<Out::axes>... Others>
void for_each_site(Exec const& exec, Part part, Functor const& functor, Out const& out,
                   Others const&... others) {
  static_assert(Reaches<Exec, typename Out::memory_space> &&
                    (Reaches<Exec, typename Others::memory_space> && ...),
                "latkit::for_each_site: the execution space cannot reach an operand");
  Kokkos::Profiling::ScopedRegion const region("latkit::for_each_site");
  detail::launch_functor<Out::axes>(exec, part, functor, std::index_sequence_for<Out, Others...>(),
                                    window(out), detail::site_operand(others)...);
}

/// Calls `functor` for all sites of `out`, with the further operands `others`. Local and queued on
/// `exec`, and throws, as the form with a Part.
template <ExecutionSpace Exec, class Functor, StencilOperand Out, SiteOperand<Out::axes>... Others>
  requires(!std::same_as<Functor, Part>)
void for_each_site(Exec const& exec, Functor const& functor, Out const& out,
                   Others const&... others) {
  for_each_site(exec, Part::all, functor, out, others...);
}

}  // namespace latkit
