// Writing a gauge file: its header, its links and its checksum.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/gauge/detail/ildg.hpp>
#include <latkit/io/gauge/detail/link_field.hpp>
#include <latkit/io/gauge/detail/milc.hpp>
#include <latkit/io/gauge/detail/nersc.hpp>
#include <latkit/io/gauge/detail/openqcd.hpp>
#include <latkit/io/storage/detail/output.hpp>

namespace latkit::detail::gauge {

/// How a new file holds its links. Throws unless the options and the lattice suit its format.
inline io::GaugeLayout layout_for(io::GaugeSaveOptions const& options, Coord<4> const& dims) {
  if (options.format == io::GaugeFormat::scidac) {
    fail_usage("plain SciDAC is not written; an ILDG file has all of its records");
  }
  if (options.bits != 32 && options.bits != 64) fail_usage("bits must be 32 or 64");
  if (options.rows != 2 && options.rows != 3) fail_usage("rows must be 2 or 3");
  io::GaugeLayout layout{options.format, dims, options.bits, options.rows, options.big_endian};
  if (layout.format == io::GaugeFormat::ildg && !layout.big_endian)
    fail_usage("ILDG is big-endian");
  if (layout.format == io::GaugeFormat::milc) {
    if (layout.rows != 3) fail_usage("MILC stores three rows");
    layout.bits = 32;
  }
  if (layout.format == io::GaugeFormat::openqcd) {
    if (layout.rows != 3 || layout.bits != 64) fail_usage("openQCD stores three rows in 64 bits");
    if (!are_positive_and_even(dims)) {
      fail_usage("openQCD needs even extents, but the lattice is ", to_string(dims));
    }
    layout.big_endian = false;
  }
  return layout;
}

/// All that comes before the links. Its length does not depend on the checksum.
inline std::string file_head(io::GaugeFileInfo const& info) {
  switch (info.layout.format) {
    case io::GaugeFormat::nersc:
      return nersc_header(info);
    case io::GaugeFormat::milc:
      return milc_header(info);
    case io::GaugeFormat::openqcd:
      return openqcd_header(info);
    default:
      return ildg_head(info);
  }
}

/// Names what a file of this format cannot hold.
inline std::vector<std::string> lost_metadata(io::GaugeFormat format,
                                              io::GaugeMetadata const& metadata) {
  std::vector<std::string> lost;
  if (format == io::GaugeFormat::ildg) return lost;
  if (format != io::GaugeFormat::nersc) {
    if (!metadata.entries.empty())
      lost.push_back(concat("the keys (", metadata.entries.size(), ")"));
    if (!metadata.logical_name.empty()) lost.emplace_back("the logical name");
  }
  if (!metadata.file_text.empty() && metadata.file_text != default_file_text()) {
    lost.emplace_back("the text of scidac-file-xml");
  }
  if (!metadata.record_text.empty()) lost.emplace_back("the text of scidac-record-xml");
  std::size_t const longest_date = format == io::GaugeFormat::milc ? milc_date_bytes - 1 : 0;
  if (metadata.date.size() > longest_date) lost.emplace_back("the date");
  for (auto const& record : metadata.records) lost.push_back("the record " + quote(record.first));
  return lost;
}

/// What the user should know of a new file, whose links had `source_bits`.
inline std::vector<std::string> notices_of_new_file(std::string const& path,
                                                    io::GaugeFileInfo const& info,
                                                    int source_bits) {
  io::GaugeFormat const format = info.layout.format;
  std::vector<std::string> notices;
  if (auto const lost = lost_metadata(format, info.metadata); !lost.empty()) {
    std::string const name =
        format == io::GaugeFormat::openqcd ? "openQCD" : ascii_upper(to_string(format));
    notices.push_back(concat(path, ": ", name, " has no place for ", comma_separated(lost)));
  }
  if (format == io::GaugeFormat::ildg && info.layout.bits == 32) {
    notices.push_back(path + ": GPT misreads 32-bit ILDG files; give it NERSC, or 64 bits");
  }
  if (format == io::GaugeFormat::milc && source_bits == 64) {
    notices.push_back(path + ": the 64-bit links were rounded, since MILC's files hold 32 bits");
  }
  return notices;
}

/// Where a new file's links come from. Its functions are collective.
struct LinkSource {
  Coord<4> dims;
  int bits;
  /// Their plaquette and trace, for a file of this layout.
  std::function<LinkFindings(io::GaugeLayout const&)> measure;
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
  io::GaugeReport report;
  io::GaugeFileInfo& info = report.info;
  info.layout = layout_for(options, source.dims);
  info.checksum = io::GaugeChecksum{};
  info.metadata = options.metadata;
  OutputFiles output(Ranks(comm), storage, options.io_ranks);
  auto const file = output.add(request, info.layout.payload_bytes());

  LinkFindings const means = source.measure(info.layout);
  if (!std::isfinite(means.plaquette) || !std::isfinite(means.link_trace)) {
    fail_usage("the links are not all finite");
  }
  report.plaquette = means.plaquette;
  report.link_trace = means.link_trace;
  if (options.format == io::GaugeFormat::nersc) {
    info.plaquette = io::StatedValue{means.plaquette, 1e-13};
    info.link_trace = io::StatedValue{means.link_trace, 1e-13};
  }
  if (options.format == io::GaugeFormat::openqcd) {
    info.plaquette = stated_by_openqcd(means.plaquette, source.dims);
    info.checksum.reset();
  }
  auto const tail = [&] { return options.format == io::GaugeFormat::ildg ? ildg_tail(info) : ""; };
  std::vector<std::string> notices;
  comm.on_root([&] {
    info.layout.offset = std::ssize(file_head(info));
    info.file_bytes = info.layout.offset + info.layout.payload_bytes() + std::ssize(tail());
    notices = notices_of_new_file(request.path, info, source.bits);
  });
  Ranks(comm).broadcast(info.layout, info.file_bytes, notices);

  report.checksum = source.write(NumberedFiles::output(*storage, file), info.layout, meter);
  if (info.checksum) info.checksum = report.checksum;
  comm.on_root([&] {
    file->write_text(info.layout.offset + info.layout.payload_bytes(), tail());
    file->write_text(0, file_head(info));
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
  auto const measure = [&](io::GaugeLayout const& /*layout*/) {
    return LinkFindings{.plaquette = field.plaquette(), .link_trace = field.link_trace()};
  };
  auto const write = [&](NumberedFiles const& file, io::GaugeLayout const& layout, Meter& meter) {
    return field
        .move(Direction::save, {file, path, layout}, crc,
              {options.buffer_bytes, options.io_ranks, options.plan}, meter)
        .checksum;
  };
  return write_file(field.lattice.comm(), storage, {path, options.sync, options.overwrite}, options,
                    {field.lattice.extents(), field.native.bits, measure, write});
}

}  // namespace latkit::detail::gauge
