// Timing an operation against its limit in the same run.
#pragma once

#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <functional>
#include <latkit/core/report.hpp>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace latkit::bench {

using Exec = Kokkos::DefaultExecutionSpace;
using Step = std::function<void()>;

struct Timing {
  double seconds = std::numeric_limits<double>::infinity();
  double limit_seconds = std::numeric_limits<double>::infinity();
};

struct Measurement {
  std::string name;
  Timing timing;
  /// What the limit is, in words.
  std::string limit;
  std::int64_t bytes = 0;
  /// This rank's verdict on the output.
  bool verified = false;
  std::map<std::string, double> extra = {};
  std::map<std::string, std::string> labels = {};
  /// If it used fewer than there are.
  int threads = 0;
};

/// What the command line gives the cases of the brick codec. Lists are separated by commas.
struct BrickChoices {
  std::vector<std::string> fields;
  std::string dims;
  std::string bricks = "0";
  std::string lanes = "0";
  std::string targets = "p60,p80,p100,m1e-3,m1e-4";
  std::string preset;
};

BrickChoices& brick_choices();

/// Collective. Prints a measurement.
void record(Measurement const& measurement);

/// Adds a case to the program while it starts.
struct Case {
  Case(char const* name, void (*run)()) noexcept;
};

/// Collective. The slowest rank's time.
inline double time_once(Step const& step) {
  Kokkos::fence();
  MPI_Barrier(MPI_COMM_WORLD);
  detail::Stopwatch const clock;
  step();
  Kokkos::fence();
  MPI_Barrier(MPI_COMM_WORLD);
  return clock.seconds();
}

/// Collective. The best times of the operation and of any form of its limit. They take turns, so
/// that both meet the same noise; the operation runs last. `prepare` precedes each and is not
/// timed.
inline Timing race(Step const& operation, std::vector<Step> const& limits, int rounds,
                   Step const& prepare = {}) {
  Timing best;
  auto const run = [&](Step const& step, double& seconds) {
    if (prepare) prepare();
    seconds = std::min(seconds, time_once(step));
  };
  for (int round = 0; round < rounds; ++round) {
    for (Step const& limit : limits) run(limit, best.limit_seconds);
    run(operation, best.seconds);
  }
  return best;
}

}  // namespace latkit::bench
