// A rank's sites in the order of their time slices, and the phases of momenta on them.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <cstdint>
#include <latkit/core/hash.hpp>
#include <latkit/eigen/detail/panels.hpp>
#include <latkit/eigen/detail/slice_tiles.hpp>
#include <span>
#include <vector>

namespace latkit::detail {

template <MemorySpace Memory>
struct SliceSites {
  /// Local site numbers, slice after slice.
  Kokkos::View<std::int64_t*, Memory> sites;
  /// Where each of this rank's slices starts among them, and where the last one ends.
  std::vector<std::int64_t> starts;
  /// The global number of this rank's first slice.
  int first_slice;

  int slices() const { return static_cast<int>(starts.size()) - 1; }
  std::int64_t largest() const {
    std::int64_t most = 0;
    for (int t = 0; t < slices(); ++t) most = std::max(most, starts[t + 1] - starts[t]);
    return most;
  }
};

template <ExecutionSpace Exec, int N>
void list_slice(Exec const& exec, std::int64_t* table, SiteIndexer<N> const& slice,
                SiteIndexer<N> const& local) {
  Kokkos::parallel_for(
      "latkit::contract::list_sites", Range<Exec>(exec, 0, slice.size()),
      KOKKOS_LAMBDA(std::int64_t k) { table[k] = local.index(slice.point(k)); });
}

/// The lattice keeps the table. All ranks call it, so that their caches stay alike.
template <ExecutionSpace Exec, int N>
SliceSites<typename Exec::memory_space> slice_sites(Exec const& exec, Lattice<N> const& lattice,
                                                    Parity parity, int axis) {
  using Sites = SliceSites<typename Exec::memory_space>;
  auto const list = [&] {
    SiteIndexer<N> const local = lattice.local_sites(parity);
    Box<N> slice = local.box();
    Sites made{allocate<decltype(Sites::sites)>("latkit::contract::sites", local.size()),
               {0},
               slice.origin[axis]};
    for (int t = 0, slices = std::exchange(slice.extents[axis], 1); t < slices; ++t) {
      slice.origin[axis] = made.first_slice + t;
      SiteIndexer<N> const sites = lattice.sites_in(slice, parity);
      list_slice(exec, made.sites.data() + made.starts.back(), sites, local);
      made.starts.push_back(made.starts.back() + sites.size());
    }
    exec.fence("latkit::contract: any instance may use the table next");
    return made;
  };
  return lattice.plan_cache().template get<Sites>(digest(std::string_view("slices"), parity, axis),
                                                  nullptr, list);
}

template <class T, int N>
struct PhaseKernel {
  T* phases;
  std::int64_t const* sites;
  SiteLocator<N> local;
  Kokkos::Array<double, N> radians;

  KOKKOS_FUNCTION void operator()(std::int64_t k) const {
    Coord<N> const point = local.point(sites[k]);
    double angle = 0;
    for (int axis = 0; axis < N; ++axis) angle -= radians[axis] * point[axis];
    store_parts(phases[k], Kokkos::cos(angle), Kokkos::sin(angle));
  }
};

/// exp(-i p x) on each of `sites`, for each momentum. That of a zero momentum is empty.
template <class T, ExecutionSpace Exec, int N>
std::vector<Kokkos::View<T*, typename Exec::memory_space>> phase_tables(
    Exec const& exec, Lattice<N> const& lattice, Parity parity,
    SliceSites<typename Exec::memory_space> const& sites,
    std::vector<std::array<double, std::size_t{N}>> const& momenta) {
  using Table = Kokkos::View<T*, typename Exec::memory_space>;
  std::int64_t const count = sites.starts.back();
  std::vector<Table> tables;
  for (auto const& momentum : momenta) {
    Table& table = tables.emplace_back();
    if (std::ranges::all_of(momentum, [](double part) { return part == 0; })) continue;
    // The last tile's padding reads on beyond the sites.
    table = allocate<Table>("latkit::contract::phases", count + site_granule);
    set_zero(exec, table.data() + count, site_granule);
    PhaseKernel<T, N> kernel{table.data(), sites.sites.data(), lattice.local_sites(parity), {}};
    for (int axis = 0; axis < N; ++axis) {
      kernel.radians[axis] = 2 * Kokkos::numbers::pi * momentum[axis] / lattice.extents()[axis];
    }
    Kokkos::parallel_for("latkit::contract::phases", Range<Exec>(exec, 0, count), kernel);
  }
  return tables;
}

}  // namespace latkit::detail
