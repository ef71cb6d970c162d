// The two passes of a conversion, and its refusal to lose anything in place.
#pragma once

#include <latkit/io/gauge/detail/verify.hpp>
#include <latkit/io/gauge/detail/writing.hpp>

namespace latkit::detail::gauge {

inline bool survives(io::GaugeLayout const& layout, Link const& link) {
  std::array<std::byte, sizeof(Link)> stored{};
  encode_link(layout, link, stored.data());
  return decode_link(layout, stored.data()) == link;
}

/// One pass checks and measures the links, as the new header needs that, and a second copies them.
[[gnu::cold]] LATKIT_ENTRY_POINT io::GaugeReport convert(
    Communicator const& comm, HostWorkers const& workers, StoragePointer const& storage,
    CrcFunction crc, std::string const& from, std::string const& to,
    io::GaugeLoadOptions const& reading, io::GaugeSaveOptions writing) {
  Survey const found = survey(comm, storage, from, reading);
  writing.metadata = found.info.metadata;
  std::vector<std::string> lost = lost_metadata(writing.format, writing.metadata);
  lost.insert(lost.end(), found.info.other_contents.begin(), found.info.other_contents.end());
  auto const refuse_loss = [&](std::string const& what) {
    fail(ErrorKind::usage, to, "is the input, and would lose ", what, "; choose another name");
  };
  bool in_place = false;
  comm.on_root([&] {
    in_place = is_same_place(*storage, storage->canonical(from), storage->canonical(to));
    if (in_place && !lost.empty()) refuse_loss(comma_separated(lost));
  });
  comm.broadcast(in_place);

  io::GaugeReport source;
  io::GaugeLayout const& layout = source.info.layout;
  NumberedFiles const input = NumberedFiles::input(found.storage, from);
  auto const measure = [&] {
    source = scan_links(comm, workers, crc, from, found, reading);
    if (!source.ok()) throw Error(source.damage.front());
    if (in_place && source.info.checksum && source.verified == Verified::no) {
      refuse_loss("the checksum that shows it to be damaged");
    }
    // In 64 bits, a reader notices that the rows it rebuilds are not those rounded to 32.
    if (writing.rows < layout.rows && writing.bits > layout.bits) {
      Meter meter(reading.progress);
      return LinkScan(comm, workers, input, layout, crc, reading, meter).measure(true);
    }
    return LinkFindings{.plaquette = source.plaquette, .link_trace = source.link_trace};
  };
  auto const write = [&](NumberedFiles const& output, io::GaugeLayout const& target, Meter& meter) {
    bool const may_lose = in_place && (target.bits < layout.bits || target.rows < layout.rows);
    auto const [read, written] =
        LinkScan(comm, workers, input, layout, crc, reading, meter)
            .copy_to(output, target, [&](Link const& link, std::int64_t number) {
              require_storable(target, link, number, layout.bits);
              if (may_lose && !survives(target, link)) refuse_loss("digits of its links");
            });
    if (read != source.checksum) fail(ErrorKind::io, from, "changed while it was converted");
    return written;
  };
  io::GaugeReport report =
      write_file(comm, storage, {to, writing.sync, writing.overwrite, {from}, true}, writing,
                 {found.info.layout.dims, measure, write});
  report.verified = source.verified;
  report.su3_deviation = source.su3_deviation;
  report.notices.insert(report.notices.begin(), source.notices.begin(), source.notices.end());
  if (!found.info.other_contents.empty()) {
    report.notices.push_back(
        concat(from, ": not converted: ", comma_separated(found.info.other_contents)));
  }
  return report;
}

}  // namespace latkit::detail::gauge
