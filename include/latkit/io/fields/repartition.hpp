// Rewriting a field set in another layout.
#pragma once

#include <latkit/io/fields/detail/entry_points.hpp>
#include <latkit/io/fields/options.hpp>

namespace latkit::io {

/// Copies every field, repeated names too, to a set of another layout, as if it had been written
/// so. It needs bounded memory, besides six bits a site for a sparse field. The new set appears
/// only once all CRCs have passed; a damaged field stops it. Collective; blocks. Throws on all
/// ranks, leaving any set at the destination as it was.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param source the set's folder, its geon-info.txt or its qar archive
/// @param destination the new set's folder; with `options.overwrite` it may be `source`
/// @param layout the new files along x, y, z and t, which must divide every field's lattice
/// @param options how to write, and the bound on memory
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
Report repartition_fields(Exec const& exec, MPI_Comm comm, std::string const& source,
                          std::string const& destination, Coord<4> const& layout,
                          FieldRepartitionOptions const& options = {}, S const& storage = S()) {
  return detail::fieldset::repartition(Communicator(comm), detail::erase_storage(storage),
                                       &C::update, detail::HostWorkers(exec), source, destination,
                                       layout, options);
}

}  // namespace latkit::io
