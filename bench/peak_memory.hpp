// The most memory that a step holds at once, from Linux's own accounting.
#pragma once

#include <malloc.h>

#include <fstream>
#include <string>

#include "harness.hpp"

namespace latkit::bench {

inline double status_mib(std::string const& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  double kib = std::numeric_limits<double>::quiet_NaN();
  while (status >> word && word != key) continue;
  status >> kib;
  return kib / 1024;
}

/// Collective. How far resident memory rises during `step`, less `result_bytes`, on the worst rank.
inline double peak_extra_mib(Step const& step, std::int64_t result_bytes = 0) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // restarts the high-water mark
  double const before = status_mib("VmRSS:");
  step();
  double extra = status_mib("VmHWM:") - before - static_cast<double>(result_bytes) / (1 << 20);
  MPI_Allreduce(MPI_IN_PLACE, &extra, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return extra;
}

}  // namespace latkit::bench
