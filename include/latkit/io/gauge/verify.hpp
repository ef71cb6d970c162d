// Checking everything that a gauge file states.
#pragma once

#include <latkit/io/gauge/detail/scan.hpp>
#include <latkit/io/gauge/load.hpp>

namespace latkit {
namespace detail::gauge {

/// Collective. A site may be larger than the buffer, so its CRC is taken in pieces.
inline io::GaugeChecksum sum_record(Communicator const& comm, AnyStorage const& storage,
                                    CrcFunction crc, std::string const& path,
                                    SummedRecord const& record, int io_ranks) {
  PayloadSum sum(io::GaugeFormat::scidac, true, crc);
  comm.in_turns(io_ranks, [&] {
    auto const file = storage.open(path);
    std::int64_t at = share_start(record.sites, comm.rank(), comm.size()) * record.site_bytes;
    std::int64_t const end =
        share_start(record.sites, comm.rank() + 1, comm.size()) * record.site_bytes;
    std::vector<std::byte> buffer(std::min<std::int64_t>(end - at, 1 << 20));
    for (std::uint32_t of_site = 0; at < end;) {
      auto bytes = std::span(buffer).first(std::min(std::ssize(buffer), end - at));
      file->read(record.offset + at, bytes);
      while (!bytes.empty()) {
        auto const count = std::min(std::ssize(bytes), record.site_bytes - at % record.site_bytes);
        of_site = crc(of_site, bytes.first(count));
        bytes = bytes.subspan(count);
        at += count;
        if (at % record.site_bytes == 0) {
          sum.add_crc(std::exchange(of_site, 0), at / record.site_bytes - 1);
        }
      }
    }
  });
  return sum.total(comm);
}

/// Collective. Failed checks go into the report.
inline io::GaugeReport scan_links(Communicator const& comm, HostWorkers const& workers,
                                  CrcFunction crc, std::string const& path, Survey const& found,
                                  io::GaugeLoadOptions const& options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::verify_gauge");
  return check_links(comm, path, found, options, 64,
                     [&](AnyFile& file, io::GaugeLayout const& layout, Meter& meter) {
                       return LinkScan(comm, workers, file, layout, crc, options, meter).measure();
                     });
}

}  // namespace detail::gauge

namespace io {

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

}  // namespace io
}  // namespace latkit
