// An ordered list of points, which Qlattice calls a PointsSelection.
#pragma once

#include <latkit/core/coordinates.hpp>
#include <latkit/io/tables/table.hpp>
#include <optional>

namespace latkit::io {

/// The longest point list in text form.
inline constexpr std::int64_t point_text_max_bytes = 256 << 20;

/// The two forms of a point list's file.
enum class PointFormat {
  lati,  ///< a table of integers, which records the lattice and has a checksum
  txt    ///< the older text, which has neither
};

/// Points in an order that matters. They may repeat, and need not lie on the lattice: Qlattice
/// writes -1 for an axis that is summed over.
struct PointList {
  /// As (x, y, z, t).
  std::vector<Coord<4>> points = {};
  /// The lattice's extents, which the text form does not record.
  std::optional<Coord<4>> dims = {};
  /// What the user should know about the file that it was loaded from.
  std::vector<std::string> notices = {};
};

/// Whether a table of this `layout` is a point list. Local; throws nothing.
inline bool is_point_list(TableLayout const& layout) {
  auto const& axes = layout.axes;
  return layout.type == TableType::int32 && axes.size() == 2 && axes[0].name == "idx" &&
         axes[0].size > 0 && axes[0].labels == std::vector<std::string>{"total_site"} &&
         axes[1].name == "mu" && axes[1].size == 4;
}

}  // namespace latkit::io
