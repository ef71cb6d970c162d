// Choosing a lattice's rank grid by measuring.
#pragma once

#include <latkit/lattice/lattice.hpp>
#include <latkit/stencil/detail/candidate_grids.hpp>
#include <latkit/stencil/tuner.hpp>
#include <type_traits>

namespace latkit {

/// Given a lattice, it builds fields and plans of its own, and returns a time step that owns them.
template <int N>
using StepMaker = std::function<std::function<void()>(Lattice<N> const&)>;

/// The lattice on the tuner's ranks whose grid of ranks makes a time step fastest. Collective;
/// blocks. Throws as Lattice's constructor and `Tuner::choose` do.
/// @param tuner It measures, within its `max_seconds`, and remembers the result.
/// @param problem Names the job. The extents and the granularity are added to it.
/// @param extents The global number of sites along each axis.
/// @param options Those of the lattice. Entries of `ranks` that are not 0 stay.
/// @param make_step Builds the step on each trial lattice. One step is alive at a time.
/// @param max_grids How many of the most promising grids are tried; at least 1.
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
