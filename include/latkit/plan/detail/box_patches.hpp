// The patches that copy boxes of sites. Plans are built once, so their builders are marked cold,
// which makes them much quicker to compile.
#pragma once

#include <latkit/plan/detail/patch.hpp>
#include <latkit/plan/detail/wide_lattice.hpp>
#include <vector>

namespace latkit::detail {

/// Each site p of `box`, numbered by `to_rows`, gets the site at p + `offset` of `from_rows`.
struct BoxCopy {
  WideBox box;
  WideCoord offset;
  SiteIndexer<max_axes> to_rows;
  SiteIndexer<max_axes> from_rows;
  WideCoord checkerboard;

  /// Rows of one parity lie at regular strides only among every second line, unless each line holds
  /// whole pairs of sites.
  WideCoord regular_step() const {
    auto const has_pairs = [this](SiteIndexer<max_axes> const& rows, int first) {
      return checkerboard[0] != 0 && box.extents[0] % 2 == 0 && rows.box().extents[0] % 2 == 0 &&
             (first - rows.box().origin[0]) % 2 == 0;
    };
    auto step = WideCoord::filled(1);
    if (to_rows.parity() == Parity::all) return step;
    if (has_pairs(to_rows, box.origin[0]) && has_pairs(from_rows, box.origin[0] + offset[0])) {
      return step;
    }
    for (int axis = 1; axis < max_axes; ++axis) step[axis] += checkerboard[axis];
    return step;
  }

  /// Appends its patches, which take their peer and phase from `blank`.
  [[gnu::cold]] void append_to(std::vector<Patch>& patches, Patch const& blank) const {
    WideCoord const step = regular_step();
    for (std::int64_t i = 0; i < volume(step); ++i) {
      WideCoord const skip = point_at(i, step);
      WideCoord const corner = box.origin + skip;
      WideBox const line{corner, widen_coord(Coord<1>{box.extents[0]}, 1)};
      Patch patch = blank;
      patch.extents[0] = SiteIndexer<max_axes>(line, checkerboard, to_rows.parity()).size();
      patch.to.first = to_rows.index(corner);
      patch.from.first = from_rows.index(corner + offset);
      for (int axis = 1; axis < max_axes; ++axis) {
        patch.extents[axis] = divide_up(box.extents[axis] - skip[axis], step[axis]);
        WideCoord next = corner;
        next[axis] += step[axis];
        patch.to.step[axis] = to_rows.index(next) - patch.to.first;
        patch.from.step[axis] = from_rows.index(next + offset) - patch.from.first;
      }
      if (patch.sites() > 0) patches.push_back(patch);
    }
  }
};

/// Appends the patches that bring `box` of a field on `from`, whoever owns it, to the sites of
/// `to_rows` that lie `shift` further on.
[[gnu::cold]] inline void fetch_box(std::vector<Patch>& patches, WideLattice const& from,
                                    Parity from_parity, WideBox const& box,
                                    SiteIndexer<max_axes> const& to_rows, WideCoord const& shift) {
  for (int const owner : from.decomposition.owners(box)) {
    WideBox const owned = from.decomposition.box(owner);
    WideBox const part = intersect(box, owned);
    BoxCopy const copy{{part.origin + shift, part.extents},
                       WideCoord{} - shift,
                       to_rows,
                       from.sites_in(owned, from_parity),
                       from.checkerboard};
    copy.append_to(patches, {.peer = owner});
  }
}

/// The same, to the rows from `first_row` on.
[[gnu::cold]] inline void append_box(std::vector<Patch>& patches, WideLattice const& from,
                                     Parity parity, WideBox const& box, std::int64_t first_row) {
  std::size_t const before = patches.size();
  fetch_box(patches, from, parity, box, from.sites_in(box, parity), {});
  for (std::size_t i = before; i < patches.size(); ++i) patches[i].to.first += first_row;
}

/// The patches that bring the sites numbered from `first` up to `end` in the lattice's global
/// order, as files hold them, to rows from 0 on.
[[gnu::cold]] inline std::vector<Patch> fetch_in_global_order(WideLattice const& lattice,
                                                              Parity parity, std::int64_t first,
                                                              std::int64_t end) {
  WideBox const whole{{}, lattice.extents};
  auto const all = lattice.sites_in(whole, parity);
  auto const point_number = [&](std::int64_t site) {
    return site < all.size() ? whole.index(all.point(site)) : whole.volume();
  };
  std::vector<Patch> patches;
  for (WideBox const& box : boxes_of_range(whole, point_number(first), point_number(end)))
    append_box(patches, lattice, parity, box, all.index(box.origin) - first);
  return patches;
}

}  // namespace latkit::detail
