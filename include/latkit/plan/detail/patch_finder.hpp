// Works out, on the host, which patches fill a box from displaced sites, across boundaries too.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <latkit/plan/boundary.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <vector>

namespace latkit::detail {

inline Kokkos::complex<double> integer_power(Kokkos::complex<double> base, std::int64_t exponent) {
  if (exponent < 0) base = Kokkos::complex<double>(1.0) / base;
  Kokkos::complex<double> result = 1.0;
  for (exponent = std::abs(exponent); exponent > 0; exponent /= 2, base *= base) {
    if (exponent % 2 != 0) result *= base;
  }
  return result;
}

/// Collects what this rank receives. Both fields number their rows with `ghosts`.
class PatchFinder {
 public:
  using Boundaries = std::array<Boundary, max_axes>;

  [[gnu::cold]] PatchFinder(WideLattice const& lattice, Boundaries boundaries,
                            WideCoord const& ghosts, Parity to_parity, Parity from_parity)
      : lattice_(lattice),
        boundaries_(std::move(boundaries)),
        ghosts_(ghosts),
        from_parity_(from_parity),
        to_rows_(rows_of(lattice.comm.rank(), to_parity)) {
    for (int axis = 0; axis < max_axes; ++axis) {
      Boundary& boundary = boundaries_[axis];
      if (boundary.kind() == Kind::lattice) {
        boundary = lattice.periodic[axis] != 0 ? Boundary::periodic() : Boundary::open();
      }
      if (boundary.kind() == Kind::mapped && boundary.map_axes() != lattice.axes) {
        fail_usage("the boundary map of axis ", axis, " is for ", boundary.map_axes(),
                   " axes, but the lattice has ", lattice.axes);
      }
    }
  }

  /// Each site p of `box` gets the value at p + `displacement`.
  [[gnu::cold]] void add(WideBox const& box, WideCoord const& displacement) {
    std::array<std::vector<int>, max_axes> cuts;
    WideCoord counts;
    for (int axis = 0; axis < max_axes; ++axis) {
      cuts[axis] = cut(axis, box.origin[axis], box.extents[axis], displacement[axis]);
      counts[axis] = static_cast<int>(cuts[axis].size()) - 1;
    }
    for (std::int64_t i = 0; i < volume(counts); ++i) {
      WideCoord const part = point_at(i, counts);
      WideBox piece;
      for (int axis = 0; axis < max_axes; ++axis) {
        piece.origin[axis] = cuts[axis][part[axis]];
        piece.extents[axis] = cuts[axis][part[axis] + 1] - piece.origin[axis];
      }
      add_piece(piece, displacement);
    }
  }

  [[gnu::cold]] std::vector<Patch> take() {
    auto const folded = fold_runs(std::move(runs_));
    patches_.insert(patches_.end(), folded.begin(), folded.end());
    return std::move(patches_);
  }

 private:
  using Kind = Boundary::Kind;
  using Rows = SiteIndexer<max_axes>;
  using Far = std::array<std::int64_t, max_axes>;

  /// Where a point's value comes from. Open and kept edges give a phase of zero.
  struct Source {
    WideCoord point;
    Kokkos::complex<double> phase = 1.0;
    bool kept = false;
    /// It comes from no site, and is the phase itself.
    bool is_value = false;

    bool reads_nothing() const { return is_value || (phase.real() == 0 && phase.imag() == 0); }

    /// Rules that apply further along the way no longer matter once the value is known.
    void multiply(Kokkos::complex<double> const& factor) {
      if (!is_value) phase *= factor;
    }
  };

  static std::int64_t floor_divide(std::int64_t x, int extent) {
    return x / extent - (x % extent < 0 ? 1 : 0);
  }

  static Far displaced(WideCoord const& point, WideCoord const& displacement) {
    Far far{};
    for (int axis = 0; axis < max_axes; ++axis) {
      far[axis] = std::int64_t{point[axis]} + displacement[axis];
    }
    return far;
  }

  Rows rows_of(int rank, Parity parity) const {
    WideBox const box = lattice_.decomposition.box(rank);
    return {{box.origin - ghosts_, box.extents + ghosts_ + ghosts_}, lattice_.checkerboard, parity};
  }

