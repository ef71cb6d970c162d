// Where the sites of a field in Grid's layout lie.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/memory.hpp>
#include <latkit/lattice/detail/digit_map.hpp>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace latkit::detail {

/// From a local site to its first component within a piece.
template <int N>
DigitMap<2 * N> grid_offsets(Lattice<N> const& lattice, Parity parity, Coord<N> const& lanes,
                             Coord<N> const& order, int piece_components) {
  check_distinct_axes(order, N);
  Coord<N> const radices = site_radices("wrap_grid", lattice, parity);
  if (!divides(lanes, radices)) {
    fail_usage("wrap_grid: the lanes ", to_string(lanes), " do not divide the extents ",
               to_string(radices), " of this rank's ",
               parity == Parity::all ? "box" : "sites of one parity");
  }
  if (parity != Parity::all &&
      first_checkerboard_axis(lattice, order) != first_checkerboard_axis(lattice, ascending<N>)) {
    fail_usage("wrap_grid: the order ", to_string(order),
               " must keep the first checkerboard axis before the other ones");
  }
  if (volume(radices) == 0) return {};
  Coord<N> const part = radices / lanes;
  std::int64_t part_strides[N] = {};
  std::int64_t lane_strides[N];
  std::int64_t part_stride = volume(lanes) * piece_components;
  std::int64_t lane_stride = 1;
  for (int const axis : order.values) {
    part_strides[axis] = std::exchange(part_stride, part_stride * part[axis]);
    lane_strides[axis] = std::exchange(lane_stride, lane_stride * lanes[axis]);
  }
  DigitMap<2 * N> offsets;
  for (int axis = 0; axis < N; ++axis) {
    offsets.append(part[axis], part_strides[axis]);
    offsets.append(lanes[axis], lane_strides[axis]);
  }
  return offsets;
}

/// A copy of some addresses, for kernels that reach `Memory`. Blocks.
template <MemorySpace Memory, class T>
std::shared_ptr<T* const> address_table(std::span<T* const> addresses) {
  if constexpr (std::same_as<Memory, Kokkos::HostSpace>) {
    auto const copy = share_new<std::vector<T*>>(addresses.begin(), addresses.end());
    return {copy, copy->data()};
  } else {
    using Bytes = Kokkos::View<std::byte*, Memory>;
    auto const bytes = std::as_bytes(addresses);
    auto const copy = share_new<Bytes>(allocate<Bytes>("latkit::wrap_grid::pieces", bytes.size()));
    typename Memory::execution_space const exec;
    copy_between<Memory, Kokkos::HostSpace>(exec, copy->data(), bytes.data(), std::ssize(bytes));
    exec.fence("latkit::wrap_grid: any instance may use the field next");
    return {copy, reinterpret_cast<T* const*>(copy->data())};
  }
}

}  // namespace latkit::detail
