// The GENE example's nonlinear term and whole right-hand side, at the size that one rank holds.
#include "../examples/04_gene/simulation.hpp"
#include "gene_plain.hpp"

namespace latkit::bench {
namespace gene_step {

struct Problem {
  gene::RightHandSide rhs{Exec(), gene::Model({}), MPI_COMM_WORLD};
  gene::Distribution f{"f", rhs.lattice, 1};
  PlainRightHandSide plain{rhs};

  Problem() {
    gene::set_noise(rhs, f, 100);
    rhs(f);
    Tuner tuner(Exec(), MPI_COMM_WORLD, {.max_seconds = 5});
    rhs.chain.tune(tuner, "bench", {rhs.slope});
  }

  std::int64_t bytes() const { return 16 * rhs.lattice.volume(); }

  /// It overwrites the example's slope.
  bool slopes_agree() const {
    axpby(Exec(), rhs.slope, 1, rhs.slope, -1, plain.slope());
    double const size = norm(Exec(), plain.slope());
    return size > 0 && norm(Exec(), rhs.slope) < 1e-13 * size;
  }
};

/// Three transforms to the grid and two back for each of `lines`, and nothing else. Each thread
/// repeats them on `batch` lines that stay in its cache. They hold zeros, which take as long.
Step transforms_in_cache(int points, std::int64_t lines, int batch, bool is_interleaved) {
  int const threads = Exec().concurrency();
  std::int64_t const size = detail::divide_up(batch * (points + 2), 8) * 8;
  Kokkos::View<double*, Kokkos::HostSpace> const buffer("bench::lines", 2 * size * threads);
  auto const plan = [&](bool is_forward) {
    return std::make_shared<detail::FftwPlan<double>>(
        detail::FftShape{points, true, is_forward, batch, is_interleaved}, buffer.data(),
        buffer.data() + size, true);
  };
  auto const to_grid = plan(false);
  auto const to_modes = plan(true);
  Kokkos::deep_copy(buffer, 0);
  return [=] {
    Kokkos::parallel_for("bench::fftw",
                         Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace>(0, threads),
                         [&](int thread) {
                           double* const modes = buffer.data() + 2 * size * thread;
                           for (std::int64_t i = thread; i < lines / batch; i += threads) {
                             for (int k = 0; k < 3; ++k) (*to_grid)(modes + size, modes);
                             for (int k = 0; k < 2; ++k) (*to_modes)(modes, modes + size);
                           }
                         });
  };
}

/// The same as two calls of a GPU's library.
Step transforms_at_once(int points, std::int64_t lines, bool is_interleaved) {
  using Fft = detail::BatchedFft<double, Exec>;
  Kokkos::View<double*> const modes("bench::modes", 3 * lines * (points + 2));
  Kokkos::View<double*> const values("bench::values", 3 * lines * points);
  auto const to_grid =
      std::make_shared<Fft>(detail::FftShape{points, true, false, 3 * lines, is_interleaved});
  auto const to_modes =
      std::make_shared<Fft>(detail::FftShape{points, true, true, 2 * lines, is_interleaved});
  return [=] {
    (*to_grid)(Exec(), values.data(), modes.data());
    (*to_modes)(Exec(), modes.data(), values.data());
  };
}

std::vector<Step> transforms_alone(int points, std::int64_t lines) {
  if (!on_host) {
    return {transforms_at_once(points, lines, false), transforms_at_once(points, lines, true)};
  }
  return {
      transforms_in_cache(points, lines, 1, false), transforms_in_cache(points, lines, 8, false),
      transforms_in_cache(points, lines, 120, false), transforms_in_cache(points, lines, 8, true)};
}

using PhaseSeconds = std::map<std::string, double>;

/// Runs `step`, and keeps the least time so far of each innermost phase, as `NAME_seconds`.
void time_phases(PhaseSeconds& least, PhaseTimer& timer, Step const& step) {
  timer = PhaseTimer();
  time_once(step);
  for (TimedPhase const& phase : timer.phases(Communicator(MPI_COMM_WORLD))) {
    std::string name = phase.path.back();
    if (name == "right-hand side" || name == "chain" || name == "update") continue;
    std::ranges::replace_if(name, [](char c) { return c == ' ' || c == '-'; }, '_');
    double& seconds = least.try_emplace(name + "_seconds", phase.most_seconds).first->second;
    seconds = std::min(seconds, phase.most_seconds);
  }
  timer = PhaseTimer(false);
}

/// The term is timed where it runs, as a stage of the example's chain.
void measure_nonlinear() {
  Problem problem;
  gene::RightHandSide& rhs = problem.rhs;
  Box<6> const box = rhs.lattice.local_box();
  auto const limits = transforms_alone(problem.plain.grid_points(), box.volume() / box.extents[1]);
  PhaseSeconds phases;
  double limit = std::numeric_limits<double>::infinity();
  for (int round = 0; round < 8; ++round) {
    limit = std::min(limit, std::ranges::min(best_times(limits, 1)));
    time_phases(phases, rhs.timer, [&] { rhs(problem.f); });
  }
  problem.plain(problem.f, /*by_slices=*/true);
  bool const verified = problem.slopes_agree();
  std::string const text =
      on_gpu ? "the FFT library's transforms alone" : "FFTW's transforms alone";
  double const term = phases["E_x_B_seconds"];
  record({"gene-nonlinear", {term, limit}, text, problem.bytes(), verified});
  record({"gene-nonlinear/with-derivatives",
          {term + phases["derivatives_seconds"], limit},
          text,
          problem.bytes(),
          verified});
}

void measure_right_hand_side() {
  Problem problem;
  gene::RightHandSide& rhs = problem.rhs;
  Step const step = [&] { rhs(problem.f); };
  Step const plain = [&] { problem.plain(problem.f, /*by_slices=*/false); };
  Step const sliced = [&] { problem.plain(problem.f, /*by_slices=*/true); };
  std::vector<double> const times = best_times({plain, sliced, step}, 8);
  bool const sliced_agrees = problem.slopes_agree();
  PhaseSeconds extra;
  PhaseSeconds plain_phases;
  for (int round = 0; round < 3; ++round) {
    time_phases(extra, rhs.timer, step);
    time_phases(plain_phases, problem.plain.timer, plain);
  }
  for (auto const& [name, seconds] : plain_phases) extra["plain_" + name] = seconds;
  extra["block_slices"] = static_cast<double>(rhs.chain.block_slices());
  record({"gene-rhs",
          {times[2], times[0]},
          "the same step as plain unblocked loops",
          problem.bytes(),
          problem.slopes_agree(),
          extra});
  record({"gene-rhs/over-sliced-transforms",
          {times[2], times[1]},
          "those loops, with the transforms blocked by hand",
          problem.bytes(),
          sliced_agrees});
}

}  // namespace gene_step

namespace {

Case const gene_nonlinear_case("gene-nonlinear", gene_step::measure_nonlinear);
Case const gene_rhs_case("gene-rhs", gene_step::measure_right_hand_side);

}  // namespace
}  // namespace latkit::bench
