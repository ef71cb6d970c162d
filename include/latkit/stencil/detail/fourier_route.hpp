// The steps from a grid to its modes: a transform for each axis, and moves that make an axis whole.
// Plain arithmetic, the same on all ranks.
#pragma once

#include <algorithm>
#include <cmath>
#include <latkit/plan/detail/wide_lattice.hpp>
#include <latkit/stencil/detail/fourier_array.hpp>
#include <latkit/stencil/fourier_options.hpp>
#include <optional>
#include <span>
#include <vector>

namespace latkit::detail {

using WideDecomposition = Decomposition<max_axes>;

inline std::vector<int> cuts_of_equal_parts(int extent, int parts) {
  std::vector<int> cuts(parts + 1);
  for (int i = 0; i <= parts; ++i) {
    cuts[i] = static_cast<int>(divide_up(std::int64_t{extent} * i, parts));
  }
  return cuts;
}

inline void check_fourier_axes(std::vector<int> const& axes, int count) {
  bool valid = !axes.empty();
  for (int const axis : axes) {
    valid &= axis >= 0 && axis < count && std::count(axes.begin(), axes.end(), axis) == 1;
  }
  if (!valid) fail_usage("FourierPlan: needs one or more distinct axes from 0 to ", count - 1);
}

/// The first length from `points` on whose factors FFT libraries have fast code for.
inline std::int64_t smooth_length(std::int64_t points) {
  for (;; ++points) {
    std::int64_t rest = points;
    for (int const factor : {2, 3, 5, 7}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return points;
  }
}

/// `lattice` with the extent `extent_of(axis)` along each of the `axes`, on the same grid of ranks.
template <int N, class ExtentOf>
Lattice<N> with_extents(Lattice<N> const& lattice, std::vector<int> const& axes,
                        ExtentOf const& extent_of) {
  check_fourier_axes(axes, N);
  auto cuts = lattice.decomposition().cuts();
  for (int const axis : axes) {
    std::int64_t const extent = extent_of(axis);
    if (extent > max_extent) fail_usage("FourierPlan: axis ", axis, " would exceed 2^29 points");
    if (extent == lattice.extents()[axis]) continue;
    cuts[axis] = cuts_of_equal_parts(static_cast<int>(extent), lattice.rank_grid()[axis]);
  }
  if (cuts == lattice.decomposition().cuts()) return lattice;
  return lattice.with_decomposition({cuts, lattice.decomposition().rank_strides()}, {});
}

inline bool has_same_boxes(WideDecomposition const& a, WideDecomposition const& b) {
  bool same = a.cuts() == b.cuts();
  for (int axis = 0; axis < max_axes; ++axis) {
    same &= a.rank_grid()[axis] == 1 || a.rank_strides()[axis] == b.rank_strides()[axis];
  }
  return same;
}

/// The sites of `old` on as many ranks, which cut none of the `whole` axes unless they are all six.
/// Each factor of the ranks goes to the axis that it leaves the smallest box, the slower if in
/// doubt.
inline WideDecomposition keeping_whole(WideDecomposition const& old, std::span<int const> whole) {
  WideCoord grid = ones<max_axes>;
  for (auto ranks = static_cast<int>(volume(old.rank_grid())); ranks > 1;) {
    int factor = 2;
    while (ranks % factor != 0) ++factor;
    int best = max_axes - 1;
    double best_share = 2;
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      if (std::count(whole.begin(), whole.end(), axis) > 0) continue;
      int const extent = old.cuts()[axis].back();
      double const share = static_cast<double>(divide_up(extent, grid[axis] * factor)) /
                           static_cast<double>(divide_up(extent, grid[axis]));
      if (share < best_share) {
        best = axis;
        best_share = share;
      }
    }
    grid[best] *= factor;
    ranks /= factor;
  }
  WideDecomposition::Cuts cuts;
  for (int axis = 0; axis < max_axes; ++axis) {
    cuts[axis] = cuts_of_equal_parts(old.cuts()[axis].back(), grid[axis]);
  }
  return {cuts, first_axis_fastest(grid)};
}

/// A decomposition in which the first of the `remaining` axes is whole, and as many of the next
/// ones as leave the ranks about evenly loaded. Each that is whole saves a move.
inline WideDecomposition next_pencils(WideDecomposition const& old,
                                      std::span<int const> remaining) {
  WideDecomposition pencils = keeping_whole(old, remaining.first(1));
  for (auto count = std::min<std::size_t>(remaining.size(), max_axes - 1); count > 1; --count) {
    WideDecomposition slabs = keeping_whole(old, remaining.first(count));
    if (2 * slabs.box(0).volume() <= 3 * pencils.box(0).volume()) return slabs;
  }
  return pencils;
}

/// Step i leads from `layouts[i]` to `layouts[i + 1]`. One without an axis is a move.
struct FourierRoute {
  std::vector<WideDecomposition> layouts;
  std::vector<std::optional<FourierAxis>> steps;
};

inline FourierAxis fourier_axis(int axis, int points, int modes, bool is_real,
                                FourierScaling scaling) {
  FourierAxis along{axis, points, modes, is_real};
  if (modes > along.kept_modes().length) {
    fail_usage("FourierPlan: along axis ", axis, ", ", points, is_real ? " real" : " complex",
               " points have ", along.kept_modes().length, " modes, not ", modes);
  }
  if (scaling == FourierScaling::forward) along.forward_scale = 1.0 / points;
  if (scaling == FourierScaling::backward) along.backward_scale = 1.0 / points;
  if (scaling == FourierScaling::unitary) {
    along.forward_scale = along.backward_scale = 1 / std::sqrt(points);
  }
  return along;
}

inline FourierRoute fourier_route(WideLattice const& grid, WideLattice const& modes,
                                  std::vector<int> const& axes, bool is_real,
                                  FourierScaling scaling) {
  check_fourier_axes(axes, grid.axes);
  for (int axis = 0; axis < grid.axes; ++axis) {
    if (grid.extents[axis] != modes.extents[axis] && std::ranges::count(axes, axis) == 0) {
      fail_usage("FourierPlan: axis ", axis, " is not transformed, but the grid has extent ",
                 grid.extents[axis], " and the modes ", modes.extents[axis]);
    }
  }
  FourierRoute route{{grid.decomposition}, {}};
  auto const add = [&](WideDecomposition const& layout, std::optional<FourierAxis> const& step) {
    route.layouts.push_back(layout);
    route.steps.push_back(step);
  };
  for (std::size_t i = 0; i < axes.size(); ++i) {
    int const axis = axes[i];
    if (route.layouts.back().rank_grid()[axis] > 1) {
      add(next_pencils(route.layouts.back(), std::span(axes).subspan(i)), std::nullopt);
    }
    auto cuts = route.layouts.back().cuts();
    cuts[axis] = {0, modes.extents[axis]};
    add({cuts, route.layouts.back().rank_strides()},
        fourier_axis(axis, grid.extents[axis], modes.extents[axis], is_real && i == 0, scaling));
  }
  if (!has_same_boxes(route.layouts.back(), modes.decomposition)) {
    add(modes.decomposition, std::nullopt);
  }
  return route;
}

}  // namespace latkit::detail
