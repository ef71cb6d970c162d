// The tree that a PhaseTimer reports. No test depends on how long anything takes.
#include <latkit/core/phase_timer.hpp>

#include "support/checks.hpp"

namespace latkit::test {
namespace {

TEST_SUITE("core") {
  TEST_CASE("phases nest, and ranks may have different ones") {
    Communicator const comm(MPI_COMM_WORLD);
    PhaseTimer timer;
    auto const nothing = [] {};
    for (int i = 0; i < 3; ++i) {
      timer.time(Exec(), "step", [&] {
        timer.time(Exec(), "solve", nothing);
        if (comm.rank() == comm.size() - 1 && i == 2) timer.time(Exec(), "output", nothing);
      });
      timer.time(Exec(), "solve", nothing);
    }
    CHECK_THROWS(timer.time(Exec(), "step", [] { throw std::runtime_error("stop"); }));
    timer.time(Exec(), "solve", nothing);

    std::string seen;
    auto const phases = timer.phases(comm);
    for (TimedPhase const& phase : phases) {
      for (std::string const& name : phase.path) seen += "/" + name;
      seen += ":" + std::to_string(phase.calls) + " ";
      CHECK(phase.least_seconds <= phase.most_seconds);
      if (phase.path.size() == 2) CHECK(phase.most_seconds <= phases[0].most_seconds);
    }
    CHECK(seen == "/step:3 /step/solve:3 /step/output:1 /solve:4 ");
    CHECK(timer.table(comm).find("\n  output         1 ") != std::string::npos);

    timer.reset();
    for (TimedPhase const& phase : timer.phases(comm)) CHECK(phase.most_seconds == 0);
  }

  TEST_CASE("a timer that is off only runs the work") {
    PhaseTimer timer(false);
    int calls = 0;
    timer.time(Exec(), "step", [&] { ++calls; });
    CHECK(calls == 1);
    CHECK(timer.phases(Communicator(MPI_COMM_WORLD)).empty());
  }
}

}  // namespace
}  // namespace latkit::test
