// Checking everything that a gauge file states.
#pragma once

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
  Communicator const ranks(comm);
  auto const found = gauge::survey(ranks, detail::erase_storage(storage), path, options);
  auto report =
      gauge::scan_links(ranks, detail::HostWorkers(exec), C::update, path, found, options);
  for (auto const& record : found.others) {
    GaugeChecksum const sum =
        gauge::sum_record(ranks, *found.storage, C::update, path, record, options.io_ranks);
    if (sum == record.checksum) continue;
    gauge::complain(
        report, options.require_checksum, path,
        detail::concat("the field at byte ", record.offset, " has the checksum ",
                       gauge::checksum_text(GaugeFormat::scidac, sum), ", but the file states ",
                       gauge::checksum_text(GaugeFormat::scidac, record.checksum)));
  }
  return report;
}

}  // namespace latkit::io
