// A field's values at the points of a list, as the table that Qlattice calls SelectedPoints.
#pragma once

#include <latkit/io/tables/detail/point_rows.hpp>
#include <latkit/io/tables/table.hpp>

namespace latkit::io {

/// The axes of a table of values at points. Sums over time slices have them too, with a row for
/// each slice. Local; throws unless the multiplicity divides the components.
/// @param rows The number of points or slices.
/// @param components The real or complex numbers of each.
/// @param multiplicity How many of Qlattice's elements they make: 1 for a propagator, 4 for links.
inline std::vector<TableAxis> point_value_axes(std::int64_t rows, int components,
                                               int multiplicity = 1) {
  if (multiplicity < 1 || components % multiplicity != 0) {
    detail::fail_usage("a multiplicity of ", multiplicity, " does not divide ", components,
                       " components");
  }
  return {{"idx", rows}, {"m", multiplicity}, {"v", components / multiplicity}};
}

/// Gives every rank the table of a field's values at `points`, in their order. Collective; blocks.
/// Throws on all ranks if a point is no site of the field, or if the ranks' arguments differ.
/// @param exec The instance that gathers.
/// @param field Its components keep their order and type.
/// @param points Global points, which may repeat.
/// @param multiplicity As for `point_value_axes`.
template <ExecutionSpace Exec, FieldLike F>
  requires TableElement<typename F::value_type>
Table values_at_points(Exec const& exec, F const& field, detail::Points<F::axes> points,
                       int multiplicity = 1) {
  Communicator const& comm = field.lattice().comm();
  comm.require_same(detail::digest(multiplicity), "the multiplicity");
  Table table;
  comm.collectively([&] {
    table = Table::zeros<typename F::value_type>(
        point_value_axes(std::ssize(points), field.components(), multiplicity));
  });
  detail::tables::gather_rows(exec, field, points, table.bytes());
  return table;
}

/// The reverse of `values_at_points`: sets a field's sites at `points`, and leaves the others as
/// they are. Collective; blocks. Throws as that does, and unless the table fits.
/// @param exec The instance that scatters.
/// @param field Has the table's type, and a component for each number of a row.
/// @param points Global points. One that repeats gets its last row.
/// @param table The same on all ranks, with the axes of `point_value_axes`.
template <ExecutionSpace Exec, FieldLike F>
  requires TableElement<typename F::value_type>
void set_values_at_points(Exec const& exec, F const& field, detail::Points<F::axes> points,
                          Table const& table) {
  using T = typename F::value_type;
  field.lattice().comm().collectively([&] {
    auto const& axes = table.axes();
    if (std::ssize(axes) != 2 + detail::parts_of<T> || axes[0].name != "idx" ||
        axes[1].name != "m" || axes[2].name != "v") {
      detail::fail_usage("values at points need a table with the axes idx, m, v",
                         detail::parts_of<T> == 2 ? ", re-im" : "");
    }
    table.values<T>();  // checks the type
    if (axes[0].size != std::ssize(points) || axes[1].size * axes[2].size != field.components()) {
      detail::fail_usage("the table has ", axes[0].size, " rows of ", axes[1].size * axes[2].size,
                         " numbers, but there are ", points.size(), " points with ",
                         field.components(), " components");
    }
  });
  detail::tables::scatter_rows(exec, field, points, table.bytes());
}

}  // namespace latkit::io
