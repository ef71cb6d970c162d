// Objects that outlive Kokkos and MPI, and one rank that throws in the middle of a replay.
// usage: lifetime FOLDER [throw]
#include <cstdio>
#include <latkit/io/fields/upkeep.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/selection.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/plan/redistribute.hpp>
#include <latkit/stencil/tuner.hpp>
#include <optional>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize();
  std::optional<latkit::Lattice<2>> survivor;
  std::optional<latkit::Selection<2>> selection;
  std::string const folder = argv[1];
  std::optional<latkit::Tuner> tuner;
  std::optional<latkit::io::FieldReader<>> reader;
  // One goes after Kokkos, one is closed after MPI, and one goes after MPI.
  std::array<std::optional<latkit::io::FieldWriter<>>, 3> writers;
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
    tuner.emplace(exec, MPI_COMM_WORLD);
    latkit::Lattice<4> const space(MPI_COMM_WORLD, {4, 4, 4, 4});
    latkit::Field<double, 4> const field("field", space, 1);
    for (int i = 0; i < 3; ++i) {
      writers[i].emplace(
          MPI_COMM_WORLD, folder + "/" + std::to_string(i),
          latkit::io::FieldWriterOptions{.layout = {{2, 1, 1, 1}}, .asynchronous = i == 2});
      writers[i]->write_selected(exec, "a", field,
                                 latkit::Selection<4>::random_per_slice(space, 3, 1),
                                 {.as_float = true});
      if (i > 0) writers[i]->flush();
    }
    reader.emplace(MPI_COMM_WORLD, folder + "/1").read("a", field, {.as_float = true});
    auto const plan = latkit::redistribution_plan(exec, columns, rows);
    if (argc > 2 && rows.comm().is_root()) {
      auto const never_answered = plan.begin(exec, to, from);
      throw std::runtime_error("rank 0 gives up");
    }
    if (argc > 2) MPI_Barrier(MPI_COMM_WORLD);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 3);
  }
  Kokkos::finalize();
  writers[0].reset();
  MPI_Finalize();
  writers[1]->close();
  return survivor && survivor->plan_cache().size() == 0 && *survivor == selection->lattice() ? 0
                                                                                             : 1;
}
