// Compresses the low modes of a 2-D Laplacian, and uses them to start a solve.
#include <cstdio>
#include <latkit/latkit.hpp>

namespace laplace {

using Exec = Kokkos::DefaultExecutionSpace;
using Vector = latkit::Field<Kokkos::complex<double>, 2>;

constexpr int extent = 48;
constexpr int modes = 49;
constexpr double step = 2 * Kokkos::numbers::pi / extent;

// Mode j is the plane wave with momenta (j % 7 - 3, j / 7 - 3).
void make_mode(Vector const& vector, int j) {
  auto const element = vector.accessor();
  auto const sites = vector.rows();
  int const px = j % 7 - 3;
  int const py = j / 7 - 3;
  Kokkos::parallel_for(
      "mode", sites.size(), KOKKOS_LAMBDA(std::int64_t site) {
        auto const x = sites.point(site);
        element(site, 0) = Kokkos::polar(1.0 / extent, step * (px * x[0] + py * x[1]));
      });
}

double eigenvalue(int j) {
  int const py = j / 7 - 3;
  return 4.01 - 2 * std::cos(step * (j % 7 - 3)) - 2 * std::cos(step * py);
}

bool run() {
  Exec const exec;
  latkit::Lattice<2> const lattice(MPI_COMM_WORLD, {extent, extent});
  latkit::BlockGrid<2> const grid(lattice, {8, 8});
  std::vector<double> eigenvalues(modes);
  for (int j = 0; j < modes; ++j) eigenvalues[j] = eigenvalue(j);

  // The modes are made a batch at a time, so they are never all in memory.
  latkit::VectorSource<Kokkos::complex<double>, 2> source{.count = modes};
  source.read = [](int first, std::span<Vector const> batch) {
    for (Vector const& vector : batch) make_mode(vector, first++);
  };
  auto const options =
      latkit::smallest_basis(exec, grid, source, 0.02, {.kind = latkit::BasisKind::optimal});
  auto const eigen = latkit::compress(exec, grid, source, eigenvalues, options);

  // For a source that is one mode, the solution is that mode over its eigenvalue.
  Vector const b("b", lattice, 1);
  Vector const x("x", lattice, 1);
  make_mode(b, 10);
  latkit::deflate(exec, x, eigen, b);
  double const agreement = latkit::inner_product(exec, b, x).real() * eigenvalues[10];
  if (lattice.comm().is_root()) {
    std::printf(
        "%d basis vectors, largest error %.4f, %.1f times smaller; the guess has %.4f of the "
        "solution\n",
        options.nbasis, eigen.report.max_error(),
        static_cast<double>(eigen.report.original_bytes) /
            static_cast<double>(eigen.report.file_bytes),
        agreement);
  }
  return eigen.report.max_error() <= 0.02 && std::abs(agreement - 1) < 1e-2;
}

}  // namespace laplace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  bool good = false;
  try {
    good = laplace::run();
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
