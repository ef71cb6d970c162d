// Products with the coarse eigenvectors: the form for GPUs. They are the rows of one matrix.
#pragma once

#include <latkit/eigen/detail/combinations.hpp>
#include <latkit/eigen/detail/panels.hpp>

namespace latkit::detail {

/// The panel's vectors, in matrices of `rows` each; the last may be short.
template <class T>
MatrixBatch<T> coarse_matrices(CoarsePanel<T> const& panel, int rows) {
  MatrixBatch<T> matrix{.record = panel.row,
                        .batches = divide_up(panel.count, rows),
                        .rows = rows,
                        .length = panel.length()};
  if (panel.is_packed()) {
    std::int64_t const words = panel.blocks * panel.row.words();
    matrix.packed = {panel.data.packed, rows * words, words};
  } else {
    matrix.plain = {panel.data.plain, rows * panel.length(), panel.length()};
  }
  return matrix;
}

template <ExecutionSpace Exec, class T>
void amplitudes_by_warp(AlgebraWorkspace<Exec, T>& work, CoarsePanel<T> const& panel,
                        ModeOperands<T> const& operands) {
  inner_products(work, VectorBatch<host::Sum>{operands.amplitudes + panel.first, 0, operands.modes},
                 coarse_matrices(panel, panel.count),
                 VectorBatch<T>{operands.coefficients, 0, panel.length()}, operands.fields);
}

/// Adds the panel's vectors, times their amplitudes, to the coefficients. There are too few
/// coefficients to fill a GPU, so the vectors are cut into shares, whose sums are added in double.
template <ExecutionSpace Exec, class T>
void expand_by_thread(AlgebraWorkspace<Exec, T>& work, CoarsePanel<T> const& panel,
                      ModeOperands<T> const& operands) {
  constexpr std::int64_t enough_elements = 1 << 19;
  constexpr int shortest_share = 16;
  std::int64_t const length = panel.length();
  auto const rows = static_cast<int>(std::clamp<std::int64_t>(
      panel.count * length / enough_elements, shortest_share, rows_per_launch<T>));
  MatrixBatch<T> const matrix = coarse_matrices(panel, rows);
  auto const shares = static_cast<int>(matrix.batches);

  // The amplitudes, in the precision of the vectors.
  reserve(work.factors, "latkit::blocks::factors", std::int64_t{operands.fields} * operands.modes);
  add_shares(*work.exec, VectorBatch<T>{work.factors.data()}, operands.amplitudes,
             {1, 1, 1, std::int64_t{operands.fields} * operands.modes}, Result::assign);
  VectorBatch<T> const factors{work.factors.data() + panel.first, rows, operands.modes};

  for (int first = 0; first < operands.fields; first += vectors_per_pass) {
    int const fields = std::min(operands.fields - first, int{vectors_per_pass});
    PartialShape const shape{shares, 1, fields, length};
    reserve(work.partial, "latkit::blocks::partial", shares * shape.share_size());
    combine_rows(work, VectorBatch<T>{work.partial.data(), shape.share_size(), length}, fields,
                 matrix, factors.from(0, first), false, panel.count - (shares - 1) * rows);
    add_shares(*work.exec, VectorBatch<T>{operands.coefficients + first * length, 0, length},
               work.partial.data(), shape, Result::accumulate);
  }
}

}  // namespace latkit::detail
