// Checking everything that a gauge file states.
#pragma once

#include <latkit/io/gauge/detail/options.hpp>
#include <latkit/io/gauge/detail/verify.hpp>
#include <latkit/io/gauge/load.hpp>

namespace latkit::io {

/// Checks what `load_gauge` does, and the checksums of a LIME file's other fields. It needs no more
/// memory than `options.buffer_bytes`. Collective; blocks. Failed checks are in the
/// report's `damage`; it throws on all ranks as `read_gauge_info` does, or if the storage fails.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
GaugeReport verify_gauge(Exec const& exec, MPI_Comm comm, std::string const& path,
                         GaugeLoadOptions const& options = {}, S const& storage = {}) {
  namespace gauge = detail::gauge;
  return gauge::verify(Communicator(comm), detail::HostWorkers(exec),
                       detail::erase_storage(storage), C::update, path, gauge::folded(options));
}

}  // namespace latkit::io
