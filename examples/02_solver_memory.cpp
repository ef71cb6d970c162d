// Wraps a solver's own View, moves it to another rank layout, and gathers chosen sites.
#include <cstdio>
#include <latkit/latkit.hpp>

using Exec = Kokkos::DefaultExecutionSpace;

bool run(int ranks) {
  Exec const exec;
  latkit::Lattice<3> const slabs(MPI_COMM_WORLD, {12, 10, 8}, {.ranks = {1, 1, ranks}});
  latkit::Lattice<3> const pencils(MPI_COMM_WORLD, {12, 10, 8}, {.ranks = {ranks, 1, 1}});

  // The solver stores z fastest. Each site gets its global index.
  auto const sites = slabs.local_sites();
  Kokkos::View<double**> const storage("solver", sites.size(), 1);
  auto const mine = latkit::wrap(slabs, storage, latkit::Parity::all,
                                 latkit::AxisOrder<3>(slabs, latkit::Parity::all, {2, 1, 0}));
  auto const element = mine.accessor();
  auto const extents = slabs.extents();
  Kokkos::parallel_for(
      "fill", sites.size(), KOKKOS_LAMBDA(std::int64_t site) {
        element(site, 0) = static_cast<double>(latkit::linear_index(sites.point(site), extents));
      });

  latkit::Field<double, 3> const moved("moved", pencils, 1);
  latkit::redistribute(exec, moved, mine);

  std::vector<latkit::Coord<3>> const probes{{0, 0, 0}, {11, 9, 7}};
  auto const plan = latkit::gather_plan(exec, pencils, latkit::Parity::all, probes);  // built once
  Kokkos::View<double**> const values("values", probes.size(), 1);
  auto pending = plan.begin(exec, values, moved);
  bool const same =
      latkit::fingerprint(exec, moved) == latkit::fingerprint(exec, mine);  // overlaps
  pending.wait();

  auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), values);
  if (slabs.comm().is_root()) std::printf("the last site holds %g\n", host(1, 0));
  return same && host(1, 0) == 12 * 10 * 8 - 1;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  int ranks = 1;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool good = false;
  try {
    good = run(ranks);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
