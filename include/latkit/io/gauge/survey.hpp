// Telling a gauge file's format and layout, without reading its links.
#pragma once

#include <latkit/io/gauge/detail/entry_points.hpp>
#include <latkit/io/gauge/info.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Whether `path` is a file that starts as NERSC, LIME, MILC or openQCD's gauge files do.
/// Collective; blocks. Throws on all ranks if the storage fails.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path need not exist
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
bool is_gauge_file(MPI_Comm comm, std::string const& path, S const& storage = {}) {
  return detail::gauge::is_gauge_file(Communicator(comm), *detail::erase_storage(storage), path);
}

/// What a gauge file states, checked against its length. It does not check the links. Collective;
/// blocks. Throws on all ranks if it is no gauge file, is truncated, contradicts itself or
/// `options.dims`, or needs those and lacks them.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path a file of any `GaugeFormat`
/// @param options only `dims` and `configuration` affect the result
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
GaugeFileInfo read_gauge_info(MPI_Comm comm, std::string const& path,
                              GaugeLoadOptions const& options = {}, S const& storage = {}) {
  return detail::gauge::read_info(Communicator(comm), detail::erase_storage(storage), path,
                                  options);
}

/// The layout of each of a gauge file's configurations, in their order. Collective; blocks. Throws
/// on all ranks as `read_gauge_info` does for any of them.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path a file of any `GaugeFormat`
/// @param options only `dims` affects the result
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
std::vector<GaugeLayout> read_gauge_layouts(MPI_Comm comm, std::string const& path,
                                            GaugeLoadOptions const& options = {},
                                            S const& storage = {}) {
  return detail::gauge::read_layouts(Communicator(comm), detail::erase_storage(storage), path,
                                     options);
}

}  // namespace latkit::io
