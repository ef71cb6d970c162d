// Staples and the Wilson gauge force, each in one kernel.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/launch_shape.hpp>
#include <latkit/gauge/detail/sum_staples.hpp>
#include <latkit/gauge/links.hpp>
#include <optional>

namespace latkit {

/// The sum of the staples of each link of one direction. With ^+ for the adjoint, out(x) is the sum
/// over nu != mu of U_nu(x+mu) U_mu(x+nu)^+ U_nu(x)^+ and U_nu(x+mu-nu)^+ U_mu(x-nu)^+ U_nu(x-nu).
/// Collective; blocks for the neighbours' links, and queues the rest on `exec`. Throws, locally, if
/// the fields do not fit each other or `out` aliases the links.
/// @param exec The execution space instance that runs the kernels.
/// @param out One matrix a site, on all sites or one parity.
/// @param links The links U.
/// @param mu The direction of the links whose staples are summed.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, ComplexField Out, LinkField U>
void staple(Exec const& exec, Out const& out, U const& links, int mu,
            LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::staple");
  detail::sum_staples("staple", exec, out, links, mu, 1, std::nullopt, launch);
}

/// The staples of every direction at once. Collective, and throws, as `staple`.
/// @param exec The execution space instance that runs the kernels.
/// @param out One matrix for each site and direction, laid out as links are.
/// @param links The links U.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, ComplexField Out, LinkField U>
void staples(Exec const& exec, Out const& out, U const& links, LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::staples");
  detail::sum_staples("staples", exec, out, links, 0, U::axes, std::nullopt, launch);
}

/// The force of the Wilson action. F_mu(x) is beta / (2 colours) times the traceless anti-Hermitian
/// part of U_mu(x) S_mu(x), where S is the staple. Under U -> exp(t X) U, `wilson_action` changes
/// at the rate 2 Re tr(X^+ F), summed over all links. Collective, and throws, as `staple`.
/// @param exec The execution space instance that runs the kernels.
/// @param force Gets F, laid out as links are.
/// @param links The links U.
/// @param beta The inverse coupling.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, ComplexField Out, LinkField U>
void wilson_force(Exec const& exec, Out const& force, U const& links, double beta,
                  LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::wilson_force");
  detail::sum_staples("wilson_force", exec, force, links, 0, U::axes, beta / (2 * U::colours),
                      launch);
}

}  // namespace latkit
