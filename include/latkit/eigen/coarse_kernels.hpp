// Products with the coarse eigenvectors: the forms for CPUs and for GPUs.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/block_kernels.hpp>

namespace latkit::detail {

/// Some coarse vectors, where kernels can reach them. Vectors count from the panel's first.
template <class T>
struct CoarsePanel {
  Stored<T> data;
  /// Of packed vectors; it has no coded floats for plain ones.
  codec::Fp16Row row;
  std::int64_t blocks;
  int width;
  int first;
  int count;

  KOKKOS_FUNCTION std::byte const* record(int vector, std::int64_t block) const {
    return reinterpret_cast<std::byte const*>(data.packed) +
           (vector * blocks + block) * row.bytes();
  }

  KOKKOS_FUNCTION T operator()(int vector, std::int64_t block, int i) const {
    if (row.coded == 0) return data.plain[(vector * blocks + block) * width + i];
    return T(fp16::decode_row_value(row, record(vector, block), 2 * i),
             fp16::decode_row_value(row, record(vector, block), 2 * i + 1));
  }

  /// On the host: these blocks of these vectors as plain rows, decoded into `scratch` if need be.
  host::Rows<typename T::value_type const> rows(int vector, int vectors, std::int64_t block,
                                                std::int64_t span, T* scratch) const {
    if (row.coded == 0)
      return real_rows(data.plain + (vector * blocks + block) * width, blocks * width).read_only();
    for (int j = 0; j < vectors; ++j) {
      fp16::decode_rows(row, reinterpret_cast<float*>(scratch + j * span * width),
                        record(vector + j, block), span, false);
    }
    return real_rows(scratch, span * width).read_only();
  }
};

/// Calls `visit(panel)` for the coarse vectors `first .. first + count - 1`.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, class Visit>
void for_each_panel(AlgebraWorkspace<Exec, T>& work, CoarseVectors<T, N, Memory> const& coarse,
                    int first, int count, Visit const& visit) {
  std::int64_t const blocks = coarse.lattice().local_box().volume();
  std::int64_t const plain = coarse.is_packed() ? 0 : blocks * coarse.width();
  std::int64_t const packed = coarse.is_packed() ? blocks * coarse.packed_row().words() : 0;
  work.template stream<Memory>(
      {coarse.view().data() + first * plain, coarse.packed_view().data() + first * packed}, plain,
      packed, blocks > 0 ? count : 0, false,
      [&](Stored<T> const& data, std::int64_t start, std::int64_t some) {
        visit(CoarsePanel<T>{data, coarse.packed_row(), blocks, coarse.width(),
                             static_cast<int>(start), static_cast<int>(some)});
      });
}

/// Coefficients (field, block, i) and their amplitudes (field, mode) in the eigenvectors.
template <class T>
struct ModeOperands {
  T* coefficients;
  host::Sum* amplitudes;
  int fields;
  int modes;
};

template <ExecutionSpace Exec, class T>
void amplitudes_by_team(Exec const& exec, CoarsePanel<T> const& panel,
                        ModeOperands<T> const& operands) {
  using Policy = Kokkos::TeamPolicy<Exec>;
  std::int64_t const length = panel.blocks * panel.width;
  Kokkos::parallel_for(
      "latkit::deflate::amplitudes", Policy(exec, panel.count, Kokkos::AUTO),
      KOKKOS_LAMBDA(typename Policy::member_type const& team) {
        int const j = team.league_rank();
        for (std::int64_t r = 0; r < operands.fields; ++r) {
          host::Sum total;
          Kokkos::parallel_reduce(
              Kokkos::TeamThreadRange(team, length),
              [&](std::int64_t k, host::Sum& sum) {
                sum += Kokkos::conj(
                           widen(panel(j, k / panel.width, static_cast<int>(k % panel.width)))) *
                       widen(operands.coefficients[r * length + k]);
              },
              total);
          if (team.team_rank() == 0)
            operands.amplitudes[r * operands.modes + panel.first + j] = total;
        }
      });
}

template <ExecutionSpace Exec, class T>
void expand_by_element(Exec const& exec, CoarsePanel<T> const& panel,
                       ModeOperands<T> const& operands) {
  std::int64_t const length = panel.blocks * panel.width;
  Kokkos::parallel_for(
      "latkit::deflate::expand", Range<Exec>(exec, 0, operands.fields * length),
      KOKKOS_LAMBDA(std::int64_t n) {
        host::Sum sum = widen(operands.coefficients[n]);
        for (int j = 0; j < panel.count; ++j) {
          sum += operands.amplitudes[n / length * operands.modes + panel.first + j] *
                 widen(panel(j, n % length / panel.width, static_cast<int>(n % panel.width)));
        }
        convert_into(operands.coefficients[n], sum);
      });
}

template <ExecutionSpace Exec, class T>
void copy_coarse(Exec const& exec, T* coefficients, CoarsePanel<T> const& panel) {
  std::int64_t const length = panel.blocks * panel.width;
  Kokkos::parallel_for(
      "latkit::reconstruct::copy", Range<Exec>(exec, 0, panel.count * length),
      KOKKOS_LAMBDA(std::int64_t n) {
        coefficients[panel.first * length + n] =
            panel(static_cast<int>(n / length), n % length / panel.width,
                  static_cast<int>(n % panel.width));
      });
}

/// The host's threads take a few coarse vectors and blocks at a time.
template <class T>
struct CoarseTiles {
  static constexpr int vectors = 12;
  std::int64_t span;
  std::int64_t size;

