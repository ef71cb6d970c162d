// Linear combinations of a matrix's rows, on a GPU: a batched cgemm with long outputs.
//
// A thread keeps one pack of each output in registers, and walks down the rows with several loads
// in flight. The factors wait in scratch memory. Each sum runs in the order of the rows.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/detail/inner_products.hpp>

namespace latkit::detail {

template <RowReader Reader, class T, int Vectors>
struct CombinationKernel {
  using Bounds = Kokkos::LaunchBounds<256, Vectors <= 4 ? 2 : 1>;
  static constexpr int width = Reader::width;
  /// The rows that are loaded before the first of them is used.
  static constexpr int burst = Vectors == 1 ? 8 : 4;
  using Factors = Wide<typename T::value_type, 2 * Vectors, Vectors == 1 ? sizeof(T) : 16>;

  Reader matrix;
  VectorBatch<T> y;
  VectorBatch<T> factors;
  int const* active;
  std::int64_t last_batch;
  int rows;
  int last_rows;
  int vectors;
  int packs;
  int team_packs;
  Divisor<int> batch_teams;
  bool accumulate;

  KOKKOS_FORCEINLINE_FUNCTION static int padded(int count) {
    return (count + burst - 1) / burst * burst;
  }

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team) const {
    int batch = team.league_rank();
    int const first = team_packs * batch_teams.split(batch);
    if (active != nullptr && active[batch] == 0) return;
    int const count = batch == last_batch ? last_rows : rows;
    auto* const held = team_scratch<Factors>(team, padded(rows));
    share_out(team, padded(count) * Vectors, [&](int n) {
      int const row = n / Vectors;
      int const r = n % Vectors;
      Pack<T, 1> factor = {};
      if (row < count && r < vectors) factor = load_pack<1>(factors.at(batch, r), row);
      store_wide(held[row].at + 2 * r, factor);
    });
    team.team_barrier();
    share_out(team, Kokkos::min(team_packs, packs - first),
              [&](int i) { combine(batch, first + i, held, count); });
  }

  KOKKOS_FORCEINLINE_FUNCTION void combine(int batch, int pack, Factors const* held,
                                           int count) const {
    Pack<T, width> sums[Vectors] = {};
    LATKIT_UNROLL
    for (int r = 0; r < Vectors; ++r) {
      if (accumulate && r < vectors) sums[r] = load_pack<width>(y.at(batch, r), pack);
    }
    auto const column = matrix.column(pack);
    LATKIT_NO_UNROLL
    for (int first = 0; first < count; first += burst) {
      // A burst that sticks out repeats the last row, with factors of zero.
      Pack<T, width> values[burst];
      LATKIT_UNROLL
      for (int i = 0; i < burst; ++i) {
        values[i] = matrix.load(matrix.rows.at(batch, Kokkos::min(first + i, count - 1)), column);
      }
      LATKIT_UNROLL
      for (int i = 0; i < burst; ++i) {
        Factors const factor = held[first + i];
        LATKIT_UNROLL
        for (int n = 0; n < Vectors * width; ++n) {
          int const part = 2 * (n % width);
          add_complex_product<false>(sums[n / width].at + part, factor.at + 2 * (n / width),
                                     values[i].at + part);
        }
      }
    }
    LATKIT_UNROLL
    for (int r = 0; r < Vectors; ++r) {
      if (r < vectors) reinterpret_cast<Pack<T, width>*>(y.at(batch, r))[pack] = sums[r];
    }
  }
};

/// The rows of one launch: their factors take 24 KiB of scratch memory at most.
template <class T>
inline constexpr int rows_per_launch = (24 << 10) / (vectors_per_pass * sizeof(T));

template <int Vectors, ExecutionSpace Exec, class T, RowReader Reader>
void launch_combination(AlgebraWorkspace<Exec, T>& work, VectorBatch<T> const& y, int vectors,
                        Reader reader, MatrixBatch<T> const& matrix, int last_rows,
                        VectorBatch<T> const& factors, bool accumulate) {
  using Kernel = CombinationKernel<Reader, T, Vectors>;
  int const threads = team_threads<Kernel>(work.options.launch, 128);
  auto const packs = static_cast<int>(matrix.length / Reader::width);
  std::int64_t const batch_teams = divide_up(packs, threads);
  // One launch even without rows, to clear the outputs.
  for (int first = 0; first == 0 || first < matrix.rows; first += rows_per_launch<T>) {
    int const rows = std::min(matrix.rows - first, int{rows_per_launch<T>});
    launch_teams("latkit::blocks::combine", *work.exec,
                 {matrix.batches * batch_teams, threads, 1,
                  Kernel::padded(rows) * std::int64_t{sizeof(typename Kernel::Factors)}},
                 Kernel{reader, y, factors.from(0, 0, first), matrix.active, matrix.batches - 1,
                        rows, std::clamp(last_rows - first, 0, rows), vectors, packs, threads,
                        Divisor<int>(batch_teams), accumulate || first > 0});
    reader.rows = reader.rows.from(0, rows);
  }
}

/// Sets `y(batch, r)`, or with `accumulate` adds to it, the sum over i of row i times element i of
/// `factors(batch, r)`, for r below `vectors`. The last matrix may have fewer rows than the others.
template <ExecutionSpace Exec, class T>
void combine_rows(AlgebraWorkspace<Exec, T>& work, VectorBatch<T> const& y, int vectors,
                  MatrixBatch<T> const& matrix, VectorBatch<T> const& factors, bool accumulate,
                  std::optional<int> last_rows = {}) {
  if (accumulate && matrix.rows == 0) return;
  int const last = last_rows.value_or(matrix.rows);
  for (int first = 0; first < vectors; first += vectors_per_pass) {
    int const count = std::min(vectors - first, int{vectors_per_pass});
    auto const out = y.from(0, first);
    auto const own = factors.from(0, first);
    with_reader(matrix, [&](auto const& reader) {
      if (count == 1) {
        launch_combination<1>(work, out, count, reader, matrix, last, own, accumulate);
      } else if (count <= 4) {
        launch_combination<4>(work, out, count, reader, matrix, last, own, accumulate);
      } else {
        launch_combination<vectors_per_pass>(work, out, count, reader, matrix, last, own,
                                             accumulate);
      }
    });
  }
}

}  // namespace latkit::detail
