// Saving gauge files.
#pragma once

#include <latkit/io/gauge/detail/entry_points.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Writes `links` with their checksum; rank 0's metadata counts. The bytes do not depend on the
/// ranks. Collective; blocks. Throws on all ranks, leaving any old file as it was, if the options,
/// the lattice or the metadata do not suit the format, a link is not finite or does not fit in two
/// rows, or the storage fails.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that measures and gathers the links.
/// @param path The file, the same on all ranks.
/// @param links Of either precision.
/// @param options The format, its precision and rows, the metadata, and how the file is written.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, Su3LinkField U>
GaugeReport save_gauge(Exec const& exec, std::string const& path, U const& links,
                       GaugeSaveOptions const& options = {}, S const& storage = {}) {
  namespace gauge = detail::gauge;
  return gauge::save(gauge::AnyLinkField::of<detail::Direction::save>(exec, links),
                     detail::erase_storage(storage), C::update, path, gauge::folded(options));
}

}  // namespace latkit::io
