// Moving basis fields whose boxes cut blocks. Each rank converts whole blocks in a buffer, a tile
// of them at a time, and a window of one plan carries the tile's sites from or to their owners.
#pragma once

#include <latkit/io/cevec/detail/placement.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <latkit/plan/replay.hpp>

namespace latkit::detail::cevec {

/// How the buffer is filled. It holds a tile's sites in the lattice's order, vector after vector.
class CutTiles {
 public:
  /// Collective. The buffer has room for `units` blocks of one vector, and holds at least
  /// `together` of the `vectors`.
  CutTiles(BlockGrid<5> const& grid, std::int64_t units, int vectors, int together)
      : grid_(grid),
        axes_(grid.fine(), ""),
        tiles_(axes_.to_file(grid.coarse().local_box()), units / together) {
    std::array<std::int64_t, 2> most{tiles_.size(), tiles_.max_volume()};
    grid.fine().comm().all_reduce(std::span<std::int64_t>(most), MPI_MAX);
    rounds = most[0];
    tile_sites = most[1] * volume(grid.block()) / 2;
    step = static_cast<int>(std::clamp<std::int64_t>(units / most[1], together, vectors));
  }

  // These are the same on all ranks.
  std::int64_t rounds = 0;
  /// Of the largest tile.
  std::int64_t tile_sites = 0;
  /// Vectors in the buffer at once.
  int step = 1;

  /// In the files' axis order.
  Box<5> blocks(std::int64_t round) const { return tiles_[round]; }
  RowWindow window(std::int64_t round) const { return {round * tile_sites, tile_sites}; }

  FieldRows<SameOrder> rows(std::int64_t round) const {
    Box<5> const coarse = axes_.to_lattice(tiles_[round]);
    Box<5> const fine{coarse.origin * grid_.block(), coarse.extents * grid_.block()};
    return {axes_, grid_.fine().sites_in(fine, Parity::odd), {}};
  }

  /// They bring each tile's sites to the rows of its window.
  std::vector<Patch> patches() const {
    WideLattice const lattice(grid_.fine());
    std::vector<Patch> all;
    for (std::int64_t round = 0; round < tiles_.size(); ++round) {
      append_box(all, lattice, Parity::odd, widen_box(rows(round).sites.box()),
                 window(round).first);
    }
    return all;
  }

 private:
  BlockGrid<5> grid_;
  AxisMap axes_;
  Tiling<5> tiles_;
};

/// Collective.
template <Direction D, ExecutionSpace Exec, FieldLike F>
void move_cut_fields(Placer<D, Exec> const& placer, BlockGrid<5> const& grid,
                     std::span<F const> fields) {
  using T = std::remove_const_t<typename F::value_type>;
  using Memory = typename Exec::memory_space;
  using Rows =
      Kokkos::View<T**, Kokkos::LayoutRight, Memory, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  constexpr int components = io::cevec_components;
  constexpr std::int64_t site_bytes = components * sizeof(T);
  Communicator const& comm = grid.fine().comm();
  Exec const& exec = placer.exec();
  Context const& context = placer.mover().context();
  VectorRange const all{0, static_cast<int>(fields.size())};
  std::int64_t const unit_bytes = placer.grid().shape.block_sites() * site_bytes;
  // A small buffer stays in cache. More vectors in it make the reads long, and more blocks the
  // plan's lines.
  constexpr std::int64_t long_read_bytes = 512 << 10;
  std::int64_t const units = std::max<std::int64_t>(1, context.budget.exchange() / 3 / unit_bytes);
  auto const for_long_reads = static_cast<int>(
      std::min({divide_up(long_read_bytes, unit_bytes), units, std::int64_t{all.count}}));
  CutTiles const tiles(grid, units, all.count, context.legacy_order ? all.count : for_long_reads);

  PlanOptions const options{context.force_staging ? Transport::staged : Transport::automatic};
  auto const route = negotiate<Patch>(comm, options, [&] { return tiles.patches(); });
  auto plan = std::make_shared<Plan<Exec>>(exec, comm, route, options);
  if (D == Direction::load) plan = plan->reversed();

  Kokkos::View<T*, Memory> buffer;
  for (std::int64_t round = 0; round < tiles.rounds; ++round) {
    Box<5> const tile = tiles.blocks(round);
    ReplayState<Exec>* replay = nullptr;
    comm.collectively([&] {
      reserve(buffer, "latkit::cevec::exchange", tiles.step * tiles.tile_sites * components);
      placer.list_tile({tile, all}, tiles.rows(round));
      replay = &plan->idle_replay(exec, route, tiles.window(round), tiles.step * site_bytes);
    });
    StridedVectors<T> const vectors{buffer.data(), tiles.tile_sites * components, components};
    for (int first = 0; first < all.count; first += tiles.step) {
      VectorRange const range = all.clipped_to({first, tiles.step});
      auto const convert = [&] { placer.move_listed({tile, range}, tile, vectors); };
      std::vector<Rows> rows;
      rows.reserve(range.count);
      for (int i = 0; i < range.count; ++i)
        rows.emplace_back(vectors[i].data, tiles.tile_sites, components);

      if (D == Direction::load) comm.in_turns(context.io_ranks, convert);
      Stopwatch clock;
      if constexpr (D == Direction::load) {
        plan->run(*replay, fields.subspan(first, range.count), rows);
      } else {
        plan->run(*replay, rows, fields.subspan(first, range.count));
      }
      exec.fence("latkit::cevec: the buffer is used again");
      clock.lap(placer.mover().meter().phases()[Phase::distribute],
                tile.volume() * range.count * unit_bytes);
      if (D == Direction::save) comm.in_turns(context.io_ranks, convert);
    }
  }
}

}  // namespace latkit::detail::cevec
