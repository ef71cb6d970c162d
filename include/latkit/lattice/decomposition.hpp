// Which rank owns which box. Plain arithmetic: no MPI, and no memory in proportion to the ranks.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/error.hpp>
#include <utility>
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

  /// Cuts the axes at `cuts`. A rank's number is the sum of its grid coordinates times
  /// `rank_strides`. Neither is checked.
  Decomposition(Cuts cuts, Coord<N> const& rank_strides)
      : cuts_(std::move(cuts)), strides_(rank_strides) {
    for (int axis = 0; axis < N; ++axis) grid_[axis] = static_cast<int>(cuts_[axis].size()) - 1;
  }

  /// Where each axis is cut.
  Cuts const& cuts() const { return cuts_; }
  /// The number of ranks along each axis.
  Coord<N> const& rank_grid() const { return grid_; }
  /// The difference between the numbers of neighbouring ranks, along each axis.
  Coord<N> const& rank_strides() const { return strides_; }

  /// The coordinates of `rank` in the grid of ranks.
  Coord<N> position(int rank) const {
    Coord<N> result;
    for (int axis = 0; axis < N; ++axis) result[axis] = rank / strides_[axis] % grid_[axis];
    return result;
  }

  /// The rank at `position` in the grid of ranks.
  int rank_at(Coord<N> const& position) const {
    int rank = 0;
    for (int axis = 0; axis < N; ++axis) rank += position[axis] * strides_[axis];
    return rank;
  }

  /// The sites that `rank` owns, in global coordinates.
  Box<N> box(int rank) const {
    Coord<N> const at = position(rank);
    Box<N> result;
    for (int axis = 0; axis < N; ++axis) {
      result.origin[axis] = cuts_[axis][at[axis]];
      result.extents[axis] = cuts_[axis][at[axis] + 1] - result.origin[axis];
    }
    return result;
  }

  /// The rank that owns `point`, which lies in the lattice.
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

}  // namespace latkit
