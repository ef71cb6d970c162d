// Plans from boxes and from lists of coordinates.
#pragma once

#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/copy_plan.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <vector>

namespace latkit {

/// A plan that copies a box of a field to any place of another. It has no table of sites.
/// Collective; blocks. Throws on all ranks if a box leaves its lattice.
/// @param exec The instance that uploads the tables.
/// @param to The destination's lattice, on the same processes as `from`, in any order.
/// @param origin Where the box's first point goes.
/// @param from The source's lattice.
/// @param box What is copied, in the source's global coordinates.
/// @param parity The source's. An odd displacement gives the destination the other one.
/// @param options How the messages travel.
template <ExecutionSpace Exec, int N>
CopyPlan<Exec> box_plan(Exec const& exec, Lattice<N> const& to, Coord<N> const& origin,
                        Lattice<N> const& from, Box<N> const& box, Parity parity = Parity::all,
                        PlanOptions const& options = {}) {
  Communicator const& comm = from.comm();
  comm.check_call("box_plan", [&] {
    return detail::concat("to", detail::cuts_text(to.decomposition()), " from",
                          detail::cuts_text(from.decomposition()));
  });
  detail::agree_on_plan(comm, "CopyPlan", detail::digest(origin, box, parity), options);
  detail::OperandShape destination;
  detail::OperandShape source;
  auto const route = detail::negotiate<detail::Patch>(comm, options, [&] {
    detail::require_same_processes(comm, to.comm());
    detail::require_inside(from, box);
    detail::require_inside(to, {origin, box.extents});
    Coord<N> const shift = origin - box.origin;
    Parity to_parity = parity;
    if (parity != Parity::all) {
      if (to.checkerboard() != from.checkerboard()) {
        detail::fail_usage("the two lattices have different checkerboard axes");
      }
      to_parity = from.global_sites(parity).selects(shift) ? Parity::even : Parity::odd;
    }
    destination = detail::OperandShape::of(to, to_parity);
    source = detail::OperandShape::of(from, parity);
    Box<N> const wanted =
        intersect(box, Box<N>{to.local_box().origin - shift, to.local_box().extents});
    detail::WideLattice const wide(from);
    std::vector<detail::Patch> patches;
    detail::fetch_box(patches, wide, parity, detail::widen_box(wanted),
                      wide.sites_in(detail::widen_box(to.local_box()), to_parity),
                      detail::widen_coord(shift));
    return patches;
  });
  return {std::make_shared<detail::Plan<Exec>>(exec, comm, route, options), destination, source};
}

/// A plan that copies listed sites of any rank to listed sites of this rank. Collective; blocks.
/// Throws on all ranks if a point is no site of its field, or a destination is another rank's or
/// repeats.
/// @param exec The instance that uploads the tables.
/// @param to, to_parity The destination's lattice and parity.
/// @param to_points Global points that this rank owns.
/// @param from, from_parity The source's lattice, on the same processes, and its parity.
/// @param from_points For each of `to_points`, the global point whose value it gets.
/// @param options How the messages travel.
template <ExecutionSpace Exec, int M, int N>
CopyPlan<Exec> site_plan(Exec const& exec, Lattice<M> const& to, Parity to_parity,
                         detail::Points<M> to_points, Lattice<N> const& from, Parity from_parity,
                         detail::Points<N> from_points, PlanOptions const& options = {}) {
  std::vector<CopyRun> runs;
  detail::OperandShape destination;
  detail::OperandShape source;
  from.comm().check_call("site_plan", [&] {
    return detail::concat("to ", to_string(to_parity), " from ", to_string(from_parity));
  });
  from.comm().collectively([&] {
    detail::require_same_processes(from.comm(), to.comm());
    if (to_points.size() != from_points.size()) {
      detail::fail_usage("site_plan: ", to_points.size(), " destinations for ", from_points.size(),
                         " sources");
    }
    destination = detail::OperandShape::of(to, to_parity);
    source = detail::OperandShape::of(from, from_parity);
    auto const mine = to.local_sites(to_parity);
    runs = detail::runs_from_points(from, from_parity, from_points, [&](std::size_t i) {
      detail::require_site(to, to_parity, to_points[i]);
      if (!mine.box().contains(to_points[i])) {
        detail::fail_usage("site_plan: rank ", to.comm().rank(), " does not own the destination ",
                           to_string(to_points[i]));
      }
      return mine.index(to_points[i]);
    });
  });
  return {exec, from.comm(), destination, source, std::move(runs), options};
}

/// A plan that copies listed sites of any rank to the rows of this rank's buffer. Its `reversed()`
/// scatters. Collective; blocks. Throws on all ranks if a point is no site of that parity.
/// @param exec The instance that uploads the tables.
/// @param lattice, parity Those of the source.
/// @param points Global points; row i gets the site at `points[i]`.
/// @param options How the messages travel.
template <ExecutionSpace Exec, int N>
CopyPlan<Exec> gather_plan(Exec const& exec, Lattice<N> const& lattice, Parity parity,
                           detail::Points<N> points, PlanOptions const& options = {}) {
  std::vector<CopyRun> runs;
  detail::OperandShape source;
  lattice.comm().check_call("gather_plan", [&] { return to_string(parity); });
  lattice.comm().collectively([&] {
    source = detail::OperandShape::of(lattice, parity);
    runs = detail::runs_from_points(lattice, parity, points,
                                    [](std::size_t i) { return static_cast<std::int64_t>(i); });
  });
  return {exec,   lattice.comm(),  detail::OperandShape{std::ssize(points)},
          source, std::move(runs), options};
}

}  // namespace latkit
