// The numbering of the sites of one parity within a box.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <concepts>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <string_view>

namespace latkit {

/// Which sites a field holds. A site's parity is that of the sum of its global coordinates on the
/// lattice's checkerboard axes.
enum class Parity {
  even,  ///< those whose sum is even
  odd,   ///< those whose sum is odd
  all    ///< both; the only choice on a lattice without a checkerboard
};

/// The name of `parity`, as its enumerator spells it. Local; throws nothing.
constexpr std::string_view to_string(Parity parity) {
  constexpr std::array<std::string_view, 3> names{"even", "odd", "all"};
  return names[static_cast<std::size_t>(parity)];
}

/// Numbers the sites of one parity in a box, in the box's linear order and without gaps, for any
/// extents and origin. Points are in global coordinates. Usable in kernels. Its members are local,
/// and throw nothing.
template <int N>
class SiteIndexer {
 public:
  SiteIndexer() = default;

  /// Numbers the sites of `box` that have `parity`. `checkerboard` is non-zero on the axes that
  /// count towards the parity.
  KOKKOS_FUNCTION SiteIndexer(Box<N> const& box, Coord<N> const& checkerboard, Parity parity)
      : box_(box), parity_(parity) {
    for (int axis = 0; axis < N; ++axis) axis_mask_ |= (checkerboard[axis] != 0 ? 1 : 0) << axis;
  }

  /// The box whose sites are numbered.
  KOKKOS_FUNCTION Box<N> const& box() const { return box_; }
  /// Which of its points are sites.
  KOKKOS_FUNCTION Parity parity() const { return parity_; }

  /// Whether `point` has the indexer's parity.
  KOKKOS_FUNCTION bool selects(Coord<N> const& point) const {
    if (parity_ == Parity::all) return true;
    int sum = 0;
    for (int axis = 0; axis < N; ++axis) sum ^= point[axis] & counts(axis);
    return sum == static_cast<int>(parity_);
  }

  /// The number of sites.
  KOKKOS_FUNCTION std::int64_t size() const {
    if (parity_ == Parity::all) return box_.volume();
    return count_slices(box_.origin, N - 1, box_.extents[N - 1]);
  }

  /// The number of sites before `point`, which is in the box: the index of `point` if it is a site.
  KOKKOS_FUNCTION std::int64_t index(Coord<N> const& point) const {
    if (parity_ == Parity::all) return box_.index(point);
    if (rows_are_paired() && selects(point)) return box_.index(point) / 2;
    std::int64_t before = 0;
    Coord<N> corner = box_.origin;
    for (int axis = N - 1; axis >= 0; --axis) {
      before += count_slices(corner, axis, point[axis] - box_.origin[axis]);
      corner[axis] = point[axis];
    }
    return before;
  }

  /// The coordinates of number `site`, from 0 to below `size()`: the inverse of `index`.
  KOKKOS_FUNCTION Coord<N> point(std::int64_t site) const {
    return point(site, [this](std::int64_t index) { return point_at(index, box_.extents); });
  }

  /// @cond
  // The same, with another way to compute `point_at` in the box.
  template <std::invocable<std::int64_t> PointAt>
  KOKKOS_FORCEINLINE_FUNCTION Coord<N> point(std::int64_t site, PointAt const& unravel) const {
    if (parity_ == Parity::all || rows_are_paired()) {
      Coord<N> result = box_.origin + unravel(parity_ == Parity::all ? site : 2 * site);
      if (!selects(result)) ++result[0];
      return result;
    }
    // Bisect for the slice that holds the site, along each axis from the slowest down.
    Coord<N> corner = box_.origin;
    for (int axis = N - 1; axis >= 0; --axis) {
      int low = 0;
      for (int high = box_.extents[axis]; high - low > 1;) {
        int const middle = low + (high - low) / 2;
        if (count_slices(corner, axis, middle) <= site) {
          low = middle;
        } else {
          high = middle;
        }
      }
      site -= count_slices(corner, axis, low);
      corner[axis] += low;
    }
    return corner;
  }
  /// @endcond

  /// The sites from `point` to the end of its slab: the part of the box that shares its coordinates
  /// from axis `axes` up. `site` is the index of `point`.
  KOKKOS_FUNCTION std::int64_t sites_left_in_slab(Coord<N> point, std::int64_t site,
                                                  int axes) const {
    for (int axis = 0; axis < axes; ++axis) point[axis] = box_.origin[axis];
    std::int64_t const slab = count_slices(point, axes - 1, box_.extents[axes - 1]);
    return index(point) + slab - site;
  }

 private:
  KOKKOS_FUNCTION int counts(int axis) const { return (axis_mask_ >> axis) & 1; }

  KOKKOS_FUNCTION bool rows_are_paired() const {
    return counts(0) != 0 && box_.extents[0] % 2 == 0;
  }

  /// The sites in `slices` slices along `axis` from `corner`, each spanning the lower axes.
  KOKKOS_FUNCTION std::int64_t count_slices(Coord<N> const& corner, int axis, int slices) const {
    std::int64_t points = slices;
    // How many more points have the corner's parity than the other one.
    std::int64_t excess = counts(axis) != 0 ? slices % 2 : slices;
    for (int lower = 0; lower < axis; ++lower) {
      points *= box_.extents[lower];
      excess *= counts(lower) != 0 ? box_.extents[lower] % 2 : box_.extents[lower];
    }
    if (parity_ == Parity::all) return points;
    return (points + (selects(corner) ? excess : -excess)) / 2;
  }

  Box<N> box_;
  Parity parity_ = Parity::all;
  int axis_mask_ = 0;
};

}  // namespace latkit
