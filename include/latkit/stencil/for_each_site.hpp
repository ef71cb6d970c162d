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

/// Calls the device functor for each of `out`'s sites in `part`, with one argument for each
/// operand: a `Site` for a plain one, and `Neighbours` for one that `around` marks. Local; queued
/// on `exec`. Throws, alike on all ranks, if an operand has another lattice or parity, if a reach
/// exceeds the ghosts, or if a marked operand aliases a writable one.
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

/// The same for all of `out`'s sites. Local, and throws as that does.
template <ExecutionSpace Exec, class Functor, StencilOperand Out, SiteOperand<Out::axes>... Others>
  requires(!std::same_as<Functor, Part>)
void for_each_site(Exec const& exec, Functor const& functor, Out const& out,
                   Others const&... others) {
  for_each_site(exec, Part::all, functor, out, others...);
}

}  // namespace latkit
