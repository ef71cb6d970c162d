// What a caller may choose about a lattice.
#pragma once

#include <latkit/core/coordinates.hpp>
#include <latkit/lattice/decomposition.hpp>

namespace latkit {

// GCC 12 can crash on the default of `cuts` below, unless it has had to work this out before.
static_assert(std::is_nothrow_default_constructible_v<std::vector<int>>);

/// The longest that an axis may be.
inline constexpr int max_extent = 1 << 29;

/// How the ranks are numbered within their grid.
enum class RankOrder {
  first_axis_fastest,  ///< as in Qlattice
  last_axis_fastest    ///< as in Grid, in QUDA and in MPI_Cart_create
};

/// How a lattice is checkerboarded and shared among the ranks. All ranks pass the same options.
template <int N>
struct LatticeOptions {
  /// 1 on the axes whose coordinates count towards a site's parity. Their extents must be even.
  Coord<N> checkerboard = {};
  /// Ranks along each axis. latkit chooses where an entry is 0, but leaves an axis outside the
  /// checkerboard, such as a fifth one, whole if it can.
  Coord<N> ranks = {};
  /// Boxes are cut at multiples of this, such as a block size. It must divide the extents.
  Coord<N> granularity = detail::ones<N>;
  /// 1 on the axes that wrap around, and 0 on those with open ends.
  Coord<N> periodic = detail::ones<N>;
  /// For each axis where the caller wants them: the first coordinate of each part, then the extent.
  typename Decomposition<N>::Cuts cuts = {};
  /// How many plans one-line calls such as `cshift` keep; the least recently used goes first. It
  /// must not be negative.
  int cached_plans = 64;
  /// Each collective call on the lattice first compares its arguments across the ranks, and names
  /// any difference. The environment's LATKIT_CHECK=1 turns this on for every lattice.
  bool check_calls = false;
  /// Which rank of the communicator gets which place in the grid of ranks.
  RankOrder rank_order = RankOrder::first_axis_fastest;
};

}  // namespace latkit
