// The plaquette and the Wilson force of a gauge configuration, checked against the action.
//
// usage: 05_plaquette_and_force [FILE]   a NERSC, ILDG or SciDAC file; by default random links
#include <cmath>
#include <cstdio>
#include <latkit/gauge/group.hpp>
#include <latkit/gauge/staple.hpp>
#include <latkit/io/gauge/load.hpp>
#include <latkit/lattice/reductions.hpp>

bool show_plaquette_and_force(char const* path) {
  Kokkos::DefaultExecutionSpace const exec;
  double const beta = 6;
  latkit::Coord<4> dims{8, 8, 8, 8};
  if (path != nullptr) dims = latkit::io::read_gauge_info(MPI_COMM_WORLD, path).layout.dims;
  latkit::Lattice<4> const lattice(MPI_COMM_WORLD, dims);
  bool const root = lattice.comm().is_root();

  latkit::GaugeField<> const links("links", lattice);
  if (path != nullptr) {
    auto const report = latkit::io::load_gauge(exec, path, links);  // throws if a check fails
    for (auto const& notice : report.notices) {
      if (root) std::printf("note: %s\n", notice.c_str());
    }
  } else {
    latkit::set_random_links(exec, links, /*seed=*/1, /*spread=*/0.3);
  }
  double const plaquette = latkit::plaquette(exec, links);
  double const trace = latkit::link_trace(exec, links);

  latkit::GaugeField<> const force("force", lattice);
  latkit::wilson_force(exec, force, links, beta);
  double const force2 = latkit::norm2(exec, force);

  // Along the force itself, the action changes at twice the force's squared norm.
  double const step = 1e-5;
  latkit::evolve_links(exec, links, force, step);
  double const ahead = latkit::wilson_action(exec, links, beta);
  latkit::evolve_links(exec, links, force, -2 * step);
  double const slope = (ahead - latkit::wilson_action(exec, links, beta)) / (2 * step);

  if (root) {
    std::printf("lattice %s\nplaquette %.12f\nlink trace %.12f\n", to_string(dims).c_str(),
                plaquette, trace);
    std::printf("at beta = %g: 2 |force|^2 = %.8g, and the action's slope is %.8g\n", beta,
                2 * force2, slope);
  }
  return std::abs(slope - 2 * force2) <= 1e-6 * (force2 + static_cast<double>(lattice.volume()));
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  bool good = false;
  try {
    good = show_plaquette_and_force(argc > 1 ? argv[1] : nullptr);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
