// What the module needs beyond the C interface: MPI's start, communicators, and the reports of the
// command line. It keeps Kokkos's headers out of the files that have Python's.
#pragma once

#include <latkit.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace latkit::python {

/// A communicator of the module's own, which may outlive MPI.
struct Ranks {
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int size = 1;
  std::shared_ptr<void const> owner;
};

/// Starts MPI unless it is running, and duplicates the communicator with this Fortran handle, or
/// MPI_COMM_WORLD. With a `colour`, only the ranks that give the same one stay together.
latkit_status make_ranks(std::optional<int> fortran_handle, std::optional<int> colour,
                         Ranks& ranks);

/// Stops MPI if this process started it here. A rank whose job `has_failed` leaves it running if
/// there are others, so that the launcher ends them.
void stop_mpi(bool has_failed);

struct Inspection {
  /// "info" or "verify".
  std::string command;
  std::string path;
  std::vector<int> dims;
  bool deep = false;
};

/// Sets `json` to what `latkit COMMAND --json` prints.
latkit_status inspect(Ranks const& ranks, Inspection const& request, std::string& json);

/// The same for any command, given as the words that follow "latkit".
latkit_status run_words(Ranks const& ranks, std::vector<std::string> const& words,
                        std::string& json);

}  // namespace latkit::python
