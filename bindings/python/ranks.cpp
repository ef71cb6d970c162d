// MPI's start and end for Python, and the command line's reports.
#include "ranks.hpp"

#include <unistd.h>

#include <call.hpp>
#include <cli/json_text.hpp>
#include <cstdlib>
#include <latkit/core/communicator.hpp>

namespace latkit::python {
namespace {

/// 0 unless MPI was started here. A forked child has another number, and must not stop MPI.
pid_t process_that_started_mpi = 0;

void require_mpi() {
  int has_started = 0;
  int has_stopped = 0;
  MPI_Initialized(&has_started);
  MPI_Finalized(&has_stopped);
  if (has_stopped != 0) c::refuse("MPI has been finalised");
  if (has_started != 0) return;
  // Without mpirun, Open MPI would start a daemon that nothing here needs.
  setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
  // The level that mpi4py asks for, since it may be imported later.
  int provided = 0;
  detail::check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided));
  process_that_started_mpi = getpid();
}

}  // namespace

latkit_status make_ranks(std::optional<int> fortran_handle, std::optional<int> colour,
                         Ranks& ranks) {
  return c::host_call([&] {
    require_mpi();
    Communicator comm(fortran_handle ? MPI_Comm_f2c(*fortran_handle) : MPI_COMM_WORLD);
    if (colour) comm = comm.split(*colour, comm.rank());
    ranks = {comm.handle(), comm.rank(), comm.size(), std::make_shared<Communicator>(comm)};
  });
}

void stop_mpi(bool has_failed) {
  if (process_that_started_mpi != getpid() || !detail::mpi_is_active()) return;
  int size = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1 || !has_failed) MPI_Finalize();
}

latkit_status inspect(Ranks const& ranks, Inspection const& request, std::string& json) {
  return c::call([&] {
    if (!request.dims.empty() && request.dims.size() != 4 && request.dims.size() != 5) {
      c::refuse("dims has 4 or 5 extents, not ", request.dims.size());
    }
    cli::Arguments arguments;
    arguments.comm = ranks.comm;
    arguments.progress = c::progress_callback();
    arguments.command = request.command;
    arguments.path = request.path;
    arguments.dims = request.dims;
    arguments.deep = request.deep;
    if (!request.dims.empty()) arguments.given.emplace_back("--dims");
    if (request.deep) arguments.given.emplace_back("--deep");
    json = cli::json_summary(arguments, cli::run_command(arguments));
  });
}

}  // namespace latkit::python
