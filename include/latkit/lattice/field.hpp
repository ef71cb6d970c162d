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

/// The components of a site follow each other.
using SiteMajor = Kokkos::LayoutRight;
/// The sites of a component follow each other.
using ComponentMajor = Kokkos::LayoutLeft;

/// Site-major on CPUs and component-major on GPUs.
template <Space S>
using DefaultLayout =
    std::conditional_t<detail::CpuForms<typename S::execution_space>, SiteMajor, ComponentMajor>;

/// An owning field. Copies are shallow, like a View's. Making one throws on all ranks for
/// impossible sizes, or without memory. The other members are local.
template <class T, int N, Space S = Kokkos::DefaultExecutionSpace, class Layout = DefaultLayout<S>>
class Field {
 public:
  static constexpr int axes = N;
  using value_type = T;
  using memory_space = typename S::memory_space;
  using View = Kokkos::View<T**, Layout, memory_space>;

  /// Collective; blocks. The elements start as zero bytes. `ghosts` adds that many sites on both
  /// sides of each axis.
  Field(std::string const& label, Lattice<N> const& lattice, int components,
        Parity parity = Parity::all, Coord<N> const& ghosts = {})
      : lattice_(lattice), order_(lattice, Parity::all, {}), ghosts_(ghosts) {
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

  Lattice<N> const& lattice() const { return lattice_; }
  Parity parity() const { return order_.rows().parity(); }
  int components() const { return view_.extent_int(1); }
  Coord<N> const& ghosts() const { return ghosts_; }

  /// This rank's sites, without ghosts.
  std::int64_t sites() const { return lattice_.local_sites(parity()).size(); }

  /// All rows, ghosts included; `rows()` numbers them.
  View const& view() const { return view_; }
  SiteIndexer<N> const& rows() const { return order_.rows(); }

  StridedAccessor<T, PaddedOrder<N>> accessor() const {
    return detail::strided_accessor(view_, order_);
  }

 private:
  Lattice<N> lattice_;
  PaddedOrder<N> order_;
  Coord<N> ghosts_;
  View view_;
};

/// A field in the caller's memory; see `wrap`. Local. Making one throws without a component, or if
/// the lattice has no such parity.
template <int N, MemorySpace Memory, Accessor A>
class WrappedField {
 public:
  static constexpr int axes = N;
  using value_type = ElementOf<A>;
  using memory_space = Memory;

  /// `owner` is kept alive for as long as the field is.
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

  Lattice<N> const& lattice() const { return lattice_; }
  Parity parity() const { return parity_; }
  int components() const { return components_; }
  std::int64_t sites() const { return sites_; }
  A const& accessor() const { return accessor_; }

 private:
  Lattice<N> lattice_;
  int components_;
  Parity parity_;
  std::int64_t sites_;
  A accessor_;
  std::shared_ptr<void const> owner_;
};

/// Local. The caller's View of (row, component), in any layout, as a field. `map` gives the row of
/// each local site: SameOrder, AxisOrder, PaddedOrder or the caller's own device functor. Throws if
/// the View has too few rows, or with SameOrder and PaddedOrder another number of them.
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
          std::make_shared<View const>(view)};
}

/// Local. Any storage at all as a field, such as one that interleaves sites in SIMD lanes. Throws
/// as WrappedField does.
template <Space S, int N, Accessor A>
WrappedField<N, typename S::memory_space, A> wrap(Lattice<N> const& lattice, int components,
                                                  Parity parity, A const& accessor) {
  return {lattice, components, parity, accessor};
}

}  // namespace latkit
