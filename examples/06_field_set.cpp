// Appends fields to a set as a job would that may be killed and restarted, then reads one back.
//
// usage: 06_field_set FOLDER
#include <iostream>
#include <latkit/latkit.hpp>

namespace {

using Propagator = latkit::Field<Kokkos::complex<double>, 4>;

/// Does what is not in the set yet, up to `last`.
void run_job(std::string const& path, latkit::Selection<4> const& sinks, int last) {
  Kokkos::DefaultExecutionSpace const exec;
  Propagator const propagator("propagator", sinks.lattice(), 12);
  latkit::io::FieldWriter writer(MPI_COMM_WORLD, path, {.layout = {{1, 1, 2, 2}}, .append = true});
  for (int source = 0; source <= last; ++source) {
    std::string const name = "source=" + std::to_string(source);
    if (writer.contains(name)) continue;
    Kokkos::deep_copy(exec, propagator.view(), source);  // in place of a solve
    writer.write_selected(exec, name, propagator, sinks, {.as_float = true});
    writer.flush();
  }
  writer.close();
}

bool write_and_read(std::string const& path) {
  Kokkos::DefaultExecutionSpace const exec;
  latkit::Lattice<4> const lattice(MPI_COMM_WORLD, {8, 8, 8, 16});
  auto const sinks = latkit::Selection<4>::random_per_slice(lattice, 32, /*seed=*/1);
  run_job(path, sinks, 2);
  run_job(path, sinks, 4);

  latkit::io::FieldReader reader(MPI_COMM_WORLD, path);
  Propagator const whole("whole", lattice, 12);
  reader.read(exec, "source=3", whole, {.as_float = true});  // zero where nothing is stored
  double const norm2 = latkit::norm2(exec, whole);
  if (lattice.comm().is_root()) {
    std::cout << reader.list().size() << " fields; source=3 has the squared norm " << norm2 << "\n";
  }
  return reader.list().size() == 5 && norm2 == 9.0 * 12 * 32 * 16;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  bool good = false;
  try {
    if (argc != 2) throw std::invalid_argument("usage: 06_field_set FOLDER");
    good = write_and_read(argv[1]);
  } catch (std::exception const& error) {
    std::cerr << error.what() << "\n";
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
