// Shifts that carry a field along the links.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/launch_shape.hpp>
#include <latkit/gauge/detail/apply_links.hpp>
#include <latkit/gauge/detail/neighbours.hpp>
#include <latkit/gauge/links.hpp>
#include <latkit/plan/shift.hpp>
#include <optional>

namespace latkit {

/// How `covariant_shift` treats the edges and the components. All ranks pass the same options.
struct CovariantShiftOptions {
  /// What comes from beyond the edge: periodic, with any phase, or open.
  Boundary boundary = {};
  /// How many components lie between one colour and the next: 1 for vectors and for spinors with
  /// colour fastest, the number of colours for matrices, 4 for spinors with spin fastest.
  int colour_stride = 1;
  /// How the shift's messages travel.
  PlanOptions plan = {};
  /// How a GPU launches the kernel that applies the links.
  LaunchShape launch = {};
};

/// Shifts a field by one site, and carries it along the links. Collective; blocks for the messages,
/// and queues the rest on `exec`. Throws, locally, as `cshift` does and if the fields do not fit
/// the links.
/// @param exec The execution space instance that runs the kernels.
/// @param out The result. It must not alias the links.
/// @param links The links U.
/// @param in The field to shift. It and `out` may hold one parity each, and may have further axes
///   after those of the links, as a domain-wall field has over `lattice.sub_lattice`.
/// @param mu The axis to shift along.
/// @param step With 1, out(x) = U_mu(x) in(x + mu); with -1, out(x) = U_mu(x - mu)^+ in(x - mu),
///   where ^+ is the adjoint.
/// @param options The boundary, and where the colours lie among the components.
template <ExecutionSpace Exec, ComplexField Out, LinkField U, ComplexField In>
  requires(Out::axes >= U::axes && Reaches<Exec, typename U::memory_space>)
void covariant_shift(Exec const& exec, Out const& out, U const& links, In const& in, int mu,
                     int step, CovariantShiftOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::covariant_shift");
  in.lattice().comm().check_call("covariant_shift", [&] {
    return detail::concat("mu ", mu, ", step ", step, ", colour_stride ", options.colour_stride,
                          ", links of ", detail::field_text(links));
  });
  detail::require_links("covariant_shift", links, U::colours);
  detail::require_no_overlap("covariant_shift", out, links);
  if (mu < 0 || mu >= U::axes || (step != 1 && step != -1)) {
    detail::fail_usage("covariant_shift: no link leads by ", step, " along axis ", mu);
  }
  if (auto const kind = options.boundary.kind(); kind != Boundary::Kind::lattice &&
                                                 kind != Boundary::Kind::periodic &&
                                                 kind != Boundary::Kind::open) {
    detail::fail_usage("covariant_shift: the boundary must be periodic or open");
  }
  if (options.colour_stride < 1 ||
      out.components() % (std::int64_t{U::colours} * options.colour_stride) != 0) {
    detail::fail_usage("covariant_shift: ", out.components(), " components do not hold ",
                       U::colours, " colours at a stride of ", options.colour_stride);
  }
  if (!detail::lies_over(out.lattice(), links.lattice())) {
    detail::fail_usage("covariant_shift: the field (", detail::describe(out),
                       ") does not start with the axes and boxes of the links (",
                       detail::describe(links), ")");
  }
  cshift(exec, out, in, mu, step, {options.boundary, options.plan});
  std::optional<detail::GatheredLinks<Exec, U>> behind;
  if (step < 0) behind.emplace(exec, links, detail::Reach{detail::Reach::Kind::one_back, mu, 1});
  auto const sites = out.lattice().local_sites(out.parity());
  detail::for_each_item(
      "latkit::gauge::apply_links", exec, sites.size(),
      detail::ApplyLinks<detail::LinkReaderOf<Exec, U>, AccessorOf<Out>, Out::axes, U::axes>{
          behind ? behind->reader : detail::own_links<Exec>(links), out.accessor(), sites,
          links.lattice().local_box(), mu, step < 0, out.components(), options.colour_stride},
      options.launch);
}

}  // namespace latkit
