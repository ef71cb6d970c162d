// Checking a lattice's options, and turning them into a decomposition.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <latkit/core/communicator.hpp>
#include <latkit/lattice/detail/rank_grid.hpp>
#include <latkit/lattice/options.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

template <int N>
void check_lattice_shape(Coord<N> const& extents, LatticeOptions<N> const& options) {
  std::string const name = "lattice " + to_string(extents);
  for (int axis = 0; axis < N; ++axis) {
    if (extents[axis] < 1 || extents[axis] > max_extent) {
      fail_usage(name, ": extents must be from 1 to ", max_extent);
    }
    if (options.checkerboard[axis] != 0 && extents[axis] % 2 != 0) {
      fail_usage(name, ": checkerboard axis ", axis, " has an odd extent");
    }
  }
  if (!checked_volume(extents)) fail_usage(name, ": more than 2^60 sites");
  if (!divides(options.granularity, extents)) {
    fail_usage(name, ": the granularity ", to_string(options.granularity), " does not divide it");
  }
  if (options.cached_plans < 0) fail_usage(name, ": cached_plans is negative");
}

/// `grid`, with 1 on the open axes outside the checkerboard if a checkerboard axis is open too.
template <int N>
Coord<N> keep_extra_axes_whole(Coord<N> grid, Coord<N> const& checkerboard) {
  bool has_choice = false;
  for (int axis = 0; axis < N; ++axis) has_choice |= checkerboard[axis] != 0 && grid[axis] == 0;
  for (int axis = 0; axis < N && has_choice; ++axis) {
    if (checkerboard[axis] == 0 && grid[axis] == 0) grid[axis] = 1;
  }
  return grid;
}

template <int N>
Decomposition<N> decompose(Coord<N> const& extents, LatticeOptions<N> const& options, int ranks) {
  check_lattice_shape(extents, options);
  Coord<N> grid = options.ranks;
  for (int axis = 0; axis < N; ++axis) {
    auto const& cuts = options.cuts[axis];
    if (cuts.empty()) continue;
    int const parts = static_cast<int>(cuts.size()) - 1;
    if (cuts.front() != 0 || cuts.back() != extents[axis] ||
        !std::is_sorted(cuts.begin(), cuts.end()) || (grid[axis] != 0 && grid[axis] != parts)) {
      fail_usage("the cuts of axis ", axis, " must rise from 0 to ", extents[axis],
                 ", with one part for each rank along it");
    }
    grid[axis] = parts;
  }
  auto const even = decompose(extents, options.granularity,
                              keep_extra_axes_whole(grid, options.checkerboard), ranks);
  auto cuts = even.cuts();
  for (int axis = 0; axis < N; ++axis) {
    if (!options.cuts[axis].empty()) cuts[axis] = options.cuts[axis];
  }
  Decomposition<N> result(cuts, options.rank_order == RankOrder::last_axis_fastest
                                    ? last_axis_fastest(even.rank_grid())
                                    : even.rank_strides());
  if (!result.respects(options.granularity)) {
    fail_usage("the cuts are not multiples of the granularity ", to_string(options.granularity));
  }
  return result;
}

/// The grid that the ranks' positions span, which has a place for each rank. Collective.
template <int N>
Coord<N> spanned_grid(Communicator const& comm, Coord<N> const& position, Coord<N> const& given) {
  std::array<std::int64_t, N> highest;
  std::copy_n(position.values, N, highest.begin());
  comm.all_reduce(std::span<std::int64_t>(highest), MPI_MAX);
  Coord<N> grid;
  comm.collectively([&] {
    for (int axis = 0; axis < N; ++axis) {
      if (position[axis] < 0 || position[axis] >= (given[axis] != 0 ? given[axis] : comm.size())) {
        fail_usage("the position ", to_string(position), " of rank ", comm.rank(),
                   " lies outside the grid of ranks");
      }
    }
  });
  comm.collectively([&] {
    for (int axis = 0; axis < N; ++axis)
      grid[axis] = given[axis] != 0 ? given[axis] : static_cast<int>(highest[axis]) + 1;
    auto const places = checked_volume(grid);
    if (places == comm.size()) return;
    fail_usage("the positions of ", comm.size(), " ranks ",
               places && places < comm.size() ? "repeat" : "leave holes", " in the grid ",
               to_string(grid));
  });
  return grid;
}

/// Equal for decompositions that give each rank the same box.
template <int N>
std::string cuts_text(Decomposition<N> const& boxes) {
  std::string text;
  for (int axis = 0; axis < N; ++axis) {
    auto const& cuts = boxes.cuts()[axis];
    for (std::size_t i = 1; i < cuts.size(); ++i) text += concat(i == 1 ? " " : ",", cuts[i]);
    if (cuts.size() > 2) text += concat("/", boxes.rank_strides()[axis]);
  }
  return text;
}

inline bool environment_checks_calls() {
  char const* const value = std::getenv("LATKIT_CHECK");
  return value != nullptr && value != std::string_view() && value != std::string_view("0");
}

template <int M>
void check_distinct_axes(Coord<M> const& axes, int count) {
  for (int i = 0; i < M; ++i) {
    if (axes[i] < 0 || axes[i] >= count || std::count(axes.values, axes.values + M, axes[i]) > 1) {
      fail_usage(to_string(axes), " are not distinct axes of a lattice with ", count);
    }
  }
}

}  // namespace latkit::detail
