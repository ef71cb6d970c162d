// Saves a set of compressed eigenvectors, or loads it on any other number of ranks.
//
//   mpirun -n 2 01_save_and_load save SET
//   mpirun -n 3 01_save_and_load load SET
#include <cstdio>
#include <latkit/latkit.hpp>

using Exec = Kokkos::DefaultExecutionSpace;
using Complex = Kokkos::complex<float>;
using Vectors = std::vector<latkit::Field<Complex, 5>>;

constexpr latkit::Coord<5> dims{8, 8, 12, 16, 8};
constexpr latkit::Coord<5> block{4, 4, 4, 4, 8};
constexpr int nbasis = 30;
constexpr int neig = 100;

// Stands in for a solver: values that depend only on the global site.
Vectors make_vectors(latkit::Lattice<5> const& lattice, latkit::Parity parity, int count,
                     int components) {
  Vectors vectors;
  auto const sites = lattice.local_sites(parity);
  auto const extents = lattice.extents();
  for (int v = 0; v < count; ++v) {
    auto const field = vectors.emplace_back("vector", lattice, components, parity).accessor();
    Kokkos::parallel_for(
        "fill", sites.size(), KOKKOS_LAMBDA(std::int64_t site) {
          auto const global = latkit::linear_index(sites.point(site), extents);
          for (int c = 0; c < components; ++c) {
            field(site, c) =
                Complex(static_cast<float>(global % 97 + v), static_cast<float>(c - global % 5));
          }
        });
  }
  return vectors;
}

void print_rates(char const* what, latkit::Communicator const& comm, latkit::Report const& report) {
  if (!comm.is_root()) return;
  std::printf("%s %.1f MB on %d ranks at %.2f GB/s\n", what,
              1e-6 * static_cast<double>(report.total.bytes), comm.size(),
              report.total.gigabytes_per_second());
  for (auto const phase : latkit::all_phases) {
    if (report.phases[phase].bytes == 0) continue;
    std::printf("  %-10s %6.2f GB/s\n", std::string(to_string(phase)).c_str(),
                report.phases[phase].gigabytes_per_second());
  }
}

bool run(std::string const& mode, std::string const& path) {
  Exec const exec;
  latkit::Lattice<5> const lattice(MPI_COMM_WORLD, dims, {.checkerboard = {1, 1, 1, 1, 0}});
  latkit::BlockGrid<5> const grid(lattice, block);
  Vectors const coarse = make_vectors(grid.coarse(), latkit::Parity::all, neig, nbasis);
  if (mode == "save") {
    Vectors const basis = make_vectors(lattice, latkit::Parity::odd, nbasis, 12);
    std::vector<double> const eigenvalues(neig, 0.25);
    auto const report = latkit::io::save_cevec(exec, path, grid, basis, coarse, eigenvalues,
                                               {.layout = {{1, 1, 1, 4}}, .nsingle = 10});
    print_rates("saved", lattice.comm(), report);
    return true;
  }
  auto const eigen = latkit::io::load_cevec(exec, path, lattice);
  print_rates("loaded and verified", lattice.comm(), eigen.report);
  // 16 bits keep each value to 2.2e-5 of its group's largest.
  double const ratio =
      latkit::norm(exec, eigen.coarse[neig - 1]) / latkit::norm(exec, coarse.back());
  return std::abs(ratio - 1) < 1e-4;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  bool good = false;
  try {
    if (argc != 3) throw std::invalid_argument("usage: 01_save_and_load save|load SET");
    good = run(argv[1], argv[2]);
  } catch (std::exception const& error) {
    std::fprintf(stderr, "%s\n", error.what());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
