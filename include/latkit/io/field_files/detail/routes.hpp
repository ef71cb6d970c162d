// The route between a field and this rank's share of a record: a few patches where both are
// regular, and otherwise runs, which are found site by site.
#pragma once

#include <latkit/io/field_files/detail/any_field.hpp>
#include <latkit/io/field_files/detail/share.hpp>

namespace latkit::detail::field_files {

/// Whether each side is made of plain boxes, once x counts only the sites of their parity.
inline bool is_regular(SiteLayout const& layout, FieldSites const& field) {
  if (layout.packing == Packing::folded || field.parity != layout.parity) return false;
  if (layout.parity == Parity::all) return true;
  int const x = layout.x_axis();
  for (int axis = 0; axis <= x; ++axis) {
    if ((layout.checkerboard[layout.axes[axis]] != 0) != (axis == x)) return false;
  }
  return field.lattice.decomposition.respects(widen_coord(Coord<1>{2}, 1)) &&
         (layout.packing == Packing::halved || layout.box.extents[x] / layout.cuts[x] % 2 == 0);
}

/// The patch that brings `box` from a rank's `owned` box to the rows of the `stored` one, which
/// start at `first_row`. All three have the lattice's axes.
inline Patch patch_between(WideBox const& box, WideBox const& owned, WideBox const& stored,
                           SiteLayout const& layout, std::int64_t first_row) {
  auto const row_of = [&](WideCoord const& point) {
    return linear_index(layout.to_file(point - stored.origin), layout.to_file(stored.extents));
  };
  Patch patch;
  patch.to.first = first_row + row_of(box.origin);
  patch.from.first = owned.index(box.origin);
  // A patch's first axis is consecutive on both sides. Files with another order have room for it.
  int const skipped = layout.axes[0] == 0 ? 0 : 1;
  for (int axis = skipped; axis < max_axes; ++axis) {
    int const along = layout.axes[axis - skipped];
    WideCoord next = box.origin;
    ++next[along];
    patch.extents[axis] = box.extents[along];
    patch.to.step[axis] = row_of(next) - row_of(box.origin);
    patch.from.step[axis] = owned.index(next) - patch.from.first;
  }
  return patch;
}

[[gnu::cold]] inline std::vector<Patch> regular_patches(SiteLayout layout, Share const& share,
                                                        FieldSites const& field) {
  if (layout.packing == Packing::parity) layout.halve();
  WideCoord const unit = widen_coord(Coord<1>{layout.parity == Parity::all ? 1 : 2}, 1);
  auto const boxes = field.lattice.decomposition.scaled(ones<max_axes>, unit);
  std::vector<Patch> patches;
  for (std::size_t i = 0; i < share.spans.size(); ++i) {
    StoredSites const& span = share.spans[i];
    WideBox const part = layout.part(span.file).box();
    for (WideBox const& piece : boxes_of_range(part, span.first, span.first + span.sites)) {
      WideBox const stored{layout.to_lattice(piece.origin), layout.to_lattice(piece.extents)};
      std::int64_t const first_row = share.first_rows[i] + part.index(piece.origin) - span.first;
      for (int const owner : boxes.owners(stored)) {
        WideBox const owned = boxes.box(owner);
        patches.push_back(
            patch_between(intersect(stored, owned), owned, stored, layout, first_row));
        patches.back().peer = owner;
      }
    }
  }
  return patches;
}

/// It leaves out the rows whose sites the field lacks.
inline std::vector<CopyRun> site_runs(SiteLayout const& layout, Share const& share,
                                      FieldSites const& field) {
  WideLattice const& lattice = field.lattice;
  std::vector<CopyRun> runs;
  int owner = 0;
  auto owned = lattice.sites_in(lattice.decomposition.box(owner), field.parity);
  share.for_each_point(layout, 0, share.rows(), [&](std::int64_t row, WideCoord const& point) {
    WideCoord const site = layout.site_at(point);
    if (!owned.selects(site)) return;
    if (!owned.box().contains(site)) {
      owner = lattice.decomposition.owner(site);
      owned = lattice.sites_in(lattice.decomposition.box(owner), field.parity);
    }
    append_run(runs, {owner, owned.index(site), row, 1});
  });
  return runs;
}

/// Collective. Ranks may pass lattices that are equal, but have caches of their own.
template <class Plan>
Plan cached_plan(FieldSites const& field, std::uint64_t key, FunctionRef<Plan()> build) {
  PlanCache& cache = *field.cache;
  if (field.lattice.comm.all_reduce(std::int64_t{cache.has<Plan>(key) ? 0 : 1}, MPI_MAX) == 0) {
    return cache.get<Plan>(key, {}, [] { return Plan(); });
  }
  Plan built = build();
  cache.get<Plan>(key, {}, [&] { return built; });
  return built;
}

/// Collective. `is_listed` tells whether the file lists its sites.
inline AnyRoute find_route(SiteLayout const& layout, Share const& share, bool is_listed,
                           FieldSites const& field) {
  Communicator const& comm = field.lattice.comm;
  std::uint64_t key = digest(layout, field.parity, field.lattice.extents, is_listed);
  if (is_listed) key ^= comm.all_reduce(digest(comm.rank(), share.listed), MPI_BXOR);
  return cached_plan<AnyRoute>(field, key, [&] {
    if (!is_listed && is_regular(layout, field)) {
      return AnyRoute{.patches = share_new<Route<Patch>>(negotiate<Patch>(
                          comm, {}, [&] { return regular_patches(layout, share, field); }))};
    }
    return AnyRoute{.runs = share_new<Route<CopyRun>>(negotiate<CopyRun>(
                        comm, {}, [&] { return site_runs(layout, share, field); }))};
  });
}

/// A share of a selection's sites in global order.
struct SelectionShare {
  AnyRoute route;
  std::int64_t first = 0;
  std::int64_t sites = 0;
};

/// Collective. Each rank takes the selected sites of an equal stretch of the lattice.
inline SelectionShare find_selection_share(FieldSites const& field) {
  WideLattice const& lattice = field.lattice;
  Communicator const& comm = lattice.comm;
  return cached_plan<SelectionShare>(field, 0, [&] {
    // Each rank tells those ranks of its sites, by their global numbers.
    auto const told = negotiate<CopyRun>(comm, {}, [&] {
      std::int64_t const stretch = divide_up(volume(lattice.extents), comm.size());
      WideBox const box = lattice.local_box();
      std::vector<CopyRun> runs;
      for (std::int64_t row = 0; std::int64_t const site : *field.selected) {
        std::int64_t const number = linear_index(box.point(site), lattice.extents);
        append_run(runs, {static_cast<int>(number / stretch), number, row++, 1});
      }
      return runs;
    });
    SelectionShare share;
    // They sort those sites, and ask for them in that order.
    share.route.runs = share_new<Route<CopyRun>>(negotiate<CopyRun>(comm, {}, [&] {
      std::vector<CopyRun> runs = told.local;
      runs.insert(runs.end(), told.sent.begin(), told.sent.end());
      std::ranges::sort(runs, {}, &CopyRun::source);
      for (CopyRun& run : runs) {
        run = {run.peer, run.destination, share.sites, run.length};
        share.sites += run.length;
      }
      return runs;
    }));
    share.first = Ranks(comm).sum_before(share.sites);
    return share;
  });
}

}  // namespace latkit::detail::field_files
