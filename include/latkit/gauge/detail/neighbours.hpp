// The links around each site. Those of other ranks are gathered into a buffer, so that link fields
// need no ghosts and kernels never meet stale ones.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/gauge/detail/matrix.hpp>
#include <latkit/gauge/links.hpp>
#include <latkit/plan/boundary.hpp>
#include <latkit/plan/detail/wide_lattice.hpp>
#include <latkit/plan/replay.hpp>
#include <limits>
#include <memory>
#include <vector>

namespace latkit::detail {

/// Which neighbours a kernel reads.
struct Reach {
  enum class Kind { forward, staples, one_back };
  Kind kind;
  /// For `one_back`.
  int axis = 0;
  /// Non-zero to wrap around every axis, whether or not the lattice does.
  int wraps = 0;

  /// The columns of the table: x + mu, then x - mu, then x + mu - nu, where nu is the `other`th of
  /// the other axes.
  KOKKOS_FUNCTION static std::int64_t up(std::int64_t mu) { return mu; }
  KOKKOS_FUNCTION static std::int64_t down(int axes, std::int64_t mu) { return axes + mu; }
  KOKKOS_FUNCTION static std::int64_t up_down(int axes, std::int64_t mu, std::int64_t other) {
    return 2 * axes + mu * (axes - 1) + other;
  }
  KOKKOS_FUNCTION static std::int64_t other_axis(std::int64_t mu, std::int64_t other) {
    return other + (other >= mu ? 1 : 0);
  }

  std::vector<WideCoord> offsets(int axes) const {
    std::vector<WideCoord> all(kind == Kind::one_back  ? 1
                               : kind == Kind::forward ? axes
                                                       : axes * (axes + 1));
    if (kind == Kind::one_back) all[0][axis] = -1;
    for (int mu = 0; mu < axes && kind != Kind::one_back; ++mu) all[up(mu)][mu] = 1;
    for (int mu = 0; mu < axes && kind == Kind::staples; ++mu) {
      all[down(axes, mu)][mu] = -1;
      for (int other = 0; other < axes - 1; ++other) {
        all[up_down(axes, mu, other)] = all[up(mu)] - all[up(other_axis(mu, other))];
      }
    }
    return all;
  }
};

/// For each site and offset, a local site or, counting on from the last, a row of the buffer. Its
/// first row stays zero and stands for whatever lies beyond an open edge.
struct NeighbourTable {
  std::vector<std::int32_t> entries;
  /// What fills the buffer, and how many rows that is.
  std::vector<Patch> runs;
  std::int64_t gathered = 0;

  NeighbourTable(WideLattice const& lattice, Reach const& reach, bool site_major) {
    WideBox const own = lattice.local_box();
    std::int64_t const sites = own.volume();
    if (sites == 0) return;
    WideBox padded = own;
    for (int axis = 0; axis < lattice.axes; ++axis) {
      --padded.origin[axis];
      padded.extents[axis] += 2;
    }
    if (padded.volume() >= std::numeric_limits<std::int32_t>::max()) {
      fail_usage("gauge kernels take boxes of fewer than 2^31 sites, with a layer around them");
    }
    std::vector<std::int64_t> steps;
    for (WideCoord const& offset : reach.offsets(lattice.axes)) {
      steps.push_back(linear_index(offset, padded.extents));
    }
    auto const for_each_entry = [&](auto const& visit) {
      for (std::int64_t line = 0; line < sites; line += own.extents[0]) {
        std::int64_t const first = padded.index(own.point(line));
        for (std::int64_t column = 0; column < std::ssize(steps); ++column) {
          for (int x = 0; x < own.extents[0]; ++x)
            visit(line + x, column, first + x + steps[column]);
        }
      }
    };
    // Mark the points of the padded box that some site reads.
    constexpr std::int32_t unused = -1;
    std::vector<std::int32_t> rows(padded.volume(), unused);
    for_each_entry([&](std::int64_t, std::int64_t, std::int64_t at) { rows[at] = 0; });
    // Give each its row, in the order of the box, so that remote ones form long runs.
    for (std::int64_t line = 0; line < padded.volume(); line += padded.extents[0]) {
      WideCoord point = padded.point(line);
      for (int x = 0; x < padded.extents[0]; ++x, ++point[0]) {
        if (rows[line + x] != unused) rows[line + x] = row_of(lattice, own, reach, point);
      }
    }
    // Each entry is the row of the point that it reads.
    entries.resize(sites * steps.size());
    for_each_entry([&](std::int64_t site, std::int64_t column, std::int64_t at) {
      entries[site_major ? site * std::ssize(steps) + column : column * sites + site] = rows[at];
    });
  }

