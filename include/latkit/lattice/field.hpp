// Fields: a View of (site, component) with its lattice and parity, or a solver's own memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/lattice.hpp>
#include <string>

namespace latkit {

/// The layout in which the components of a site follow each other.
using SiteMajor = Kokkos::LayoutRight;
/// The layout in which the sites of a component follow each other.
using ComponentMajor = Kokkos::LayoutLeft;

/// Site-major on CPUs and component-major on GPUs.
template <Space S>
using DefaultLayout =
    std::conditional_t<detail::CpuForms<typename S::execution_space>, SiteMajor, ComponentMajor>;

/// A field that owns its memory: some components on each site of a lattice. Copies are shallow,
/// like a View's. Members are local and throw nothing, except for the constructor.
/// @tparam T The type of an element.
/// @tparam N The number of axes.
/// @tparam S The memory space, or an execution space that names one.
/// @tparam Layout SiteMajor or ComponentMajor.
template <class T, int N, Space S = Kokkos::DefaultExecutionSpace, class Layout = DefaultLayout<S>>
class Field {
 public:
  /// The number of axes.
  static constexpr int axes = N;
  /// The type of an element.
  using value_type = T;
  /// Where the elements lie.
  using memory_space = typename S::memory_space;
  /// The type of `view()`, indexed by (row, component).
  using View = Kokkos::View<T**, Layout, memory_space>;

  /// Allocates a field whose elements are zero bytes. Collective; blocks. Throws on all ranks for
  /// impossible sizes, or without memory.
  /// @param label Names the View, for profilers and error messages.
  /// @param lattice The sites, and which rank owns them.
  /// @param components The elements on each site; at least 1.
  /// @param parity Which sites it holds. Even and odd need a checkerboard.
  /// @param ghosts Further sites on both sides of each axis, for a halo; from 0 to 2^28.
  Field(std::string const& label, Lattice<N> const& lattice, int components,
        Parity parity = Parity::all, Coord<N> const& ghosts = {})
      : lattice_(lattice), order_(lattice, Parity::all, {}) {
    lattice.comm().check_call("Field", [&] {
      return detail::concat(components, " components of ", sizeof(T), " bytes on ",
                            to_string(parity), " sites, ghosts ", to_string(ghosts));
    });
    lattice.comm().collectively([&] {
      if (components < 1) detail::fail_usage("field \"", label, "\" needs at least one component");
      order_ = PaddedOrder<N>(lattice, parity, ghosts);
      view_ = detail::allocate_zeroed<View>(label, order_.rows().size(), components);
    });
  }

  /// The lattice that the field is on.
  Lattice<N> const& lattice() const { return lattice_; }
  /// Which of its sites the field holds.
  Parity parity() const { return order_.rows().parity(); }
  /// The number of elements on each site.
  int components() const { return view_.extent_int(1); }
  /// The ghost sites on each side of each axis.
  Coord<N> const& ghosts() const { return order_.ghosts(); }

  /// The number of this rank's sites, without ghosts.
  std::int64_t sites() const { return lattice_.local_sites(parity()).size(); }

  /// All rows, ghosts included; `rows()` numbers them.
  View const& view() const { return view_; }
  /// The numbering of the rows of `view()`. A ghost's coordinates run on past the lattice's edge.
  SiteIndexer<N> const& rows() const { return order_.rows(); }

  /// A device functor from (local site, component) to an element. It skips the ghosts, and does not
  /// keep the memory alive.
  StridedAccessor<T, PaddedOrder<N>> accessor() const {
    return detail::strided_accessor(view_, order_);
  }

 private:
  Lattice<N> lattice_;
  PaddedOrder<N> order_;
  View view_;
};

/// A field in the caller's memory; see `wrap`. Members are local, and only the constructor throws.
/// @tparam N The number of axes.
/// @tparam Memory Where the elements lie.
/// @tparam A The device functor that reaches them.
template <int N, MemorySpace Memory, Accessor A>
class WrappedField {
 public:
  /// The number of axes.
  static constexpr int axes = N;
  /// The type of an element; const if the accessor can only read.
  using value_type = ElementOf<A>;
  /// Where the elements lie.
  using memory_space = Memory;

  /// Describes existing memory. Throws without a component, or if the lattice has no such parity.
  /// @param lattice The sites, and which rank owns them.
  /// @param components The elements on each site.
  /// @param parity Which sites the memory holds.
  /// @param accessor A device functor from (local site, component) to a reference to an element.
  /// @param owner Is kept alive for as long as the field is.
  WrappedField(Lattice<N> const& lattice, int components, Parity parity, A const& accessor,
               std::shared_ptr<void const> owner = {})
      : lattice_(lattice),
        components_(components),
        parity_(parity),
        sites_(lattice.local_sites(parity).size()),
        accessor_(accessor),
        owner_(std::move(owner)) {
    if (components < 1) detail::fail_usage("wrap: a field needs at least one component");
  }

  /// The lattice that the field is on.
  Lattice<N> const& lattice() const { return lattice_; }
  /// Which of its sites the field holds.
  Parity parity() const { return parity_; }
  /// The number of elements on each site.
  int components() const { return components_; }
  /// The number of this rank's sites.
  std::int64_t sites() const { return sites_; }
  /// The device functor from (local site, component) to an element.
  A const& accessor() const { return accessor_; }

 private:
  Lattice<N> lattice_;
  int components_;
  Parity parity_;
  std::int64_t sites_;
  A accessor_;
  std::shared_ptr<void const> owner_;
};

/// The caller's View as a field, without a copy. Local. Throws if the View has too few rows, or
/// with SameOrder and PaddedOrder another number of them.
/// @param lattice The sites, and which rank owns them.
/// @param view Indexed by (row, component), in any layout. The field keeps a shallow copy of it.
/// @param parity Which sites the View holds.
/// @param map Gives the row of each local site: SameOrder, AxisOrder, PaddedOrder or the caller's
///   own device functor.
template <int N, ViewOfRank<2> View, SiteMap Map = SameOrder>
WrappedField<N, typename View::memory_space, StridedAccessor<typename View::value_type, Map>> wrap(
    Lattice<N> const& lattice, View const& view, Parity parity = Parity::all, Map const& map = {}) {
  auto const rows = static_cast<std::int64_t>(view.extent(0));
  std::int64_t needed = lattice.local_sites(parity).size();
  if constexpr (std::same_as<Map, PaddedOrder<N>>) needed = map.rows().size();
  bool const exact = std::same_as<Map, SameOrder> || std::same_as<Map, PaddedOrder<N>>;
  if (rows < needed || (exact && rows != needed)) {
    detail::fail_usage("wrap: the View has ", rows, " rows, but this rank has ", needed, " sites");
  }
  return {lattice, view.extent_int(1), parity, detail::strided_accessor(view, map),
          detail::share_new<View const>(view)};
}

/// Any storage at all as a field, such as one that interleaves sites in SIMD lanes. Local. Throws
/// as WrappedField does.
/// @tparam S The space that the memory is in.
/// @param lattice The sites, and which rank owns them.
/// @param components The elements on each site.
/// @param parity Which sites the memory holds.
/// @param accessor A device functor from (local site, component) to a reference to an element. The
///   memory must outlive the field.
template <Space S, int N, Accessor A>
WrappedField<N, typename S::memory_space, A> wrap(Lattice<N> const& lattice, int components,
                                                  Parity parity, A const& accessor) {
  return {lattice, components, parity, accessor};
}

}  // namespace latkit
