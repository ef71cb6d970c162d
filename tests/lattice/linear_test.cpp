#include <latkit/lattice/fingerprint.hpp>
#include <latkit/lattice/linear.hpp>

#include "support/fields.hpp"

namespace latkit::test {

TEST_SUITE_BEGIN("lattice");

TEST_CASE("a norm counts the elements beyond the last wide load") {
  Lattice<1> const lattice(MPI_COMM_WORLD, {1001});
  Field<float, 1> const field("field", lattice, 3);
  assign(field, [](Coord<1> const& point, int) { return static_cast<float>(point[0]); });
  CHECK(norm2(Exec(), field) == 3.0 * 1000 * 1001 * 2001 / 6);
}

TEST_CASE("axpby and assign equal a plain loop, on any parity, precision and layout") {
  using Wide = Kokkos::complex<double>;
  Random random(11);
  Coord<3> const dims{4, 6, 3};
  for (int round = 0; round < 4; ++round) {
    Lattice<3> const lattice(MPI_COMM_WORLD, dims, random_boxes(random, dims, {1, 1, 0}));
    Parity const parity = round % 2 == 0 ? Parity::even : Parity::odd;
    Field<double, 3> const whole("whole", lattice, 2, Parity::all, {1, 0, 2});
    auto const half = lane_field<float>(lattice, 2, parity);
    Field<Wide, 3> const sum("sum", lattice, 2, parity);
    assign_labels(whole);
    latkit::assign(Exec(), half, whole);
    CHECK(has_labels(half));
    latkit::assign(Exec(), sum, half);
    axpby(Exec(), sum, {0, 2}, sum, -3, half);
    CHECK(count_differences(
              sum, [](Coord<3> const& at, int c) { return label(at, c) * Wide(-3, 2); }) == 0);
    axpby(Exec(), half, 1, half, 1, half);
    latkit::assign(Exec(), whole, half);
    CHECK(count_differences(whole, [&](Coord<3> const& at, int c) {
            return label(at, c) * ((at[0] + at[1]) % 2 == round % 2 ? 2 : 1);
          }) == 0);

    Field<double, 3> const other("other", lattice, 2, round % 2 == 0 ? Parity::odd : Parity::even);
    check_error(ErrorKind::usage, {"assign"}, [&] { latkit::assign(Exec(), other, half); });
    check_error(ErrorKind::usage, {"axpby"}, [&] { axpby(Exec(), other, 1, other, 1, whole); });
  }
}

TEST_CASE("Gaussian fields have unit variance, and do not depend on the boxes") {
  Coord<2> const dims{100, 100};
  Random random(12);
  Field<double, 2> const real("real", {MPI_COMM_WORLD, dims}, 4);
  Field<double, 2> const second("second", real.lattice(), 4);
  Field<double, 2> const moved("moved", {MPI_COMM_WORLD, dims, random_boxes(random, dims, {})}, 4);
  Field<Complex, 2> const complex("complex", real.lattice(), 4);
  set_gaussian(Exec(), real, 1);
  set_gaussian(Exec(), moved, 1);
  set_gaussian(Exec(), second, 2);
  set_gaussian(Exec(), complex, 3);
  CHECK(fingerprint(real) == fingerprint(moved));
  // About four standard deviations of 40000 numbers.
  CHECK(std::abs(norm2(Exec(), real) / 40000 - 1) < 0.03);
  CHECK(std::abs(norm2(Exec(), complex) / 40000 - 1) < 0.02);
  CHECK(std::abs(inner_product(Exec(), real, second) / 40000) < 0.02);
}

TEST_SUITE_END();

}  // namespace latkit::test
