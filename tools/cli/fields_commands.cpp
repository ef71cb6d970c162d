// The commands on field sets.
#include <unistd.h>

#include <latkit/io/fields/dump.hpp>
#include <latkit/io/fields/repartition.hpp>
#include <latkit/io/fields/upkeep.hpp>
#include <set>

#include "commands.hpp"
#include "display.hpp"
#include "interruption.hpp"

namespace latkit::cli {
namespace {

using Host = Kokkos::DefaultHostExecutionSpace;

/// One a line, as they are stored; only a terminal gets control characters spelt out.
std::string name_lines(std::vector<std::string> const& names) {
  bool const terminal = isatty(STDOUT_FILENO) != 0;
  std::string text;
  for (std::string const& name : names) {
    text += (terminal ? io::printable_name(name) : name) + "\n";
  }
  return text;
}

Outcome list_names(Arguments const& arguments) {
  io::FieldReader const reader(arguments.comm, arguments.path);
  auto const names = arguments.duplicates ? io::repeated_names(reader.list()) : reader.list();
  return {{{"names", names}, {"has_duplicates", reader.has_duplicates()}},
          name_lines(names),
          reader.notices()};
}

Outcome show_field_set(Arguments const& arguments) {
  auto const info = io::read_field_set_info(arguments.comm, arguments.path);
  Json fields = Json::array();
  std::vector<std::string> names;
  std::set<std::string> lattices;
  std::int64_t sparse = 0;
  for (io::FieldEntry const& field : info.fields) {
    fields.push_back({{"name", field.name},
                      {"sparse", field.sparse},
                      {"dims", to_json(field.dims)},
                      {"bytes", field.bytes},
                      {"damaged", field.damaged}});
    names.push_back(field.name);
    if (!field.damaged) lattices.insert(to_string(field.dims));
    sparse += field.sparse ? 1 : 0;
  }
  std::size_t const repeated = io::repeated_names(names).size();
  std::string shown;
  for (std::string const& lattice : lattices) shown += (shown.empty() ? "" : ", ") + lattice;
  Outcome outcome;
  outcome.facts = {{"layout", to_json(info.layout)},
                   {"files", volume(info.layout)},
                   {"packed", info.packed},
                   {"index", to_string(info.index)},
                   {"bytes", info.bytes},
                   {"tail_bytes", info.tail_bytes},
                   {"flushed", info.flushed ? Json(*info.flushed) : Json()},
                   {"has_duplicates", repeated > 0},
                   {"fields", fields}};
  outcome.text =
      labelled("format", info.packed ? "field set, packed" : "field set") +
      labelled("files", concat(volume(info.layout), ", layout ", to_string(info.layout))) +
      labelled("fields", concat(names.size(), ": ", std::ssize(names) - sparse, " dense, ", sparse,
                                " sparse; ", repeated, " repeated names")) +
      labelled("lattices", shown.empty() ? "none" : shown) +
      labelled("size", size_text(info.bytes)) +
      labelled("flushed", info.flushed ? concat(*info.flushed, " fields") : "not recorded") +
      labelled("index", std::string(to_string(info.index)));
  outcome.notices = info.notices;
  return outcome;
}

Outcome verify_field_set(Arguments const& arguments) {
  auto const verdict = io::verify_fields(Host(), arguments.comm, arguments.path,
                                         {!arguments.last, arguments.progress});
  Outcome outcome;
  outcome.facts = {{"good_fields", verdict.good.size()}, {"damaged_fields", verdict.damaged}};
  add_damage(outcome, verdict.damage);
  add_report(outcome, verdict.report);
  outcome.text += verdict.ok() ? concat("ok: ", verdict.good.size(), " fields verified\n")
                               : concat("DAMAGED: ", verdict.good.size(), " fields are sound, ",
                                        verdict.damaged.size(), " are not\n");
  return outcome;
}

Outcome show_cut(io::FieldCut const& cut, bool dry_run) {
  Outcome outcome;
  outcome.facts = {{"names", cut.kept},
                   {"cut_bytes", cut.bytes},
                   {"saved_in", cut.saved_in.empty() ? Json() : Json(cut.saved_in)},
                   {"dry_run", dry_run}};
  add_damage(outcome, cut.damage);
  outcome.text =
      concat(dry_run ? "would keep " : "kept ", cut.kept.size(), " fields and cut ",
             size_text(cut.bytes), cut.saved_in.empty() ? "" : ", saved in ", cut.saved_in, "\n");
  outcome.notices = cut.notices;
  return outcome;
}

Outcome truncate_to_names(Arguments const& arguments) {
  std::vector<std::string> names = arguments.names;
  if (arguments.keep) {
    names = io::list_fields(arguments.comm, arguments.path);
    // Too many are refused below, for their number alone.
    names.resize(std::min<std::size_t>(*arguments.keep, names.size() + 1));
  } else if (names.empty()) {
    refuse(arguments.path, "give the names to keep, or --keep N");
  }
  return show_cut(io::truncate_fields(arguments.comm, arguments.path, names, InterruptibleStorage(),
                                      {arguments.save_to, arguments.drop_tail}),
                  false);
}

Outcome dump_one_field(Arguments const& arguments) {
  if (!arguments.field && !arguments.number) {
    refuse(arguments.path, "is a field set; give --field NAME");
  }
  io::FieldId const id =
      arguments.field ? io::FieldId(*arguments.field) : io::FieldNumber{*arguments.number};
  Outcome outcome;
  add_report(outcome,
             io::dump_field(Host(), arguments.comm, arguments.path, id, arguments.output,
                            {arguments.force, arguments.buffer_mib << 20, arguments.progress}));
  outcome.text +=
      concat("wrote ", arguments.output, arguments.output.ends_with(".npy") ? "" : ".npy", "\n");
  return outcome;
}

}  // namespace

bool is_field_set(Arguments const& arguments) {
  return io::is_field_set(arguments.comm, arguments.path);
}

Outcome show_field_writers(Arguments const& arguments) {
  Outcome outcome;
  outcome.facts["writers"] = Json::array();
  Communicator(arguments.comm).on_root([&] {
    for (io::FieldWriterInfo const& writer : io::find_field_writers(arguments.path)) {
      outcome.facts["writers"].push_back({{"path", writer.path},
                                          {"layout", to_json(writer.layout)},
                                          {"ranks", writer.ranks},
                                          {"host", writer.host},
                                          {"process", writer.process},
                                          {"state", to_string(writer.state)}});
      outcome.text += to_string(writer) + "\n";
    }
  });
  return outcome;
}

Outcome run_fields_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  Outcome outcome;
  if (command == "list") {
    outcome = list_names(arguments);
  } else if (command == "info") {
    outcome = show_field_set(arguments);
  } else if (command == "verify") {
    outcome = verify_field_set(arguments);
  } else if (command == "index") {
    io::index_fields(arguments.comm, arguments.path, outcome.notices);
    outcome.text = concat("indexed ", arguments.path, "\n");
  } else if (command == "repair") {
    outcome = show_cut(
        io::repair_fields<InterruptibleStorage>(Host(), arguments.comm, arguments.path,
                                                {arguments.all,
                                                 arguments.dry_run,
                                                 arguments.force,
                                                 arguments.progress,
                                                 {arguments.save_to, arguments.drop_tail}}),
        arguments.dry_run);
  } else if (command == "truncate") {
    outcome = truncate_to_names(arguments);
  } else if (command == "dump") {
    outcome = dump_one_field(arguments);
  } else {
    auto const& layout = arguments.layout;
    add_report(outcome,
               io::repartition_fields(Host(), arguments.comm, arguments.path, arguments.output,
                                      {layout[0], layout[1], layout[2], layout[3]},
                                      {.overwrite = arguments.force,
                                       .buffer_bytes = arguments.buffer_mib << 20,
                                       .progress = arguments.progress}));
    outcome.text += concat("wrote ", arguments.output, "\n");
  }
  outcome.facts["format"] = "fields";
  return outcome;
}

}  // namespace latkit::cli
