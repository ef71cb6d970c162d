// Ready-made site maps, and the accessor of strided memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/lattice/concepts.hpp>
#include <latkit/lattice/detail/element_access.hpp>
#include <latkit/lattice/detail/field_checks.hpp>
#include <latkit/lattice/lattice.hpp>
#include <type_traits>

namespace latkit {

/// The site map in which row i holds site i. Its members are local, and throw nothing.
struct SameOrder {
  /// The row of `site`, which is that number itself.
  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const { return site; }
  /// Always true; it lets kernels treat the rows as a plain array.
  KOKKOS_FUNCTION static bool is_identity() { return true; }
};

/// The site map of an array that has ghosts: further sites on both sides of each axis, for copies
/// of the neighbours' values. Its members are local, and only the constructor throws.
template <int N>
class PaddedOrder {
 public:
  /// The rows of this rank's sites of `parity` on `lattice`, with `ghosts` more sites on both sides
  /// of each axis. Throws unless each width is from 0 to 2^28, or if the lattice has no such
  /// parity.
  PaddedOrder(Lattice<N> const& lattice, Parity parity, Coord<N> const& ghosts)
      : interior_(lattice.local_sites(parity)),
        padded_(lattice.local_sites(parity)),
        ghosts_(ghosts),
        identity_(ghosts == Coord<N>{}) {
    for (int axis = 0; axis < N; ++axis) {
      if (ghosts[axis] < 0 || ghosts[axis] > max_extent / 2) {
        detail::fail_usage("the ghost widths ", to_string(ghosts), " must be from 0 to 2^28");
      }
    }
    Box<N> const& own = lattice.local_box();
    Box<N> const box{own.origin - ghosts, own.extents + ghosts + ghosts};
    if (!detail::checked_volume(box.extents)) {
      detail::fail_usage("the ghost widths ", to_string(ghosts), " give more than 2^60 sites");
    }
    if (own.volume() > 0) padded_ = lattice.sites_in(box, parity);
  }

  /// The row of the local site with number `site`.
  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const {
    return is_identity() ? site : padded_.index(interior_.point(site));
  }
  /// Whether there are no ghosts, so that row i holds site i.
  KOKKOS_FUNCTION bool is_identity() const { return identity_ != 0; }

  /// The numbering of all rows. A ghost's coordinates run on past the edge of the lattice.
  KOKKOS_FUNCTION SiteIndexer<N> const& rows() const { return padded_; }
  /// The ghost sites on each side of each axis.
  KOKKOS_FUNCTION Coord<N> const& ghosts() const { return ghosts_; }

 private:
  detail::SiteLocator<N> interior_;
  SiteIndexer<N> padded_;
  Coord<N> ghosts_;
  // It fills the class to a multiple of 8 bytes: padding would hide that two accessors are equal.
  std::conditional_t<N % 2 == 0, std::int64_t, int> identity_;
};

/// The site map of an array whose axes are permuted. Its members are local, and only the
/// constructor throws.
template <int N>
class AxisOrder {
 public:
  /// The rows of this rank's sites of `parity` on `lattice`, with axis `order[0]` fastest.
  /// With {4, 0, 1, 2, 3} the fifth axis comes first, as in the QCD libraries Grid and GPT. Throws
  /// unless `order` is a permutation, or if the lattice has no such parity.
  AxisOrder(Lattice<N> const& lattice, Parity parity, Coord<N> const& order)
      : sites_(lattice.local_sites(parity)), order_(order) {
    detail::check_distinct_axes(order, N);
    Box<N> const& box = lattice.local_box();
    rows_ = {{select_axes(box.origin, order), select_axes(box.extents, order)},
             select_axes(lattice.checkerboard(), order),
             parity};
  }

  /// The row of the local site with number `site`.
  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const {
    return rows_.index(select_axes(sites_.point(site), order_));
  }

 private:
  detail::SiteLocator<N> sites_;
  SiteIndexer<N> rows_;
  Coord<N> order_;
};

/// Elements at fixed strides, with rows in the order of a site map. Local, and usable in kernels;
/// throws nothing.
template <class T, SiteMap Map = SameOrder>
struct StridedAccessor {
  T* data;                        ///< The first component of row 0.
  std::int64_t row_stride;        ///< From one row to the next, in elements.
  std::int64_t component_stride;  ///< From one component to the next, in elements.
  [[no_unique_address]] Map map;  ///< Gives the row of each local site.

  /// The element `component` of the local site with number `site`. Neither is checked.
  KOKKOS_FUNCTION T& operator()(std::int64_t site, int component) const {
    return data[map(site) * row_stride + component * component_stride];
  }
};

}  // namespace latkit
