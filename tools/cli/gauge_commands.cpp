// The commands on gauge files.
#include <latkit/io/gauge/convert.hpp>

#include "commands.hpp"
#include "display.hpp"

namespace latkit::cli {
namespace {

using GaugeHost = Kokkos::DefaultHostExecutionSpace;

/// The library asks for `dims`; here that is an option with a name.
template <std::invocable Read>
auto naming_dims_option(Arguments const& arguments, Read const& read) {
  try {
    return read();
  } catch (Error const& error) {
    if (!error.cause().ends_with("give its dims")) throw;
    refuse(arguments.path, "does not record its lattice; give --dims X.Y.Z.T");
  }
}

io::GaugeFileInfo gauge_info(Arguments const& arguments, io::GaugeLoadOptions const& options) {
  return naming_dims_option(
      arguments, [&] { return io::read_gauge_info(arguments.comm, arguments.path, options); });
}

Json layout_facts(io::GaugeLayout const& layout) {
  return {{"format", to_string(layout.format)},
          {"dims", to_json(layout.dims)},
          {"precision", layout.bits},
          {"rows", layout.rows},
          {"byte_order", layout.big_endian ? "big" : "little"}};
}

std::string links_text(io::GaugeLayout const& layout) {
  return concat(layout.rows, " rows, ", layout.bits, " bits, ",
                layout.big_endian ? "big" : "little", "-endian");
}

void describe_gauge(Outcome& outcome, io::GaugeReport const& report) {
  io::GaugeFileInfo const& info = report.info;
  io::GaugeLayout const& layout = info.layout;
  auto const sum_text = [&](io::GaugeChecksum const& sum) {
    return io::checksum_text(layout.format, sum);
  };
  Json& facts = outcome.facts;
  facts.update(layout_facts(layout));
  facts["bytes"] = info.file_bytes;
  facts["configurations"] = info.configurations;
  facts["checksum"] = sum_text(report.checksum);
  facts["stated_checksum"] = info.checksum ? Json(sum_text(*info.checksum)) : Json();
  outcome.text +=
      labelled("format", concat(to_string(layout.format), " gauge field")) +
      labelled("lattice", to_string(layout.dims)) + labelled("links", links_text(layout)) +
      labelled("size", size_text(info.file_bytes)) +
      labelled("checksum", concat(sum_text(report.checksum), ", stated ",
                                  info.checksum ? sum_text(*info.checksum) : "nowhere"));
  auto const add_mean = [&](std::string const& key, std::string_view label, double value,
                            std::optional<io::StatedValue> const& stated) {
    facts[key] = value;
    facts["stated_" + key] = stated ? Json(stated->value) : Json();
    outcome.text +=
        labelled(label, fixed(value, 12) + (stated ? ", stated " + exact_text(stated->value) : ""));
  };
  add_mean("plaquette", "plaquette", report.plaquette, info.plaquette);
  add_mean("link_trace", "link trace", report.link_trace, info.link_trace);
  facts["su3_deviation"] = report.su3_deviation;
  facts["entries"] = info.metadata.entries;
  facts["logical_name"] = info.metadata.logical_name;
}

Outcome list_gauge_fields(Arguments const& arguments, io::GaugeLoadOptions const& options) {
  auto const layouts = naming_dims_option(
      arguments, [&] { return io::read_gauge_layouts(arguments.comm, arguments.path, options); });
  Outcome outcome;
  Json& listed = outcome.facts["configurations"];
  for (io::GaugeLayout const& layout : layouts) {
    outcome.text += concat(listed.size(), " ", to_string(layout.format), " gauge field on ",
                           to_string(layout.dims), ", ", links_text(layout), "\n");
    listed.push_back(layout_facts(layout));
  }
  return outcome;
}

Outcome dump_gauge(Arguments const& arguments, io::GaugeLoadOptions const& reading) {
  gauge_info(arguments, reading);
  auto const report = io::dump_gauge(GaugeHost(), arguments.comm, arguments.path, arguments.output,
                                     {.overwrite = arguments.force}, reading);
  Outcome outcome;
  describe_gauge(outcome, report);
  add_report(outcome, report);
  outcome.text +=
      concat("wrote ", arguments.output, arguments.output.ends_with(".npy") ? "" : ".npy", "\n");
  return outcome;
}

io::GaugeFormat gauge_format_named(Arguments const& arguments) {
  using enum io::GaugeFormat;
  for (io::GaugeFormat const format : {nersc, ildg, milc, openqcd}) {
    if (arguments.to == to_string(format)) return format;
  }
  refuse(arguments.path, "is a gauge file, so --to must be nersc, ildg, milc or openqcd");
}

Outcome convert_gauge(Arguments const& arguments, io::GaugeLoadOptions const& reading) {
  io::GaugeFileInfo const info = gauge_info(arguments, reading);
  io::GaugeSaveOptions const writing{.format = gauge_format_named(arguments),
                                     .bits = arguments.bits != 0 ? arguments.bits : 64,
                                     .rows = arguments.two_rows ? 2 : 3,
                                     .overwrite = arguments.force,
                                     .progress = reading.progress};
  auto const saved = io::convert_gauge(GaugeHost(), arguments.comm, arguments.path,
                                       arguments.output, writing, reading);
  Outcome outcome;
  describe_gauge(outcome, saved);
  add_report(outcome, saved);
  if (info.configurations > 1 && !arguments.configuration && !arguments.number) {
    outcome.notices.push_back(concat(arguments.path, ": only the first of its ",
                                     info.configurations,
                                     " gauge fields was converted; see --configuration"));
  }
  outcome.text += concat("wrote ", arguments.output, "\n");
  return outcome;
}

}  // namespace

bool is_gauge_file(Arguments const& arguments) {
  return io::is_gauge_file(arguments.comm, arguments.path);
}

Outcome run_gauge_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command != "info" && command != "verify" && command != "convert" && command != "list" &&
      command != "dump") {
    refuse(arguments.path, "is a gauge file, which \"", command, "\" does not take");
  }
  if (arguments.field || arguments.duplicates || arguments.nmax) {
    refuse(arguments.path,
           arguments.field  ? "--field"
           : arguments.nmax ? "--nmax"
                            : "--duplicates",
           " is not for gauge files");
  }
  io::GaugeLoadOptions options{
      .configuration = arguments.configuration.value_or(arguments.number.value_or(0)),
      .require_plaquette = !arguments.no_plaquette,
      .buffer_bytes = arguments.buffer_mib << 20,
      .progress = arguments.progress,
      .verify = arguments.no_verify ? io::Verify::none : io::Verify::automatic};
  if (auto const& dims = arguments.dims; !dims.empty()) {
    if (dims.size() != 4) refuse("", "--dims: a gauge field has four extents");
    options.dims = Coord<4>{dims[0], dims[1], dims[2], dims[3]};
  }
  if (command == "convert") return convert_gauge(arguments, options);
  if (command == "list") return list_gauge_fields(arguments, options);
  if (command == "dump") return dump_gauge(arguments, options);
  // `info` describes a file whether or not its stated plaquette can be reproduced.
  options.require_plaquette &= command == "verify";
  gauge_info(arguments, options);
  auto const report = io::verify_gauge(GaugeHost(), arguments.comm, arguments.path, options);
  Outcome outcome;
  describe_gauge(outcome, report);
  outcome.notices = report.notices;
  add_damage(outcome, report.damage);
  if (command == "info") return outcome;
  add_report(outcome, report);
  outcome.text += !report.ok()                      ? "DAMAGED\n"
                  : report.verified == Verified::no ? "no damage found, but there is no checksum\n"
                                                    : "ok\n";
  return outcome;
}

}  // namespace latkit::cli
