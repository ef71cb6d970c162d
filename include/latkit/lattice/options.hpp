// What a caller may choose about a lattice.
#pragma once

#include <latkit/core/coordinates.hpp>
#include <latkit/lattice/decomposition.hpp>

namespace latkit {

/// The longest that an axis may be.
inline constexpr int max_extent = 1 << 29;

/// All ranks pass the same ones.
template <int N>
struct LatticeOptions {
  /// 1 on the axes whose coordinates count towards a site's parity. Their extents must be even.
  Coord<N> checkerboard = {};
  /// Ranks along each axis. latkit chooses where an entry is 0, but leaves an axis outside the
  /// checkerboard, such as a fifth one, whole if it can.
  Coord<N> ranks = {};
  /// Boxes are cut at multiples of this, such as a block size.
  Coord<N> granularity = detail::ones<N>;
  Coord<N> periodic = detail::ones<N>;
  /// For each axis where the caller wants them: the first coordinate of each part, then the extent.
  typename Decomposition<N>::Cuts cuts = {};
  /// How many plans the one-line calls keep.
  int cached_plans = 64;
  /// Each collective call on the lattice first compares its arguments across the ranks, and names
  /// any difference. The environment's LATKIT_CHECK=1 turns this on for every lattice.
  bool check_calls = false;
};

}  // namespace latkit
