// Working through a box in pieces of bounded size.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/coordinates.hpp>

namespace latkit::detail {

/// Cuts a box into tiles of bounded volume that are each a run of the box's linear order.
template <int N>
class Tiling {
 public:
  Tiling(Box<N> const& box, std::int64_t max_volume) : box_(box) {
    for (int axis = 0; axis < N; ++axis) {
      int const extent = box.extents[axis];
      tile_[axis] = static_cast<int>(
          Kokkos::max<std::int64_t>(1, Kokkos::min<std::int64_t>(extent, max_volume)));
      max_volume = extent > 0 ? max_volume / extent : 0;
      counts_[axis] = static_cast<int>(divide_up(extent, tile_[axis]));
    }
  }

  std::int64_t size() const { return volume(counts_); }
  std::int64_t max_volume() const { return size() > 0 ? volume(tile_) : 0; }

  /// Empty from `size()` on, so that ranks with few tiles can keep step with the others.
  Box<N> operator[](std::int64_t index) const {
    if (index >= size()) return {};
    return intersect(box_, Box<N>{box_.origin + point_at(index, counts_) * tile_, tile_});
  }

 private:
  Box<N> box_;
  Coord<N> tile_;
  Coord<N> counts_;
};

}  // namespace latkit::detail
