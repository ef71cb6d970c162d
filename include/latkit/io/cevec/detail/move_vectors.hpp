// Moving an EigenSystem, or a caller's fields, to and from the files.
#pragma once

#include <latkit/eigen/eigen_system.hpp>
#include <latkit/io/cevec/detail/cut_blocks.hpp>
#include <latkit/lattice/detail/overlap.hpp>
#include <span>

namespace latkit::detail::cevec {

template <Direction D, MemorySpace Memory, ExecutionSpace Exec>
auto placer_for(Exec const& exec, Mover& mover, FileGrid const& files) {
  if (!mover.context().in_background)
    exec.fence("latkit::cevec: another space may take over the vectors");
  auto const space = space_reaching<Memory>(exec);
  return Placer<D, std::remove_const_t<decltype(space)>>(space, mover, files);
}

/// Moves memory that is arranged block by block, on the caller's axes.
template <Direction D, ExecutionSpace Exec, class T>
void move_blocks(Placer<D, Exec> const& placer, BlockGrid<5> const& grid, VectorRange const& range,
                 StridedVectors<T> const& vectors, std::int64_t block_rows) {
  if (range.count == 0) return;
  AxisMap const axes(grid.fine(), "");
  Box<5> const& blocks = grid.coarse().local_box();
  Extent const extent{axes.to_file(blocks), range};
  if (axes.is_file_order()) return placer.move_in_order(extent, vectors, block_rows);
  UnitGeometry const unit(placer.grid().shape, range);
  placer.move_by_rows(extent, vectors,
                      BlockRows{axes, blocks, axes.to_lattice(unit.extents),
                                grid.fine().checkerboard(), unit.parity, block_rows});
}

/// Local, as are the next two.
template <Direction D, ExecutionSpace Exec, class T, MemorySpace Memory>
void move_basis(Exec const& exec, Mover& mover, FileGrid const& files,
                BlockBasis<T, 5, Memory> const& basis) {
  auto const placer = placer_for<D, Memory>(exec, mover, files);
  int const plain = basis.size() - basis.packed_size();
  std::int64_t const sites = files.shape.block_sites();
  move_blocks(placer, basis.grid(), {0, plain},
              StridedVectors<T>{basis.view().data(), basis.block_dimension(), basis.components()},
              plain * sites);
  move_blocks(placer, basis.grid(), {plain, basis.packed_size()},
              StridedVectors<std::uint16_t>{basis.packed_view().data(), 25 * sites, 25},
              basis.packed_size() * sites);
}

/// The first vectors of `coarse` are the set's coarse vectors `modes`.
template <Direction D, ExecutionSpace Exec, class T, MemorySpace Memory>
void move_coarse(Exec const& exec, Mover& mover, FileGrid const& files, BlockGrid<5> const& grid,
                 CoarseVectors<T, 5, Memory> const& coarse, VectorRange const& modes) {
  auto const placer = placer_for<D, Memory>(exec, mover, files);
  VectorRange const range{files.shape.nbasis + modes.first, modes.count};
  if (coarse.is_packed()) {
    int const words = coarse.packed_view().extent_int(2);
    move_blocks(placer, grid, range,
                StridedVectors<std::uint16_t>{coarse.packed_view().data(),
                                              grid.local_blocks() * words, words},
                1);
  } else {
    move_blocks(placer, grid, range,
                StridedVectors<T>{coarse.view().data(), grid.local_blocks() * coarse.width(),
                                  coarse.width()},
                1);
  }
}

template <Direction D, ExecutionSpace Exec, class T, MemorySpace BasisMemory,
          MemorySpace CoarseMemory>
void move_system(Exec const& exec, Mover& mover, FileGrid const& files,
                 EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
  move_basis<D>(exec, mover, files, system.basis);
  move_coarse<D>(exec, mover, files, system.grid(), system.coarse, {0, system.coarse.size()});
}

/// Throws unless what `system` keeps in 16 bits is just what files of this shape hold.
template <class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
void check_packing(std::string const& path, io::CevecShape const& shape,
                   EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
  auto const& basis = system.basis;
  if ((basis.packed_size() > 0 && basis.size() - basis.packed_size() != shape.fp32_vectors()) ||
      (system.coarse.is_packed() && system.coarse.packed_row() != shape.record())) {
    fail(ErrorKind::usage, path,
         "the vectors are kept in 16 bits with another nsingle than the set's ", shape.nsingle);
  }
}

/// Moves fields whose boxes hold whole blocks.
template <Direction D, ExecutionSpace Exec, FieldLike F>
void move_aligned_fields(Placer<D, Exec> const& placer, AxisMap const& axes, Extent const& extent,
                         std::span<F const> fields) {
  using A = AccessorOf<F>;
  AccessorStore<typename Exec::memory_space> store;
  auto const sites = fields[0].lattice().local_sites(fields[0].parity());
  if constexpr (is_strided<A>) {
    // A site map can be slow, so it is applied once for each stretch of fields that share it.
    using Plain = StridedAccessor<ElementOf<A>>;
    for (std::size_t first = 0, count = 0; first < fields.size(); first += count) {
      auto const map = fields[first].accessor().map;
      for (count = 1; first + count < fields.size(); ++count) {
        if (!same_map(map, fields[first + count].accessor().map)) break;
      }
      auto const plain = store.template table<Plain>(placer.exec(), count, [&](std::size_t i) {
        return unmapped(fields[first + i].accessor());
      });
      VectorRange const range{extent.range.first + static_cast<int>(first),
                              static_cast<int>(count)};
      placer.move_by_rows({extent.blocks, range}, plain,
                          FieldRows<std::remove_const_t<decltype(map)>>{axes, sites, map});
    }
  } else {
    auto const table = store.template table<A>(placer.exec(), fields.size(),
                                               [&](std::size_t i) { return fields[i].accessor(); });
    if constexpr (has_lanes<A> && CpuForms<Exec>) {
      io::CevecShape const& shape = placer.grid().shape;
      auto const lanes = lane_blocks(axes, shape.block, extent.blocks, fields);
      if (lanes && extent.range.first < shape.nbasis && placer.mover().can_group(table[0].lanes) &&
          !needs_legacy_order(placer.mover().context(), shape, extent.range)) {
        return placer.move_by_lanes(extent, *lanes, table,
                                    FieldRows<DigitMap<10>>{axes, sites, table[0].offsets});
      }
    }
    placer.move_by_rows(extent, table, FieldRows<SameOrder>{axes, sites, {}});
  }
}

/// The blocks whose coarse records this rank moves, in the files' order.
template <FieldLike F>
Box<5> coarse_box(AxisMap const& axes, std::span<F const> coarse) {
  return coarse.empty() ? Box<5>{} : axes.to_file(coarse[0].lattice().local_box());
}

/// Collective.
template <Direction D, ExecutionSpace Exec, FieldLike Fine, FieldLike Coarse>
void move_fields(Exec const& exec, Communicator const& comm, Mover& mover, FileGrid const& files,
                 BlockGrid<5> const& grid, std::span<Fine const> basis,
                 std::span<Coarse const> coarse) {
  AxisMap const axes(grid.fine(), "");
  auto const fine_placer = placer_for<D, typename Fine::memory_space>(exec, mover, files);
  if (!basis.empty() && grid.cuts_blocks()) move_cut_fields(fine_placer, grid, basis);
  comm.in_turns(mover.context().io_ranks, [&] {
    if (!basis.empty() && !grid.cuts_blocks()) {
      move_aligned_fields(
          fine_placer, axes,
          {axes.to_file(grid.coarse().local_box()), {0, static_cast<int>(basis.size())}}, basis);
    }
    if (coarse.empty()) return;
    move_aligned_fields(
        placer_for<D, typename Coarse::memory_space>(exec, mover, files), axes,
        {coarse_box(axes, coarse), {files.shape.nbasis, static_cast<int>(coarse.size())}}, coarse);
  });
}

/// What this rank moves for `move_fields`, or with the grid's own boxes for `move_system`.
inline std::int64_t local_bytes(io::CevecShape const& shape, std::int64_t basis_blocks, int nbasis,
                                std::int64_t coarse_blocks, int neig) {
  return basis_blocks * block_bytes(shape, {0, nbasis}) +
         coarse_blocks * block_bytes(shape, {shape.nbasis, neig});
}

template <FieldLike Fine, FieldLike Coarse>
void check_vectors(std::string const& path, BlockGrid<5> const& grid, std::span<Fine const> basis,
                   std::span<Coarse const> coarse, int width) {
  for (std::size_t i = 0; i < basis.size(); ++i) {
    if (basis[i].lattice() != grid.fine() || basis[i].parity() != Parity::odd ||
        basis[i].components() != io::cevec_components) {
      fail(ErrorKind::usage, path, "basis field ", i, " has ", describe(basis[i]),
           "; it needs 12 on the odd sites of the block grid's lattice");
    }
  }
  for (std::size_t i = 0; i < coarse.size(); ++i) {
    if (coarse[i].lattice() != coarse[0].lattice() ||
        coarse[i].lattice().extents() != grid.coarse().extents() ||
        coarse[i].parity() != Parity::all || coarse[i].components() != width) {
      fail(ErrorKind::usage, path, "coarse field ", i, " has ", describe(coarse[i]), "; all need ",
           width, " on all sites of one lattice ", to_string(grid.coarse().extents()));
    }
  }
  if (!coarse.empty()) require_same_processes(coarse[0].lattice().comm(), grid.fine().comm());
}

/// Collective. Boxes of different decompositions would miss some blocks and repeat others.
template <FieldLike Coarse>
void require_same_coarse_boxes(Communicator const& comm, std::span<Coarse const> coarse) {
  comm.require_same(digest(coarse.empty() ? "" : cuts_text(coarse[0].lattice().decomposition())),
                    "the decomposition of the coarse vectors");
}

template <class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
void check_system(std::string const& path,
                  EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
  if (system.basis.parity() != Parity::odd || system.basis.components() != io::cevec_components) {
    fail(ErrorKind::usage, path, "the format holds 12 components on odd sites, not ",
         system.basis.components(), " on ", to_string(system.basis.parity()), " sites");
  }
  if (system.coarse.lattice() != system.grid().coarse()) {
    fail(ErrorKind::usage, path, "the basis and the coarse vectors are on different block grids");
  }
}

}  // namespace latkit::detail::cevec
