// Moving a box of blocks between the files and any arrangement of them in memory.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/io/cevec/detail/device_coder.hpp>
#include <latkit/io/cevec/detail/lane_coder.hpp>
#include <latkit/io/cevec/detail/mover.hpp>
#include <latkit/io/cevec/results.hpp>

namespace latkit::detail::cevec {

/// What a block holds of a vector: its odd sites in the basis, or one record in a coarse vector.
struct UnitGeometry {
  Coord<5> extents = Coord<5>::filled(1);
  Parity parity = Parity::all;
  Coord<5> checkerboard = file_checkerboard;

  UnitGeometry(io::CevecShape const& shape, VectorRange const& range) {
    if (range.first < shape.nbasis) {
      extents = shape.block;
      parity = Parity::odd;
    }
  }

  KOKKOS_FUNCTION SiteIndexer<5> items_of(Box<5> const& blocks) const {
    return {{blocks.origin * extents, blocks.extents * extents}, checkerboard, parity};
  }
  KOKKOS_FUNCTION SiteIndexer<5> items_of(Coord<5> const& block) const {
    return items_of(Box<5>{block, Coord<5>::filled(1)});
  }
  KOKKOS_FUNCTION std::int64_t items() const { return items_of(Coord<5>{}).size(); }
};

/// The row of a point, given in the files' axis order, in a field.
template <SiteMap Map>
struct FieldRows {
  AxisMap axes;
  SiteIndexer<5> sites;
  Map map;

  KOKKOS_FUNCTION std::int64_t operator()(Coord<5> const& point) const {
    return map(sites.index(axes.to_lattice(point)));
  }
};

/// The same in memory that is arranged block by block. All but `point` are in the lattice's order.
struct BlockRows {
  AxisMap axes;
  Box<5> blocks;
  Coord<5> block;
  Coord<5> checkerboard;
  Parity parity;
  std::int64_t block_rows;

  KOKKOS_FUNCTION std::int64_t operator()(Coord<5> const& point) const {
    Coord<5> const site = axes.to_lattice(point);
    Coord<5> const which = site / block;
    return blocks.index(which) * block_rows +
           SiteIndexer<5>({which * block, block}, checkerboard, parity).index(site);
  }
};

template <ExecutionSpace Exec, class Rows>
void list_rows(Exec const& exec, std::int64_t* table, UnitGeometry unit, Box<5> tile, Rows rows) {
  std::int64_t const items = unit.items();
  Kokkos::parallel_for(
      "latkit::cevec::list_rows", Range<Exec>(exec, 0, tile.volume() * items),
      KOKKOS_LAMBDA(std::int64_t i) {
        table[i] = rows(unit.items_of(tile.point(i / items)).point(i % items));
      });
}

/// The vectors `range` of a box of blocks, in the files' axis order.
struct Extent {
  Box<5> blocks;
  VectorRange range;

  std::int64_t stored_bytes(io::CevecShape const& shape) const {
    return blocks.volume() * block_bytes(shape, range);
  }
};

/// Whether some of `range` is permuted. All of the 16-bit basis must then be read at once.
inline bool needs_legacy_order(Context const& context, io::CevecShape const& shape,
                               VectorRange const& range) {
  return context.legacy_order && LegacyOrder::applies_to(shape) && range.first < shape.nbasis &&
         range.end() > shape.fp32_vectors();
}

/// The basis vectors that must be read to get the first `wanted`.
inline int basis_to_read(Context const& context, io::CevecShape const& shape, int wanted) {
  return needs_legacy_order(context, shape, {0, wanted}) ? shape.nbasis : wanted;
}

/// Moves extents of one set between the files and memory. Its calls are local, and block.
template <Direction D, ExecutionSpace Exec>
class Placer {
 public:
  Placer(Exec const& exec, Mover& mover, FileGrid const& grid)
      : exec_(exec), mover_(mover), grid_(grid) {}

  Exec const& exec() const { return exec_; }
  Mover& mover() const { return mover_; }
  FileGrid const& grid() const { return grid_; }
  Budget const& budget() const { return mover_.context().budget; }

  /// For memory in the files' order, in which each block starts `block_rows` rows after the last.
  template <class Vectors>
  void move_in_order(Extent const& extent, Vectors const& vectors, std::int64_t block_rows) const {
    Tiling<5> const tiles(extent.blocks, budget().table_blocks());
    for (std::int64_t i = 0; i < tiles.size(); ++i) {
      std::int64_t const first_row = extent.blocks.index(tiles[i].origin) * block_rows;
      move_tile(extent, tiles[i],
                Items<Vectors>{vectors, extent.range.first, first_row, block_rows});
    }
  }

