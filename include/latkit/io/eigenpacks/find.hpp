// Finding compressed eigenvectors of any format, without reading their data.
#pragma once

#include <latkit/io/eigenpacks/detail/entry_points.hpp>
#include <latkit/io/eigenpacks/info.hpp>

namespace latkit::io {

/// Finds a set's format by its contents, and reads its description. Collective; blocks. Throws on
/// all ranks if the path leads to no compressed set, or to parts that do not fit each other.
/// @tparam S The storage policy.
/// @param comm The ranks that call.
/// @param path A cevec set, GPT's container, either of Hadrons' packs, or their STEM[.TRAJ].
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage>
EigenSetInfo read_eigenvectors_info(MPI_Comm comm, std::string const& path,
                                    S const& storage = S()) {
  namespace packs = detail::eigenpacks;
  return packs::find_set(packs::access_to<Crc32>(Communicator(comm), storage), path, {}).info;
}

/// Whether `path` leads to compressed eigenvectors, and not to a plain field file or anything else.
/// Collective; blocks. Throws on all ranks if the storage fails, or the description is damaged.
/// @tparam S The storage policy.
/// @param comm The ranks that ask.
/// @param path As for `read_eigenvectors_info`.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage>
bool is_compressed_set(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  namespace packs = detail::eigenpacks;
  return packs::is_set(packs::access_to<Crc32>(Communicator(comm), storage), path);
}

}  // namespace latkit::io
