// A program outside the project. It needs each of latkit's dependencies.
#include <latkit/io/npy_field.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/linear.hpp>

namespace consumer {

bool survives_a_file(std::string const& path) {
  Kokkos::DefaultExecutionSpace const exec;
  latkit::Lattice<2> const lattice(MPI_COMM_WORLD, {32, 32});
  latkit::Field<double, 2> const saved("saved", lattice, 1);
  latkit::Field<double, 2> const loaded("loaded", lattice, 1);
  latkit::set_gaussian(exec, saved, 1);
  latkit::io::save_npy(exec, path, saved);
  latkit::io::load_npy(exec, path, loaded);
  return latkit::norm2(exec, saved) > 0 &&
         latkit::inner_product(exec, loaded, saved) == latkit::norm2(exec, loaded) &&
         latkit::norm2(exec, loaded) == latkit::norm2(exec, saved);
}

}  // namespace consumer

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  bool const good = argc == 2 && consumer::survives_a_file(argv[1]);
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
