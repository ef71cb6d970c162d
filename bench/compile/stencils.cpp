// A consumer with a halo and two stencils on 6 axes, whose compile time at -O3 is measured.
#include <latkit/lattice/reductions.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/stencil/stencil.hpp>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  bool good = false;
  {
    using Distribution = latkit::Field<Kokkos::complex<double>, 6>;
    Kokkos::DefaultExecutionSpace const exec;
    latkit::Lattice<6> const lattice(MPI_COMM_WORLD, {16, 4, 4, 4, 2, 2});

    // GENE's 13 points in z and v, with a field of coefficients, and 5 points in x with constants.
    std::array<latkit::Coord<6>, 13> diamond;
    std::size_t points = 0;
    for (int v = -2; v <= 2; ++v) {
      for (int z = std::abs(v) - 2; z <= 2 - std::abs(v); ++z) diamond[points++] = {0, 0, z, v};
    }
    latkit::Field<double, 5> const c("c", lattice.sub_lattice<5>({0, 2, 3, 4, 5}), 13);
    Kokkos::deep_copy(c.view(), 1.0);
    latkit::Stencil<double, 6, 13> const zv(diamond, c, {0, 2, 3, 4, 5});
    latkit::Stencil<double, 6> const smooth(latkit::offsets_along<6>(0, {-2, -1, 0, 1, 2}),
                                            {1, 4, 6, 4, 1});

    Distribution const ones("ones", lattice, 1);
    Kokkos::deep_copy(ones.view(), 1.0);
    Distribution const f("f", lattice, 1, latkit::Parity::all, zv.reach() + smooth.reach());
    latkit::Stencil<double, 6>({latkit::Coord<6>{}}, {1.0}).apply(exec, f, ones);
    latkit::exchange_halo(exec, f);
    Distribution const r("r", lattice, 1);
    zv.apply(exec, r, f);
    smooth.apply(exec, r, f, {.update = latkit::Update::accumulate});
    good = latkit::norm2(exec, r) == (13 + 16) * (13 + 16) * static_cast<double>(lattice.volume());
  }
  Kokkos::finalize();
  MPI_Finalize();
  return good ? 0 : 1;
}
