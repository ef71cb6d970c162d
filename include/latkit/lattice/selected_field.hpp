// A field on a selection of sites, and its exchange with a whole field.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/lattice/detail/copy_selected.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/selection.hpp>
#include <string>

namespace latkit {

/// A field on a Selection: a View of (row, component), with a row for each of this rank's selected
/// sites. Copies are shallow. Members are local and throw nothing, except for the constructors. The
/// template arguments are those of Field.
template <class T, int N, Space S = Kokkos::DefaultExecutionSpace, class Layout = DefaultLayout<S>>
class SelectedField {
 public:
  /// The number of axes.
  static constexpr int axes = N;
  /// The type of an element.
  using value_type = T;
  /// Where the elements lie.
  using memory_space = typename S::memory_space;
  /// The type of `view()`.
  using View = Kokkos::View<T**, Layout, memory_space>;

  /// Allocates `components` elements of zero bytes on each site of `selection`, in a View named
  /// `label`. Collective; blocks. Throws on all ranks without a component or memory.
  SelectedField(std::string const& label, Selection<N> const& selection, int components)
      : selection_(selection) {
    lattice().comm().check_call("SelectedField", [&] {
      return detail::concat(components, " components of ", sizeof(T), " bytes on selection ",
                            selection.hash());
    });
    lattice().comm().collectively([&] {
      if (components < 1) detail::fail_usage("field \"", label, "\" needs at least one component");
      view_ = detail::allocate_zeroed<View>(label, selection.local_size(), components);
    });
  }

  /// Uses the caller's `view`, without a copy. Local. Throws unless it has a component, and a row
  /// for each of this rank's sites of `selection`.
  SelectedField(Selection<N> const& selection, View const& view)
      : selection_(selection), view_(view) {
    if (std::cmp_not_equal(view.extent(0), selection.local_size()) || view.extent(1) == 0) {
      detail::fail_usage("SelectedField: the View has ", view.extent(0), " rows of ",
                         view.extent(1), " components, but this rank has ", selection.local_size(),
                         " selected sites");
    }
  }

  /// The sites that the field holds.
  Selection<N> const& selection() const { return selection_; }
  /// The lattice of the selection.
  Lattice<N> const& lattice() const { return selection_.lattice(); }
  /// The number of elements on each site.
  int components() const { return view_.extent_int(1); }
  /// The elements, by (row, component). `selection().point(row)` gives a row's coordinates.
  View const& view() const { return view_; }

  /// A device functor from (row, component) to an element.
  StridedAccessor<T> accessor() const { return detail::strided_accessor(view_, SameOrder{}); }

 private:
  Selection<N> selection_;
  View view_;
};

/// Copies the selected sites out of a whole field. Local; queued on `exec`. Throws unless the two
/// have the same lattice and components.
/// @param exec The execution space instance that runs the kernels.
/// @param to Gets a row for each selected site.
/// @param from A field on all sites, of the same element type.
template <ExecutionSpace Exec, class T, int N, class S, class Layout, FieldLike F>
void gather(Exec const& exec, SelectedField<T, N, S, Layout> const& to, F const& from) {
  detail::copy_selected<true>("latkit::gather", exec, to, from);
}

/// Copies selected sites into a whole field: the reverse of `gather`. Local; queued on `exec`.
/// Throws unless the two have the same lattice and components.
/// @param exec The execution space instance that runs the kernels.
/// @param to A field on all sites, of the same element type. Those that are not selected stay as
///   they are.
/// @param from The values of the selected sites.
template <ExecutionSpace Exec, FieldLike F, class T, int N, class S, class Layout>
void scatter(Exec const& exec, F const& to, SelectedField<T, N, S, Layout> const& from) {
  detail::copy_selected<false>("latkit::scatter", exec, from, to);
}

}  // namespace latkit
