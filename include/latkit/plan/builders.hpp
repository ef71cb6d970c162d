// Plans from boxes and from lists of coordinates.
#pragma once

#include <mpi.h>

#include <latkit/core/hash.hpp>
#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/copy_plan.hpp>
#include <span>
#include <type_traits>
#include <vector>

namespace latkit {
namespace detail {

/// Throws unless the two hold the same processes, in any order.
inline void require_same_processes(Communicator const& a, Communicator const& b) {
  int relation = MPI_UNEQUAL;
  check_mpi(MPI_Comm_compare(a.handle(), b.handle(), &relation));
  if (relation == MPI_UNEQUAL) fail_usage("the two lattices are not on the same processes");
}

/// The numbers in `to` of processes that have `ranks` in `from`.
inline std::vector<int> translate_ranks(Communicator const& to, Communicator const& from,
                                        std::vector<int> const& ranks) {
  if (to.handle() == from.handle() || ranks.empty()) return ranks;
  MPI_Group to_group = MPI_GROUP_NULL;
  MPI_Group from_group = MPI_GROUP_NULL;
  check_mpi(MPI_Comm_group(to.handle(), &to_group));
  check_mpi(MPI_Comm_group(from.handle(), &from_group));
  std::vector<int> translated(ranks.size());
  check_mpi(MPI_Group_translate_ranks(from_group, static_cast<int>(ranks.size()), ranks.data(),
                                      to_group, translated.data()));
  check_mpi(MPI_Group_free(&to_group));
  check_mpi(MPI_Group_free(&from_group));
  return translated;
}

template <int N>
void require_inside(Lattice<N> const& lattice, Box<N> const& box) {
  for (int axis = 0; axis < N; ++axis) {
    if (box.origin[axis] < 0 || box.extents[axis] < 0 ||
        box.extents[axis] > lattice.extents()[axis] - box.origin[axis]) {
      fail_usage("the box of ", to_string(box.extents), " at ", to_string(box.origin),
                 " leaves the lattice ", to_string(lattice.extents()));
    }
  }
}

/// This rank's part of `box` on `own`, split by who owns the points at `+ offset` on `other`.
template <int N>
RouteEnd box_end(Communicator const& comm, Lattice<N> const& own, Parity parity, Box<N> const& box,
                 Lattice<N> const& other, Coord<N> const& offset) {
  RouteEnd end(own, parity);
  Box<N> const mine = intersect(box, own.local_box());
  auto const owners = other.decomposition().owners({mine.origin + offset, mine.extents});
  auto const peers = translate_ranks(comm, other.comm(), owners);
  for (std::size_t i = 0; i < owners.size(); ++i) {
    Box<N> const theirs = other.decomposition().box(owners[i]);
    end.add(peers[i], comm.rank(),
            widen_axes(intersect(mine, Box<N>{theirs.origin - offset, theirs.extents}),
                       own.checkerboard(), parity));
  }
  return end;
}

template <int N>
void require_site(Lattice<N> const& lattice, Parity parity, Coord<N> const& point) {
  auto const sites = lattice.global_sites(parity);
  if (!sites.box().contains(point) || !sites.selects(point)) {
    fail_usage(to_string(point), " is not among ", to_string(parity), " sites of the lattice ",
               to_string(lattice.extents()));
  }
}

/// The runs that bring the site at `points[i]` to row `row_of(i)`; peers are ranks of `lattice`.
template <int N, class RowOf>
std::vector<CopyRun> runs_from_points(Lattice<N> const& lattice, Parity parity,
                                      std::span<Coord<N> const> points, RowOf const& row_of) {
  std::vector<CopyRun> runs;
  SiteIndexer<N> owner_sites;
  int owner = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    require_site(lattice, parity, points[i]);
    if (!owner_sites.box().contains(points[i])) {
      owner = lattice.decomposition().owner(points[i]);
      owner_sites = lattice.sites_in(lattice.decomposition().box(owner), parity);
    }
    CopyRun const next{owner, owner_sites.index(points[i]), row_of(i), 1};
    if (!runs.empty() && runs.back().peer == owner &&
        runs.back().source + runs.back().length == next.source &&
        runs.back().destination + runs.back().length == next.destination) {
      ++runs.back().length;
    } else {
      runs.push_back(next);
    }
  }
  return runs;
}

template <int N>
using Points = std::type_identity_t<std::span<Coord<N> const>>;

}  // namespace detail

