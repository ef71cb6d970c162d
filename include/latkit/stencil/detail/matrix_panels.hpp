// Matrices as products read them: in panels of a few rows, which are stored column by column.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/stencil/detail/matrix_geometry.hpp>

namespace latkit::detail {

/// This rank's rows of a matrix. A panel has just the columns that its rows' bands reach, so dense
/// and banded matrices take the same kernels.
struct PanelLayout {
  int first_row = 0;
  int end_row = 0;
  int panel_rows = 1;
  int panels = 0;
  /// The columns of each panel.
  int depth = 0;
  int lower = 0;
  HeldRange columns;

  PanelLayout() = default;
  PanelLayout(MatrixGeometry const& geometry, int rows_in_panel)
      : first_row(geometry.first_row()),
        end_row(geometry.end_row()),
        panel_rows(rows_in_panel),
        panels(static_cast<int>(divide_up(end_row - first_row, panel_rows))),
        lower(geometry.bands.lower),
        columns(geometry.columns()) {
    depth = std::min(panel_rows + lower + geometry.bands.upper, columns.end - columns.first);
  }

  KOKKOS_FORCEINLINE_FUNCTION int row_of(int panel) const { return first_row + panel * panel_rows; }
  KOKKOS_FORCEINLINE_FUNCTION int column_of(int panel) const {
    int const reached = row_of(panel) - lower;
    int const last = columns.end - depth;
    return reached < columns.first ? columns.first : Kokkos::min(reached, last);
  }
  /// The entry at which a panel starts.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t start(std::int64_t matrix, int panel) const {
    return (matrix * panels + panel) * depth * panel_rows;
  }
};

/// An item is a column of a panel.
template <class Entry>
struct PanelPackKernel {
  using Bounds = LightBounds;

  Entry* panels;
  PanelLayout layout;
  EntryReader<Entry> entries;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t const number = item / layout.depth;
    auto const panel = static_cast<int>(number % layout.panels);
    int const column = layout.column_of(panel) + static_cast<int>(item % layout.depth);
    std::int64_t const start = entries.start(number / layout.panels);
    for (int i = 0; i < layout.panel_rows; ++i) {
      int const row = layout.row_of(panel) + i;
      store_number(panels[item * layout.panel_rows + i],
                   row < layout.end_row ? entries(start, row, column) : NumberOf<Entry>{});
    }
  }
};

/// The sites of a line of the input from some column up to `end`.
template <class T>
struct InputRun {
  T const* array;
  bool is_own;
  /// The first one's coordinate in that array.
  int site;
  int end;

  KOKKOS_FORCEINLINE_FUNCTION std::int64_t offset(MatrixOffsets const& offsets) const {
    return is_own ? offsets.in : offsets.beyond;
  }
};

/// The input of products. Columns outside this rank's rows are in a second array: what other ranks
/// sent, or for cyclic bands on a whole axis the first array again.
template <class T>
struct PanelInput {
  T const* own;
  T const* beyond;
  /// From a column below or above the rows to its coordinate in the second array.
  int shift_below;
  int shift_above;

  KOKKOS_FORCEINLINE_FUNCTION InputRun<T> run(PanelLayout const& layout, int column,
                                              int end) const {
    if (column >= layout.end_row) return {beyond, false, column + shift_above, end};
    if (column >= layout.first_row) return {own, true, column, Kokkos::min(end, layout.end_row)};
    return {beyond, false, column + shift_below, Kokkos::min(end, layout.first_row)};
  }
};

/// One call's products, whatever the types.
struct PanelProduct {
  MatrixLines lines;
  PanelLayout layout;
  /// The rows that are wanted.
  int first_row;
  int end_row;
  bool accumulate;

  KOKKOS_FUNCTION int first_panel() const {
    return (first_row - layout.first_row) / layout.panel_rows;
  }
  KOKKOS_FUNCTION int end_panel() const {
    return static_cast<int>(divide_up(end_row - layout.first_row, layout.panel_rows));
  }
};

}  // namespace latkit::detail
