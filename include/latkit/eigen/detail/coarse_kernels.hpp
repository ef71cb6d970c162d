// Products with the coarse eigenvectors: the form for CPUs.
#pragma once

#include <latkit/eigen/detail/panels.hpp>

namespace latkit::detail {

/// These blocks of these vectors as plain rows, decoded into `scratch` if need be. The
/// caller goes on `next` rows further, which are fetched meanwhile.
template <class T>
host::Rows<typename T::value_type const> coarse_rows(CoarsePanel<T> const& panel, int vector,
                                                     int vectors, std::int64_t block,
                                                     std::int64_t span, T* scratch,
                                                     std::int64_t next) {
  std::int64_t const first = vector * panel.blocks + block;
  if (!panel.is_packed()) {
    return real_rows(panel.data.plain + first * panel.width, panel.length()).read_only();
  }
  for (int j = 0; j < vectors; ++j) {
    auto const* const words = panel.data.packed + (first + j * panel.blocks) * panel.row.words();
    simd::prefetch_ahead(words, span * panel.row.bytes(), next * panel.row.bytes());
    fp16::decode_rows(panel.row, reinterpret_cast<float*>(scratch + j * span * panel.width),
                      reinterpret_cast<std::byte const*>(words), span, false);
  }
  return real_rows(scratch, span * panel.width).read_only();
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
                    auto const rows = coarse_rows(panel, j, count, block, span,
                                                  work.tiles.data() + thread * tiles.size, span);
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
                        coarse_rows(panel, j, count, block, span,
                                    work.tiles.data() + thread * tiles.size, count * panel.blocks),
                        count, 2 * span * panel.width,
                        [&](int i, int r) { return amplitudes[r][j + i]; }, true);
                  }
                });
}

}  // namespace latkit::detail
