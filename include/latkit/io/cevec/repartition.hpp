// Rewriting a set in another file layout, without decoding it.
#pragma once

#include <latkit/io/cevec/detail/entry_points.hpp>
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::io {

/// Copies a set into another number of files, moving the stored bytes unchanged in bounded memory.
/// The new set appears, atomically, only once the source has passed its CRCs. Collective; blocks.
/// Throws on all ranks if the source is damaged, its lattice is unknown, or the layout cuts blocks.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param source the set's folder, or its qar archive
/// @param destination the new set's folder, which may be `source`
/// @param layout the new files along x, y, z and t
/// @param options the lattice, if the set lacks it, and how to write
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
Report repartition_cevec(Exec const& exec, MPI_Comm comm, std::string const& source,
                         std::string const& destination, Coord<4> const& layout,
                         CevecRepartitionOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  return repartition_set(whole_set<C>(exec, comm, storage, source, options.buffer_bytes),
                         destination, layout, options);
}

}  // namespace latkit::io
