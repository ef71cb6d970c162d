// Writing a gauge file: its header, its links and its checksum.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/gauge/detail/ildg.hpp>
#include <latkit/io/gauge/detail/link_field.hpp>
#include <latkit/io/gauge/detail/nersc.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail::gauge {

inline void check_save_options(io::GaugeSaveOptions const& options) {
  if (options.format == io::GaugeFormat::scidac) {
    fail_usage("plain SciDAC is not written; an ILDG file has all of its records");
  }
  if (options.bits != 32 && options.bits != 64) fail_usage("bits must be 32 or 64");
  if (options.rows != 2 && options.rows != 3) fail_usage("rows must be 2 or 3");
  if (options.format == io::GaugeFormat::ildg && (options.rows != 3 || !options.big_endian)) {
    fail_usage("ILDG stores three rows, big-endian");
  }
}

/// Names what a file of this format cannot hold.
inline std::vector<std::string> lost_metadata(io::GaugeFormat format,
                                              io::GaugeMetadata const& metadata) {
  std::vector<std::string> lost;
  if (format != io::GaugeFormat::nersc) return lost;
  if (!metadata.file_text.empty() && metadata.file_text != default_file_text()) {
    lost.emplace_back("the text of scidac-file-xml");
  }
  if (!metadata.record_text.empty()) lost.emplace_back("the text of scidac-record-xml");
  if (!metadata.date.empty()) lost.emplace_back("the date");
  for (auto const& record : metadata.records) lost.push_back("the record " + quote(record.first));
  return lost;
}

/// Where a new file's links come from. Its functions are collective.
struct LinkSource {
  Coord<4> dims;
  /// Their plaquette and trace.
  std::function<LinkFindings()> measure;
  /// Returns the checksum.
  std::function<io::GaugeChecksum(NumberedFiles const&, io::GaugeLayout const&, Meter&)> write;
};

/// Collective.
[[gnu::cold]] inline io::GaugeReport write_file(Communicator const& comm,
                                                StoragePointer const& storage,
                                                OutputRequest const& request,
                                                io::GaugeSaveOptions const& options,
                                                LinkSource const& source) try {
  Kokkos::Profiling::ScopedRegion const region("latkit::save_gauge");
  Meter meter(options.progress);
  comm.require_same(digest(options.format, options.bits, options.rows, options.big_endian),
                    "a gauge file's options");
  check_save_options(options);
  bool const is_nersc = options.format == io::GaugeFormat::nersc;
  io::GaugeReport report;
  io::GaugeFileInfo& info = report.info;
  info.layout = {options.format, source.dims, options.bits, options.rows, options.big_endian};
  info.checksum = io::GaugeChecksum{};
  info.metadata = options.metadata;
  OutputFiles output(Ranks(comm), storage, options.io_ranks);
  auto const file = output.add(request, info.layout.payload_bytes());

  LinkFindings const means = source.measure();
  if (!std::isfinite(means.plaquette) || !std::isfinite(means.link_trace)) {
    fail_usage("the links are not all finite");
  }
  report.plaquette = means.plaquette;
  report.link_trace = means.link_trace;
  if (is_nersc) {
    info.plaquette = io::StatedValue{means.plaquette, 1e-13};
    info.link_trace = io::StatedValue{means.link_trace, 1e-13};
  }
  auto const head = [&] { return is_nersc ? nersc_header(info) : ildg_head(info); };
  auto const tail = [&] { return is_nersc ? "" : ildg_tail(info); };
  std::vector<std::string> notices;
  comm.on_root([&] {
    info.layout.offset = std::ssize(head());
    info.file_bytes = info.layout.offset + info.layout.payload_bytes() + std::ssize(tail());
    if (auto const lost = lost_metadata(options.format, options.metadata); !lost.empty()) {
      notices.push_back(concat(request.path, ": NERSC has no place for ", comma_separated(lost)));
    }
  });
  Ranks(comm).broadcast(info.layout, info.file_bytes, notices);
  if (!is_nersc && options.bits == 32) {
    notices.push_back(request.path + ": GPT misreads 32-bit ILDG files; give it NERSC, or 64 bits");
  }

  info.checksum = report.checksum =
      source.write(NumberedFiles::output(*storage, file), info.layout, meter);
  comm.on_root([&] {
    file->write_text(info.layout.offset + info.layout.payload_bytes(), tail());
    file->write_text(0, head());
  });
  Throughput syncing{meter.phases()[Phase::write].bytes};
  output.commit({info.file_bytes}, notices, &syncing);
  if (options.sync) meter.phases()[Phase::sync] = syncing;
  static_cast<Report&>(report) = meter.finish(comm, Phase::write, Verified::no, std::move(notices));
  return report;
} catch (Error const& error) {
  throw error.naming(request.path);
}

LATKIT_ENTRY_POINT io::GaugeReport save(AnyLinkField const& field, StoragePointer const& storage,
                                        CrcFunction crc, std::string const& path,
                                        io::GaugeSaveOptions const& options) {
  auto const measure = [&] {
    return LinkFindings{.plaquette = field.plaquette(), .link_trace = field.link_trace()};
  };
  auto const write = [&](NumberedFiles const& file, io::GaugeLayout const& layout, Meter& meter) {
    return field
        .move(Direction::save, {file, layout.offset}, layout, crc,
              {options.buffer_bytes, options.io_ranks, options.plan}, meter)
        .checksum;
  };
  return write_file(field.transfer.comm, storage, {path, options.sync, options.overwrite}, options,
                    {field.dims, measure, write});
}

}  // namespace latkit::detail::gauge
