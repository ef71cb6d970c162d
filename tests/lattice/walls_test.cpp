// Gamma matrices against their algebra, and domain walls against plain loops.
#include <latkit/lattice/gamma.hpp>
#include <latkit/lattice/spin.hpp>
#include <latkit/lattice/walls.hpp>

#include "support/algebra.hpp"

namespace latkit::test {
namespace {

constexpr std::array<GammaBasis, 4> every_gamma_basis{GammaBasis::degrand_rossi, GammaBasis::ukqcd,
                                                      GammaBasis::qlattice, GammaBasis::openqcd};

/// One component of `matrix` times the spinor whose components `spinor` gives.
Z spin_component(SpinMatrix const& matrix, int component, int colours,
                 std::function<Z(int)> const& spinor) {
  Z sum;
  for (int b = 0; b < 4; ++b)
    sum += matrix.entries[component / colours][b] * spinor(b * colours + component % colours);
  return sum;
}

/// Exact in a float, also after a projection.
Z wall_value(Coord<4> const& point, int s, int component) {
  return {point[0] + 4.0 * point[1] + 16.0 * component, point[2] + 4.0 * point[3] - 32.0 * s};
}

void check_walls(int seed) {
  CAPTURE(seed);
  Random random(seed);
  bool const s_first = seed % 2 == 1;
  int const fifth = s_first ? 0 : 4;
  int const last = seed % 7 == 0 ? 0 : 3;
  Coord<4> const axes = s_first ? Coord<4>{1, 2, 3, 4} : Coord<4>{0, 1, 2, 3};
  Coord<5> const extents =
      s_first ? Coord<5>{last + 1, 4, 2, 2, 4} : Coord<5>{4, 2, 2, 4, last + 1};
  Coord<5> board = Coord<5>::filled(1);
  board[fifth] = 0;
  auto boxes = random_boxes(random, extents, board);
  if (seed % 5 < 2 && last > 0) {
    boxes = {.checkerboard = board, .ranks = Coord<5>::filled(1)};
    boxes.ranks[fifth] = world_size();
  }
  Lattice<5> const lattice(MPI_COMM_WORLD, extents, boxes);
  auto const parity = static_cast<Parity>(random.between(0, 2));
  int const colours = random.between(1, 3);
  Field<Complex, 5> const bulk("bulk", lattice, 4 * colours, seed % 3 == 0 ? Parity::all : parity);
  Field<Kokkos::complex<double>, 4> const wall("wall", wall_lattice(lattice), 4 * colours,
                                               seed % 3 == 1 ? Parity::all : parity);
  WallOptions const options{every_gamma_basis[random.between(0, 3)], random.between(0, 1) == 1};
  SpinMatrix const gamma5 =
      (options.swap_chiralities ? -1.0 : 1.0) * gamma_matrix("5", options.basis);
  SpinMatrix const plus = 0.5 * (gamma_matrix("1") + gamma5);
  SpinMatrix const minus = 0.5 * (gamma_matrix("1") - gamma5);
  auto const has = [](Parity held, Coord<4> const& x) {
    return held == Parity::all || (x[0] + x[1] + x[2] + x[3]) % 2 == static_cast<int>(held);
  };
  auto const projected = [&](SpinMatrix const& projector, Coord<4> const& x, int s, int c) {
    return spin_component(projector, c, colours, [&](int b) { return wall_value(x, s, b); });
  };
  auto const in_bulk = [&](Coord<5> const& point, int c) {
    return Complex(Kokkos::complex<double>(wall_value(select_axes(point, axes), point[fifth], c)));
  };
  auto const on_wall = [&](Coord<4> const& x, int c) { return wall_value(x, 9, c); };

  assign(bulk, in_bulk);
  assign(wall, on_wall);
  to_walls(Exec(), bulk, wall, options);
  CHECK(count_differences(bulk, [&](Coord<5> const& point, int c) {
          Coord<4> const x = select_axes(point, axes);
          if (!has(wall.parity(), x)) return in_bulk(point, c);
          Z sum;
          if (point[fifth] == 0) sum += projected(plus, x, 9, c);
          if (point[fifth] == last) sum += projected(minus, x, 9, c);
          return Complex(Kokkos::complex<double>(sum));
        }) == 0);

  assign(bulk, in_bulk);
  from_walls(Exec(), wall, bulk, options);
  CHECK(count_differences(wall, [&](Coord<4> const& x, int c) {
          if (!has(bulk.parity(), x)) return on_wall(x, c);
          return projected(minus, x, 0, c) + projected(plus, x, last, c);
        }) == 0);
}

TEST_SUITE("walls") {
  TEST_CASE("the gamma matrices of each basis anticommute, and their product is gamma_5") {
    for (GammaBasis const basis : every_gamma_basis) {
      auto const gamma = [basis](char letter) { return gamma_matrix({&letter, 1}, basis); };
      for (char const a : std::string("xyzt5")) {
        for (char const b : std::string("xyzt5")) {
          CHECK(gamma(a) * gamma(b) + gamma(b) * gamma(a) == (a == b ? 2.0 : 0.0) * gamma('1'));
        }
      }
      CHECK(gamma('x') * gamma('y') * gamma('z') * gamma('t') == gamma('5'));
      CHECK(gamma_matrix("T5", basis) == gamma('t') * gamma('5'));
    }
    CHECK(gamma_matrix("x").entries[0][3] == Z(0, 1));
    CHECK(gamma_matrix("y").entries[0][3] == Z(-1));
    CHECK(gamma_matrix("z").entries[0][2] == Z(0, 1));
    CHECK(gamma_matrix("5").entries[0][0] == Z(1));
    CHECK(gamma_matrix("t", GammaBasis::ukqcd).entries[3][3] == Z(-1));
    CHECK(gamma_matrix("y", GammaBasis::ukqcd) == -1.0 * gamma_matrix("y"));
    CHECK(gamma_matrix("z", GammaBasis::qlattice) == -1.0 * gamma_matrix("z"));
    CHECK(gamma_matrix("t", GammaBasis::openqcd) == -1.0 * gamma_matrix("t"));
    for (char const* const name : {"", "g5", "x y"}) {
      check_local_error(ErrorKind::usage, {"names no gamma matrix"}, [&] { gamma_matrix(name); });
    }
  }

  TEST_CASE("sources and solutions meet their walls, on any parity and boxes") {
    for (int seed = 0; seed < 42; ++seed) check_walls(seed);
  }

  TEST_CASE("fields that do not fit each other are refused") {
    Lattice<5> const lattice(MPI_COMM_WORLD, {2, 2, 2, 8, 2}, {.checkerboard = {1, 1, 1, 1, 0}});
    Lattice<4> const four = wall_lattice(lattice);
    Field<Complex, 5> const bulk("bulk", lattice, 12, Parity::odd);
    using Wall = Field<Kokkos::complex<double>, 4>;
    auto const refused = [&](std::string const& part, Wall const& wall,
                             WallOptions const& options) {
      check_error(ErrorKind::usage, {"to_walls", part},
                  [&] { to_walls(Exec(), bulk, wall, options); });
      check_error(ErrorKind::usage, {"from_walls", part},
                  [&] { from_walls(Exec(), wall, bulk, options); });
    };
    refused("the same parity", {"even", four, 12, Parity::even}, {});
    refused("the same 4 spins", {"short", four, 4}, {});
    refused("as wall_lattice gives", {"other", Lattice<4>(MPI_COMM_WORLD, {2, 2, 8, 2}), 12}, {});
    refused("is 0 or 4, not 2", {"good", four, 12}, {.fifth_axis = 2});
  }
}

}  // namespace
}  // namespace latkit::test
