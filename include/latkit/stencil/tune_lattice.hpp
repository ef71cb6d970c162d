// Choosing a lattice's rank grid by measuring.
#pragma once

#include <algorithm>
#include <latkit/lattice/lattice.hpp>
#include <latkit/stencil/tuner.hpp>
#include <type_traits>

namespace latkit {

/// Given a lattice, it builds fields and plans of its own, and returns a time step that owns them.
template <int N>
using StepMaker = std::function<std::function<void()>(Lattice<N> const&)>;

namespace detail {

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

}  // namespace detail

/// The lattice on the tuner's ranks on which a step is fastest. Entries of `options.ranks` that are
/// not 0 stay; of the grids that remain, the `max_grids` most promising are tried, with one step
/// alive at a time. Collective; blocks. Throws as Lattice's constructor and `Tuner::choose` do.
template <int N>
Lattice<N> tune_lattice(Tuner& tuner, std::string const& problem, Coord<N> const& extents,
                        std::type_identity_t<LatticeOptions<N>> const& options,
                        std::type_identity_t<StepMaker<N>> const& make_step, int max_grids = 32) {
  std::vector<Coord<N>> grids;
  tuner.comm().collectively([&] {
    if (max_grids < 1) detail::fail_usage("tune_lattice: max_grids must be positive");
    grids = detail::rank_grids(extents, options, tuner.comm().size(), max_grids);
  });
  auto const lattice_on = [&](Coord<N> const& grid) {
    LatticeOptions<N> chosen = options;
    chosen.ranks = grid;
    return Lattice<N>(tuner.comm().handle(), extents, chosen);
  };
  std::function<void()> step;
  std::vector<Variant> variants;
  variants.reserve(grids.size());
  for (Coord<N> const& grid : grids) {
    variants.push_back({"ranks " + to_string(grid), [&] { step(); },
                        [&, grid] {
                          step = nullptr;
                          step = make_step(lattice_on(grid));
                          step();  // the first one allocates buffers and builds plans
                        }});
  }
  std::string const name = detail::concat(problem, ": ranks for ", to_string(extents),
                                          " in units of ", to_string(options.granularity));
  return lattice_on(grids[tuner.choose(name, variants, {}).index]);
}

}  // namespace latkit
