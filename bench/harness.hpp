// Timing an operation against its limit in the same run.
#pragma once

#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <functional>
#include <latkit/core/report.hpp>
#include <latkit/stencil/tune_launch.hpp>
#include <limits>
#include <map>
#include <string>
#include <vector>

namespace latkit::bench {

using Exec = Kokkos::DefaultExecutionSpace;
/// Whether limits take a CPU's forms. The emulated build has a GPU's, at smaller sizes.
inline constexpr bool on_host = detail::CpuForms<Exec>;
/// Whether cases take the sizes of production on a GPU.
inline constexpr bool on_gpu = !HostExecutionSpace<Exec>;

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

/// Collective. The best time of each step. They take turns, so that all meet the same noise.
/// `prepare` precedes each and is not timed.
inline std::vector<double> best_times(std::vector<Step> const& steps, int rounds,
                                      Step const& prepare = {}) {
  std::vector<double> best(steps.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      if (prepare) prepare();
      best[i] = std::min(best[i], time_once(steps[i]));
    }
  }
  return best;
}

/// Collective. The best times of the operation, which runs last, and of any form of its limit.
inline Timing race(Step const& operation, std::vector<Step> limits, int rounds,
                   Step const& prepare = {}) {
  limits.push_back(operation);
  std::vector<double> const times = best_times(limits, rounds, prepare);
  Timing timing{times.back()};
  if (times.size() > 1) timing.limit_seconds = *std::min_element(times.begin(), times.end() - 1);
  return timing;
}

/// Collective. `run` with the launch shape that the tuner finds, as a user of a GPU would have it.
inline Step tuned(std::function<void(LaunchShape const&)> const& run,
                  LaunchKind kind = LaunchKind::plain) {
  Tuner tuner(Exec(), MPI_COMM_WORLD);
  return [run, shape = tune_launch(Exec(), tuner, "bench", run, {}, kind)] { run(shape); };
}

}  // namespace latkit::bench
