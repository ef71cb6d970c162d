// The order in which a record stores its sites. Plain arithmetic, which every format's order fits.
//
// A record is a box within the file's lattice, which may list its axes in another order than
// latkit's. The box is cut into equal parts, and each holds its points with the first axis fastest.
#pragma once

#include <latkit/io/field_files/info.hpp>
#include <latkit/plan/detail/wide_lattice.hpp>

namespace latkit::detail::field_files {

/// How the points of the box stand for sites.
enum class Packing {
  none,    ///< each is a site
  parity,  ///< those of the other parity are left out
  halved,  ///< x counts the sites of one parity
  folded   ///< MILC's: an odd point holds an even site of the second half in time
};

inline WideCoord widen_list(std::vector<int> const& values, int rest) {
  auto wide = WideCoord::filled(rest);
  std::ranges::copy(values, wide.values);
  return wide;
}

inline std::vector<int> leading(WideCoord const& point, std::size_t axes) {
  return {point.values, point.values + axes};
}

/// Joins whole numbers, as in "4.4.4.8".
inline std::string joined(std::vector<int> const& values, std::string_view separator) {
  std::string text;
  for (int const value : values) text += concat(text.empty() ? "" : separator, value);
  return text;
}

struct SiteLayout {
  /// Axis i of the file is this axis of the lattice.
  WideCoord axes = ascending<max_axes>;
  /// The file's lattice, by which SciDAC numbers the points. `box` and `cuts` have its axes too.
  WideCoord extents = ones<max_axes>;
  WideBox box = {{}, ones<max_axes>};
  WideCoord cuts = ones<max_axes>;
  /// On the lattice's axes.
  WideCoord checkerboard = {};
  Parity parity = Parity::all;
  Packing packing = Packing::none;

  /// Grid's and GPT's order of so many axes.
  static WideCoord fifth_axis_first(std::size_t axes) {
    return axes == 5 ? WideCoord{4, 0, 1, 2, 3, 5} : ascending<max_axes>;
  }

  /// All of a record's sites in one part.
  static SiteLayout of(io::FieldRecord const& record, WideCoord const& axes = ascending<max_axes>) {
    SiteLayout layout{axes};
    layout.extents = layout.box.extents = layout.to_file(widen_list(record.extents, 1));
    if (record.kind == io::RecordKind::box) {
      layout.box = {layout.to_file(widen_list(record.box_origin, 0)),
                    layout.to_file(widen_list(record.box_extents, 1))};
    }
    layout.checkerboard = widen_list(record.checkerboard, 0);
    layout.parity = record.parity;
    layout.packing = record.parity == Parity::all ? Packing::none : Packing::parity;
    return layout;
  }

  WideCoord to_file(WideCoord const& point) const { return select_axes(point, axes); }

  WideCoord to_lattice(WideCoord const& point) const {
    WideCoord result;
    for (int axis = 0; axis < max_axes; ++axis) result[axes[axis]] = point[axis];
    return result;
  }

  /// The file's axis that is x.
  int x_axis() const { return static_cast<int>(std::ranges::find(axes.values, 0) - axes.values); }

  /// Stores one parity as Grid does. The extent of x must be even.
  void halve() {
    packing = Packing::halved;
    box.extents[x_axis()] /= 2;
  }

  /// The points that a part stores, in their order.
  SiteIndexer<max_axes> part(std::int64_t number) const {
    WideCoord const size = box.extents / cuts;
    return {{box.origin + point_at(number, cuts) * size, size},
            to_file(checkerboard),
            packing == Packing::parity ? parity : Parity::all};
  }

  /// Whether all parts have as many sites.
  bool has_equal_parts() const {
    if (!divides(cuts, box.extents)) return false;
    if (packing != Packing::parity) return true;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (checkerboard[axes[axis]] != 0 && box.extents[axis] / cuts[axis] % 2 == 0) return true;
    }
    return false;
  }

  /// So many of a part's points in a row have consecutive numbers.
  std::int64_t line_sites() const {
    if (packing == Packing::parity) return 1;
    WideCoord const size = box.extents / cuts;
    std::int64_t sites = 1;
    for (int axis = 0; axis < max_axes; ++axis) {
      sites *= size[axis];
      if (size[axis] != extents[axis]) break;
    }
    return sites;
  }

  /// The lattice's site that a point of the file stands for.
  WideCoord site_at(WideCoord const& point) const {
    WideCoord site = to_lattice(point);
    if (packing == Packing::halved) site[0] *= 2;
    if (SiteIndexer<max_axes>({}, checkerboard, parity).selects(site)) return site;
    ++site[0];
    if (packing == Packing::folded) {
      site[0] %= extents[0];
      site[3] += extents[3] / 2;
    }
    return site;
  }
};

}  // namespace latkit::detail::field_files
