// latkit-bench: runs one case and prints each measurement beside its limit.
#include <CLI/CLI.hpp>
#include <common/session.hpp>
#include <cstdio>
#include <iostream>
#include <latkit/plan/detail/transport_choice.hpp>
#include <nlohmann/json.hpp>

#include "harness.hpp"

namespace latkit::bench {
namespace {

struct Program {
  std::map<std::string, void (*)()> cases;
  bool json = false;
  bool all_verified = true;
};

Program& program() {
  static Program state;
  return state;
}

int run_program(int argc, char** argv) {
  CLI::App app("Measures latkit against the hardware's limit. Files go under TMPDIR.",
               "latkit-bench");
  std::string name;
  bool list = false;
  bool about = false;
  app.add_option("CASE", name, "The case to run");
  app.add_flag("--list", list, "Name the cases");
  app.add_flag("--about", about, "Describe the hardware, and how messages reach MPI");
  app.add_flag("--json", program().json, "Print one JSON object for each measurement");
  BrickChoices& choices = brick_choices();
  app.add_option("FIELD,--field", choices.fields,
                 "For bricks-*: NAME_NXxNYxNZ.f32 or .f64, or a folder of such files");
  app.add_option("--dims", choices.dims, "Their extents, if the names do not say");
  app.add_option("--brick,--bricks", choices.bricks, "Edges, as 32,64");
  app.add_option("--lanes", choices.lanes, "As 8,16,32");
  app.add_option("--targets", choices.targets, "PSNRs and relative errors")->capture_default_str();
  app.add_option("--preset", choices.preset, "Only this one")
      ->check(CLI::IsMember({"default", "best", "fast"}));
  bool const root = tools::world_rank() == 0;
  try {
    app.parse(argc, argv);
    if (!list && !about && !program().cases.contains(name))
      throw CLI::ValidationError("CASE", "give one that --list names");
  } catch (CLI::ParseError const& error) {
    if (root) app.exit(error);
    return error.get_exit_code() == 0 ? 0 : 2;
  }
  if (about) {
    std::string const hardware = detail::describe_hardware(Exec(), Communicator(MPI_COMM_WORLD));
    bool const direct = detail::resolve<Exec>(Transport::automatic) == Transport::direct;
    if (root) std::cout << hardware << "\nmessages: " << (direct ? "direct" : "staged") << "\n";
  }
  if (!list && !name.empty()) program().cases.at(name)();
  for (auto const& entry : program().cases) {
    if (list && root) std::cout << entry.first << "\n";
  }
  return program().all_verified ? 0 : 1;
}

}  // namespace

BrickChoices& brick_choices() {
  static BrickChoices choices;
  return choices;
}

Case::Case(char const* name, void (*run)()) noexcept { program().cases[name] = run; }

void record(Measurement const& measurement) {
  int verified = measurement.verified;
  MPI_Allreduce(MPI_IN_PLACE, &verified, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  program().all_verified &= verified != 0;
  if (tools::world_rank() != 0) return;
  auto const [seconds, limit_seconds] = measurement.timing;
  int const threads = measurement.threads > 0 ? measurement.threads
                                              : Kokkos::DefaultHostExecutionSpace().concurrency();
  if (program().json) {
    nlohmann::ordered_json line = {
        {"case", measurement.name},       {"seconds", seconds},
        {"limit_seconds", limit_seconds}, {"ratio", seconds / limit_seconds},
        {"limit", measurement.limit},     {"bytes", measurement.bytes},
        {"ranks", tools::world_size()},   {"threads", threads},
        {"verified", verified != 0}};
    for (auto const& [key, text] : measurement.labels) line[key] = text;
    for (auto const& [key, value] : measurement.extra) line[key] = value;
    std::cout << line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) << "\n"
              << std::flush;
    return;
  }
  std::printf("%-30s %d x %d %8.4f s %6.2f GB/s %6.2f x limit (%.4f s: %s)%s\n",
              measurement.name.c_str(), tools::world_size(), threads, seconds,
              1e-9 * static_cast<double>(measurement.bytes) / seconds, seconds / limit_seconds,
              limit_seconds, measurement.limit.c_str(), verified != 0 ? "" : "  WRONG OUTPUT");
  for (auto const& [key, text] : measurement.labels)
    std::printf("    %s %s\n", key.c_str(), text.c_str());
  for (auto const& [key, value] : measurement.extra)
    std::printf("    %s %.4g\n", key.c_str(), value);
  std::fflush(stdout);
}

}  // namespace latkit::bench

int main(int argc, char** argv) {
  latkit::tools::Session const session;
  try {
    return latkit::bench::run_program(argc, argv);
  } catch (std::exception const& error) {
    std::cerr << "latkit-bench: " << error.what() << "\n";
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
