// Handing a load or a save to background threads.
#pragma once

#include <latkit/io/cevec/detail/saver.hpp>
#include <latkit/io/detail/background.hpp>
#include <latkit/io/pending.hpp>

namespace latkit::detail::cevec {

template <io::Checksum C, ExecutionSpace Exec, class Options>
Context background_context(Exec const& exec, Communicator const& comm, AnyStorage const& storage,
                           std::string const& path, Options const& options) {
  comm.collectively([&] {
    check_background(storage, path, options.threads);
    if (options.io_ranks != 0)
      fail(ErrorKind::usage, path,
           "io_ranks is not for the background, whose threads cannot take turns");
  });
  exec.fence("latkit::cevec: the background thread does not wait for earlier work");
  Context context = make_context<C>(exec, comm, options.buffer_bytes, options.transport);
  context.workers = HostWorkers::separate(options.threads);
  context.in_background = true;
  return context;
}

inline io::Pending<Report> save_in_background(Communicator const& comm, Context const& context,
                                              StoragePointer const& storage,
                                              std::string const& path, SaveRequest const& request,
                                              io::CevecSaveOptions const& options) {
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
              return job->report(comm, writer->finish(job->eigenvalue_text));
            } catch (Error const& error) {
              writer->abandon(error);
            }
          },
          std::make_unique<RollCall>(comm, path)};
}

}  // namespace latkit::detail::cevec
