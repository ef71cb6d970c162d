// Saving a compressed set in any format, from memory or while it is being made.
#pragma once

#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/detail/stage.hpp>
#include <latkit/lattice/fingerprint.hpp>

namespace latkit::detail::eigenpacks {

/// A set whose vectors are asked for only once the output has been checked and locked. Its
/// functions are collective, and are called once each, in their order.
template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory = BasisMemory>
struct Feed {
  using Coarse = CoarseVectors<T, N, CoarseMemory>;
  /// Gets the set's coarse vectors from number `first` on, as the first `count` of `batch`.
  using Take = FunctionRef<void(int first, int count, Coarse const& batch)>;

  BlockGrid<N> grid;
  io::EigenShape shape;
  /// The nsingle and group of what is in the 16-bit code.
  io::CevecShape held;
  std::vector<double> eigenvalues;
  std::function<BlockBasis<T, N, BasisMemory>()> basis;
  std::function<void(Take)> coarse;
};

/// After a partial load, the coefficients of the missing basis vectors are left out.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
void feed_narrowed(Exec const& exec, BlockGrid<N> const& grid,
                   CoarseVectors<T, N, Memory> const& wide, int width,
                   typename Feed<T, N, Memory>::Take take) {
  std::int64_t const blocks = grid.local_blocks();
  CoarseVectors<T, N, Memory> const narrow("latkit::eigenpacks::narrow", grid, 1, width);
  CoarseVectors<T, N, Memory> const decoded("latkit::eigenpacks::decoded", grid,
                                            wide.is_packed() ? 1 : 0, wide.width());
  for (int vector = 0; vector < wide.size(); ++vector) {
    T* plain = decoded.view().data();
    if (wide.is_packed()) {
      fp16::decode_on(exec, wide.packed_row(), reinterpret_cast<float*>(plain),
                      wide.packed_view().data() + vector * blocks * wide.packed_row().words(),
                      blocks, {});
    } else {
      plain = wide.view().data() + vector * blocks * wide.width();
    }
    copy_rows(exec, BlockedRows<T>{plain, wide.width(), 1, width}, narrow.view().data(), nullptr,
              blocks, true);
    exec.fence("latkit::eigenpacks: another space may take over the vector");
    take(vector, 1, narrow);
  }
}

/// It refers to `system`.
template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
Feed<T, N, BasisMemory, CoarseMemory> feed_of(
    Exec const& exec, std::string const& path,
    EigenSystem<T, N, BasisMemory, CoarseMemory> const& system) {
  auto const& basis = system.basis;
  system.grid().fine().comm().collectively([&] {
    if (system.coarse.lattice() != system.grid().coarse() ||
        system.coarse.width() != basis.width()) {
      fail(ErrorKind::usage, path, "the coarse vectors do not belong to the basis");
    }
  });
  return {system.grid(),
          {basis.parity(), basis.components(), basis.size(), system.coarse.size(), 4 * sizeof(T)},
          cevec::held_shape(system),
          system.eigenvalues,
          [&basis] { return basis; },
          [exec, &system](auto take) {
            if (system.basis.size() == system.coarse.width()) {
              return take(0, system.coarse.size(), system.coarse);
            }
            feed_narrowed(space_reaching<CoarseMemory>(exec), system.grid(), system.coarse,
                          system.basis.size(), take);
          }};
}

inline io::CevecSaveOptions for_cevec(io::EigenSaveOptions const& options) {
  return {.layout = options.layout,
          .nsingle = options.nsingle,
          .sync = options.sync,
          .overwrite = options.overwrite,
          .buffer_bytes = options.buffer_bytes,
          .transport = options.transport,
          .progress = options.progress,
          .io_ranks = options.io_ranks,
          .folders = options.folders};
}

/// Without its `check` and `pass`.
inline cevec::SaveRequest cevec_request(BlockGrid<5> const& grid, io::EigenShape const& shape,
                                        io::CevecShape const& held) {
  return {grid, shape.nbasis, shape.vectors, grid.local_blocks(), {}, held,
          {},   {},           shape.parity,  shape.components};
}

/// Local.
template <int N>
SavePlan checked_plan(std::string const& path, BlockGrid<N> const& grid,
                      io::EigenShape const& shape, io::CevecShape const& held,
                      io::EigenSaveOptions const& options) {
  std::int64_t const dimension = grid.sites_per_block(shape.parity) * shape.components;
  SavePlan plan =
      plan_save(path, outline_of(grid, shape.parity, shape.components, shape.nbasis, shape.vectors),
                shape.bits, options);
  if (plan.format == io::EigenFormat::hadrons_lc && shape.nbasis > dimension) {
    fail(ErrorKind::usage, path, "a basis of ", shape.nbasis,
         " vectors cannot be orthonormal in blocks of ", dimension, " elements, as Hadrons' is");
  }
  if constexpr (N == 5) {
    if (plan.format == io::EigenFormat::cevec) {
      plan.notices = cevec::check_save(path, cevec_request(grid, shape, held), for_cevec(options));
    }
  }
  return plan;
}

template <ExecutionSpace Exec, class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
io::SavedEigenvectors save_as_cevec(Exec const& exec, Access const& access, std::string const& path,
                                    Feed<T, 5, BasisMemory, CoarseMemory> const& feed,
                                    io::EigenSaveOptions const& options) {
  using namespace cevec;
  SaveRequest request = cevec_request(feed.grid, feed.shape, feed.held);
  request.eigenvalues = feed.eigenvalues;
  request.inputs = options.sources;
  request.exact_eigenvalues = true;
  request.check = [&](FileGrid const& files) {
    if (feed.held.nsingle < feed.shape.nbasis && feed.held.nsingle != files.shape.nsingle) {
      fail(ErrorKind::usage, path,
           "the vectors are kept in 16 bits with another nsingle than the set's ",
           files.shape.nsingle);
    }
  };
  request.pass = [&](Mover& mover, FileGrid const& files) {
    auto const basis = feed.basis();
    request.held.kind = basis.kind();
    access.comm.in_turns(options.io_ranks,
                         [&] { move_basis<Direction::save>(exec, mover, files, basis); });
    feed.coarse([&](int first, int count, auto const& batch) {
      access.comm.in_turns(options.io_ranks, [&] {
        move_coarse<Direction::save>(exec, mover, files, feed.grid, batch, {first, count});
      });
    });
  };
  Context const context =
      make_context(exec, access.comm, access.crc, options.buffer_bytes, options.transport);
  return {save(context, access.storage, path, request, for_cevec(options)),
          io::EigenFormat::cevec,
          {path}};
}

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
void write_staged(PackOutput& output, Stage<Exec, T, N, Memory> const& stage) {
  output.write([&](field_files::AnyWriter& writer, io::RecordOptions const& record) {
    writer.write(field_files::any_field<Direction::save>(stage.exec(), stage.field()), record);
  });
}

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
void write_basis(Exec const& exec, PackOutput& output, BlockBasis<T, N, Memory> const& basis) {
  auto stage =
      Stage<Exec, T, N, Memory>::for_basis(exec, basis.grid(), basis.parity(), basis.components());
  std::uint64_t hash = 0;
  for (int vector = 0; vector < basis.size() && output.needs_hash(); ++vector) {
    stage.take(basis, vector);
    hash = digest(hash, fingerprint(exec, stage.field()));
  }
  output.start(hash);
  for (int vector = 0; vector < basis.size(); ++vector) {
    stage.take(basis, vector);
    write_staged(output, stage);
  }
}

template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
io::SavedEigenvectors save_as_packs(Exec const& exec, Access const& access, std::string const& path,
                                    Feed<T, N, BasisMemory, CoarseMemory> const& feed,
                                    SavePlan const& plan, io::EigenSaveOptions const& options) {
  auto output = create_packs(access, path, plan, feed.eigenvalues, options);
  try {
    auto const basis = feed.basis();
    exec.fence("latkit::eigenpacks: another space may take over the vectors");
    write_basis(space_reaching<BasisMemory>(exec), *output, basis);
    auto const space = space_reaching<CoarseMemory>(exec);
    auto stage = Stage<std::remove_const_t<decltype(space)>, T, N, CoarseMemory>::for_coarse(
        space, feed.grid, feed.shape.nbasis);
    feed.coarse([&](int /*first*/, int count, auto const& batch) {
      for (int vector = 0; vector < count; ++vector) {
        stage.take(batch, vector);
        write_staged(*output, stage);
      }
    });
    io::SavedEigenvectors saved = output->commit();
    add_notices(saved.notices, plan.notices);
    return saved;
  } catch (Error const& error) {
    // No rank returns before the drafts are gone and the locks are free.
    output.reset();
    access.comm.barrier();
    throw error.naming(path);
  }
}

/// Collective.
template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
SavePlan agreed_plan(std::string const& path, Feed<T, N, BasisMemory, CoarseMemory> const& feed,
                     io::EigenSaveOptions const& options) {
  Communicator const& comm = feed.grid.fine().comm();
  SavePlan plan;
  comm.collectively([&] { plan = checked_plan(path, feed.grid, feed.shape, feed.held, options); });
  comm.require_same(digest(path, plan.format, plan.bits, plan.axes, feed.shape.nbasis,
                           feed.shape.vectors, options.file_per_vector),
                    "the path, options or vectors of a save");
  return plan;
}

template <ExecutionSpace Exec, class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
io::SavedEigenvectors save(Exec const& exec, Access const& access, std::string const& path,
                           Feed<T, N, BasisMemory, CoarseMemory> const& feed,
                           io::EigenSaveOptions const& options) {
  SavePlan const plan = agreed_plan(path, feed, options);
  if constexpr (N == 5) {
    if (plan.format == io::EigenFormat::cevec)
      return save_as_cevec(exec, access, path, feed, options);
  }
  return save_as_packs(exec, access, path, feed, plan, options);
}

}  // namespace latkit::detail::eigenpacks
