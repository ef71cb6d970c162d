// Saving compressed eigenvectors.
//
// These calls are collective over the lattice's ranks and block. They throw the same Error on every
// rank. A save is atomic: whenever it fails or is killed, the path holds the old set or the whole
// new one. It needs room for both.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/reader.hpp>
#include <latkit/io/cevec/writer.hpp>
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
  /// Local. Throws if the containers do not fit the format.
  std::function<void()> check;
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
                             options.nsingle.value_or(narrow(request.nbasis)),
                             narrow(request.neig)};
  if (std::ssize(request.eigenvalues) > max_eigenvalues) {
    fail(ErrorKind::usage, path, "a set holds at most ", max_eigenvalues, " eigenvalues");
  }
  return arrange_files(path, shape, axes.to_file(grid.fine().extents()),
                       options.layout.value_or(by_rank));
}

inline Report save(Context const& context, StoragePointer const& storage, std::string const& path,
                   SaveRequest const& request, io::CevecSaveOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_cevec");
  Meter meter(options.progress);
  Communicator const& comm = request.grid.fine().comm();
  FileGrid files;
  std::string eigenvalue_text;
  comm.collectively([&] {
    request.check();
    files = files_for(path, request, options);
    if (comm.is_root()) eigenvalue_text = format_eigenvalues(request.eigenvalues);
  });
  comm.require_same(digest(digest_of(path, options), files.shape),
                    "the path, options or vectors of a save");
  meter.expect(local_bytes(files.shape, request.grid.local_blocks(), files.shape.nbasis,
                           request.coarse_blocks, files.shape.neig));
  auto notices = Writer(comm, storage, path, files, options)
                     .write(context, meter, eigenvalue_text,
                            [&](Mover& mover) { request.pass(mover, files); });
  Report report = meter.finish(comm, Phase::write);
  report.notices = std::move(notices);
  return report;
}

}  // namespace detail::cevec

namespace io {

/// Saves an EigenSystem of 12 components on odd sites, with rank 0's eigenvalues.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
Report save_cevec(Exec const& exec, std::string const& path,
                  EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory> const& system,
                  CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  BlockGrid<5> const& grid = system.grid();
  auto const check = [&] {
    check_system(path, system);
    if (system.basis.size() != system.coarse.width()) {
      detail::fail(ErrorKind::usage, path, "the coarse vectors need ", system.coarse.width(),
                   " basis vectors, but there are ", system.basis.size(), "; was nmax used?");
    }
  };
  auto const pass = [&](Mover& mover, FileGrid const& files) {
    move_system<Direction::save>(exec, grid.fine().comm(), mover, files, system);
  };
  return save(make_context<C>(exec, options.buffer_bytes, options.transport),
              detail::erase_storage(storage), path,
              {grid, system.basis.size(), system.coarse.size(), grid.local_blocks(),
               system.eigenvalues, check, pass},
              options);
}

/// Saves the caller's fields, which are as `load_cevec_into` takes them.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, CevecFields Basis,
          CevecFields Coarse>
Report save_cevec(Exec const& exec, std::string const& path, BlockGrid<5> const& grid,
                  Basis const& basis, Coarse const& coarse, std::span<double const> eigenvalues,
                  CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  auto const fine_fields = detail::operand_span(basis);
  auto const coarse_fields = detail::operand_span(coarse);
  auto const check = [&] {
    check_fields(path, grid, fine_fields, coarse_fields, static_cast<int>(fine_fields.size()));
  };
  auto const pass = [&](Mover& mover, FileGrid const& files) {
    move_fields<Direction::save>(exec, grid.fine().comm(), mover, files, grid, fine_fields,
                                 coarse_fields);
  };
  return save(make_context<C>(exec, options.buffer_bytes, options.transport),
              detail::erase_storage(storage), path,
              {grid, std::ssize(fine_fields), std::ssize(coarse_fields),
               coarse_box({}, coarse_fields).volume(), eigenvalues, check, pass},
              options);
}

}  // namespace io
}  // namespace latkit
