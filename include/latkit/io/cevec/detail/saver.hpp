// The work of a save: checking the vectors against the format, and arranging the files.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <latkit/io/cevec/detail/writer.hpp>
#include <numeric>

namespace latkit::detail::cevec {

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

}  // namespace latkit::detail::cevec
