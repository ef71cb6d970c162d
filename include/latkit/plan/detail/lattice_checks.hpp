// Whether lattices, fields and communicators fit each other.
#pragma once

#include <mpi.h>

#include <latkit/core/hash.hpp>
#include <latkit/lattice/lattice.hpp>

namespace latkit::detail {

/// Identifies which sites a rank's rows stand for; never 0.
template <int N>
std::uint64_t site_signature(Lattice<N> const& lattice, Parity parity) {
  return digest(lattice.extents(), lattice.checkerboard(), lattice.local_box(), parity) | 1;
}

/// Collective. Lattices from `with_decomposition` share their ranks, but not their boxes.
template <int N>
void require_same_boxes(Lattice<N> const& lattice) {
  lattice.comm().require_same(digest(cuts_text(lattice.decomposition()), lattice.checkerboard()),
                              "the lattice or its decomposition");
}

/// Throws unless the two hold the same processes, in any order.
inline void require_same_processes(Communicator const& a, Communicator const& b) {
  int relation = MPI_UNEQUAL;
  check_mpi(MPI_Comm_compare(a.handle(), b.handle(), &relation));
  if (relation == MPI_UNEQUAL) fail_usage("the two lattices are not on the same processes");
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

template <int N>
void require_site(Lattice<N> const& lattice, Parity parity, Coord<N> const& point) {
  auto const sites = lattice.global_sites(parity);
  if (!sites.box().contains(point) || !sites.selects(point)) {
    fail_usage(to_string(point), " is not among ", to_string(parity), " sites of the lattice ",
               to_string(lattice.extents()));
  }
}

}  // namespace latkit::detail