  /// For any other order, which `rows` gives. It is evaluated once for all vectors.
  template <class Vectors, class Rows>
  void move_by_rows(Extent const& extent, Vectors const& vectors, Rows const& rows) const {
    Tiling<5> const tiles = listed_tiles(extent, 1);
    for (std::int64_t i = 0; i < tiles.size(); ++i) {
      list_tile({tiles[i], extent.range}, rows);
      move_listed(extent, tiles[i], vectors);
    }
  }

  /// For a basis in Grid's layout, on a CPU. `offsets` gives those of the sites in lane 0.
  template <class Vectors, class Rows>
  void move_by_lanes(Extent const& extent, LaneBlocks const& lanes, Vectors const& vectors,
                     Rows const& offsets) const {
    Tiling<5> const tiles = listed_tiles({lanes.first, extent.range}, std::ssize(lanes.shifts));
    for (std::int64_t i = 0; i < tiles.size(); ++i) {
      list_tile({tiles[i], extent.range}, offsets);
      std::vector<BlockRef> refs;
      for (BlockRef const& ref : grid_.locate_all(tiles[i])) {
        for (Coord<5> const& shift : lanes.shifts)
          refs.push_back(grid_.locate(tiles[i].point(ref.slot) + shift, ref.slot));
      }
      LaneCoder<D, Vectors> coder(
          grid_.shape, refs,
          {vectors, extent.range.first, 0, grid_.shape.block_sites(), table_.data()},
          streams(extent));
      mover_.move(refs, extent.range, &coder);
    }
  }

  /// Evaluates `rows` for the items of a tile, for the following calls of `move_listed`.
  template <class Rows>
  void list_tile(Extent const& tile, Rows const& rows) const {
    Stopwatch clock;
    UnitGeometry const unit(grid_.shape, tile.range);
    reserve(table_, "latkit::cevec::rows", tile.blocks.volume() * unit.items());
    list_rows(exec_, table_.data(), unit, tile.blocks, rows);
    exec_.fence("latkit::cevec: host threads may read the table");
    clock.lap(mover_.meter().phases()[Phase::distribute], 0);
  }

  /// Moves the part of `extent` that lies in that tile.
  template <class Vectors>
  void move_listed(Extent const& extent, Box<5> const& tile, Vectors const& vectors) const {
    UnitGeometry const unit(grid_.shape, extent.range);
    move_tile(extent, tile,
              Items<Vectors>{vectors, extent.range.first, 0, unit.items(), table_.data(),
                             unit.items() / unit.extents[4]});
  }

 private:
  /// Tiles whose rows fit a table, and whose blocks do with `refs` entries for each.
  Tiling<5> listed_tiles(Extent const& extent, std::int64_t refs) const {
    std::int64_t const items = UnitGeometry(grid_.shape, extent.range).items();
    return {extent.blocks,
            std::min(budget().table_blocks() / refs, budget().table() / (8 * items))};
  }

  bool streams(Extent const& extent) const {
    return D == Direction::load &&
           extent.stored_bytes(grid_.shape) > simd::streaming_threshold_bytes;
  }

  template <class Vectors>
  void move_tile(Extent const& extent, Box<5> const& tile, Items<Vectors> items) const {
    VectorRange range = extent.range;
    if (needs_legacy_order(mover_.context(), grid_.shape, range)) {
      if (range.first != 0 || Items<Vectors>::stays_stored) {
        fail_usage(
            "the 2020 order needs a basis that is decoded, and fields that all have the same "
            "layout");
      }
      items.legacy = LegacyOrder::of(grid_.shape, range.end());
      range.count = grid_.shape.nbasis;
    }
    auto const refs = grid_.locate_all(tile);
    if (!mover_.context().in_background)
      exec_.fence("latkit::cevec: earlier work may still use the vectors");
    if constexpr (CpuForms<Exec>) {
      HostCoder<D, Vectors> coder(grid_.shape, refs, items, streams(extent));
      mover_.move(refs, range, &coder);
    } else {
      DeviceCoder<D, Exec, Vectors> coder(mover_.device_streams<DeviceStreams<Exec>>(exec_),
                                          grid_.shape, refs, items);
      mover_.move(refs, range, &coder);
    }
  }

  Exec exec_;
  Mover& mover_;
  FileGrid grid_;
  mutable Kokkos::View<std::int64_t*, typename Exec::memory_space> table_;
};

}  // namespace latkit::detail::cevec
