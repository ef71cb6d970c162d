// Which axes of a QCD lattice are time and the fifth one, where the caller does not say.
#pragma once

#include <algorithm>
#include <latkit/lattice/lattice.hpp>

namespace latkit::detail {

/// Only a checkerboard shows that the fifth axis is first, as in Grid.
template <int N>
bool has_fifth_axis_first(Lattice<N> const& lattice) {
  if constexpr (N == 5) {
    return lattice.checkerboard() == Coord<5>{0, 1, 1, 1, 1};
  } else {
    return false;
  }
}

template <int N>
int usual_time_axis(Lattice<N> const& lattice) {
  return has_fifth_axis_first(lattice) ? 4 : std::min(3, N - 1);
}

inline int usual_fifth_axis(Lattice<5> const& lattice) {
  return has_fifth_axis_first(lattice) ? 0 : 4;
}

}  // namespace latkit::detail
