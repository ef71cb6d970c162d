// Extremes and sums against plain loops over the whole lattice, and against exact results.
#include <bit>
#include <latkit/lattice/reductions.hpp>
#include <latkit/stencil/weighted_sum.hpp>

#include "support/fields.hpp"

namespace latkit::test {
namespace {

using Amplitude = Kokkos::complex<double>;

/// Of either sign, and of sizes from 2^-20 to 2^20.
double scattered_number(Coord<3> const& point, int component, int salt) {
  std::uint64_t const bits = detail::digest(point, component, salt);
  return std::ldexp(static_cast<double>(bits >> 11) * 0x1p-52 - 1,
                    static_cast<int>(bits % 41) - 20);
}

bool have_same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

}  // namespace

TEST_SUITE("reductions") {
  TEST_CASE("reductions equal plain loops, and reproducible ones have the bits of one rank") {
    for (int seed = 0; seed < 24; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      Coord<3> const board{1, 0, 0};
      Coord<3> const extents{2 * random.between(1, 9), random.between(1, 9), random.between(1, 9)};
      auto const parity = static_cast<Parity>(seed % 3);
      int const components = random.between(1, 3);
      Lattice<3> const shared(MPI_COMM_WORLD, extents, random_boxes(random, extents, board));
      Lattice<3> const whole(MPI_COMM_SELF, extents, {.checkerboard = board});
      auto const real = [&](Coord<3> const& point, int c) {
        return scattered_number(point, c, seed);
      };
      auto const complex = [&](Coord<3> const& point, int c) {
        return Amplitude(real(point, c + 5), real(point, c + 9));
      };
      Field<double, 3> const x("x", shared, components, parity, {1, 2, 0});
      Field<Amplitude, 3> const z("z", shared, components, parity);
      Field<double, 3> const whole_x("x", whole, components, parity);
      Field<Amplitude, 3> const whole_z("z", whole, components, parity);
      Kokkos::deep_copy(x.view(), 1e30);
      for (auto const& field : {x, whole_x}) assign(field, real);
      for (auto const& field : {z, whole_z}) assign(field, complex);

      double low = 1e300;
      double high = -1e300;
      double modulus = 0;
      std::complex<long double> total;
      std::complex<long double> product;
      for (auto const& point : points_of(whole_x)) {
        for (int c = 0; c < components; ++c) {
          std::complex<long double> const value(complex(point, c).real(), complex(point, c).imag());
          low = std::min(low, real(point, c));
          high = std::max(high, real(point, c));
          modulus = std::max(modulus, static_cast<double>(std::abs(value)));
          total += value;
          product += std::conj(value) * static_cast<long double>(real(point, c));
        }
      }
      CHECK(minimum(Exec(), x) == low);
      CHECK(maximum(Exec(), x) == high);
      CHECK(largest_magnitude(Exec(), x) == std::max(-low, high));
      CHECK(std::abs(largest_magnitude(Exec(), z) - modulus) <= 0x1p-51 * modulus);
      auto const distance = [](Amplitude const& a, std::complex<long double> const& b) {
        return static_cast<double>(std::abs(std::complex<long double>(a.real(), a.imag()) - b));
      };
      for (bool const reproducible : {false, true}) {
        CHECK(distance(sum(Exec(), z, {reproducible}), total) < 1e-13 * modulus);
        CHECK(distance(inner_product(Exec(), z, x, {reproducible}), product) <
              1e-13 * modulus * std::max(-low, high));
      }
      SumOptions const same{.reproducible = true};
      CHECK(have_same_bits(sum(Exec(), x, same), sum(Exec(), whole_x, same)));
      CHECK(sum(Exec(), z, same) == sum(Exec(), whole_z, same));
      CHECK(inner_product(Exec(), z, x, same) == inner_product(Exec(), whole_z, whole_x, same));
      CHECK(have_same_bits(norm(Exec(), z, same), norm(Exec(), whole_z, same)));
      CHECK(norm2(Exec(), z, same) == doctest::Approx(norm2(Exec(), z)).epsilon(1e-13));

      // Each component of x weighs each of z.
      Coord<1> const kept{seed / 3 % 3};
      Field<Amplitude, 1> const moments("moments", shared.sub_lattice(kept),
                                        components * components);
      Field<Amplitude, 1> const whole_moments("moments", whole.sub_lattice(kept),
                                              components * components);
      weighted_sum(Exec(), moments, z, kept, x, same);
      weighted_sum(Exec(), whole_moments, whole_z, kept, whole_x, same);
      auto const found = on_host(whole_moments.view());
      CHECK(count_differences(moments,
                              [&](Coord<1> const& at, int c) { return found(at[0], c); }) == 0);
      for (int slot = 0; slot < std::ssize(found); ++slot) {
        int const at = slot % found.extent_int(0);
        int const c = slot / found.extent_int(0);
        Amplitude moment;
        for (auto const& point : points_of(whole_x)) {
          if (point[kept[0]] == at)
            moment += real(point, c / components) * complex(point, c % components);
        }
        CHECK(Kokkos::abs(found(at, c) - moment) < 1e-13 * modulus * std::max(-low, high));
      }
    }
  }

  TEST_CASE("lines longer than a run or a piece lose no term") {
    Lattice<3> const lattice(MPI_COMM_WORLD, {2310, 2, 1}, {.ranks = {1, 0, 1}});
    Field<double, 3> const x("x", lattice, 1, Parity::all, {1, 2, 0});
    Field<double, 1> const total("total", lattice.sub_lattice<1>({2}), 1);
    assign(x, [](Coord<3> const& point, int) { return point[0] + 1; });
    sum_onto(Exec(), total, x, {2}, {.reproducible = true});
    CHECK(on_host(total.view())(0, 0) == 2310 * 2311);
    CHECK(sum(Exec(), x) == 2310 * 2311);
  }

  TEST_CASE("terms that cancel, the ends of a double's range, and NaN") {
    Lattice<3> const lattice(MPI_COMM_WORLD, {3, 1, 1});
    Field<double, 3> const x("x", lattice, 1);
    Field<Amplitude, 3> const z("z", lattice, 1);
    auto const sum_of = [&](std::array<double, 3> const& values) {
      assign(x, [&](Coord<3> const& point, int) { return values[point[0]]; });
      return sum(Exec(), x, {.reproducible = true});
    };
    CHECK(sum_of({1e25, -3, -1e25}) == -3);
    Field<double, 1> const total("total", lattice.sub_lattice<1>({2}), 1);
    sum_onto(Exec(), total, x, {2}, {.reproducible = true});
    sum_onto(Exec(), total, x, {2}, {.reproducible = true}, Update::accumulate);
    CHECK(on_host(total.view())(0, 0) == -6);
    CHECK(sum_of({1.7e308, 1.7e308, -1.7e308}) == 1.7e308);
    CHECK(sum_of({0x1p-1074, 0x1p-1073, 0}) == 0x3p-1074);
    CHECK(sum_of({0, -0.0, 0}) == 0);
    CHECK(have_same_bits(minimum(Exec(), x), -0.0));
    CHECK(std::isnan(sum_of({1, -HUGE_VAL, 1})));
    CHECK(minimum(Exec(), x) == -HUGE_VAL);
    for (double const nan : {std::nan(""), -std::nan("")}) {
      CHECK(std::isnan(sum_of({HUGE_VAL, 1, nan})));
      sum_onto(Exec(), total, x, {2}, {.reproducible = true});
      CHECK(std::isnan(on_host(total.view())(0, 0)));
      CHECK(std::isnan(minimum(Exec(), x)));
      CHECK(std::isnan(maximum(Exec(), x)));
      CHECK(std::isnan(largest_magnitude(Exec(), x)));
    }
    for (double const unit : {0.0, 0x1p-1070, 0x1p-530, 1.0, 0x1p1020, HUGE_VAL}) {
      assign(z, [&](Coord<3> const& point, int) {
        return point[0] == 2 ? Amplitude(3 * unit, -4 * unit) : 0;
      });
      CHECK(largest_magnitude(Exec(), z) == 5 * unit);
    }
  }
}

}  // namespace latkit::test
