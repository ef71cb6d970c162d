// Which rank owns which box. Plain arithmetic: no MPI, and no memory in proportion to the ranks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/error.hpp>
#include <optional>
#include <tuple>
#include <vector>

namespace latkit {

/// A grid of ranks, and where each axis is cut. Boxes may be uneven or empty. Its members are
/// local, and throw nothing.
template <int N>
class Decomposition {
 public:
  /// Along each axis, the first coordinate of each part, then the extent.
  using Cuts = std::array<std::vector<int>, N>;

  Decomposition() = default;

  /// A rank's number is the sum of its grid coordinates times `rank_strides`.
  Decomposition(Cuts cuts, Coord<N> const& rank_strides)
      : cuts_(std::move(cuts)), strides_(rank_strides) {
    for (int axis = 0; axis < N; ++axis) grid_[axis] = static_cast<int>(cuts_[axis].size()) - 1;
  }

  Cuts const& cuts() const { return cuts_; }
  Coord<N> const& rank_grid() const { return grid_; }
  Coord<N> const& rank_strides() const { return strides_; }

  Coord<N> position(int rank) const {
    Coord<N> result;
    for (int axis = 0; axis < N; ++axis) result[axis] = rank / strides_[axis] % grid_[axis];
    return result;
  }

  int rank_at(Coord<N> const& position) const {
    int rank = 0;
    for (int axis = 0; axis < N; ++axis) rank += position[axis] * strides_[axis];
    return rank;
  }

  Box<N> box(int rank) const {
    Coord<N> const at = position(rank);
    Box<N> result;
    for (int axis = 0; axis < N; ++axis) {
      result.origin[axis] = cuts_[axis][at[axis]];
      result.extents[axis] = cuts_[axis][at[axis] + 1] - result.origin[axis];
    }
    return result;
  }

  /// The rank that owns a point of the lattice.
  int owner(Coord<N> const& point) const { return rank_at(position_of(point)); }

  /// The ranks that own part of `region`, which lies in the lattice, in ascending order.
  std::vector<int> owners(Box<N> const& region) const {
    std::vector<int> ranks;
    if (region.volume() == 0) return ranks;
    Coord<N> const one = Coord<N>::filled(1);
    Coord<N> const first = position_of(region.origin);
    Box<N> const positions{first, position_of(region.origin + region.extents - one) - first + one};
    for (std::int64_t i = 0; i < positions.volume(); ++i) {
      int const rank = rank_at(positions.point(i));
      if (box(rank).volume() > 0) ranks.push_back(rank);
    }
    std::sort(ranks.begin(), ranks.end());
    return ranks;
  }

  /// Whether every cut is a multiple of `unit`.
  bool respects(Coord<N> const& unit) const {
    for (int axis = 0; axis < N; ++axis) {
      for (int const cut : cuts_[axis]) {
        if (cut % unit[axis] != 0) return false;
      }
    }
    return true;
  }

  /// The same ranks, with every cut multiplied by `up` and divided by `down`.
  Decomposition scaled(Coord<N> const& up, Coord<N> const& down) const {
    Cuts cuts = cuts_;
    for (int axis = 0; axis < N; ++axis) {
      for (int& cut : cuts[axis]) cut = cut / down[axis] * up[axis];
    }
    return {cuts, strides_};
  }

  bool operator==(Decomposition const&) const = default;

 private:
  Coord<N> position_of(Coord<N> const& point) const {
    Coord<N> result;
    for (int axis = 0; axis < N; ++axis) {
      auto const& cuts = cuts_[axis];
      auto const after = std::upper_bound(cuts.begin(), cuts.end(), point[axis]);
      result[axis] = static_cast<int>(after - cuts.begin()) - 1;
    }
    return result;
  }

  Cuts cuts_;
  Coord<N> grid_;
  Coord<N> strides_;
};

namespace detail {

template <int N>
Coord<N> first_axis_fastest(Coord<N> const& grid) {
  Coord<N> strides = Coord<N>::filled(1);
  for (int axis = 1; axis < N; ++axis) strides[axis] = strides[axis - 1] * grid[axis - 1];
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

}  // namespace detail
}  // namespace latkit
