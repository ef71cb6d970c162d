// A whole gyrokinetic time step, shaped like GENE's, on f(x, ky, z, v, mu, species).
//
//   04_gene_rk4 [NX.NKY.NZ.NV.NMU.NSPECIES [TUNING_FILE]] [NAME=VALUE...]   runs, and times its
//   phases 04_gene_rk4 check                                                       compares with
//   theory
//
// docs/guide/gyrokinetics.md has the equations and the options.
#include <cstdio>
#include <latkit/io/tuning_file.hpp>

#include "checks.hpp"
#include "options.hpp"

namespace gene {

template <class... Numbers>
void say(char const* format, Numbers... numbers) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::printf(format, numbers...);
}

bool check() {
  bool good = true;
  auto const require_below = [&](char const* what, double error, double bound) {
    say("%-38s %.1e%s\n", what, error, error < bound ? "" : "  FAILED");
    good &= error < bound;
  };
  auto const [measured, theory] = landau_damping(MPI_COMM_WORLD);
  say("sound wave: frequency %.4f, damping %.4f; in theory %.4f, %.4f\n", measured.real(),
      -measured.imag(), theory.real(), -theory.imag());
  require_below("Landau damping rate", std::abs(measured.imag() / theory.imag() - 1), 0.01);
  require_below("its frequency", std::abs(measured.real() / theory.real() - 1), 0.01);
  require_below("gyro-average against J0", bessel_error(MPI_COMM_WORLD), 1e-4);
  Conservation const errors = conservation_errors(MPI_COMM_WORLD);
  require_below("free energy under the E x B term", errors.nonlinear, 1e-12);
  require_below("free energy under the linear terms", errors.linear, 1e-12);
  return good;
}

void tune(RightHandSide& rhs, std::string const& path) {
  latkit::Tuner tuner(rhs.exec, MPI_COMM_WORLD, {.cache = latkit::io::tuning_file(path)});
  auto const choice = rhs.chain.tune(tuner, "gene", {rhs.slope});
  for (auto const& notice : tuner.notices()) say("%s\n", notice.c_str());
  say("blocks of %s take %.3g s\n", choice.name.c_str(), choice.seconds);
}

bool simulate(Options const& options) {
  Simulation run(options.plasma, MPI_COMM_WORLD);
  RightHandSide& rhs = run.rhs;
  options.load.empty() ? set_noise(rhs, run.f, options.amplitude) : run.load(options.load);
  // The first call allocates, and gives the tuner something to work on.
  rhs(run.f);
  if (!options.tuning.empty()) tune(rhs, options.tuning);
  double const dt = options.dt > 0 ? options.dt : stable_step(rhs.model);
  say("grid %s on the ranks %s, dt %.4g\n", to_string(rhs.lattice.extents()).c_str(),
      to_string(rhs.lattice.rank_grid()).c_str(), dt);

  rhs.timer = latkit::PhaseTimer();
  int const interval = std::max(1, options.steps / 10);
  for (int done = 0;; ++done) {
    if (done % interval == 0 || done == options.steps) {
      double energy = 0;
      rhs.timer.time(rhs.exec, "free energy", [&] { energy = free_energy(rhs, run.f); });
      say("step %s, time %.6f: free energy %.12e\n", std::to_string(run.step).c_str(), run.time,
          energy);
      if (!std::isfinite(energy)) {
        say("%s\n", "the run is unstable, and nothing is saved: try a smaller dt");
        return false;
      }
    }
    if (done == options.steps) break;
    run.advance(dt);
  }
  if (!options.save.empty()) rhs.timer.time(rhs.exec, "save", [&] { run.save(options.save); });
  say("\n%s", rhs.timer.table(rhs.lattice.comm()).c_str());
  return true;
}

}  // namespace gene

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  int status = 2;
  try {
    gene::Options const options = gene::parse_options({argv + 1, argv + argc});
    status = (options.check ? gene::check() : gene::simulate(options)) ? 0 : 1;
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
