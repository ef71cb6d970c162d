// The two passes of a conversion or a dump, and the refusal to lose anything in place.
#pragma once

#include <latkit/io/detail/npy.hpp>
#include <latkit/io/gauge/detail/verify.hpp>
#include <latkit/io/gauge/detail/writing.hpp>

namespace latkit::detail::gauge {

inline bool survives(io::GaugeLayout const& layout, Link const& link) {
  std::array<std::byte, sizeof(Link)> stored{};
  encode_link(layout, link, stored.data());
  return decode_link(layout, stored.data()) == link;
}

/// Names the stated value that a waived check found wrong, if no other can show damage.
inline std::string_view waived_evidence(io::GaugeReport const& source) {
  io::GaugeFileInfo const& info = source.info;
  if (info.checksum && source.verified == Verified::no) return "checksum";
  bool const differs =
      info.layout.format == io::GaugeFormat::openqcd &&
      !(std::abs(info.plaquette->value - source.plaquette) <= info.plaquette->resolution);
  return differs ? "plaquette" : "";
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
  auto const scan = [&](Meter& meter) {
    return LinkScan(comm, workers, found.links(from, layout), crc, reading, meter);
  };
  auto const measure = [&](io::GaugeLayout const& target) {
    bool const states_plaquette =
        target.format == io::GaugeFormat::nersc || target.format == io::GaugeFormat::openqcd;
    source = scan_links(comm, workers, crc, from, found, reading, {.for_header = states_plaquette});
    if (!source.ok()) throw Error(source.damage.front());
    if (auto const evidence = waived_evidence(source); in_place && !evidence.empty()) {
      refuse_loss(concat("the ", evidence, " that shows it to be damaged"));
    }
    // In 64 bits, a reader notices that the rows it rebuilds are not those rounded to 32.
    if (target.rows < layout.rows && target.bits > layout.bits) {
      Meter meter(reading.progress);
      return scan(meter).measure({.for_header = states_plaquette, .as_two_rows = true});
    }
    return LinkFindings{.plaquette = source.plaquette, .link_trace = source.link_trace};
  };
  auto const write = [&](NumberedFiles const& output, io::GaugeLayout const& target, Meter& meter) {
    bool const may_lose = in_place && (target.bits < layout.bits || target.rows < layout.rows);
    return scan(meter).copy_to(output, target, source.checksum,
                               [&](Link const& link, std::int64_t number) {
                                 require_storable(target, link, number, layout.bits);
                                 if (may_lose && !survives(target, link))
                                   refuse_loss("digits of its links");
                               });
  };
  io::GaugeReport report =
      write_file(comm, storage, {to, writing.sync, writing.overwrite, {from}, true}, writing,
                 {found.info.layout.dims, found.info.layout.bits, measure, write});
  report.verified = source.verified;
  report.su3_deviation = source.su3_deviation;
  report.notices.insert(report.notices.begin(), source.notices.begin(), source.notices.end());
  if (!found.info.other_contents.empty()) {
    report.notices.push_back(
        concat(from, ": not converted: ", comma_separated(found.info.other_contents)));
  }
  return report;
}

/// The array's data are those of a little-endian NERSC file with three rows.
[[gnu::cold]] LATKIT_ENTRY_POINT io::GaugeReport dump(
    Communicator const& comm, HostWorkers const& workers, StoragePointer const& storage,
    CrcFunction crc, std::string const& from, std::string const& to,
    io::GaugeDumpOptions const& writing, io::GaugeLoadOptions const& reading) {
  Survey const found = survey(comm, storage, from, reading);
  io::GaugeLayout array{
      .dims = found.info.layout.dims, .bits = found.info.layout.bits, .big_endian = false};
  Coord<4> const& dims = array.dims;
  std::string const header =
      npy_header(array.bits == 64 ? "<c16" : "<c8", {dims[3], dims[2], dims[1], dims[0], 4, 3, 3});
  array.offset = std::ssize(header);
  OutputFiles output(Ranks(comm), storage, reading.io_ranks);
  std::int64_t const file_bytes = array.offset + array.payload_bytes();
  auto const file =
      output.add({to.ends_with(".npy") ? to : to + ".npy", writing.sync, writing.overwrite, {from}},
                 file_bytes);

  io::GaugeReport report = scan_links(comm, workers, crc, from, found, reading);
  if (!report.ok()) throw Error(report.damage.front());
  Meter meter(reading.progress);
  LinkScan(comm, workers, found.links(from, report.info.layout), crc, reading, meter)
      .copy_to(NumberedFiles::output(*storage, file), array, report.checksum,
               [](Link const& /*link*/, std::int64_t /*number*/) {});
  comm.on_root([&] { file->write_text(0, header); });
  output.commit({file_bytes}, report.notices, &meter.phases()[Phase::sync]);
  static_cast<Report&>(report) = meter.finish(comm, Phase::write, report.verified, report.notices);
  return report;
}

}  // namespace latkit::detail::gauge
