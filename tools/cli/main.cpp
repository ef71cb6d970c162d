// The latkit program: parses the command line, runs the command and prints its outcome.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <common/session.hpp>
#include <csignal>
#include <iostream>
#include <latkit/io/text.hpp>

#include "commands.hpp"

namespace latkit::cli {
namespace {

constexpr int exit_damaged = 1;
constexpr int exit_usage = 2;

/// Extents as "16.16.16.32"; commas and "x" separate them too.
std::vector<int> parse_extents(std::string const& option, std::string_view text) {
  std::vector<int> extents;
  for (std::size_t start = 0; start <= text.size();) {
    std::size_t const end = std::min(text.find_first_of(".,xX", start), text.size());
    extents.push_back(
        detail::parse_number<int>(detail::trim(text.substr(start, end - start))).value_or(0));
    start = end + 1;
  }
  if (extents.size() < 4 || extents.size() > 5 ||
      *std::min_element(extents.begin(), extents.end()) < 1) {
    throw CLI::ValidationError(option,
                               detail::quote(text) + " is not four or five positive extents");
  }
  return extents;
}

/// Decimal only: CLI11 would read "010" as octal.
int parse_count(std::string const& option, std::string const& text, int smallest) {
  int const count = detail::parse_number<int>(detail::trim(text)).value_or(-1);
  if (count < smallest) {
    throw CLI::ValidationError(
        option, detail::concat(detail::quote(text), " is not a whole number from ", smallest));
  }
  return count;
}

CLI::Option* add_parsed(CLI::App* command, std::string const& name, std::string const& type,
                        std::string const& help,
                        std::function<void(std::string const&)> const& parse) {
  return command->add_option_function<std::string>(name, parse, help)->type_name(type);
}

CLI::App* add_path_command(CLI::App& app, Arguments& arguments, std::string const& name,
                           std::string const& help) {
  CLI::App* const command = app.add_subcommand(name, help);
  command->callback([&arguments, name] { arguments.command = name; });
  command->add_option("PATH", arguments.path, "The set's folder, or the file")->required();
  command->add_flag("--json", arguments.json, "Print one JSON object");
  return command;
}

void define_field_set_commands(CLI::App& app, Arguments& arguments) {
  add_path_command(app, arguments, "list", "Print a field set's names, one a line")
      ->add_flag("--duplicates", arguments.duplicates, "Only those that repeat");

  CLI::App* const repair =
      add_path_command(app, arguments, "repair", "Move a field set's torn tail aside");
  repair->add_flag("--all", arguments.all, "Also check every field, and name the damaged ones");
  repair->add_flag("--dry-run", arguments.dry_run, "Change nothing");
  repair->add_flag("--force", arguments.force, "Go on although flushed fields are lost");

  CLI::App* const truncate = add_path_command(
      app, arguments, "truncate", "Keep a field set's first fields, and move the rest aside");
  // Not as "extra arguments", which CLI11 splits at the commas if they are in brackets.
  CLI::Option* const names =
      truncate->add_option("NAME", arguments.names, "The fields to keep, in order")
          ->expected(-(1 << 24))
          ->allow_extra_args(false)
          ->take_all()
          ->option_text("...");
  add_parsed(truncate, "--keep", "N", "Keep the first N, in place of their names",
             [&](std::string const& text) { arguments.keep = parse_count("--keep", text, 0); })
      ->excludes(names);

  add_path_command(app, arguments, "writers",
                   "Describe the writers of field sets in or below PATH");
}

void define_gauge_options(CLI::App& app, CLI::App* convert, Arguments& arguments) {
  convert->add_option("DST", arguments.output, "The new file")->required();
  convert->add_option("--to", arguments.to, "The new file's format")
      ->transform(CLI::IsMember({"nersc", "ildg"}, CLI::ignore_case))
      ->required();
  convert->add_option("--precision", arguments.precision, "Bits of each number (default 64)")
      ->check(CLI::IsMember({32, 64}));
  convert->add_flag("--two-rows", arguments.two_rows, "For NERSC: leave out each link's third row");
  convert->add_flag("--no-verify", arguments.no_verify, "Go on although a check of PATH fails");
  convert->add_flag("--force", arguments.force, "Replace a file that exists");
  CLI::App* const verify = app.get_subcommand("verify");
  for (CLI::App* const command : {verify, convert}) {
    command->add_flag("--no-plaquette", arguments.no_plaquette,
                      "A gauge file's stated plaquette and link trace may be wrong");
  }
  for (CLI::App* const command : {app.get_subcommand("info"), verify, convert}) {
    add_parsed(command, "--configuration", "K", "Which gauge field of a LIME file, from 0",
               [&](std::string const& text) {
                 arguments.configuration = parse_count("--configuration", text, 0);
               });
  }
}

void define_commands(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "latkit " LATKIT_VERSION);
  app.require_subcommand(1);
  app.footer(
      "Exit status: 0 good, 1 damaged data or a failed check, 2 wrong usage or an unknown path.");
  app.add_flag("--json", arguments.json, "Print one JSON object");
  auto const add_command = [&](std::string const& name, std::string const& help) {
    CLI::App* const command = add_path_command(app, arguments, name, help);
    add_parsed(command, "--dims", "X.Y.Z.T[.S]", "The global lattice, where the set lacks it",
               [&](std::string const& text) { arguments.dims = parse_extents("--dims", text); });
    if (name != "info") {
      add_parsed(command, "--buffer", "MIB", "Working memory of each rank (default 64)",
                 [&](std::string const& text) {
                   arguments.buffer_mib = parse_count("--buffer", text, 1);
                 });
    }
    return command;
  };
  add_command("info", "Show geometry, contents and sizes");
  CLI::App* const verify =
      add_command("verify", "Check every checksum, and name each damaged file");
  verify->add_flag("--deep", arguments.deep, "Also check that each block's basis is orthonormal");
  verify->add_flag("--last", arguments.last, "Of a field set, read only the last field");
  add_command("index", "Build a set's index")
      ->add_flag("--force", arguments.force, "Not needed: an index is always rebuilt");