  /// The rule of the end that `x` lies beyond.
  Boundary const& rule_at(int axis, std::int64_t x) const {
    return x < 0 ? boundaries_[axis].lower() : boundaries_[axis].upper();
  }

  /// Cuts a range wherever its source passes to another rank or over the edge. A mirror reverses
  /// the order, so each layer beyond it stands alone.
  [[gnu::cold]] std::vector<int> cut(int axis, int first, int count,
                                     std::int64_t displacement) const {
    auto const& owners = lattice_.decomposition.cuts()[axis];
    int const extent = lattice_.extents[axis];
    std::vector<int> cuts{first};
    while (cuts.back() < first + count) {
      std::int64_t const far = cuts.back() + displacement;
      auto const inside = static_cast<int>(far - floor_divide(far, extent) * extent);
      bool const is_mirrored = far != inside && rule_at(axis, far).kind() == Kind::mirror;
      int const length =
          is_mirrored ? 1 : *std::upper_bound(owners.begin(), owners.end(), inside) - inside;
      cuts.push_back(cuts.back() + std::min(length, first + count - cuts.back()));
    }
    return cuts;
  }

  /// How far `x` lies beyond the edge.
  std::int64_t excess(int axis, std::int64_t x) const {
    return std::max<std::int64_t>({0, -x, x - lattice_.extents[axis] + 1});
  }

  /// Follows `x` through the mirrors of an axis, to a site or to beyond an end of another kind.
  void reflect(int axis, std::int64_t& x, Source& source) const {
    Boundary const& lower = boundaries_[axis].lower();
    Boundary const& upper = boundaries_[axis].upper();
    // A point and its image add up to these.
    int const lower_sum = lower.mirror_at() == MirrorAt::face ? -1 : 0;
    int const upper_sum =
        2 * lattice_.extents[axis] - (upper.mirror_at() == MirrorAt::face ? 1 : 2);
    if (lower.kind() == Kind::mirror && upper.kind() == Kind::mirror) {
      int const period = upper_sum - lower_sum;
      if (period == 0) fail_usage("mirrors on the sites of axis ", axis, " need two sites");
      std::int64_t const turns = (excess(axis, x) - 1) / period;
      x += x < 0 ? turns * period : -turns * period;
      if (turns % 2 != 0) source.multiply(lower.phase() * upper.phase());
    }
    while (excess(axis, x) != 0 && rule_at(axis, x).kind() == Kind::mirror) {
      source.multiply(rule_at(axis, x).phase());
      x = (x < 0 ? lower_sum : upper_sum) - x;
    }
  }

  /// Applies every rule but the maps, from the last axis down, so that a corner is as if the axes
  /// had been filled from the first up. Returns an axis whose map must follow, or -1.
  int apply_plain_rules(Far& far, Source& source) const {
    int mapped = -1;
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      if (excess(axis, far[axis]) != 0) reflect(axis, far[axis], source);
      if (excess(axis, far[axis]) == 0) continue;
      Boundary const& rule = rule_at(axis, far[axis]);
      if (rule.kind() == Kind::mapped) {
        mapped = axis;
      } else if (rule.kind() == Kind::periodic) {
        std::int64_t const turns = floor_divide(far[axis], lattice_.extents[axis]);
        far[axis] -= turns * lattice_.extents[axis];
        source.multiply(integer_power(rule.phase(), turns));
      } else {
        source.multiply(rule.value());
        source.is_value = true;
        source.kept |= rule.kind() == Kind::kept;
      }
    }
    if (source.reads_nothing()) return -1;
    if (!std::isfinite(source.phase.real()) || !std::isfinite(source.phase.imag())) {
      fail_usage("a boundary's phase is not finite");
    }
    for (int axis = 0; axis < max_axes; ++axis) {
      if (std::abs(far[axis]) > 2 * std::int64_t{max_extent}) {
        fail_usage("a boundary map cannot reach coordinates beyond 2^30");
      }
      source.point[axis] = static_cast<int>(far[axis]);
    }
    return mapped;
  }

