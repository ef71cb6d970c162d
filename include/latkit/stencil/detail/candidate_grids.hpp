// The rank grids that `tune_lattice` tries.
#pragma once

#include <algorithm>
#include <latkit/lattice/lattice.hpp>
#include <utility>
#include <vector>

namespace latkit::detail {

/// latkit's own choice, then the other completions of `options.ranks` that leave no rank empty, in
/// order of the size and surface of their largest box.
template <int N>
std::vector<Coord<N>> rank_grids(Coord<N> const& extents, LatticeOptions<N> const& options,
                                 int ranks, int most) {
  Coord<N> const usual = decompose(extents, options, ranks).rank_grid();
  std::vector<Coord<N>> grids{ones<N>};
  for (int axis = 0; axis < N; ++axis) {
    bool const fixed = options.ranks[axis] != 0 || !options.cuts[axis].empty();
    int const last = fixed ? usual[axis] : extents[axis] / options.granularity[axis];
    std::vector<Coord<N>> longer;
    for (Coord<N> grid : grids) {
      auto const left = static_cast<int>(ranks / volume(grid));
      for (grid[axis] = fixed ? last : 1; grid[axis] <= std::min(last, left); ++grid[axis]) {
        if (left % grid[axis] == 0 && (axis < N - 1 || grid[axis] == left)) longer.push_back(grid);
      }
    }
    grids = std::move(longer);
  }
  std::erase(grids, usual);
  std::stable_sort(grids.begin(), grids.end(), [&](Coord<N> const& a, Coord<N> const& b) {
    return rank_grid_cost(extents, options.granularity, a) <
           rank_grid_cost(extents, options.granularity, b);
  });
  grids.insert(grids.begin(), usual);
  grids.resize(std::min<std::size_t>(grids.size(), most));
  return grids;
}

}  // namespace latkit::detail
