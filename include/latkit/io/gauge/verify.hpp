// Checking everything that a gauge file states.
#pragma once

#include <latkit/io/gauge/detail/entry_points.hpp>
#include <latkit/io/gauge/load.hpp>

namespace latkit::io {

/// Checks what `load_gauge` does, and the checksums of a LIME file's other fields. Collective;
/// blocks. Failed checks are in the report's `damage`; it throws on all ranks as `read_gauge_info`
/// does, if MILC's list of sites is no permutation, or if the storage fails.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path a file of any `GaugeFormat`
/// @param options which checks count as damage; it needs no more memory than `buffer_bytes`
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
GaugeReport verify_gauge(Exec const& exec, MPI_Comm comm, std::string const& path,
                         GaugeLoadOptions const& options = {}, S const& storage = {}) {
  namespace gauge = detail::gauge;
  return gauge::verify(Communicator(comm), detail::HostWorkers(exec),
                       detail::erase_storage(storage), C::update, path, gauge::folded(options));
}

}  // namespace latkit::io