/// Copies `box` of a field on `from` to the box at `origin` of a field on `to`. `parity` is the
/// source's; an odd displacement gives the destination the other one. The plan has no table of
/// sites. Collective; blocks. Throws on all ranks if a box leaves its lattice.
template <ExecutionSpace Exec, int N>
CopyPlan<Exec> box_plan(Exec const& exec, Lattice<N> const& to, Coord<N> const& origin,
                        Lattice<N> const& from, Box<N> const& box, Parity parity = Parity::all,
                        PlanOptions const& options = {}) {
  Communicator const& comm = from.comm();
  comm.check_call("box_plan", [&] {
    return detail::concat("to", detail::cuts_text(to.decomposition()), " from",
                          detail::cuts_text(from.decomposition()));
  });
  detail::Route route;
  comm.collectively([&] {
    detail::require_same_processes(comm, to.comm());
    detail::require_inside(from, box);
    detail::require_inside(to, {origin, box.extents});
    Coord<N> const offset = origin - box.origin;
    Parity to_parity = parity;
    if (parity != Parity::all) {
      if (to.checkerboard() != from.checkerboard()) {
        detail::fail_usage("the two lattices have different checkerboard axes");
      }
      to_parity = from.global_sites(parity).selects(offset) ? Parity::even : Parity::odd;
    }
    route.source = detail::box_end(comm, from, parity, box, to, offset);
    route.destination =
        detail::box_end(comm, to, to_parity, {origin, box.extents}, from, box.origin - origin);
  });
  comm.require_same(detail::digest(origin, box, parity), "a plan's box or parity");
  return {exec, comm, route, options};
}

/// Copies the site at `from_points[i]`, on any rank, to this rank's site at `to_points[i]`.
/// Collective; blocks. Throws on all ranks if a point is no site of its field, or a destination is
/// another rank's or repeats.
template <ExecutionSpace Exec, int M, int N>
CopyPlan<Exec> site_plan(Exec const& exec, Lattice<M> const& to, Parity to_parity,
                         detail::Points<M> to_points, Lattice<N> const& from, Parity from_parity,
                         detail::Points<N> from_points, PlanOptions const& options = {}) {
  std::vector<CopyRun> runs;
  detail::RouteEnd destination;
  detail::RouteEnd source;
  from.comm().check_call("site_plan", [&] {
    return detail::concat("to ", to_string(to_parity), " from ", to_string(from_parity));
  });
  from.comm().collectively([&] {
    detail::require_same_processes(from.comm(), to.comm());
    if (to_points.size() != from_points.size()) {
      detail::fail_usage("site_plan: ", to_points.size(), " destinations for ", from_points.size(),
                         " sources");
    }
    destination = {to, to_parity};
    source = {from, from_parity};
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
  return {exec, from.comm(),
          detail::route_from_runs(from.comm(), destination, source, std::move(runs), options),
          options};
}

/// Copies the site at `points[i]`, on any rank, to row i of this rank's buffer. Its `reversed()`
/// scatters. Collective; blocks. Throws on all ranks if a point is no site of that parity.
template <ExecutionSpace Exec, int N>
CopyPlan<Exec> gather_plan(Exec const& exec, Lattice<N> const& lattice, Parity parity,
                           detail::Points<N> points, PlanOptions const& options = {}) {
  std::vector<CopyRun> runs;
  detail::RouteEnd source;
  lattice.comm().check_call("gather_plan", [&] { return to_string(parity); });
  lattice.comm().collectively([&] {
    source = {lattice, parity};
    runs = detail::runs_from_points(lattice, parity, points,
                                    [](std::size_t i) { return static_cast<std::int64_t>(i); });
  });
  return {exec, lattice.comm(),
          detail::route_from_runs(lattice.comm(), detail::RouteEnd(std::ssize(points)), source,
                                  std::move(runs), options),
          options};
}

}  // namespace latkit
