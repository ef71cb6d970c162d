// Loading gauge files.
#pragma once

#include <latkit/io/gauge/detail/entry_points.hpp>
#include <latkit/io/gauge/survey.hpp>

namespace latkit::io {

/// Fills `links`, of either precision, from a file of any format, and checks the checksum, the
/// plaquette and the link trace that it states. Collective; blocks. Throws on all ranks as
/// `read_gauge_info` does, if the lattices differ, or if a check fails; `links` then holds whatever
/// was read.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that scatters and measures the links.
/// @param path A file of any `GaugeFormat`, the same on all ranks.
/// @param links What is filled, on any decomposition of the file's lattice.
/// @param options Which configuration, the checks and the working memory.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, Su3LinkField U>
GaugeReport load_gauge(Exec const& exec, std::string const& path, U const& links,
                       GaugeLoadOptions const& options = {}, S const& storage = {}) {
  namespace gauge = detail::gauge;
  return gauge::load(gauge::AnyLinkField::of<detail::Direction::load>(exec, links),
                     detail::erase_storage(storage), C::update, path, gauge::folded(options));
}

}  // namespace latkit::io
