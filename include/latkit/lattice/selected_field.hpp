// A field on a selection of sites, and its exchange with a whole field.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/lattice/detail/copy_selected.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/selection.hpp>
#include <string>

namespace latkit {

/// A View of (row, component) with a row for each of this rank's selected sites. Copies are
/// shallow. Making one throws without a component or memory. The other members are local.
template <class T, int N, Space S = Kokkos::DefaultExecutionSpace, class Layout = DefaultLayout<S>>
class SelectedField {
 public:
  static constexpr int axes = N;
  using value_type = T;
  using memory_space = typename S::memory_space;
  using View = Kokkos::View<T**, Layout, memory_space>;

  /// Collective; blocks. The elements start as zero bytes.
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

  /// Local. The caller's View; throws unless it has a row for each selected site.
  SelectedField(Selection<N> const& selection, View const& view)
      : selection_(selection), view_(view) {
    if (std::cmp_not_equal(view.extent(0), selection.local_size()) || view.extent(1) == 0) {
      detail::fail_usage("SelectedField: the View has ", view.extent(0), " rows of ",
                         view.extent(1), " components, but this rank has ", selection.local_size(),
                         " selected sites");
    }
  }

  Selection<N> const& selection() const { return selection_; }
  Lattice<N> const& lattice() const { return selection_.lattice(); }
  int components() const { return view_.extent_int(1); }
  View const& view() const { return view_; }

  /// From (row, component) to an element.
  StridedAccessor<T> accessor() const { return detail::strided_accessor(view_, SameOrder{}); }

 private:
  Selection<N> selection_;
  View view_;
};

/// Copies the selected sites of `from`. Local; queued on `exec`. Throws if the shapes differ.
template <ExecutionSpace Exec, class T, int N, class S, class Layout, FieldLike F>
void gather(Exec const& exec, SelectedField<T, N, S, Layout> const& to, F const& from) {
  detail::copy_selected<true>("latkit::gather", exec, to, from);
}

/// Sets the selected sites of `to`, and leaves the others. Otherwise like `gather`. Local; throws
/// if the shapes differ.
template <ExecutionSpace Exec, FieldLike F, class T, int N, class S, class Layout>
void scatter(Exec const& exec, F const& to, SelectedField<T, N, S, Layout> const& from) {
  detail::copy_selected<false>("latkit::scatter", exec, from, to);
}

}  // namespace latkit