 private:
  std::int32_t row_of(WideLattice const& lattice, WideBox const& own, Reach const& reach,
                      WideCoord point) {
    for (int axis = 0; axis < lattice.axes; ++axis) {
      if (point[axis] >= 0 && point[axis] < lattice.extents[axis]) continue;
      if (lattice.periodic[axis] == 0 && reach.wraps == 0) {
        return static_cast<std::int32_t>(own.volume());
      }
      point[axis] = point[axis] < 0 ? lattice.extents[axis] - 1 : 0;
    }
    if (own.contains(point)) return static_cast<std::int32_t>(own.index(point));
    Patch site;
    site.peer = lattice.decomposition.owner(point);
    site.from.first = lattice.decomposition.box(site.peer).index(point);
    site.to.first = ++gathered;
    append_site(runs, site);
    return static_cast<std::int32_t>(own.volume() + gathered);
  }
};

/// What kernels read links through.
template <Accessor A, int Colours, int Axes, bool OnHost>
struct LinkReader {
  using T = std::remove_const_t<ElementOf<A>>;
  using Stored = typename T::value_type;
  static constexpr int colours = Colours;
  static constexpr int entries = Colours * Colours;
  static constexpr bool on_host = OnHost;
  /// For a kernel that holds four matrices. Up to SU(3) in double they fit the 168 registers with
  /// which 12 warps share a multiprocessor, unless a site map needs some too.
  using Bounds = Kokkos::LaunchBounds<128, Colours <= 3 && is_unmapped<A> ? 3 : 1>;

  A field;
  /// The field's first element, if all follow it site by site.
  T const* dense;
  std::int64_t sites;
  StridedAccessor<T> buffer;
  std::int32_t const* table;
  std::int64_t columns;

  /// For a field whose site map is the identity.
  auto without_map() const {
    auto const plain = unmapped(field);
    return LinkReader<std::remove_const_t<decltype(plain)>, Colours, Axes, OnHost>{
        plain, dense, sites, buffer, table, columns};
  }

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t neighbour(std::int64_t site, std::int64_t column) const {
    return table[OnHost ? site * columns + column : column * sites + site];
  }

  /// The components of a site that is in the field or in the buffer.
  struct StridedSite {
    T const* first;
    /// No GPU's memory holds links with a larger one.
    int stride;

    KOKKOS_FORCEINLINE_FUNCTION T const& operator[](int component) const {
      return first[std::int64_t{component} * stride];
    }
  };

  /// A site or a neighbour, for `link`. `InPlace` is for a dense field on a CPU.
  template <bool InPlace>
  KOKKOS_FORCEINLINE_FUNCTION auto at(std::int64_t row) const {
    if constexpr (InPlace) {
      if (row < sites) [[likely]] {
        return dense + row * (Axes * entries);
      }
      return static_cast<T const*>(buffer.data + (row - sites) * (Axes * entries));
    } else if constexpr (!OnHost && is_strided<A>) {
      // One pointer for both places, so that the threads of a warp run the same loads.
      if (row < sites) return StridedSite{&field(row, 0), static_cast<int>(field.component_stride)};
      return StridedSite{&buffer(row - sites, 0), static_cast<int>(buffer.component_stride)};
    } else {
      return row;
    }
  }

  /// The neighbour of `site` in a `column` of the table, for `link`.
  template <bool InPlace>
  KOKKOS_FORCEINLINE_FUNCTION auto at_neighbour(std::int64_t site, std::int64_t column) const {
    return at<InPlace>(neighbour(site, column));
  }

  /// One component of what `at` gave.
  KOKKOS_FORCEINLINE_FUNCTION static T const& element(StridedSite const& site, int component) {
    return site[component];
  }
  KOKKOS_FORCEINLINE_FUNCTION T const& element(std::int64_t row, int component) const {
    return row < sites ? field(row, component) : buffer(row - sites, component);
  }

