// Making and checking the runs of a CopyPlan, which come from the caller.
#pragma once

#include <algorithm>
#include <latkit/plan/detail/lattice_checks.hpp>
#include <latkit/plan/detail/route.hpp>
#include <span>
#include <utility>
#include <vector>

namespace latkit::detail {

/// Lets a std::vector of points convert, once another argument has fixed `N`.
template <int N>
using Points = std::type_identity_t<std::span<Coord<N> const>>;

/// The rows that runs take of one rank's source or destination.
class RowUse {
 public:
  RowUse(std::string_view side, int rank, std::int64_t rows)
      : side_(side), rank_(rank), rows_(rows) {}

  /// Throws if there are no such rows.
  void add(std::int64_t first, std::int64_t length) {
    if (first < 0 || length < 0 || first > rows_ || length > rows_ - first) {
      fail_usage("CopyPlan: ", length, " rows from row ", first, " leave the ", side_, " of rank ",
                 rank_, ", which has ", rows_);
    }
    if (length > 0) ranges_.emplace_back(first, first + length);
  }

  bool has_repeats() {
    std::sort(ranges_.begin(), ranges_.end());
    auto const overlap = [](auto const& a, auto const& b) { return a.second > b.first; };
    return std::adjacent_find(ranges_.begin(), ranges_.end(), overlap) != ranges_.end();
  }

 private:
  std::string_view side_;
  int rank_;
  std::int64_t rows_;
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges_;
};

/// Local. Drops the empty runs, and throws unless the rest fit a destination of `rows` rows.
inline std::vector<CopyRun> checked_runs(Communicator const& comm, std::vector<CopyRun> runs,
                                         std::int64_t rows) {
  RowUse written("destination", comm.rank(), rows);
  for (CopyRun const& run : runs) {
    if (run.peer < 0 || run.peer >= comm.size()) {
      fail_usage("CopyPlan: there is no rank ", run.peer, " among ", comm.size());
    }
    written.add(run.destination, run.length);
  }
  if (written.has_repeats()) {
    fail_usage("CopyPlan: a destination row of rank ", comm.rank(), " is written twice");
  }
  std::erase_if(runs, [](CopyRun const& run) { return run.length == 0; });
  return runs;
}

/// The runs that bring the site at `points[i]` to row `row_of(i)`; peers are ranks of `lattice`.
template <int N, class RowOf>
std::vector<CopyRun> runs_from_points(Lattice<N> const& lattice, Parity parity,
                                      std::span<Coord<N> const> points, RowOf const& row_of) {
  std::vector<CopyRun> runs;
  SiteIndexer<N> owner_sites;
  int owner = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    require_site(lattice, parity, points[i]);
    if (!owner_sites.box().contains(points[i])) {
      owner = lattice.decomposition().owner(points[i]);
      owner_sites = lattice.sites_in(lattice.decomposition().box(owner), parity);
    }
    append_run(runs, {owner, owner_sites.index(points[i]), row_of(i), 1});
  }
  return runs;
}

}  // namespace latkit::detail
