// What all I/O in background threads demands of its options, its storage and MPI.
#pragma once

#include <latkit/core/communicator.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <string>

namespace latkit::detail {

inline void check_background(AnyStorage const& storage, std::string const& path, int threads) {
  if (threads < 1 || threads > 1024) fail(ErrorKind::usage, path, "threads must be from 1 to 1024");
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level));
  if (storage.uses_mpi() && level != MPI_THREAD_MULTIPLE) {
    fail(ErrorKind::usage, path,
         "this storage calls MPI, so using it in the background needs MPI_THREAD_MULTIPLE");
  }
}

}  // namespace latkit::detail
