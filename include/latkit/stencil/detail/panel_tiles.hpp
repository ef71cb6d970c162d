// A GPU's form of the products: each thread keeps a tile of the result in its registers.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/teams.hpp>
#include <latkit/stencil/detail/matrix_panels.hpp>

namespace latkit::detail {

/// Few enough that narrow bands waste little, and enough to fill a GPU's memory transactions.
inline constexpr int gpu_panel_rows = 8;

/// A tile has `Rows` rows of one panel, on `Columns` lines that share a matrix. Both interleave
/// with those of the neighbouring threads, so that these touch neighbouring elements.
template <class T, class Entry, int Rows, int Columns>
struct PanelTileKernel {
  using Bounds = Kokkos::LaunchBounds<128, (Rows * Columns > 1 ? 3 : 4)>;
  static constexpr int panel_threads = gpu_panel_rows / Rows;

  T* out;
  PanelInput<T> in;
  Entry const* panels;
  PanelProduct product;
  int first_panel;
  Divisor<std::int64_t> row_tiles;
  std::int64_t column_tiles;
  /// Whether a line's sites lie closer together than the lines do.
  bool rows_are_fastest;

  PanelTileKernel(T* to, PanelInput<T> const& from, Entry const* matrices, PanelProduct const& all)
      : out(to),
        in(from),
        panels(matrices),
        product(all),
        first_panel(all.first_panel()),
        row_tiles((all.end_panel() - first_panel) * std::int64_t{panel_threads}),
        column_tiles(divide_up(all.lines.columns.count(), Columns)),
        rows_are_fastest(column_tiles == 1 || all.lines.step.out <= all.lines.columns[1].out) {}

  std::int64_t items() const {
    return product.lines.matrices.count() * row_tiles.value() * column_tiles;
  }

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    MatrixLines const& lines = product.lines;
    int row_tile = rows_are_fastest ? row_tiles.split(item) : 0;
    std::int64_t matrix = item / column_tiles;
    std::int64_t const column_tile = item - matrix * column_tiles;
    if (!rows_are_fastest) row_tile = row_tiles.split(matrix);
    int const panel = first_panel + row_tile / panel_threads;
    int const lane = row_tile % panel_threads;
    MatrixOffsets const first = lines.first + lines.matrices[matrix];

    NumberOf<T> sums[Columns][Rows] = {};
    LATKIT_NO_UNROLL
    for (std::int64_t term = 0; term < lines.terms.count(); ++term) {
      add_products(sums, first + lines.terms[term], column_tile, panel, lane);
    }
    LATKIT_UNROLL
    for (int j = 0; j < Columns; ++j) {
      std::int64_t const column = column_tile + j * column_tiles;
      if (column >= lines.columns.count()) break;
      store(sums[j], first.out + lines.columns[column].out, product.layout.row_of(panel) + lane);
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_products(NumberOf<T> (&sums)[Columns][Rows],
                                                MatrixOffsets const& at, std::int64_t column_tile,
                                                int panel, int lane) const {
    AxisGroup const& columns = product.lines.columns;
    Entry const* entries = panels + product.layout.start(at.matrix, panel) + lane;
    int k = product.layout.column_of(panel);
    int const end = k + product.layout.depth;
    LATKIT_NO_UNROLL
    while (k < end) {
      InputRun<T> const run = in.run(product.layout, k, end);
      // Lines past the last one repeat it, and are not stored.
      T const* sources[Columns];
      LATKIT_UNROLL
      for (int j = 0; j < Columns; ++j) {
        std::int64_t const line = Kokkos::min(column_tile + j * column_tiles, columns.count() - 1);
        sources[j] = run.array + run.offset(at + columns[line] + product.lines.step * run.site);
      }
      std::int64_t const step = run.offset(product.lines.step);
      for (std::int64_t site = 0; k < run.end; ++k, site += step, entries += gpu_panel_rows) {
        NumberOf<Entry> factors[Rows];
        LATKIT_UNROLL
        for (int i = 0; i < Rows; ++i)
          factors[i] = load_number(entries[i * std::int64_t{panel_threads}]);
        LATKIT_UNROLL
        for (int j = 0; j < Columns; ++j) {
          NumberOf<T> const value = load_number(sources[j][site]);
          LATKIT_UNROLL
          for (int i = 0; i < Rows; ++i) sums[j][i].add_product(factors[i], value);
        }
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void store(NumberOf<T> const (&sums)[Rows], std::int64_t line,
                                         int first_row) const {
    LATKIT_NO_UNROLL
    for (std::int64_t copy = 0; copy < product.lines.copies.count(); ++copy) {
      std::int64_t const start = line + product.lines.copies[copy].out;
      LATKIT_UNROLL
      for (int i = 0; i < Rows; ++i) {
        int const row = first_row + i * panel_threads;
        if (row < product.first_row || row >= product.end_row) continue;
        update_number(out[start + row * product.lines.step.out], sums[i], product.accumulate);
      }
    }
  }
};

template <ExecutionSpace Exec, class T, class Entry>
void multiply_tiles(Exec const& exec, T* out, PanelInput<T> const& in, Entry const* panels,
                    PanelProduct const& product, LaunchShape const& launch) {
  auto const run = [&](auto const& kernel) {
    for_each_item("latkit::AxisMatrices::tiles", exec, kernel.items(), kernel, launch);
  };
  // With few columns, reading the matrices is all the work, and that wants many threads.
  if (product.lines.columns.count() < 3) {
    run(PanelTileKernel<T, Entry, 1, 1>(out, in, panels, product));
  } else {
    run(PanelTileKernel<T, Entry, 4, 4>(out, in, panels, product));
  }
}

}  // namespace latkit::detail