  template <HostExecutionSpace Exec>
  CoarseTiles(AlgebraWorkspace<Exec, T>& work, CoarsePanel<T> const& panel)
      : span(std::min(divide_up(1024, panel.width),
                      divide_up(panel.blocks, work.exec->concurrency()))),
        size(vectors * span * panel.width) {
    reserve(work.tiles, "latkit::blocks::tiles", work.exec->concurrency() * size);
  }
};

template <HostExecutionSpace Exec, class T>
void amplitudes_by_tile(AlgebraWorkspace<Exec, T>& work, CoarsePanel<T> const& panel,
                        ModeOperands<T> const& operands) {
  CoarseTiles<T> const tiles(work, panel);
  auto const coefficients =
      real_rows(operands.coefficients, panel.blocks * panel.width).read_only();
  for_each_task("latkit::deflate::amplitudes", *work.exec, divide_up(panel.count, tiles.vectors),
                [&](std::int64_t thread, std::int64_t task) {
                  int const j = static_cast<int>(task) * tiles.vectors;
                  int const count = std::min(tiles.vectors, panel.count - j);
                  for (std::int64_t block = 0; block < panel.blocks; block += tiles.span) {
                    std::int64_t const span = std::min(tiles.span, panel.blocks - block);
                    auto const rows =
                        panel.rows(j, count, block, span, work.tiles.data() + thread * tiles.size);
                    // Block by block, so that the sum over blocks is in double.
                    for (std::int64_t b = 0; b < span; ++b) {
                      host::add_inner_products<typename T::value_type>(
                          {operands.amplitudes + panel.first + j, operands.modes},
                          rows.from(0, 2 * b * panel.width), count,
                          coefficients.from(0, 2 * (block + b) * panel.width), operands.fields,
                          2 * panel.width);
                    }
                  }
                });
}

template <HostExecutionSpace Exec, class T>
void expand_by_tile(AlgebraWorkspace<Exec, T>& work, CoarsePanel<T> const& panel,
                    ModeOperands<T> const& operands) {
  CoarseTiles<T> const tiles(work, panel);
  auto const coefficients = real_rows(operands.coefficients, panel.blocks * panel.width);
  host::Sums const amplitudes{operands.amplitudes + panel.first, operands.modes};
  for_each_task("latkit::deflate::expand", *work.exec, divide_up(panel.blocks, tiles.span),
                [&](std::int64_t thread, std::int64_t task) {
                  std::int64_t const block = task * tiles.span;
                  std::int64_t const span = std::min(tiles.span, panel.blocks - block);
                  for (int j = 0; j < panel.count; j += tiles.vectors) {
                    int const count = std::min(tiles.vectors, panel.count - j);
                    host::combine<typename T::value_type>(
                        coefficients.from(0, 2 * block * panel.width), operands.fields,
                        panel.rows(j, count, block, span, work.tiles.data() + thread * tiles.size),
                        count, 2 * span * panel.width,
                        [&](int i, int r) { return amplitudes[r][j + i]; }, true);
                  }
                });
}

}  // namespace latkit::detail
