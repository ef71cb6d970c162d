// What a set says about itself, read without touching its data.
#pragma once

#include <latkit/core/communicator.hpp>
#include <latkit/io/cevec/detail/entry_points.hpp>
#include <latkit/io/cevec/results.hpp>
#include <latkit/io/storage/posix.hpp>
#include <string>

namespace latkit::io {

/// Reads a set's metadata and eigenvalues. Collective; blocks. Throws on all ranks if they are
/// missing or damaged.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path the set's folder, or its qar archive
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
CevecInfo read_cevec_info(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  return detail::cevec::read_info(comm, detail::erase_storage(storage), path);
}

}  // namespace latkit::io
