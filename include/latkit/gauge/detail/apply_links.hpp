// The kernel of a covariant shift, which runs after the plain shift.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/gauge/detail/matrix.hpp>
#include <latkit/lattice/accessor.hpp>

namespace latkit::detail {

/// Multiplies each site by the link that leads to where its value came from.
template <class Reader, Accessor A, int N, int LinkAxes>
struct ApplyLinks {
  using Bounds = Kokkos::LaunchBounds<128, Reader::colours <= 3 ? 4 : 1>;
  using Real = typename ElementOf<A>::value_type;
  static constexpr int colours = Reader::colours;

  Reader links;
  A field;
  SiteLocator<N> sites;
  Box<LinkAxes> link_box;
  int mu;
  bool backward;
  int components;
  int stride;

  KOKKOS_FUNCTION void operator()(std::int64_t row) const {
    Coord<N> const point = sites.point(row);
    Coord<LinkAxes> link_point;
    for (int axis = 0; axis < LinkAxes; ++axis) link_point[axis] = point[axis];
    std::int64_t const x = link_box.index(link_point);
    StoredMatrix<Real, colours> scratch;
    Real const* const link =
        links.link(links.template at<false>(backward ? links.neighbour(x, 0) : x), mu, scratch);
    // A vector, taken as a row, is multiplied by the transpose.
    StoredMatrix<Real, colours> transpose;
    for (int i = 0; i < colours; ++i) {
      for (int k = 0; k < colours; ++k) {
        Real const* const entry = link + 2 * (i * colours + k);
        Real const* const mirrored = link + 2 * (k * colours + i);
        // Values are chosen, not addresses, so that the link can stay in registers.
        transpose.set(k, i,
                      {backward ? Real{mirrored[0]} : Real{entry[0]},
                       backward ? -mirrored[1] : Real{entry[1]}});
      }
    }
    auto const held = HeldMatrix<Real, colours>::of(transpose.parts);
    SiteRef<A> const site(field, row);
    for (int block = 0; block < components; block += colours * stride) {
      for (int first = block; first < block + stride; ++first) {
        Real parts[2 * colours];
        for (int i = 0; i < colours; ++i) {
          auto const element = load_parts(site[first + i * stride]);
          parts[2 * i] = element.at[0];
          parts[2 * i + 1] = element.at[1];
        }
        MatrixRow<Real, colours>::template combine<false>(parts, held.rows).store(parts);
        for (int i = 0; i < colours; ++i) {
          store_parts(site[first + i * stride], parts[2 * i], parts[2 * i + 1]);
        }
      }
    }
  }
};

template <int N, int LinkAxes>
bool lies_over(Lattice<N> const& lattice, Lattice<LinkAxes> const& links) {
  bool same = true;
  for (int axis = 0; axis < LinkAxes; ++axis) {
    same &= lattice.decomposition().cuts()[axis] == links.decomposition().cuts()[axis] &&
            lattice.local_box().origin[axis] == links.local_box().origin[axis] &&
            lattice.local_box().extents[axis] == links.local_box().extents[axis];
  }
  return same;
}

}  // namespace latkit::detail
