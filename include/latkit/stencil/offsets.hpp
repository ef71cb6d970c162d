// The points that a stencil reads, relative to the one that it writes.
#pragma once

#include <array>
#include <latkit/lattice/lattice.hpp>
#include <ranges>

namespace latkit {

/// An offset for each of the `distances` along `axis`, as in `offsets_along<6>(2, {-2, -1, 1, 2})`.
/// Local. Throws if there is no such axis.
template <int N, std::size_t Count>
constexpr std::array<Coord<N>, Count> offsets_along(int axis, int const (&distances)[Count]) {
  if (axis < 0 || axis >= N) detail::fail_usage("offsets_along: no axis ", axis, " among ", N);
  std::array<Coord<N>, Count> offsets;
  for (std::size_t i = 0; i < Count; ++i) offsets[i][axis] = distances[i];
  return offsets;
}

/// The ghost widths that a range of `offsets` needs: the largest distance along each axis. Local.
/// Throws if one exceeds 2^28, which no field could have.
template <std::ranges::range Offsets>
constexpr std::ranges::range_value_t<Offsets> reach_of(Offsets const& offsets) {
  std::ranges::range_value_t<Offsets> reach;
  for (auto const& offset : offsets) {
    for (int axis = 0; axis < std::ssize(offset.values); ++axis) {
      if (offset[axis] < -max_extent / 2 || offset[axis] > max_extent / 2) {
        detail::fail_usage("the offset ", to_string(offset), " reaches beyond 2^28 sites");
      }
      reach[axis] = std::max({reach[axis], offset[axis], -offset[axis]});
    }
  }
  return reach;
}

/// Whether one of the `offsets` moves along several axes, so that the halo needs its corners.
/// Local; throws nothing.
template <std::ranges::range Offsets>
constexpr bool needs_corners(Offsets const& offsets) {
  for (auto const& offset : offsets) {
    int moves = 0;
    for (int const distance : offset.values) moves += distance != 0;
    if (moves > 1) return true;
  }
  return false;
}

}  // namespace latkit
