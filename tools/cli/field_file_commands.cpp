// The commands on field files.
#include <latkit/io/field_files/convert.hpp>
#include <latkit/io/fields/names.hpp>
#include <latkit/io/gauge/survey.hpp>

#include "display.hpp"
#include "field_file_options.hpp"

namespace latkit::cli {
namespace {

using FieldFileHost = Kokkos::DefaultHostExecutionSpace;

std::string dotted(std::vector<int> const& values) {
  std::string text;
  for (int const value : values) text += concat(text.empty() ? "" : ".", value);
  return text;
}

template <class T>
Json or_null(std::optional<T> const& value) {
  return value ? Json(*value) : Json();
}

Json record_facts(io::FieldRecord const& record) {
  constexpr std::array kinds{"lattice", "box", "selection", "array"};
  bool const is_typed = record.type != io::NumberType::unknown;
  Json facts = {{"kind", kinds[static_cast<int>(record.kind)]},
                {"name", record.name},
                {"dims", record.extents},
                {"parity", to_string(record.parity)},
                {"parity_assumed", record.parity_is_assumed},
                {"type", is_typed ? Json(to_string(record.type)) : Json()},
                {"components", is_typed ? Json(record.components()) : Json()},
                {"sites", record.sites},
                {"site_bytes", record.site_bytes},
                {"items", record.items},
                {"datatype", record.datatype},
                {"text", record.text},
                {"eigenvalue", or_null(record.eigenvalue)}};
  if (record.kind == io::RecordKind::box) {
    facts["box_origin"] = record.box_origin;
    facts["box_extents"] = record.box_extents;
  }
  if (record.colour) facts.update({{"spin", or_null(record.spin)}, {"colour", *record.colour}});
  return facts;
}

/// Such as "12 complex64 on the odd sites of 8.8.8.16.12".
std::string record_text(io::FieldRecord const& record) {
  std::string const values =
      record.type == io::NumberType::unknown
          ? concat(record.items, " x ", record.site_bytes / record.items, " bytes")
          : concat(record.components(), " ", to_string(record.type));
  if (record.kind == io::RecordKind::array) return "an array of " + values;
  std::string sites;
  if (record.kind == io::RecordKind::selection) sites = concat(record.sites, " sites of ");
  if (record.kind == io::RecordKind::box) {
    sites =
        concat("a box of ", dotted(record.box_extents), " at ", dotted(record.box_origin), " in ");
  }
  if (record.parity != Parity::all) {
    sites = concat("the ", to_string(record.parity), record.parity_is_assumed ? " (assumed)" : "",
                   " sites of ");
  }
  return concat(values, " on ", sites, dotted(record.extents));
}

Outcome list_records(io::FieldFileInfo const& info) {
  Outcome outcome{
      {{"format", to_string(info.format)}, {"records", Json::array()}}, "", info.notices};
  for (int number = 0; io::FieldRecord const& record : info.records) {
    outcome.facts["records"].push_back(record_facts(record));
    outcome.text += concat(number++, "\t", record_text(record));
    if (!record.name.empty()) outcome.text += "\t" + io::printable_name(record.name);
    if (record.eigenvalue) outcome.text += "\teigenvalue " + exact_text(*record.eigenvalue);
    if (record.spin) outcome.text += concat("\tsource spin ", *record.spin);
    if (record.colour) outcome.text += concat("\tsource colour ", *record.colour);
    outcome.text += "\n";
  }
  return outcome;
}

Outcome show_field_file(io::FieldFileInfo const& info) {
  Outcome outcome = list_records(info);
  std::int64_t bytes = 0;
  for (io::FieldRecord const& record : info.records) bytes += record.sites * record.site_bytes;
  io::StoredVectors const& vectors = info.vectors;
  outcome.facts.update({{"dims", info.records.empty() ? Json() : Json(info.records[0].extents)},
                        {"files", info.files},
                        {"data_bytes", bytes},
                        {"vectors", vectors.count},
                        {"eigenvalues", info.eigenvalues},
                        {"text", info.text},
                        {"entries", info.entries}});
  outcome.text = labelled("format", concat(to_string(info.format), " field file")) +
                 labelled("records", concat(info.records.size()));
  if (vectors.count > 1) {
    outcome.text += labelled("vectors", concat(vectors.count, " of ", record_text(vectors.each)));
  } else if (!info.records.empty()) {
    outcome.text += labelled("record 0", record_text(info.records[0]));
  }
  if (auto const& values = info.eigenvalues; !values.empty()) {
    auto const [least, most] = std::ranges::minmax(values);
    outcome.text += labelled("eigenvalues", concat(values.size(), ", from ", exact_text(least),
                                                   " to ", exact_text(most)));
  }
  outcome.text += labelled(
      "data", concat(size_text(bytes), " in ", info.files, info.files == 1 ? " file" : " files"));
  return outcome;
}

Outcome verify_field_file(io::FieldFileReader<> const& reader) {
  io::FieldFileVerdict const verdict = reader.verify(FieldFileHost());
  std::size_t const sound = reader.info().records.size() - verdict.damaged.size();
  Outcome outcome;
  outcome.facts = {{"format", to_string(reader.info().format)},
                   {"good_records", sound},
                   {"damaged_records", verdict.damaged}};
  add_damage(outcome, verdict.damage);
  add_report(outcome, verdict);
  if (!verdict.ok()) {
    outcome.text +=
        concat("DAMAGED: ", sound, " records are sound, ", verdict.damaged.size(), " are not\n");
  } else if (verdict.verified == Verified::no) {
    outcome.text += "no damage found, but not all has a checksum\n";
  } else {
    outcome.text += concat("ok: ", sound, sound == 1 ? " record" : " records", " verified\n");
  }
  return outcome;
}

/// By --number, by --field, or the only one.
int chosen_record(Arguments const& arguments, io::FieldFileInfo const& info) {
  auto const& records = info.records;
  if (arguments.number) return *arguments.number;
  if (arguments.field) {
    auto const found = std::ranges::find(records, *arguments.field, &io::FieldRecord::name);
    if (found == records.end())
      refuse(arguments.path, "has no record ", in_quotes(*arguments.field));
    return static_cast<int>(found - records.begin());
  }
  if (records.size() != 1)
    refuse(arguments.path, "has ", records.size(), " records; give --number");
  return 0;
}

Outcome dump_record(Arguments const& arguments, io::FieldFileReader<> const& reader) {
  int const number = chosen_record(arguments, reader.info());
  Report const report = reader.dump(FieldFileHost(), number, arguments.output, arguments.force);
  std::string const file = arguments.output + (arguments.output.ends_with(".npy") ? "" : ".npy");
  Outcome outcome;
  outcome.facts = {{"record", record_facts(reader.info().records[number])}, {"output", file}};
  add_report(outcome, report);
  auto const& untidy = reader.info().notices;
  outcome.notices.insert(outcome.notices.end(), untidy.begin(), untidy.end());
  outcome.text += concat("wrote ", file, "\n");
  return outcome;
}

Outcome convert_records(Arguments const& arguments) {
  auto const format = field_file_format(arguments.to);
  if (!format) refuse(arguments.path, "is a field file, which cannot become ", arguments.to);
  io::FieldFileOptions const reading = field_file_options(arguments);
  Report const report =
      io::convert_field_file(FieldFileHost(), arguments.comm, arguments.path, arguments.output,
                             {.format = *format,
                              .layout = arguments.layout,
                              .file_per_vector = arguments.field_files.file_per_vector,
                              .overwrite = arguments.force,
                              .buffer_bytes = reading.buffer_bytes,
                              .progress = reading.progress},
                             {arguments.bits, arguments.number, arguments.field_files.keep_order,
                              arguments.field_files.selection},
                             reading);
  Outcome outcome;
  outcome.facts = {{"format", arguments.to}, {"output", arguments.output}};
  add_report(outcome, report);
  outcome.text += concat("wrote ", arguments.output, "\n");
  return outcome;
}

/// Grid and GPT have ways to write links that only --dims shows to be such.
bool has_links_on_given_lattice(Arguments const& arguments) {
  auto const& dims = arguments.dims;
  if (dims.size() != 4) return false;
  try {
    io::read_gauge_info(arguments.comm, arguments.path,
                        {.dims = Coord<4>{dims[0], dims[1], dims[2], dims[3]}});
    return true;
  } catch (Error const&) {
    return false;
  }
}

}  // namespace

bool is_field_file(Arguments const& arguments) {
  std::string const& command = arguments.command;
  auto with_gauge = io::WithGauge::none;
  if (command == "list" || command == "dump") with_gauge = io::WithGauge::beside_others;
  if (command == "convert") with_gauge = io::WithGauge::any;
  return io::is_field_file(arguments.comm, arguments.path, with_gauge) &&
         (with_gauge != io::WithGauge::none || !has_links_on_given_lattice(arguments));
}

Outcome run_field_file_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command == "convert") return convert_records(arguments);
  if (command != "info" && command != "list" && command != "verify" && command != "dump") {
    refuse(arguments.path, "is a field file, which \"", command, "\" does not take; see convert");
  }
  io::FieldFileReader const reader(arguments.comm, arguments.path, field_file_options(arguments));
  auto const& records = reader.info().records;
  auto const has_dims = [&](io::FieldRecord const& record) {
    std::size_t const axes = std::min(record.extents.size(), arguments.dims.size());
    return std::equal(arguments.dims.data(), arguments.dims.data() + axes, record.extents.begin());
  };
  if (!records.empty() && std::ranges::none_of(records, has_dims)) {
    refuse(arguments.path, "has the lattice ", dotted(records[0].extents), ", not that of --dims");
  }
  if (command == "verify") return verify_field_file(reader);
  if (command == "dump") return dump_record(arguments, reader);
  return command == "list" ? list_records(reader.info()) : show_field_file(reader.info());
}

}  // namespace latkit::cli
