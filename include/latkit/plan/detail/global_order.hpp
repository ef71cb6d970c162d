// A lattice's sites in their global order, as files hold them.
#pragma once

#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/route.hpp>
#include <vector>

namespace latkit::detail {

/// Who owns `count` sites from number `first` of the whole lattice.
template <int N>
std::vector<CopyRun> runs_in_file_order(Lattice<N> const& lattice, Parity parity,
                                        std::int64_t first, std::int64_t count) {
  std::vector<CopyRun> runs;
  auto const all = lattice.global_sites(parity);
  // A box's sites follow each other in the file up to the first axis that is cut.
  int whole = 1;
  while (whole < N && lattice.rank_grid()[whole - 1] == 1) ++whole;
  for (std::int64_t done = 0; done < count; done += runs.back().length) {
    Coord<N> const point = all.point(first + done);
    int const owner = lattice.decomposition().owner(point);
    auto const own = lattice.sites_in(lattice.decomposition().box(owner), parity);
    std::int64_t const site = own.index(point);
    runs.push_back(
        {owner, site, done, std::min(count - done, own.sites_left_in_slab(point, site, whole))});
  }
  return runs;
}

}  // namespace latkit::detail