  CLI::App* const dump = add_command("dump", "Write the contents as NumPy files");
  dump->add_option("-o,--output", arguments.output, "The folder to write to; for a field, the file")
      ->required();
  CLI::Option* const field = add_parsed(dump, "--field", "NAME", "The field of a field set",
                                        [&](std::string const& text) { arguments.field = text; });
  add_parsed(dump, "--number", "K", "The field by its place in the list, from 0",
             [&](std::string const& text) { arguments.number = parse_count("--number", text, 0); })
      ->excludes(field);
  add_parsed(dump, "--nmax", "N", "Only the first N vectors",
             [&](std::string const& text) { arguments.nmax = parse_count("--nmax", text, 0); });
  dump->add_flag("--no-verify", arguments.no_verify, "Skip the checksums");
  for (CLI::App* const command : {verify, dump}) {
    command->add_flag("--legacy-order", arguments.legacy_order, "The set has GPT's order of 2020");
  }
  dump->add_flag("--force", arguments.force, "Overwrite files that exist");

  CLI::App* const repartition = add_command("repartition", "Copy a set to another file layout");
  repartition->add_option("DST", arguments.output, "The new set's folder")->required();
  add_parsed(repartition, "--layout", "X.Y.Z.T", "Files along each axis",
             [&](std::string const& text) {
               arguments.layout = parse_extents("--layout", text);
               if (arguments.layout.size() == 5 && arguments.layout[4] != 1) {
                 throw CLI::ValidationError("--layout",
                                            "the fifth axis cannot be split over files");
               }
             })
      ->required();
  repartition->add_flag("--no-gs", arguments.no_gs, "Do not record the lattice: GPT's exact text");
  repartition->add_flag("--force", arguments.force, "Replace a set that exists");
  define_field_set_commands(app, arguments);
  define_gauge_options(app, add_command("convert", "Write a gauge file in another form"),
                       arguments);
}

/// Refuses options that the format at PATH has no use for, so that none is silently ignored.
void refuse_options(Arguments const& arguments, std::string_view format,
                    std::vector<std::pair<std::string_view, bool>> const& options) {
  for (auto const& [name, given] : options) {
    if (given) detail::fail(ErrorKind::usage, arguments.path, name, " is not for ", format);
  }
}

/// Detects the format.
Outcome run_command(Arguments const& arguments) {
  std::string const& command = arguments.command;
  if (command == "writers") return show_field_writers(arguments);
  if (command == "convert" || arguments.no_plaquette || arguments.configuration ||
      is_gauge_file(arguments.path)) {
    refuse_options(arguments, "gauge files",
                   {{"--deep", arguments.deep},
                    {"--last", arguments.last},
                    {"--legacy-order", arguments.legacy_order}});
    return run_gauge_command(arguments);
  }
  if (command == "list" || command == "repair" || command == "truncate" || arguments.field ||
      arguments.number || arguments.last || is_field_set(arguments.path)) {
    refuse_options(arguments, "field sets",
                   {{"--nmax", arguments.nmax.has_value()},
                    {"--no-verify", arguments.no_verify},
                    {"--no-gs", arguments.no_gs},
                    {"--legacy-order", arguments.legacy_order}});
    return run_fields_command(arguments);
  }
  return run_cevec_command(arguments);
}

Outcome failure(ErrorKind kind, std::string const& path, std::string const& cause,
                std::string message) {
  if (cause.ends_with("overwriting is not allowed")) message += "; give --force";
  Outcome outcome;
  outcome.facts["error"] = {{"kind", to_string(kind)}, {"path", path}, {"cause", cause}};
  outcome.damage.push_back(std::move(message));
  return outcome;
}

/// Returns false if standard output could not take it.
bool print(Arguments const& arguments, Outcome const& outcome) {
  if (tools::world_rank() != 0) return true;
  for (auto const& notice : outcome.notices) std::cerr << "latkit: note: " << notice << "\n";
  for (auto const& problem : outcome.damage) std::cerr << "latkit: error: " << problem << "\n";
  if (arguments.json) {
    Json all = {{"ok", outcome.damage.empty()}, {"path", arguments.path}};
    all.update(outcome.facts);
    all["notices"] = outcome.notices;
    std::cout << all.dump(-1, ' ', false, Json::error_handler_t::replace) << "\n";
  } else {
    std::cout << outcome.text;
  }
  return static_cast<bool>(std::cout.flush());
}

int run(int argc, char** argv) {
  CLI::App app("Inspect, check and convert lattice data. Runs alone or under mpirun.", "latkit");
  Arguments arguments;
  define_commands(app, arguments);
  try {
    app.parse(argc, argv);
    Outcome const outcome = run_command(arguments);
    return print(arguments, outcome) && outcome.damage.empty() ? 0 : exit_damaged;
  } catch (CLI::Success const& request) {
    return tools::world_rank() == 0 ? app.exit(request) : 0;
  } catch (CLI::ParseError const& error) {
    arguments.json = std::count(argv, argv + argc, std::string_view("--json")) > 0;
    print(arguments, failure(ErrorKind::usage, "", error.what(),
                             detail::concat(error.what(), "; see --help")));
    return exit_usage;
  } catch (Error const& error) {
    print(arguments, failure(error.kind(), error.path(), error.cause(), error.what()));
    return error.kind() == ErrorKind::usage ? exit_usage : exit_damaged;
  }
}

}  // namespace
}  // namespace latkit::cli

int main(int argc, char** argv) {
  // A file-size limit should give an error, not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  latkit::tools::Session const session;
  try {
    return latkit::cli::run(argc, argv);
  } catch (std::exception const& error) {
    // Only latkit::Error is known to have reached every rank.
    std::cerr << "latkit: error: " << error.what() << "\n";
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
