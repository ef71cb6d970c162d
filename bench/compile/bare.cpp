// The limit of the compile time: minimal.cpp's job, with Kokkos and MPI alone.
#include <mpi.h>

#include <Kokkos_Core.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  double sum = 0;
  {
    Kokkos::View<double**> const ones("ones", 64, 1);
    Kokkos::deep_copy(ones, 1.0);
    Kokkos::parallel_reduce(
        "norm", 64, KOKKOS_LAMBDA(int i, double& part) { part += ones(i, 0) * ones(i, 0); }, sum);
  }
  Kokkos::finalize();
  MPI_Finalize();
  return sum == 64 ? 0 : 1;
}