  Source follow_maps(Far far) const {
    constexpr int most_maps = 1 << 20;  // two maps may hand a point back and forth
    Source source;
    for (int count = 0, axis = 0; (axis = apply_plain_rules(far, source)) >= 0; ++count) {
      auto const image = boundaries_[axis].map()(source.point);
      if (!image) return {{}, 0.0};
      if (excess(axis, image->point[axis]) >= excess(axis, far[axis]) || count == most_maps) {
        fail_usage("the boundary map of axis ", axis, " takes ", shown(source.point), " to ",
                   shown(image->point), ", which does not lead into the lattice");
      }
      far = displaced(image->point, {});
      source.phase *= image->phase;
    }
    return source;
  }

  std::string shown(WideCoord const& point) const {
    std::string text = concat(point[0]);
    for (int axis = 1; axis < lattice_.axes; ++axis) text += concat(".", point[axis]);
    return text;
  }

  Patch patch_from(Source const& source) const {
    Patch patch;
    patch.phase = {source.phase.real(), source.phase.imag(), source.is_value};
    patch.peer =
        source.reads_nothing() ? lattice_.comm.rank() : lattice_.decomposition.owner(source.point);
    return patch;
  }

  /// All of `piece` comes from one rank, over the same edges.
  [[gnu::cold]] void add_piece(WideBox const& piece, WideCoord const& displacement) {
    Far far = displaced(piece.origin, displacement);
    Source source;
    if (apply_plain_rules(far, source) >= 0) return add_site_by_site(piece, displacement);
    if (source.kept) return;
    Patch const blank = patch_from(source);
    Rows const from_rows = source.reads_nothing() ? to_rows_ : rows_of(blank.peer, from_parity_);
    WideCoord const offset = source.reads_nothing() ? WideCoord{} : source.point - piece.origin;
    if (!source.reads_nothing() &&
        from_rows.selects(source.point) != to_rows_.selects(piece.origin)) {
      fail_usage("a boundary fills ", shown(piece.origin), " from ", shown(source.point),
                 ", which has the other parity");
    }
    BoxCopy{piece, offset, to_rows_, from_rows, lattice_.checkerboard}.append_to(patches_, blank);
  }

  [[gnu::cold]] void add_site_by_site(WideBox const& piece, WideCoord const& displacement) {
    Rows const sites(piece, lattice_.checkerboard, to_rows_.parity());
    Rows from_rows;
    int owner = -1;
    for (std::int64_t i = 0, count = sites.size(); i < count; ++i) {
      WideCoord const point = sites.point(i);
      Source const source = follow_maps(displaced(point, displacement));
      if (source.kept) continue;
      Patch run = patch_from(source);
      run.from.first = run.to.first = to_rows_.index(point);
      if (!source.reads_nothing()) {
        if (std::exchange(owner, run.peer) != run.peer) {
          from_rows = rows_of(owner, from_parity_);
        }
        if (!from_rows.selects(source.point)) {
          fail_usage("a boundary map fills ", shown(point), " from ", shown(source.point),
                     ", which is not among the ", to_string(from_parity_), " sites");
        }
        run.from.first = from_rows.index(source.point);
      }
      append_site(runs_, run);
    }
  }

  WideLattice const& lattice_;
  Boundaries boundaries_;
  WideCoord ghosts_;
  Parity from_parity_;
  Rows to_rows_;
  std::vector<Patch> patches_;
  std::vector<Patch> runs_;
};

/// The patches that fill `widths` layers of ghosts.
[[gnu::cold]] inline std::vector<Patch> halo_patches(WideLattice const& lattice, Parity parity,
                                                     WideCoord const& ghosts,
                                                     WideCoord const& widths, bool corners,
                                                     PatchFinder::Boundaries const& boundaries) {
  PatchFinder finder(lattice, boundaries, ghosts, parity, parity);
  WideBox inner = lattice.local_box();
  if (inner.volume() == 0) return {};
  for (int axis = 0; axis < lattice.axes; ++axis) {
    WideBox slab = inner;
    slab.extents[axis] = widths[axis];
    for (int const start : {-widths[axis], inner.extents[axis]}) {
      slab.origin[axis] = inner.origin[axis] + start;
      finder.add(slab, {});
    }
    if (corners) {
      inner.origin[axis] -= widths[axis];
      inner.extents[axis] += 2 * widths[axis];
    }
  }
  return finder.take();
}

}  // namespace latkit::detail
