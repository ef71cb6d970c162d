// The latkit program: parses the command line, runs the command and prints its outcome.
#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <common/session.hpp>
#include <csignal>
#include <iostream>

#include "display.hpp"
#include "grammar.hpp"
#include "json_text.hpp"
#include "progress_line.hpp"

namespace latkit::cli {
namespace {

constexpr int exit_damaged = 1;
constexpr int exit_usage = 2;

/// Runs the command with a line of progress. One that writes first tidies up if it is told to stop.
Outcome run_at_terminal(Arguments arguments) {
  std::string const& command = arguments.command;
  if (!arguments.output.empty() || command == "index" || command == "repair" ||
      command == "truncate") {
    catch_signals();
  }
  ProgressLine line;
  arguments.progress = line.callback();
  arguments.warn = [](std::string const& notice) {
    if (tools::world_rank() == 0) std::cerr << "latkit: note: " << notice << "\n";
  };
  return run_command(arguments);
}

Outcome failure(Error const& error, std::string message) {
  std::string const& cause = error.cause();
  if (cause.ends_with("overwriting is not allowed")) message += "; give --force";
  if (cause.ends_with("give its dims")) message += " with --dims";
  if (cause == "is not the folder of an eigenvector set") {
    message += ", nor anything else that latkit reads";
  }
  if (cause.ends_with("the size of the basis")) message += " with --block and --basis";
  if (cause.ends_with("give a file of them")) message += " with --eigenvalues";
  if (cause.ends_with("give its selection")) message += " with --selection";
  if (cause.ends_with("give its type")) message += " with --type";
  if (cause.starts_with("needs the pretrained model")) message += "; give its file with --model";
  Outcome outcome;
  outcome.facts["error"] = to_json(error);
  outcome.damage.push_back(std::move(message));
  return outcome;
}

/// Returns false if its stream could not take it.
bool print(Arguments const& arguments, Outcome const& outcome) {
  if (tools::world_rank() != 0) return true;
  for (auto const& notice : outcome.notices) std::cerr << "latkit: note: " << notice << "\n";
  for (auto const& problem : outcome.damage) std::cerr << "latkit: error: " << problem << "\n";
  std::ostream& out = writes_to_standard_output(arguments) ? std::cerr : std::cout;
  if (arguments.json) {
    out << json_summary(arguments, outcome) << "\n";
  } else {
    out << outcome.text;
  }
  return static_cast<bool>(out.flush());
}

int run(int argc, char** argv) {
  CLI::App app("Inspect, check and convert lattice data. Runs alone or under mpirun.", "latkit");
  Arguments arguments;
  define_commands(app, arguments);
  try {
    app.parse(argc, argv);
    Outcome const outcome = run_at_terminal(arguments);
    return print(arguments, outcome) && outcome.damage.empty() ? 0 : exit_damaged;
  } catch (CLI::Success const& request) {
    return tools::world_rank() == 0 ? app.exit(request) : 0;
  } catch (CLI::ParseError const& error) {
    std::vector<std::string_view> const words(argv, argv + argc);
    arguments.json = std::ranges::count(words, "--json") > 0;
    // Parsing may have stopped before it came to OUT.
    if (arguments.output.empty() && std::ranges::count(words, "-") > 0) arguments.output = "-";
    print(arguments,
          failure({ErrorKind::usage, "", error.what()}, concat(error.what(), "; see --help")));
    return exit_usage;
  } catch (Error const& error) {
    print(arguments, failure(error, error.what()));
    return error.kind() == ErrorKind::usage || error.is_unsupported() ? exit_usage : exit_damaged;
  }
}

int run_in_session(int argc, char** argv) {
  tools::Session const session;
  try {
    return run(argc, argv);
  } catch (std::exception const& error) {
    // Only latkit::Error is known to have reached every rank.
    std::cerr << "latkit: error: " << error.what() << "\n";
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

/// MPI would take the number of a closed standard input or output for a file of its own, which "-"
/// would then name. Opened the wrong way round, /dev/null fails each use instead.
void occupy_closed_standard_streams() {
  if (fcntl(STDIN_FILENO, F_GETFD) < 0) open("/dev/null", O_WRONLY);
  if (fcntl(STDOUT_FILENO, F_GETFD) < 0) open("/dev/null", O_RDONLY);
}

}  // namespace
}  // namespace latkit::cli

int main(int argc, char** argv) {
  // A file-size limit should give an error, not end the process.
  std::signal(SIGXFSZ, SIG_IGN);
  latkit::cli::occupy_closed_standard_streams();
  int const status = latkit::cli::run_in_session(argc, argv);
  if (status != 0) latkit::cli::die_if_interrupted();
  return status;
}
