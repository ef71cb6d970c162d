// Reading a gauge file's links, and holding them against what it states.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/gauge/detail/link_field.hpp>
#include <latkit/io/gauge/detail/survey.hpp>

namespace latkit::detail::gauge {

/// Books a failed check as damage, or as a notice if the caller waived it.
inline void complain(io::GaugeReport& report, bool required, std::string const& path,
                     std::string const& cause) {
  if (required) {
    report.damage.emplace_back(ErrorKind::corrupt, path, cause);
  } else {
    report.notices.push_back(concat(path, ": ", cause));
  }
}

inline void check_stated(io::GaugeReport& report, std::string const& path, std::string_view name,
                         std::optional<io::StatedValue> const& stated, double computed,
                         int field_bits, bool required) {
  if (!stated) return;
  double const error = std::abs(stated->value - computed);
  io::GaugeLayout const& layout = report.info.layout;
  // Its plaquette is binary, and all that guards its links.
  bool const is_openqcd = layout.format == io::GaugeFormat::openqcd;
  bool const is_double = layout.bits == 64 && field_bits == 64;
  double const rounding = !is_double ? 1e-6 : is_openqcd ? 0 : 1e-10;
  if (error <= std::max(stated->resolution, rounding)) return;
  // A 64-bit file may keep the header of the 32-bit one that it was made from.
  bool const is_near = !is_openqcd && error <= 1e-6;
  // The plaquette of xlf-info has been wrong in sound files.
  bool const is_binding = is_openqcd || layout.format == io::GaugeFormat::nersc;
  complain(
      report, required && !is_near && is_binding, path,
      concat("the stated ", name, " is ", format_number(stated->value), ", but the links give ",
             format_number(computed), is_near ? ", equal only to 32-bit precision" : "",
             report.verified == Verified::crc ? "; the checksum is right" : "",
             is_openqcd ? "; it is damaged, or has Schroedinger-functional boundaries" : ""));
}

/// Collective. One pass over the links.
using LinkReader = std::function<LinkFindings(io::GaugeLayout const&, Meter&)>;

/// Collective. Failed checks go into the report. `read` computes with `field_bits`.
[[gnu::cold]] inline io::GaugeReport check_links(Communicator const& comm, std::string const& path,
                                                 Survey const& found,
                                                 io::GaugeLoadOptions const& options,
                                                 int field_bits, LinkReader const& read) {
  Meter meter(options.progress);
  io::GaugeReport report;
  io::GaugeFileInfo& info = report.info = found.info;
  LinkFindings links;
  auto const fits = [&](bool other_order) {
    info.layout.big_endian = found.info.layout.big_endian != other_order;
    links = read(info.layout, meter);
    return !info.checksum || links.has_checksum(*info.checksum);
  };
  // The first links suggested an order, but the checksum decides.
  bool const matches = fits(false) || (found.order_is_open && (fits(true) || fits(false)));
  static_cast<Report&>(report) = meter.finish(comm, Phase::read, Verified::no, info.notices);
  report.checksum = links.checksum;
  report.plaquette = links.plaquette;
  report.link_trace = links.link_trace;
  report.su3_deviation = links.su3_deviation;
  if (!info.checksum) {
    report.notices.push_back(path + ": has no checksum, so its bytes were not verified");
  } else if (matches) {
    report.verified = Verified::crc;
    report.checksum = *info.checksum;
    if (report.checksum != links.checksum) {
      report.notices.push_back(path + ": its checksums have the signed shift of MILC in 1999");
    }
  } else {
    complain(report, options.require_checksum, path,
             concat("the links at byte ", info.layout.offset, " have the checksum ",
                    checksum_text(info.layout.format, report.checksum), ", but the file states ",
                    checksum_text(info.layout.format, *info.checksum)));
  }
  if (links.not_finite) {
    complain(report, options.require_checksum, path,
             link_text(info.layout.dims, *links.not_finite) + " is not finite");
    return report;
  }
  if (links.has_open_boundaries) {
    report.notices.push_back(path + ": has open boundaries: its last time links are zero");
  }
  // Fat and smeared links are legitimate. Rounding to 32 bits stays far below this.
  if (links.su3_deviation > 1e-5) {
    report.notices.push_back(concat(path, ": its links are not in SU(3); the worst deviation is ",
                                    deviation_text(links.su3_deviation)));
  }
  check_stated(report, path, "plaquette", info.plaquette, report.plaquette, field_bits,
               options.require_plaquette);
  check_stated(report, path, "link trace", info.link_trace, report.link_trace, field_bits,
               options.require_plaquette);
  return report;
}

LATKIT_ENTRY_POINT io::GaugeReport load(AnyLinkField const& field, StoragePointer const& storage,
                                        CrcFunction crc, std::string const& path,
                                        io::GaugeLoadOptions options) {
  Kokkos::Profiling::ScopedRegion const region("latkit::load_gauge");
  Communicator const& comm = field.lattice.comm();
  Coord<4> const dims = field.lattice.extents();
  comm.collectively([&] {
    if (!options.dims || *options.dims == dims) return;
    fail(ErrorKind::usage, path, "the given dims ", to_string(*options.dims),
         " are not the field's lattice ", to_string(dims));
  });
  options.dims = dims;
  Survey const surveyed = survey(comm, storage, path, options);
  auto const read = [&](io::GaugeLayout const& layout, Meter& meter) {
    LinkFindings found = field.move(Direction::load, surveyed.links(path, layout), crc,
                                    {options.buffer_bytes, options.io_ranks, options.plan}, meter);
    found.plaquette = field.plaquette();
    return found;
  };
  auto report = check_links(comm, path, surveyed, options, field.native.bits, read);
  if (!report.ok()) throw Error(report.damage.front());
  return report;
}

}  // namespace latkit::detail::gauge
