// Uses each public name of release 0.1.0 as a program of that time could. Most uses are not
// evaluated, so they build no kernels: they hold the arguments and the exact return types, and the
// other tests hold the behaviour. Members that take or return a `detail` type are left out.
//
// If these files stop compiling, so do users' programs: mend the library, not them.
#include "cevec.hpp"
#include "codec.hpp"
#include "core.hpp"
#include "eigen.hpp"
#include "field_sets.hpp"
#include "files.hpp"
#include "gauge.hpp"
#include "lattice.hpp"
#include "plan.hpp"
#include "stencil.hpp"
#include "storage.hpp"

namespace released {
namespace {

/// Checkerboarded, so that a default parity other than `all` shows.
Lattice4 small_lattice() { return {MPI_COMM_WORLD, {4, 4, 4, 8}, {.checkerboard = {1, 1, 1, 1}}}; }

TEST_SUITE("released") {
  // headers.txt has the default arguments of functions that run kernels or plans.
  TEST_CASE("default arguments of core") {
    std::array<std::byte, 3> const bytes{};
    CHECK(latkit::xxh3(bytes) == latkit::xxh3(bytes, 0));
    latkit::Communicator const comm(MPI_COMM_WORLD);
    int root = comm.rank();
    comm.broadcast(root);
    CHECK(root == 0);
  }

  TEST_CASE("default arguments of lattices and fields") {
    Lattice4 const lattice = small_lattice();
    Scalars const field("field", lattice, 1);
    CHECK(lattice.sites_in(lattice.local_box()).parity() == latkit::Parity::all);
    CHECK(lattice.local_sites().parity() == latkit::Parity::all);
    CHECK(lattice.global_sites().parity() == latkit::Parity::all);
    CHECK(field.parity() == latkit::Parity::all);
    CHECK(field.ghosts() == Coord4{});
    CHECK(latkit::wrap(lattice, field.view()).parity() == latkit::Parity::all);
    CHECK(Selection4::random_per_slice(lattice, 2, 7) ==
          Selection4::random_per_slice(lattice, 2, 7, 3));
    CHECK(Gauge("links", lattice).ghosts() == Coord4{});
    latkit::BlockGrid<4> const grid(lattice, {2, 2, 2, 2});
    CHECK(latkit::BlockBasis<Complex, 4>("basis", grid, 2, 1).parity() == latkit::Parity::all);
  }

  TEST_CASE("default arguments of shifts") {
    CHECK(latkit::Boundary::periodic().phase() == DoubleComplex(1.0));
    CHECK(Shifter(Exec(), small_lattice(), 0, 1).output_parity() == latkit::Parity::all);
  }

  TEST_CASE("default arguments of windows") {
    using HostWindow = latkit::Window<double, 4, Kokkos::HostSpace>;
    Lattice4 const lattice = small_lattice();
    std::vector<double> values(2 * lattice.volume());
    std::array<int64_t, 4> const strides{1, 4, 16, 64};
    HostWindow const single(lattice, values.data(), strides);
    CHECK(single.components() == 1);
    CHECK(single.ghosts() == Coord4{});
    HostWindow const pair(lattice, values.data(), strides, 2, lattice.volume());
    CHECK(pair.component(0).components() == 1);
    CHECK(&pair(lattice.local_box().origin) == values.data());
  }
}

}  // namespace
}  // namespace released
