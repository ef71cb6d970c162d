// Choosing how a GPU launches a kernel.
#pragma once

#include <functional>
#include <latkit/core/detail/teams.hpp>
#include <latkit/core/launch_shape.hpp>
#include <latkit/stencil/tuner.hpp>
#include <string>
#include <vector>

namespace latkit {

/// The kernels whose shapes `tune_launch` tries.
enum class LaunchKind {
  plain,   ///< block algebra, the 16-bit code, sums and gauge kernels: only `threads` counts
  stencil  ///< `row_threads` counts too
};

/// The fastest launch shape for a job. On a CPU nothing is run, and the result is the default.
/// Otherwise it is collective, blocks, and throws as `Tuner::choose` does. The type of the first
/// argument, an execution space instance, decides which.
/// @param tuner It measures, within its `max_seconds`, and remembers the result.
/// @param problem Names the job and all that its speed depends on.
/// @param run Does the job once, and passes the shape that it is given on to latkit's calls.
/// @param written All that `run` changes; it keeps its values.
/// @param kind Which shapes are tried.
template <ExecutionSpace Exec>
LaunchShape tune_launch(Exec const& /*exec*/, Tuner& tuner, std::string const& problem,
                        std::function<void(LaunchShape const&)> const& run,
                        std::vector<TunedData> const& written,
                        LaunchKind kind = LaunchKind::plain) {
  if (detail::CpuForms<Exec>) return {};
  std::vector<LaunchShape> shapes{{}};
  for (int const threads : {64, 128, 256, 512}) {
    if (kind == LaunchKind::plain) shapes.push_back({threads});
    for (int row = 8; kind == LaunchKind::stencil && row <= std::min(threads, 128); row *= 2) {
      shapes.push_back({threads, row});
    }
  }
  std::vector<Variant> variants;
  variants.reserve(shapes.size());
  for (LaunchShape const& shape : shapes) {
    variants.push_back({detail::concat("threads ", shape.threads, ", row ", shape.row_threads),
                        [&run, shape] { run(shape); }});
  }
  return shapes[tuner.choose(problem, variants, written).index];
}

}  // namespace latkit
