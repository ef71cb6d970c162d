// Rewriting a field set in another layout.
#pragma once

#include <latkit/io/fields/detail/repartition.hpp>
#include <latkit/io/fields/options.hpp>

namespace latkit::io {

/// Copies every field, repeated names too, to a set of another layout, as if it had been written
/// so. It needs bounded memory, besides six bits a site for a sparse field. The new set appears
/// only once all CRCs have passed; a damaged field stops it. Collective; blocks. Throws on all
/// ranks, leaving any set at the destination as it was.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
Report repartition_fields(Exec const& exec, MPI_Comm comm, std::string const& source,
                          std::string const& destination, Coord<4> const& layout,
                          FieldRepartitionOptions const& options = {}, S const& storage = S()) {
  return detail::fieldset::repartition(Communicator(comm), detail::erase_storage(storage),
                                       &C::update, detail::HostWorkers(exec), source, destination,
                                       layout, options);
}

}  // namespace latkit::io
