// Telling a gauge file's format and layout, without reading its links.
#pragma once

#include <latkit/io/gauge/detail/survey.hpp>
#include <latkit/io/gauge/info.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Whether `path` is a file that starts as NERSC or LIME files do. Collective; blocks. Throws on
/// all ranks if the storage fails.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path need not exist
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
bool is_gauge_file(MPI_Comm comm, std::string const& path, S const& storage = {}) {
  Communicator const ranks(comm);
  ranks.require_same(detail::digest(path), "a gauge file's path");
  bool found = false;
  ranks.on_root([&] {
    auto const files = detail::erase_storage(storage);
    found = files->kind(path) == PathKind::file && !files->status(path).is_special &&
            detail::gauge::container_of(*files->open(path)) != detail::gauge::Container::none;
  });
  ranks.broadcast(found);
  return found;
}

/// What a gauge file states, checked against its length. It does not check the links. Collective;
/// blocks. Throws on all ranks if it is no gauge file, is truncated, contradicts itself or
/// `options.dims`, or needs those and lacks them.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path a NERSC, ILDG or SciDAC file
/// @param options only `dims` and `configuration` affect the result
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
GaugeFileInfo read_gauge_info(MPI_Comm comm, std::string const& path,
                              GaugeLoadOptions const& options = {}, S const& storage = {}) {
  return detail::gauge::survey(Communicator(comm), detail::erase_storage(storage), path, options)
      .info;
}

}  // namespace latkit::io
