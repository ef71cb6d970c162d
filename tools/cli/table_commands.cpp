// The commands on tables, point lists and archives of them.
#include <unistd.h>

#include <latkit/io/fields/names.hpp>
#include <latkit/io/tables/files.hpp>

#include "commands.hpp"
#include "display.hpp"
#include "interruption.hpp"

namespace latkit::cli {
namespace {

/// As `complex float64: "op"[2] "t"[3]`.
std::string layout_summary(io::TableLayout const& layout) {
  std::string text = concat(layout.is_complex() ? "complex " : "", to_string(layout.type), ":");
  for (io::TableAxis const& axis : layout.axes) {
    if (layout.is_complex() && &axis == &layout.axes.back()) break;
    text += concat(" \"", io::printable_name(axis.name), "\"[", axis.size, "]");
  }
  return text.ends_with(':') ? text + " one number" : text;
}

std::string table_crc_text(io::TableEntry const& entry) {
  return concat(std::hex, std::uppercase, std::setfill('0'), std::setw(8), entry.crc);
}

Json entry_facts(io::TableEntry const& entry) {
  Json facts = {{"name", entry.name}, {"bytes", entry.bytes}};
  if (!entry.layout) return facts;
  facts["type"] = to_string(entry.layout->type);
  facts["complex"] = entry.layout->is_complex();
  facts["axes"] = Json::array();
  for (io::TableAxis const& axis : entry.layout->axes) {
    facts["axes"].push_back({{"name", axis.name}, {"size", axis.size}, {"labels", axis.labels}});
  }
  facts["stated_checksum"] = table_crc_text(entry);
  return facts;
}

std::string label_lines(io::TableLayout const& layout) {
  constexpr std::size_t most = 8;
  std::string text;
  for (io::TableAxis const& axis : layout.axes) {
    if (axis.labels.empty() || axis.name == "re-im") continue;
    std::string shown = io::printable_name(axis.name) + ":";
    for (std::size_t i = 0; i < std::min(most, axis.labels.size()); ++i) {
      shown += concat(" \"", io::printable_name(axis.labels[i]), "\"");
    }
    text += labelled("labels", shown + (axis.labels.size() > most ? " ..." : ""));
  }
  return text;
}

bool holds_points(io::TableEntry const& entry) {
  return !entry.is_table || (entry.layout && io::is_point_list(*entry.layout));
}

io::TableLoadOptions table_reading(Arguments const& arguments) {
  return {arguments.number, arguments.no_verify ? io::Verify::none : io::Verify::automatic};
}

io::TableSaveOptions table_writing(Arguments const& arguments) {
  return {.overwrite = arguments.force, .source = arguments.path};
}

/// With the lattice of --dims, which must not contradict the file's.
io::PointList points_with_dims(Arguments const& arguments, io::TableLoadOptions const& options) {
  io::PointList list = io::load_points(arguments.comm, arguments.path, options);
  auto const& given = arguments.dims;
  if (given.empty()) return list;
  if (given.size() != 4) refuse("", "--dims: the lattice of a point list has four extents");
  Coord<4> const dims{given[0], given[1], given[2], given[3]};
  if (list.dims && *list.dims != dims) {
    refuse(arguments.path, "records the lattice ", to_string(*list.dims), ", not ",
           to_string(dims));
  }
  list.dims = dims;
  auto const outside = std::ranges::find_if(
      list.points, [&](Coord<4> const& point) { return !Box<4>{{}, dims}.contains(point); });
  if (outside != list.points.end()) {
    list.notices.push_back(concat(arguments.path, ": point ", outside - list.points.begin(),
                                  " is not on the lattice ", to_string(dims)));
  }
  return list;
}

void describe_archive(Outcome& outcome, io::TableSurvey const& survey) {
  Json members = Json::array();
  std::string lines;
  std::int64_t tables = 0;
  std::int64_t bytes = 0;
  for (io::TableEntry const& entry : survey.entries) {
    members.push_back(entry_facts(entry));
    members.back()["number"] = entry.is_table ? Json(tables) : Json();
    members.back()["damaged"] = entry.damaged;
    lines += labelled(
        entry.is_table ? concat("table ", tables++) : "other",
        concat(io::printable_name(entry.name), "  (",
               entry.layout ? layout_summary(*entry.layout) : size_text(entry.bytes), ")"));
    bytes += entry.bytes;
  }
  outcome.facts = {{"format", "qar"},
                   {"tables", tables},
                   {"bytes", bytes},
                   {"has_checkpoint", survey.has_checkpoint()},
                   {"members", members}};
  outcome.text = labelled("format", "archive of tables") +
                 labelled("members", concat(members.size(), ", of which ", tables, " are tables")) +
                 labelled("size", size_text(bytes)) + lines;
}

/// Returns the points, if the file is a sound list.
std::optional<io::PointList> describe_single(Outcome& outcome, Arguments const& arguments,
                                             io::TableEntry const& entry) {
  outcome.facts = {{"format", !holds_points(entry) ? "lat" : entry.is_table ? "lati" : "txt"}};
  outcome.facts.update(entry_facts(entry));
  outcome.text = labelled("format", !holds_points(entry) ? "table (LatData)"
                                    : entry.is_table     ? "point list"
                                                         : "point list, as text");
  std::optional<io::PointList> list;
  if (holds_points(entry) && !entry.damaged) {
    list = points_with_dims(arguments, {});
    outcome.facts["dims"] = list->dims ? to_json(*list->dims) : Json();
    outcome.facts["count"] = list->points.size();
    outcome.text += labelled("lattice", list->dims ? to_string(*list->dims) : "not recorded") +
                    labelled("points", concat(list->points.size()));
  } else if (entry.layout) {
    outcome.text += labelled("numbers", layout_summary(*entry.layout)) + label_lines(*entry.layout);
  }
  outcome.text += labelled("size", size_text(entry.bytes));
  if (entry.layout) outcome.text += labelled("checksum", "stated " + table_crc_text(entry));
  return list;
}

/// The members of an archive, the points of a list, or the one table.
void list_contents(Outcome& outcome, Arguments const& arguments, io::TableSurvey const& survey,
                   std::optional<io::PointList> const& list) {
  std::vector<std::string> names;
  names.reserve(survey.entries.size());
  for (io::TableEntry const& entry : survey.entries) names.push_back(entry.name);
  if (arguments.duplicates) names = io::repeated_names(names);
  outcome.facts["names"] = names;
  outcome.text.clear();
  if (list && !arguments.duplicates) {
    outcome.facts["points"] = Json::array();
    for (Coord<4> const& point : list->points) {
      outcome.facts["points"].push_back(to_json(point));
      outcome.text += concat(point[0], " ", point[1], " ", point[2], " ", point[3], "\n");
    }
    return;
  }
  bool const terminal = isatty(STDOUT_FILENO) != 0;
  for (std::string const& name : names) {
    outcome.text += (terminal ? io::printable_name(name) : name) + "\n";
  }
}

Outcome inspect_tables(Arguments const& arguments) {
  bool const verifies = arguments.command == "verify";
  auto const survey = verifies ? io::verify_tables(arguments.comm, arguments.path)
                               : io::read_table_info(arguments.comm, arguments.path);
  Outcome outcome;
  std::optional<io::PointList> list;
  if (survey.is_archive) {
    describe_archive(outcome, survey);
  } else {
    list = describe_single(outcome, arguments, survey.entries[0]);
  }
  if (arguments.command == "list") list_contents(outcome, arguments, survey, list);
  add_damage(outcome, survey.damage);
  outcome.notices = survey.report.notices;
  if (!verifies) return outcome;
  add_report(outcome, survey.report);
  outcome.text += !survey.ok() ? "DAMAGED\n"
                  : survey.report.verified == Verified::no
                      ? "no damage found, but there is no checksum\n"
                      : "ok\n";
  return outcome;
}

/// Which table --number or --field means; neither is needed where there is only one.
io::TableLoadOptions chosen_table(Arguments const& arguments, io::TableSurvey const& survey) {
  io::TableLoadOptions options = table_reading(arguments);
  if (options.number || (!survey.is_archive && !arguments.field)) return options;
  std::int64_t tables = 0;
  for (io::TableEntry const& entry : survey.entries) {
    if (entry.is_table && entry.name == arguments.field) return {tables, options.verify};
    tables += entry.is_table ? 1 : 0;
  }
  if (!survey.ok()) throw Error(survey.damage.front());
  if (arguments.field) refuse(arguments.path, "has no table ", in_quotes(*arguments.field));
  if (tables != 1) refuse(arguments.path, "holds ", tables, " tables; give --number K");
  return {0, options.verify};
}

/// A list in text form has no row for the lattice.
io::Table rows_of_points(io::PointList const& list) {
  std::vector<std::int32_t> numbers;
  for (Coord<4> const& point : list.points) {
    numbers.insert(numbers.end(), point.values, point.values + 4);
  }
  return io::Table::of({{"idx", std::ssize(list.points)}, {"mu", 4}}, numbers);
}

Outcome written(Report const& report, std::string const& output, std::string_view format) {
  Outcome outcome;
  outcome.facts = {{"format", format}, {"output", output}};
  add_report(outcome, report);
  outcome.text += concat("wrote ", output, "\n");
  return outcome;
}

Outcome convert_points(Arguments const& arguments, io::TableLoadOptions const& reading) {
  io::PointList const list = points_with_dims(arguments, reading);
  io::TableSaveOptions writing = table_writing(arguments);
  writing.point_format = arguments.to == "lati" ? io::PointFormat::lati : io::PointFormat::txt;
  if (arguments.to == "lati" && !list.dims) {
    refuse(arguments.path, "does not record its lattice; give --dims X.Y.Z.T");
  }
  Report report =
      io::save_points(arguments.comm, arguments.output, list, writing, InterruptibleStorage());
  report.notices.insert(report.notices.end(), list.notices.begin(), list.notices.end());
  if (!arguments.output.ends_with("." + arguments.to)) {
    report.notices.push_back(
        concat(arguments.output, ": Qlattice reads it only if its name ends in .", arguments.to));
  }
  return written(report, arguments.output, arguments.to);
}

Outcome write_from_tables(Arguments const& arguments) {
  auto const survey = io::read_table_info(arguments.comm, arguments.path);
  io::TableLoadOptions const reading = chosen_table(arguments, survey);
  std::string output = arguments.output;
  if (arguments.command == "dump") {
    if (output.empty() || output.ends_with('/')) refuse(output, "-o needs the name of a file");
    if (!output.ends_with(".npy")) output += ".npy";
    bool const is_text = !survey.is_archive && !survey.entries[0].is_table;
    io::Table const table = is_text ? rows_of_points(points_with_dims(arguments, reading))
                                    : io::load_table(arguments.comm, arguments.path, reading);
    Report report = io::dump_table(arguments.comm, output, table, table_writing(arguments),
                                   InterruptibleStorage());
    if (is_text)
      report.notices.insert(report.notices.end(), survey.report.notices.begin(),
                            survey.report.notices.end());
    return written(report, output, "npy");
  }
  if (arguments.to == "lati" || arguments.to == "txt") return convert_points(arguments, reading);
  if (arguments.to != "lat") {
    refuse(arguments.path, "holds tables or points, which go --to lat, lati or txt");
  }
  io::Table const table = io::load_table(arguments.comm, arguments.path, reading);
  return written(io::save_table(arguments.comm, output, table, table_writing(arguments),
                                InterruptibleStorage()),
                 output, "lat");
}

}  // namespace

bool is_table_file(Arguments const& arguments) {
  // No other format has these targets, so it is for this one to say what is wrong with the source.
  std::string const& to = arguments.to;
  return to == "lat" || to == "lati" || to == "txt" ||
         io::is_table_file(arguments.comm, arguments.path);
}

Outcome run_table_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command == "info" || command == "verify" || command == "list") {
    return inspect_tables(arguments);
  }
  if (command == "dump" || command == "convert") return write_from_tables(arguments);
  refuse(arguments.path, "holds tables or points, which \"", command, "\" does not take");
}

}  // namespace latkit::cli
