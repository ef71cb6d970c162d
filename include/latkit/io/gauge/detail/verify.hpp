// Checking a gauge file's links and other records without a field to hold them.
#pragma once

#include <latkit/io/gauge/detail/reading.hpp>
#include <latkit/io/gauge/detail/scan.hpp>

namespace latkit::detail::gauge {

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
      auto bytes = std::span(buffer).first(std::min<std::int64_t>(std::ssize(buffer), end - at));
      file->read(record.offset + at, bytes);
      while (!bytes.empty()) {
        auto const count =
            std::min<std::int64_t>(std::ssize(bytes), record.site_bytes - at % record.site_bytes);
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
                                  io::GaugeLoadOptions const& options, Measuring const& how = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::verify_gauge");
  auto const read = [&](io::GaugeLayout const& layout, Meter& meter) {
    return LinkScan(comm, workers, found.links(path, layout), crc, options, meter).measure(how);
  };
  return check_links(comm, path, found, options, 64, read);
}

/// Collective. Checks the links, and then the checksums of the file's other fields.
LATKIT_ENTRY_POINT io::GaugeReport verify(Communicator const& comm, HostWorkers const& workers,
                                          StoragePointer const& storage, CrcFunction crc,
                                          std::string const& path,
                                          io::GaugeLoadOptions const& options) {
  auto const found = survey(comm, storage, path, options);
  auto report = scan_links(comm, workers, crc, path, found, options);
  for (auto const& record : found.others) {
    io::GaugeChecksum const sum =
        sum_record(comm, *found.storage, crc, path, record, options.io_ranks);
    if (sum == record.checksum) continue;
    complain(report, options.require_checksum, path,
             concat("the field at byte ", record.offset, " has the checksum ",
                    checksum_text(io::GaugeFormat::scidac, sum), ", but the file states ",
                    checksum_text(io::GaugeFormat::scidac, record.checksum)));
  }
  return report;
}

}  // namespace latkit::detail::gauge
