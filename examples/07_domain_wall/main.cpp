// A domain-wall solver in two jobs, which may have different numbers of ranks.
//
//   07-domain-wall modes FOLDER [NAME=VALUE...]   computes, compresses and saves low modes
//   07-domain-wall solve FOLDER [NAME=VALUE...]   loads them, solves, and stores the solutions
//
// docs/guide/solver.md describes the options; both jobs take the same ones.
#include <cstdio>

#include "cg.hpp"
#include "options.hpp"
#include "thermalise.hpp"

namespace wall {

namespace io = latkit::io;

/// What the two jobs share.
struct Job {
  Options options;
  latkit::Lattice<5> lattice;
  Links links{"links", latkit::wall_lattice(lattice)};
  bool good = true;

  std::string path(std::string const& name) const { return options.folder + "/" + name; }
  std::string exact_path(int j) const { return path("exact/" + std::to_string(j) + ".npy"); }

  template <class... Values>
  void say(char const* format, Values... values) const {
    if (lattice.comm().is_root()) std::printf(format, values...);
  }

  void require_below(char const* what, double value, double bound) {
    say("%-34s %.1e%s\n", what, value, value < bound ? "" : "  FAILED");
    good &= value < bound;
  }
};

latkit::Coord<5> block_of(Options const& options) {
  auto const [x, y, z, t] = options.block.values;
  return {x, y, z, t, options.ls};
}

latkit::Lattice<5> lattice_for(Options const& options) {
  latkit::Coord<4> dims = options.dims;
  if (!options.gauge.empty()) dims = io::read_gauge_info(MPI_COMM_WORLD, options.gauge).layout.dims;
  return {MPI_COMM_WORLD,
          {dims[0], dims[1], dims[2], dims[3], options.ls},
          {.checkerboard = {1, 1, 1, 1, 0}, .granularity = block_of(options)}};
}

void make_modes(Job& job) {
  Exec const exec;
  Options const& options = job.options;
  if (options.gauge.empty()) {
    job.say("thermalised, with an acceptance of %.2f\n", thermalise(job.links, options.beta, 60));
    io::save_gauge(exec, job.path("links.nersc"), job.links);
  } else {
    io::load_gauge(exec, options.gauge, job.links);
  }
  job.say("lattice %s, plaquette %.4f\n", to_string(job.lattice.extents()).c_str(),
          latkit::plaquette(exec, job.links));

  Dirac const dirac(job.lattice, job.links, options.action);
  job.require_below("gamma5-hermiticity", hermiticity_error(job.lattice, dirac), 1e-10);
  job.require_below("gauge covariance", covariance_error(job.lattice, job.links, options.action),
                    1e-6);
  job.require_below("free spectrum", free_spectrum_error(job.lattice, options.action), 1e-10);

  Modes const modes = low_modes(
      job.lattice, [&](Fermion const& out, Fermion const& in) { dirac.normal(out, in); },
      options.modes);
  job.say("%d eigenvalues from %.5f to %.5f\n", options.modes, modes.values[0],
          modes.values.back());
  job.require_below("their largest residual", modes.residual, 1e-7);
  // Only for the comparison: a production job keeps just the compressed set.
  for (int j = 0; j < options.modes; ++j) {
    io::save_npy(exec, job.exact_path(j), modes.vectors[j], {.sync = false});
  }

  auto const eigen = latkit::compress(
      exec, latkit::BlockGrid<5>(job.lattice, block_of(options)),
      latkit::source_of(exec, modes.vectors), modes.values,
      {.nbasis = options.basis,
       .kind = options.optimal ? latkit::BasisKind::optimal : latkit::BasisKind::leading});
  auto const saved =
      io::save_cevec(exec, job.path("modes"), eigen, {.nsingle = options.basis % 10});
  job.say("compression errors: %.3f for the first mode, at most %.3f\n", eigen.report.errors[0],
          eigen.report.max_error());
  job.say("bytes: %lld in double, %lld saved\n",
          static_cast<long long>(eigen.report.original_bytes),
          static_cast<long long>(saved.total.bytes));
}

using Quark = latkit::Field<Complex, 4>;

/// One component of a quark at the origin.
Quark point_source(latkit::Lattice<4> const& lattice, int component) {
  Quark source("source", lattice, components);
  latkit::for_each_site(
      Exec(),
      KOKKOS_LAMBDA(latkit::Site<Complex, 4> site) {
        site[component] = site.point() == latkit::Coord<4>{} ? 1 : 0;
      },
      source);
  return source;
}

void solve_all(Job& job) {
  Exec const exec;
  Options const& options = job.options;
  io::load_gauge(exec, options.gauge.empty() ? job.path("links.nersc") : options.gauge, job.links);
  Dirac const dirac(job.lattice, job.links, options.action);

  auto const eigen = io::load_cevec(exec, job.path("modes"), job.lattice, {.keep_16bit = true});
  Deflation const compressed{
      [&](Fermion const& x, Fermion const& b) { latkit::deflate(exec, x, eigen, b); },
      [&](Fermion const& z, Fermion const& r) { latkit::precondition(exec, z, eigen, r); }};
  Modes exact{{}, eigen.eigenvalues};
  for (int j = 0; j < eigen.coarse.size(); ++j) {
    io::load_npy(exec, job.exact_path(j),
                 exact.vectors.emplace_back("exact", job.lattice, components, Parity::odd));
  }
  std::vector<std::pair<char const*, Deflation>> const methods{
      {"no deflation", {}},
      {"exact, as a guess", {exact_deflation(exact).guess}},
      {"exact, in every iteration", exact_deflation(exact)},
      {"compressed, as a guess", {compressed.guess}},
      {"compressed, in every iteration", compressed}};

  auto const& space_time = job.links.lattice();
  auto const sinks = latkit::Selection<4>::random_per_slice(space_time, 4, 7);
  io::FieldWriter writer(MPI_COMM_WORLD, job.path("propagators"),
                         {.layout = {{1, 1, 1, 2}}, .append = true});
  std::vector<int> iterations(methods.size());
  std::vector<double> residuals(methods.size());
  std::int64_t bytes = 0;
  for (int component = 0; component < options.sources; ++component) {
    Fermion const source("source", job.lattice, components);
    latkit::to_walls(exec, source, point_source(space_time, component));
    std::optional<Solution> solution;
    for (std::size_t i = 0; i < methods.size(); ++i) {
      solution.emplace(solve(dirac, source, methods[i].second, options.tolerance));
      iterations[i] += solution->iterations;
      if (!(solution->true_residual < residuals[i])) residuals[i] = solution->true_residual;
    }
    std::string const name = "point source " + std::to_string(component);
    Quark const quark("quark", space_time, components);
    latkit::from_walls(exec, quark, solution->x);
    bytes += writer.write(exec, name, quark).total.bytes;
    bytes += writer.write_selected(exec, name + " at sinks", quark, sinks).total.bytes;
    writer.flush();
  }
  job.say("appended %lld bytes; the field set has %zu fields\n", static_cast<long long>(bytes),
          writer.list().size());
  writer.close();

  job.say("%-34s %s\n", "", "iterations  true residual");
  for (std::size_t i = 0; i < methods.size(); ++i) {
    job.say("%-34s %10d  %.1e\n", methods[i].first, iterations[i], residuals[i]);
    job.good &= residuals[i] < 100 * options.tolerance;
  }
  int const saved_by_exact = iterations[0] - std::min(iterations[1], iterations[2]);
  int const saved = iterations[0] - iterations[4];
  job.say("the compressed set saves %d of the %d iterations that the exact modes save\n", saved,
          saved_by_exact);
  job.good &= saved > 0 && saved >= 0.9 * saved_by_exact;
}

int run(int argc, char** argv) {
  Options const options = parse_options({argv + 1, argv + argc});
  Job job{options, lattice_for(options)};
  options.job == "modes" ? make_modes(job) : solve_all(job);
  return job.good ? 0 : 1;
}

}  // namespace wall

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  int status = 1;
  try {
    status = wall::run(argc, argv);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
