// A minimal consumer, whose compile time is measured.
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/reductions.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  double sum = 0;
  {
    latkit::Field<double, 2> const ones("ones", {MPI_COMM_WORLD, {8, 8}}, 1);
    Kokkos::deep_copy(ones.view(), 1.0);
    sum = latkit::norm2(Kokkos::DefaultExecutionSpace(), ones);
  }
  Kokkos::finalize();
  MPI_Finalize();
  return sum == 64 ? 0 : 1;
}
