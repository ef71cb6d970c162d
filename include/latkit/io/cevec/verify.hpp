// Checking a whole set, and indexing it. Neither needs the global lattice.
#pragma once

#include <latkit/io/cevec/detail/entry_points.hpp>
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/cevec/options.hpp>
#include <latkit/io/cevec/results.hpp>

namespace latkit::io {

/// Checks every file's size and CRC, the eigenvalues and the index. Collective; blocks. Damage is
/// returned; it throws for unusable metadata, a wrong `dims`, or a file that cannot be read.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, or its qar archive
/// @param options `deep` adds a check of the decoded basis
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
CevecVerdict verify_cevec(Exec const& exec, MPI_Comm comm, std::string const& path,
                          CevecScanOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  return verify_set<Kokkos::DefaultHostExecutionSpace>(
      whole_set<C>(exec, comm, storage, path, options.buffer_bytes), options);
}

/// Writes the side index of a set, replacing any. It has a hash of each vector, so that a partial
/// load is checked without reading the rest. Collective; blocks. Throws on all ranks if the set is
/// damaged, or is packed in a qar archive.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path the set's folder
/// @param options `deep` and `legacy_order` have no effect here
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
Report index_cevec(Exec const& exec, MPI_Comm comm, std::string const& path,
                   CevecScanOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  return index_set(whole_set<C>(exec, comm, storage, path, options.buffer_bytes), options);
}

}  // namespace latkit::io
