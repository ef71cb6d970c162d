// Saving compressed eigenvectors.
//
// These calls are collective over the lattice's ranks and block. They throw the same Error on every
// rank. A save is atomic: whenever it fails or is killed, the path holds the old set or the whole
// new one. It needs room for both.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <latkit/io/cevec/detail/writer.hpp>
#include <numeric>

namespace latkit {
namespace detail::cevec {

/// The vectors to save, whatever holds them.
struct SaveRequest {
  BlockGrid<5> grid;
  std::int64_t nbasis;
  std::int64_t neig;
  std::int64_t coarse_blocks;
  std::span<double const> eigenvalues;
  /// How the vectors are held: their kind, and unless they are plain their nsingle and group.
  io::CevecShape held;
  /// Local. Throws if the containers do not fit the format.
  std::function<void(FileGrid const&)> check;
  std::function<void(Mover&, FileGrid const&)> pass;
};

inline FileGrid files_for(std::string const& path, SaveRequest const& request,
                          io::CevecSaveOptions const& options) {
  BlockGrid<5> const& grid = request.grid;
  AxisMap const axes(grid.fine(), path);
  Coord<5> const ranks = axes.to_file(grid.coarse().rank_grid());
  Coord<5> const blocks = axes.to_file(grid.coarse().extents());
  Coord<4> by_rank;
  for (int axis = 0; axis < 4; ++axis) by_rank[axis] = std::gcd(ranks[axis], blocks[axis]);
  auto const narrow = [](std::int64_t count) {
    return static_cast<int>(std::min<std::int64_t>(count, std::numeric_limits<int>::max()));
  };
  io::CevecShape const shape{{},
                             axes.to_file(grid.block()),
                             narrow(request.nbasis),
                             options.nsingle.value_or(request.held.nsingle),
                             narrow(request.neig),
                             request.held.group,
                             request.held.kind};
  if (std::ssize(request.eigenvalues) > max_eigenvalues) {
    fail(ErrorKind::usage, path, "a set holds at most ", max_eigenvalues, " eigenvalues");
  }
  return arrange_files(path, shape, axes.to_file(grid.fine().extents()),
                       options.layout.value_or(by_rank));
}

/// A request that all ranks have checked and agree on.
struct PreparedSave {
  Meter meter;
  FileGrid files;
  std::string eigenvalue_text;

  PreparedSave(Communicator const& comm, std::string const& path, SaveRequest const& request,
               io::CevecSaveOptions const& options)
      : meter(options.progress) {
    comm.collectively([&] {
      if (request.nbasis < 1) fail(ErrorKind::usage, path, "there are no basis vectors to save");
      files = files_for(path, request, options);
      request.check(files);
      if (comm.is_root()) eigenvalue_text = format_eigenvalues(request.eigenvalues);
    });
    comm.require_same(digest(digest_of(path, options), files.shape,
                             cuts_text(request.grid.fine().decomposition())),
                      "the path, options or vectors of a save");
    meter.expect(local_bytes(files.shape, request.grid.local_blocks(), files.shape.nbasis,
                             request.coarse_blocks, files.shape.neig));
  }

  Report report(Communicator const& comm, std::vector<std::string> notices) const {
    Report result = meter.finish(comm, Phase::write);
    result.notices = std::move(notices);
    return result;
  }
};

inline Report save(Context const& context, StoragePointer const& storage, std::string const& path,
                   SaveRequest const& request, io::CevecSaveOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_cevec");
  Communicator const& comm = request.grid.fine().comm();
  PreparedSave job(comm, path, request, options);
  return job.report(comm, Writer(comm, storage, path, job.files, options)
                              .write(context, job.meter, job.eigenvalue_text,
                                     [&](Mover& mover) { request.pass(mover, job.files); }));
}

/// Its `pass` is local, and keeps the vectors alive.
template <ExecutionSpace Exec, class T, MemorySpace BasisMemory, MemorySpace CoarseMemory>
SaveRequest system_request(Exec const& exec, std::string const& path,
                           EigenSystem<T, 5, BasisMemory, CoarseMemory> const& system) {
  auto const& basis = system.basis;
  io::CevecShape held{.nsingle = basis.size() - basis.packed_size(), .kind = basis.kind()};
  if (system.coarse.is_packed()) {
    held.nsingle = system.coarse.packed_row().exact / 2;
    held.group = system.coarse.packed_row().group;
  }
  auto const check = [&](FileGrid const& files) {
    check_system(path, system);
    if (basis.size() != system.coarse.width()) {
      fail(ErrorKind::usage, path, "the coarse vectors need ", system.coarse.width(),
           " basis vectors, but there are ", basis.size(), "; was nmax used?");
    }
    check_packing(path, files.shape, system);
  };
  return {system.grid(),
          basis.size(),
          system.coarse.size(),
          system.grid().local_blocks(),
          system.eigenvalues,
          held,
          check,
          [exec, system](Mover& mover, FileGrid const& files) {
            move_system<Direction::save>(exec, mover, files, system);
          }};
}

}  // namespace detail::cevec

namespace io {

/// Saves an EigenSystem of 12 components on odd sites, with rank 0's eigenvalues. What it keeps in
/// 16 bits is written unchanged. Collective; blocks. Throws on all ranks if the vectors or options
/// do not suit the format, or the storage fails.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
Report save_cevec(Exec const& exec, std::string const& path,
                  EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory> const& system,
                  CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  SaveRequest request = system_request(exec, path, system);
  request.pass = [&system, local = request.pass](Mover& mover, FileGrid const& files) {
    system.grid().fine().comm().in_turns(mover.context().io_ranks, [&] { local(mover, files); });
  };
  return save(
      make_context<C>(exec, request.grid.fine().comm(), options.buffer_bytes, options.transport),
      detail::erase_storage(storage), path, request, options);
}

/// Saves the caller's fields, which are as `load_cevec_into` takes them. Collective; blocks. Throws
/// on all ranks if the vectors or options do not suit the format, or the storage fails.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, CevecFields Basis,
          CevecFields Coarse>
Report save_cevec(Exec const& exec, std::string const& path, BlockGrid<5> const& grid,
                  Basis const& basis, Coarse const& coarse, std::span<double const> eigenvalues,
                  CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  auto const fine_fields = detail::operand_span(basis);
  auto const coarse_fields = detail::operand_span(coarse);
  auto const check = [&](FileGrid const&) {
    check_vectors(path, grid, fine_fields, coarse_fields, static_cast<int>(fine_fields.size()));
  };
  auto const pass = [&](Mover& mover, FileGrid const& files) {
    move_fields<Direction::save>(exec, grid.fine().comm(), mover, files, grid, fine_fields,
                                 coarse_fields);
  };
  require_same_coarse_boxes(grid.fine().comm(), coarse_fields);
  return save(make_context<C>(exec, grid.fine().comm(), options.buffer_bytes, options.transport),
              detail::erase_storage(storage), path,
              {grid,
               std::ssize(fine_fields),
               std::ssize(coarse_fields),
               coarse_box({}, coarse_fields).volume(),
               eigenvalues,
               {.nsingle = static_cast<int>(fine_fields.size()), .kind = options.kind},
               check,
               pass},
              options);
}

}  // namespace io
}  // namespace latkit
