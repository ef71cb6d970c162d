// The work of a save: checking the vectors against the format, and arranging the files.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/limits.hpp>
#include <latkit/io/cevec/detail/reader.hpp>
#include <latkit/io/cevec/detail/writer.hpp>
#include <latkit/io/pending.hpp>
#include <numeric>

namespace latkit::detail::cevec {

inline FileGrid files_for(std::string const& path, SaveRequest const& request,
                          io::CevecSaveOptions const& options) {
  BlockGrid<5> const& grid = request.grid;
  if (request.nbasis < 1) fail(ErrorKind::usage, path, "there are no basis vectors to save");
  require_holdable(
      path, outline_of(grid, request.parity, request.components, request.nbasis, request.neig));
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

/// Local. Throws what a save would of the geometry and the options, and returns its notices of
/// them.
LATKIT_ENTRY_POINT std::vector<std::string> check_save(std::string const& path,
                                                       SaveRequest const& request,
                                                       io::CevecSaveOptions const& options) {
  std::vector<std::string> notices =
      remarks_on_readers(files_for(path, request, options), options.folders);
  for (std::string& notice : notices) notice = concat(path, ": ", notice);
  return notices;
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
      files = files_for(path, request, options);
      request.check(files);
      if (!comm.is_root()) return;
      eigenvalue_text = request.exact_eigenvalues ? lossless_text(request.eigenvalues)
                                                  : format_eigenvalues(request.eigenvalues);
    });
    comm.require_same(digest(digest_of(path, options), files.shape,
                             cuts_text(request.grid.fine().decomposition())),
                      "the path, options or vectors of a save");
    meter.expect(local_bytes(files.shape, request.grid.local_blocks(), files.shape.nbasis,
                             request.coarse_blocks, files.shape.neig));
  }
};

LATKIT_ENTRY_POINT Report save(Context const& context, StoragePointer const& storage,
                               std::string const& path, SaveRequest const& request,
                               io::CevecSaveOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_cevec");
  Communicator const& comm = request.grid.fine().comm();
  PreparedSave job(comm, path, request, options);
  Writer writer(comm, storage, path, job.files, options, request.inputs, false);
  auto const notices = writer.write(context, job.meter, job.eigenvalue_text, [&](Mover& mover) {
    request.pass(mover, job.files);
    writer.record_kind(request.held.kind);
  });
  return job.meter.finish(comm, Phase::write, Verified::no, notices);
}

LATKIT_ENTRY_POINT io::Pending<Report> save_in_background(
    Communicator const& comm, Context const& context, StoragePointer const& storage,
    std::string const& path, SaveRequest const& request, io::CevecSaveOptions const& options) {
  auto const job = share_new<PreparedSave>(comm, path, request, options);
  auto const writer = share_new<Writer>(comm, storage, path, job->files, options);
  Mover* mover = nullptr;
  try {
    mover = &writer->begin(context, job->meter);
  } catch (Error const& error) {
    writer->abandon(error);
  }
  return {[job, writer, mover, pass = request.pass] {
            pass(*mover, job->files);
            writer->sync_data();
          },
          [job, writer, comm](std::optional<Error> const& failure) {
            try {
              comm.throw_if_any(failure);
              auto const notices = writer->finish(job->eigenvalue_text);
              return job->meter.finish(comm, Phase::write, Verified::no, notices);
            } catch (Error const& error) {
              writer->abandon(error);
            }
          },
          std::make_unique<RollCall>(comm, path)};
}

}  // namespace latkit::detail::cevec
