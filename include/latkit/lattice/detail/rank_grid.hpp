// Choosing a grid of ranks, and cutting a lattice evenly among them.
#pragma once

#include <cstdint>
#include <latkit/lattice/decomposition.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace latkit::detail {

template <int N>
Coord<N> first_axis_fastest(Coord<N> const& grid) {
  Coord<N> strides = Coord<N>::filled(1);
  for (int axis = 1; axis < N; ++axis) strides[axis] = strides[axis - 1] * grid[axis - 1];
  return strides;
}

template <int N>
Coord<N> last_axis_fastest(Coord<N> const& grid) {
  Coord<N> strides = Coord<N>::filled(1);
  for (int axis = N - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * grid[axis];
  return strides;
}

/// Cuts `extent` into nearly equal parts at multiples of `unit`.
inline std::vector<int> even_cuts(int extent, int unit, int parts) {
  std::vector<int> cuts(parts + 1);
  for (int part = 0; part <= parts; ++part) {
    cuts[part] = unit * static_cast<int>(share_start(extent / unit, part, parts));
  }
  return cuts;
}

/// The volume of the largest box, and its cut surface.
template <int N>
std::pair<std::int64_t, std::int64_t> rank_grid_cost(Coord<N> const& extents, Coord<N> const& unit,
                                                     Coord<N> const& grid) {
  Coord<N> largest;
  for (int axis = 0; axis < N; ++axis) {
    largest[axis] =
        unit[axis] * static_cast<int>(divide_up(extents[axis] / unit[axis], grid[axis]));
  }
  std::pair<std::int64_t, std::int64_t> cost{volume(largest), 0};
  for (int axis = 0; axis < N; ++axis) {
    if (grid[axis] > 1) cost.second += cost.first / largest[axis];
  }
  return cost;
}

/// Completes the zero entries of a rank grid so that the largest box is smallest; then so that
/// least surface is cut; then so that slow axes are cut, which keeps runs of sites long.
template <int N>
class RankGridSearch {
 public:
  RankGridSearch(Coord<N> const& extents, Coord<N> const& unit, Coord<N> const& given)
      : extents_(extents), unit_(unit), given_(given) {}

  std::optional<Coord<N>> best(int ranks) {
    visit(0, ranks);
    return best_;
  }

 private:
  void visit(int axis, int ranks) {  // NOLINT(misc-no-recursion): at most max_axes deep
    if (axis == N) {
      if (ranks == 1) consider();
      return;
    }
    for (int parts = 1; parts <= ranks; ++parts) {
      if (ranks % parts != 0 || (given_[axis] != 0 && given_[axis] != parts)) continue;
      grid_[axis] = parts;
      visit(axis + 1, ranks / parts);
    }
  }

  void consider() {
    auto const cost = rank_grid_cost(extents_, unit_, grid_);
    if (!best_ || cost < best_cost_) {
      best_ = grid_;
      best_cost_ = cost;
    }
  }

  Coord<N> extents_;
  Coord<N> unit_;
  Coord<N> given_;
  Coord<N> grid_;
  std::optional<Coord<N>> best_;
  std::pair<std::int64_t, std::int64_t> best_cost_;
};

/// Nearly equal boxes on the best completion of `given`.
template <int N>
Decomposition<N> decompose(Coord<N> const& extents, Coord<N> const& unit, Coord<N> const& given,
                           int ranks) {
  auto const grid = RankGridSearch<N>(extents, unit, given).best(ranks);
  if (!grid) fail_usage("the rank grid ", to_string(given), " does not fit ", ranks, " ranks");
  typename Decomposition<N>::Cuts cuts;
  for (int axis = 0; axis < N; ++axis) {
    cuts[axis] = even_cuts(extents[axis], unit[axis], (*grid)[axis]);
  }
  return {cuts, first_axis_fastest(*grid)};
}

}  // namespace latkit::detail
