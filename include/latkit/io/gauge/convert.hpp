// Rewriting a gauge file in another form, in bounded memory.
#pragma once

#include <latkit/io/gauge/detail/convert.hpp>
#include <latkit/io/gauge/detail/options.hpp>
#include <latkit/io/gauge/save.hpp>
#include <latkit/io/gauge/verify.hpp>

namespace latkit::io {

/// Checks `source` as `load_gauge` does, and writes its links and metadata as `save_gauge` does,
/// within `reading.buffer_bytes`. The metadata in `writing` is not used. A notice names whatever is
/// left behind. The report describes the new file, but `verified` the old one. Collective; blocks.
/// Throws on all ranks as those two do, or if `destination` is `source` and anything would be lost.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
GaugeReport convert_gauge(Exec const& exec, MPI_Comm comm, std::string const& source,
                          std::string const& destination, GaugeSaveOptions const& writing = {},
                          GaugeLoadOptions const& reading = {}, S const& storage = {}) {
  return detail::gauge::convert(Communicator(comm), detail::HostWorkers(exec),
                                detail::erase_storage(storage), C::update, source, destination,
                                detail::gauge::folded(reading), detail::gauge::folded(writing));
}

}  // namespace latkit::io
