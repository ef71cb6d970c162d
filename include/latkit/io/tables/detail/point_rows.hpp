// Moving sites between a field and rows on the host that all ranks hold, one for each listed point.
#pragma once

#include <latkit/core/detail/memory.hpp>
#include <latkit/plan/builders.hpp>
#include <map>

namespace latkit::detail::tables {

template <class Exec, class F>
using PointRows = Kokkos::View<std::remove_const_t<typename F::value_type>**, Kokkos::LayoutRight,
                               typename Exec::memory_space>;

/// Collective. `all` has a row for each point.
template <ExecutionSpace Exec, FieldLike F>
void gather_rows(Exec const& exec, F const& field, Points<F::axes> points,
                 std::span<std::byte> all) {
  Communicator const& comm = field.lattice().comm();
  comm.require_same(digest(points, field.components()), "the points, or the components");
  auto const wanted = points.first(comm.is_root() ? points.size() : 0);
  auto const plan = gather_plan(exec, field.lattice(), field.parity(), wanted);
  PointRows<Exec, F> rows;
  comm.collectively([&] {
    rows = allocate<PointRows<Exec, F>>("latkit::point_rows", wanted.size(), field.components());
  });
  plan(exec, rows, field);
  copy_between<Kokkos::HostSpace, typename Exec::memory_space>(
      exec, reinterpret_cast<char*>(all.data()), reinterpret_cast<char const*>(rows.data()),
      comm.is_root() ? std::ssize(all) : 0);
  exec.fence("latkit::values_at_points: MPI reads the rows next");
  comm.broadcast_in_place(all);
}

/// Collective. Each rank takes the rows of its own sites, so no values travel.
template <ExecutionSpace Exec, FieldLike F>
void scatter_rows(Exec const& exec, F const& field, Points<F::axes> points,
                  std::span<std::byte const> all) {
  auto const& lattice = field.lattice();
  lattice.comm().require_same(digest(points, field.components()), "the points, or the components");
  std::size_t const row_bytes = field.components() * sizeof(typename F::value_type);
  std::vector<Coord<F::axes>> own_points;
  std::vector<std::byte> own_rows;
  PointRows<Exec, F> rows;
  lattice.comm().collectively([&] {
    std::map<std::int64_t, std::size_t> last_row_of_site;
    auto const sites = lattice.local_sites(field.parity());
    for (std::size_t row = 0; row < points.size(); ++row) {
      require_site(lattice, field.parity(), points[row]);
      if (sites.box().contains(points[row])) last_row_of_site[sites.index(points[row])] = row;
    }
    for (auto const& [site, row] : last_row_of_site) {
      own_points.push_back(points[row]);
      auto const values = all.subspan(row * row_bytes, row_bytes);
      own_rows.insert(own_rows.end(), values.begin(), values.end());
    }
    rows =
        allocate<PointRows<Exec, F>>("latkit::point_rows", own_points.size(), field.components());
  });
  auto const plan = gather_plan(exec, lattice, field.parity(), own_points).reversed();
  copy_between<typename Exec::memory_space, Kokkos::HostSpace>(
      exec, reinterpret_cast<char*>(rows.data()), reinterpret_cast<char const*>(own_rows.data()),
      std::ssize(own_rows));
  plan(exec, field, rows);
  exec.fence("latkit::set_values_at_points: the rows go away");
}

}  // namespace latkit::detail::tables
