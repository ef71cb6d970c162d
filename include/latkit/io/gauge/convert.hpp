// Rewriting a gauge file in another form or as a NumPy array, in bounded memory.
#pragma once

#include <latkit/io/gauge/detail/entry_points.hpp>
#include <latkit/io/gauge/save.hpp>
#include <latkit/io/gauge/verify.hpp>

namespace latkit::io {

/// Checks a gauge file as `load_gauge` does, and writes its links and metadata as `save_gauge`
/// does. A notice names whatever is left behind. Collective; blocks. Throws on all ranks as those
/// two do.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param source a file of any `GaugeFormat`
/// @param destination the new file; `source` itself is refused if anything would be lost
/// @param writing the new file's format; its `metadata` is not used
/// @param reading which checks must pass; its `buffer_bytes` bounds the memory of the whole call
/// @param storage the policy's state, if it has any
/// @return a report that describes the new file, except that `verified` is about the old one
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
GaugeReport convert_gauge(Exec const& exec, MPI_Comm comm, std::string const& source,
                          std::string const& destination, GaugeSaveOptions const& writing = {},
                          GaugeLoadOptions const& reading = {}, S const& storage = {}) {
  return detail::gauge::convert(Communicator(comm), detail::HostWorkers(exec),
                                detail::erase_storage(storage), C::update, source, destination,
                                detail::gauge::folded(reading), detail::gauge::folded(writing));
}

/// Checks a gauge file as `load_gauge` does, and writes its links as a NumPy array of the shape
/// (t, z, y, x, 4, 3, 3): little-endian complex numbers in the file's precision. Collective;
/// blocks. Throws on all ranks as `load_gauge` does, if the output exists and may not be replaced,
/// or if the storage fails.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param source a file of any `GaugeFormat`
/// @param destination the new file; ".npy" is appended unless it ends so
/// @param writing how that is written
/// @param reading which configuration, which checks must pass, and the bound on the memory
/// @param storage the policy's state, if it has any
/// @return a report that describes `source`, with the times of the copy
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
GaugeReport dump_gauge(Exec const& exec, MPI_Comm comm, std::string const& source,
                       std::string const& destination, GaugeDumpOptions const& writing = {},
                       GaugeLoadOptions const& reading = {}, S const& storage = {}) {
  return detail::gauge::dump(Communicator(comm), detail::HostWorkers(exec),
                             detail::erase_storage(storage), C::update, source, destination,
                             writing, detail::gauge::folded(reading));
}

}  // namespace latkit::io
