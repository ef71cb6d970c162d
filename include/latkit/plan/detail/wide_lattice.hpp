// Lattices and points with all six axes, for host code that need not be a template.
#pragma once

#include <algorithm>
#include <latkit/lattice/lattice.hpp>

namespace latkit::detail {

using WideCoord = Coord<max_axes>;
using WideBox = Box<max_axes>;

template <int N>
WideCoord widen_coord(Coord<N> const& point, int rest = 0) {
  auto wide = WideCoord::filled(rest);
  for (int axis = 0; axis < N; ++axis) wide[axis] = point[axis];
  return wide;
}

template <int N>
WideBox widen_box(Box<N> const& box) {
  return {widen_coord(box.origin), widen_coord(box.extents, 1)};
}

/// A lattice with further axes of extent 1.
struct WideLattice {
  Communicator comm;
  int axes;
  WideCoord extents;
  WideCoord checkerboard;
  WideCoord periodic;
  Decomposition<max_axes> decomposition;

  template <int N>
  explicit WideLattice(Lattice<N> const& lattice)
      : comm(lattice.comm()),
        axes(N),
        extents(widen_coord(lattice.extents(), 1)),
        checkerboard(widen_coord(lattice.checkerboard())),
        periodic(widen_coord(lattice.periodic(), 1)) {
    Decomposition<max_axes>::Cuts cuts;
    cuts.fill({0, 1});
    std::copy_n(lattice.decomposition().cuts().begin(), N, cuts.begin());
    decomposition = {cuts, widen_coord(lattice.decomposition().rank_strides(), 1)};
  }

  WideBox local_box() const { return decomposition.box(comm.rank()); }

  /// The numbering of the sites of `parity` in `box`.
  SiteIndexer<max_axes> sites_in(WideBox const& box, Parity parity) const {
    return {box, checkerboard, parity};
  }
};

}  // namespace latkit::detail