  /// The link `mu` of a site, perhaps in `scratch`. With `Prefetch` it asks for the same link two
  /// sites on, since a CPU does not follow that many strided streams by itself.
  template <bool Prefetch = true, class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real const* link(T const* site, std::int64_t mu,
                                               StoredMatrix<Real, Colours>& scratch) const {
    T const* const first = site + mu * entries;
#ifndef LATKIT_DEVICE_PASS
    if (Prefetch) simd::prefetch_ahead(first, entries * sizeof(T), 4 * sizeof(T) * Axes * entries);
#endif
    if constexpr (std::same_as<Real, Stored>) {
      return reinterpret_cast<Real const*>(first);
    } else {
      scratch.read(first, 0);
      return scratch.parts;
    }
  }

  template <bool Prefetch = true, class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real const* link(StridedSite const& site, std::int64_t mu,
                                               StoredMatrix<Real, Colours>& scratch) const {
    scratch.read(site, static_cast<int>(mu) * entries);
    return scratch.parts;
  }

  template <bool Prefetch = true, class Real>
  KOKKOS_FORCEINLINE_FUNCTION Real const* link(std::int64_t row, std::int64_t mu,
                                               StoredMatrix<Real, Colours>& scratch) const {
    if constexpr (OnHost) {
      read_out_of_line(row, static_cast<int>(mu), scratch);
    } else {
      read(row, static_cast<int>(mu), scratch);
    }
    return scratch.parts;
  }

 private:
  template <class Real>
  KOKKOS_FORCEINLINE_FUNCTION void read(std::int64_t row, int mu,
                                        StoredMatrix<Real, Colours>& to) const {
    if (row < sites) {
      to.read(SiteRef<A>(field, row), mu * entries);
    } else {
      to.read(SiteRef<StridedAccessor<T>>(buffer, row - sites), mu * entries);
    }
  }

  template <class Real>
  [[gnu::noinline]] KOKKOS_FUNCTION void read_out_of_line(std::int64_t row, int mu,
                                                          StoredMatrix<Real, Colours>& to) const {
    read(row, mu, to);
  }
};

template <ExecutionSpace Exec, LinkField U>
using LinkReaderOf = LinkReader<AccessorOf<U>, U::colours, U::axes, CpuForms<Exec>>;

/// Reads a field's own links only.
template <ExecutionSpace Exec, LinkField U>
LinkReaderOf<Exec, U> own_links(U const& links) {
  auto const accessor = links.accessor();
  return {accessor,
          dense_data(accessor, links.components()),
          links.lattice().local_box().volume(),
          {},
          nullptr,
          0};
}

/// A table of neighbours on the device, with the plan and the buffer that gather them.
template <ExecutionSpace Exec, class T>
struct Neighbourhood {
  using Memory = typename Exec::memory_space;

  Kokkos::View<std::int32_t*, Memory> table;
  Kokkos::View<T**, DefaultLayout<Exec>, Memory> buffer;
  std::shared_ptr<Plan<Exec>> gather;

  /// Collective; blocks.
  Neighbourhood(Exec const& exec, WideLattice const& lattice, Reach const& reach, int components) {
    agree_on_plan(lattice.comm, "gauge kernel", digest(reach), {});
    auto const route = negotiate<Patch>(lattice.comm, {}, [&] {
      NeighbourTable const found(lattice, reach, CpuForms<Exec>);
      table = upload(exec, "latkit::gauge::neighbours", found.entries);
      buffer = allocate_zeroed<decltype(buffer)>("latkit::gauge::gathered_links",
                                                 found.gathered + 1, components);
      return fold_runs(found.runs);
    });
    gather = std::make_shared<Plan<Exec>>(exec, lattice.comm, route, PlanOptions());
  }
};

/// A LinkReader with its neighbours in place. Its tables live at least as long as it does.
template <ExecutionSpace Exec, LinkField U>
struct GatheredLinks {
  using Around = Neighbourhood<Exec, typename LinkReaderOf<Exec, U>::T>;

  LinkReaderOf<Exec, U> reader;
  Around around;

  /// Collective. Blocks for the messages; the reader is ready for later work on `exec`.
  GatheredLinks(Exec const& exec, U const& links, Reach const& reach)
      : reader(own_links<Exec>(links)),
        around(links.lattice().plan_cache().template get<Around>(
            digest(reach, links.components()), {}, [&] {
              return Around(exec, WideLattice(links.lattice()), reach, links.components());
            })) {
    // This also waits for the kernels of another instance that read the buffer.
    around.gather->run(around.gather->idle_replay(exec), around.buffer, links);
    reader.buffer = strided_accessor(around.buffer, SameOrder{});
    reader.table = around.table.data();
    reader.columns = around.table.size() / std::max<std::int64_t>(1, reader.sites);
  }
};

}  // namespace latkit::detail
