// The plaquette, the link trace and the Wilson action. All compute in double.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/launch_shape.hpp>
#include <latkit/gauge/detail/sum_plaquettes.hpp>
#include <latkit/gauge/links.hpp>

namespace latkit {

/// The mean of Re tr / colours over all plaquettes, which is 1 for unit links. None crosses an open
/// edge, and no bit depends on ranks or threads. Collective; blocks. Throws, locally, if the field
/// has not the components of links or the lattice has no plaquette.
/// @param exec The execution space instance that runs the kernels.
/// @param links The gauge field.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, LinkField U>
  requires Reaches<Exec, typename U::memory_space>
double plaquette(Exec const& exec, U const& links, LaunchShape const& launch = {}) {
  return detail::mean_plaquette(exec, links, false, launch);
}

/// The mean of Re tr / colours over all links. No bit depends on ranks or threads. Collective;
/// blocks. Throws, locally, if the field has not the components of links.
/// @param exec The execution space instance that runs the kernels.
/// @param links The gauge field.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, LinkField U>
  requires Reaches<Exec, typename U::memory_space>
double link_trace(Exec const& exec, U const& links, LaunchShape const& launch = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::link_trace");
  links.lattice().comm().check_call("link_trace", [&] { return detail::field_text(links); });
  detail::require_links("link_trace", links, U::colours);
  return detail::sum_over_sites(
             "latkit::gauge::traces", exec, links.lattice(),
             detail::SumTraces<AccessorOf<U>>{links.accessor(), U::colours, U::axes}, launch) /
         (static_cast<double>(links.lattice().volume()) * U::axes * U::colours);
}

/// The Wilson action: `beta` times the sum over all plaquettes of 1 - Re tr / colours. Collective,
/// blocks and throws as `plaquette`.
/// @param exec The execution space instance that runs the kernels.
/// @param links The gauge field.
/// @param beta The inverse coupling.
/// @param launch How a GPU launches the kernel.
template <ExecutionSpace Exec, LinkField U>
  requires Reaches<Exec, typename U::memory_space>
double wilson_action(Exec const& exec, U const& links, double beta,
                     LaunchShape const& launch = {}) {
  links.lattice().comm().check_call("wilson_action", [&] { return std::to_string(beta); });
  return beta * detail::count_plaquettes(links.lattice().extents(), links.lattice().periodic()) *
         (1 - plaquette(exec, links, launch));
}

}  // namespace latkit
