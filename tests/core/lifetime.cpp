// Objects that outlive Kokkos and MPI, and one rank that throws in the middle of a replay.
#include <cstdio>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/selection.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/plan/redistribute.hpp>
#include <optional>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize();
  std::optional<latkit::Lattice<2>> survivor;
  std::optional<latkit::Selection<2>> selection;
  try {
    Kokkos::DefaultExecutionSpace const exec;
    latkit::Lattice<2> const rows(MPI_COMM_WORLD, {512, 512}, {.ranks = {1, 0}});
    latkit::Lattice<2> const columns(MPI_COMM_WORLD, {512, 512}, {.ranks = {0, 1}});
    latkit::Field<double, 2> const from("from", rows, 1);
    latkit::Field<double, 2> const to("to", columns, 1);
    latkit::redistribute(exec, to, from);
    latkit::cached_halo_plan(exec, from);
    survivor = rows;
    selection = latkit::Selection<2>::random_per_slice(rows, 1, 1);
    selection->sites_on(exec);
    auto const plan = latkit::redistribution_plan(exec, columns, rows);
    if (argc > 1 && rows.comm().is_root()) {
      auto const never_answered = plan.begin(exec, to, from);
      throw std::runtime_error("rank 0 gives up");
    }
    if (argc > 1) MPI_Barrier(MPI_COMM_WORLD);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
  Kokkos::finalize();
  MPI_Finalize();
  return survivor && survivor->plan_cache().size() == 0 ? 0 : 1;
}
