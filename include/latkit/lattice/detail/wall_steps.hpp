// The steps of `to_walls` and `from_walls` on the host: checks, and the sum along a split axis.
#pragma once

#include <latkit/core/detail/memory.hpp>
#include <latkit/lattice/detail/axis_roles.hpp>
#include <latkit/lattice/detail/field_checks.hpp>
#include <latkit/lattice/detail/wall_kernels.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/linear.hpp>
#include <optional>
#include <span>
#include <string_view>

namespace latkit::detail {

inline int checked_fifth_axis(std::string_view caller, Lattice<5> const& lattice,
                              std::optional<int> given) {
  int const axis = given.value_or(usual_fifth_axis(lattice));
  if (axis != 0 && axis != 4) fail_usage(caller, ": the fifth axis is 0 or 4, not ", axis);
  return axis;
}

inline Coord<4> axes_besides(int fifth_axis) {
  return fifth_axis == 0 ? Coord<4>{1, 2, 3, 4} : Coord<4>{0, 1, 2, 3};
}

/// Throws unless the fields fit each other.
template <FieldLike Bulk, FieldLike Wall>
WallGeometry wall_geometry(std::string_view caller, Bulk const& bulk, Wall const& wall,
                           int fifth_axis, GammaBasis basis, int first_chirality) {
  Lattice<5> const& five = bulk.lattice();
  Lattice<4> const& four = wall.lattice();
  Coord<4> const axes = axes_besides(fifth_axis);
  auto const refuse = [&](std::string_view need) {
    fail_usage(caller, ": the fields need ", need, ", but have ", describe(bulk), ", and ",
               describe(wall));
  };
  if (bulk.components() != wall.components() || bulk.components() % 4 != 0) {
    refuse("the same 4 spins times some colours");
  }
  Box<4> const shadow{select_axes(five.local_box().origin, axes),
                      select_axes(five.local_box().extents, axes)};
  bool same_boxes = shadow == four.local_box();
  for (int axis = 0; axis < 4; ++axis) {
    same_boxes &= five.decomposition().cuts()[axes[axis]] == four.decomposition().cuts()[axis];
  }
  if (!same_boxes) refuse("the same boxes on four axes, as wall_lattice gives");
  if (bulk.parity() != Parity::all) {
    if (five.checkerboard()[fifth_axis] != 0)
      refuse("a parity in which the fifth axis has no part");
    if (wall.parity() != Parity::all &&
        (wall.parity() != bulk.parity() ||
         four.checkerboard() != select_axes(five.checkerboard(), axes))) {
      refuse("the same parity, or one of them all sites");
    }
  }
  return {five.local_sites(bulk.parity()),
          four.local_sites(wall.parity()),
          fifth_axis == 0,
          five.extents()[fifth_axis] - 1,
          first_chirality,
          {basis, bulk.components() / 4}};
}

/// Collective. The ranks that share this one's place on the four other axes.
inline Communicator ranks_along(Lattice<5> const& lattice, int axis) {
  constexpr std::uint64_t key = 0x77616c6c73;  // "walls"
  return lattice.plan_cache().get<Communicator>(
      key + axis, nullptr, [&] { return lattice.sub_lattice<1>({axis}).comm(); });
}

template <ExecutionSpace Exec, FieldLike Out, FieldLike In>
void queue_from_walls(Exec const& exec, Out const& out, In const& in,
                      WallGeometry const& geometry) {
  for_each_item(
      "latkit::from_walls::sites", exec, geometry.wall.size(),
      FromWalls<AccessorOf<Out>, AccessorOf<In>>{out.accessor(), in.accessor(), geometry});
}

/// Where the walls lie on different ranks, each adds the part that it has.
template <ExecutionSpace Exec, FieldLike Out, FieldLike In>
void sum_from_walls(Exec const& exec, Out const& out, In const& in, WallGeometry const& geometry,
                    int fifth_axis) {
  using Sum = Kokkos::complex<double>;
  using Memory = typename Exec::memory_space;
  Communicator const column = ranks_along(in.lattice(), fifth_axis);
  auto const values = allocate_zeroed<Kokkos::View<Sum**, SiteMajor, Memory>>(
      "latkit::from_walls::parts", geometry.wall.size(), out.components());
  auto const parts = wrap(out.lattice(), values, out.parity());
  // Sites that `in` lacks keep their values.
  if (column.is_root()) assign(exec, parts, out);
  queue_from_walls(exec, parts, in, geometry);
  auto const host = Kokkos::create_mirror_view(Kokkos::WithoutInitializing, values);
  Kokkos::deep_copy(exec, host, values);
  exec.fence("latkit::from_walls: MPI sums the parts");
  column.all_reduce(std::span(reinterpret_cast<double*>(host.data()), 2 * host.size()), MPI_SUM);
  Kokkos::deep_copy(exec, values, host);
  assign(exec, out, parts);
  exec.fence("latkit::from_walls: the parts go away");
}

}  // namespace latkit::detail
