// Gauge kernels against plain loops, mathematics and Grid's values.
#include <latkit/gauge/covariant_shift.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/gauge/plaquette.hpp>
#include <latkit/gauge/staple.hpp>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/lattice/reductions.hpp>
#include <nlohmann/json.hpp>

#include "support/events.hpp"
#include "support/links.hpp"
#include "support/sha256.hpp"

namespace latkit::test {
namespace {

using MatrixField = Field<Kokkos::complex<double>, 4>;

template <int N>
PlainMatrix plain_staple(WholeField<N> const& u, Coord<N> const& x, int mu, int size) {
  PlainMatrix sum{size};
  for (int nu = 0; nu < N; ++nu) {
    if (nu == mu) continue;
    Coord<N> const m = unit_step<N>(mu);
    Coord<N> const n = unit_step<N>(nu);
    sum = sum +
          u.matrix(x + m, nu, size) * u.matrix(x + n, mu, size).adjoint() *
              u.matrix(x, nu, size).adjoint() +
          u.matrix(x + m - n, nu, size).adjoint() * u.matrix(x - n, mu, size).adjoint() *
              u.matrix(x - n, nu, size);
  }
  return sum;
}

/// The mean plaquette and link trace.
template <int N>
std::pair<double, double> plain_means(WholeField<N> const& u, int size) {
  double plaquettes = 0;
  double count = 0;
  double traces = 0;
  for (auto const& x : u.points()) {
    for (int mu = 0; mu < N; ++mu) {
      traces += u.matrix(x, mu, size).trace().real();
      for (int nu = 0; nu < mu; ++nu) {
        auto const loop = u.matrix(x, mu, size) * u.matrix(x + unit_step<N>(mu), nu, size) *
                          u.matrix(x + unit_step<N>(nu), mu, size).adjoint() *
                          u.matrix(x, nu, size).adjoint();
        plaquettes += loop.trace().real();
        count += loop.trace() != 0.0;  // one that crosses an open edge is zero
      }
    }
  }
  return {plaquettes / count / size, traces / static_cast<double>(volume(u.extents) * N * size)};
}

template <LinkField U>
void check_against_plain_loops(U const& links, Random& random, double tolerance) {
  constexpr int n = U::axes;
  constexpr int size = U::colours;
  auto const& lattice = links.lattice();
  // Any matrices, so that no error hides behind unitarity.
  set_random_links(Exec(), links, random.bits());
  WholeField<n> const unitary(links);
  assign(links, [&](Coord<n> const& x, int c) {
    return typename U::value_type(Kokkos::complex<double>(unitary(x, c)) +
                                  0.1 * std::sin(label(x, c)));
  });
  WholeField<n> const u(links);
  auto const [mean_plaquette, mean_trace] = plain_means(u, size);
  CHECK(std::abs(plaquette(Exec(), links) - mean_plaquette) < 1e-13);
  CHECK(std::abs(link_trace(Exec(), links) - mean_trace) < 1e-13);

  int const direction = random.between(0, n - 1);
  auto const parity = lattice.is_checkerboarded() ? Parity::odd : Parity::all;
  Field<typename U::value_type, n> const one("one", lattice, size * size, parity);
  U const all("all", lattice);
  U const force("force", lattice, links.ghosts());
  staple(Exec(), one, links, direction);
  staples(Exec(), all, links);
  wilson_force(Exec(), force, links, 2 * size);
  WholeField<n> const got_one(one);
  WholeField<n> const got_all(all);
  WholeField<n> const got_force(force);
  double error = 0;
  for (auto const& x : u.points()) {
    for (int mu = 0; mu < n; ++mu) {
      PlainMatrix const sum = plain_staple(u, x, mu, size);
      error = worse(error, distance(sum.entries, got_all.matrix(x, mu, size).entries));
      if (mu == direction && lattice.global_sites(parity).selects(x)) {
        error = worse(error, distance(sum.entries, got_one.matrix(x, 0, size).entries));
      }
      PlainMatrix const loop = u.matrix(x, mu, size) * sum;
      PlainMatrix part = loop.adjoint();
      for (int i = 0; i < size * size; ++i) {
        part.entries[i] = 0.5 * (loop.entries[i] - part.entries[i]) -
                          Number(0, i % (size + 1) == 0 ? loop.trace().imag() / size : 0);
      }
      error = worse(error, distance(part.entries, got_force.matrix(x, mu, size).entries));
    }
  }
  CHECK(error < tolerance);
}

template <int N>
Lattice<N> random_gauge_lattice(Random& random) {
  Coord<N> extents;
  Coord<N> board;
  for (int axis = 0; axis < N; ++axis) {
    extents[axis] = random.between(axis < 2 ? 2 : 1, 4);
    board[axis] = extents[axis] % 2 == 0;
  }
  auto options = random_boxes(random, extents, board);
  for (int axis = 0; axis < N; ++axis) options.periodic[axis] = random.between(0, 4) > 0;
  return Lattice<N>(MPI_COMM_WORLD, extents, options);
}

/// A file of Grid's, of [mu][site][row][column].
std::vector<Number> grid_array(std::string const& path) {
  std::string const bytes = read_all(path).substr(128);
  std::vector<Number> values(bytes.size() / sizeof(Number));
  std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
  return values;
}

}  // namespace

TEST_SUITE("gauge") {
  TEST_CASE("staples, forces and means equal plain loops for any shape, layout and precision") {
    for (int seed = 0; seed < 12; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      auto const lattice = random_gauge_lattice<4>(random);
      Coord<4> const ghosts{seed % 3 == 0 ? 1 : 0, 0, 0, 0};
      if (seed % 2 == 0) {
        check_against_plain_loops(GaugeField<double>("u", lattice, ghosts), random, 1e-13);
      } else {
        check_against_plain_loops(GaugeField<float>("u", lattice, ghosts), random, 1e-5);
      }
      check_against_plain_loops(
          GaugeField<double, 2, 3, Exec, ComponentMajor>("u", random_gauge_lattice<3>(random)),
          random, 1e-13);
    }
  }

  TEST_CASE("the plaquette is gauge invariant, and the same on every layout") {
    Coord<4> const extents{3, 4, 2, 5};
    GaugeField<> const links("u", Lattice<4>(MPI_COMM_WORLD, extents));
    GaugeField<> const alone("u", Lattice<4>(MPI_COMM_SELF, extents));
    set_unit_links(Exec(), links);
    CHECK(plaquette(Exec(), links) == 1);
    CHECK(link_trace(Exec(), links) == 1);
    set_random_links(Exec(), links, 1);
    WholeField<4> const g(links);
    set_random_links(Exec(), links, 2, 0.4);
    set_random_links(Exec(), alone, 2, 0.4);
    double const before = plaquette(Exec(), links);
    CHECK(before == plaquette(Exec(), alone));
    CHECK(before == plaquette(Exec(), links, {.threads = 32}));
    auto const force_bits = [&](LaunchShape const& launch) {
      GaugeField<> const force("force", links.lattice());
      wilson_force(Exec(), force, links, 6, launch);
      return fingerprint(force);
    };
    CHECK(force_bits({}) == force_bits({.threads = 32}));
    CHECK(link_trace(Exec(), links) > 0.8);
    WholeField<4> const u(links);
    assign(links, [&](Coord<4> const& x, int c) {
      auto const turned =
          g.matrix(x, 0) * u.matrix(x, c / 9) * g.matrix(x + unit_step<4>(c / 9), 0).adjoint();
      return Kokkos::complex<double>(turned.entries[c % 9]);
    });
    CHECK(link_trace(Exec(), links) < 0.1);
    CHECK(std::abs(plaquette(Exec(), links) - before) < 1e-13);
  }

  TEST_CASE("the force is the action's derivative") {
    for (int const periodic : {1, 0}) {
      Lattice<4> const lattice(MPI_COMM_WORLD, {3, 4, 2, 5}, {.periodic = {1, 1, 1, periodic}});
      GaugeField<> const links("u", lattice);
      GaugeField<> const force("f", lattice);
      GaugeField<> const direction("x", lattice);
      set_random_links(Exec(), links, 3, 0.7);
      set_random_momenta(Exec(), direction, 4);
      wilson_force(Exec(), force, links, 5.7);
      double const step = 1e-5;
      evolve_links(Exec(), links, direction, step);
      double const ahead = wilson_action(Exec(), links, 5.7);
      evolve_links(Exec(), links, direction, -2 * step);
      double const slope = (ahead - wilson_action(Exec(), links, 5.7)) / (2 * step);
      CHECK(std::abs(slope) > 1);
      CHECK(std::abs(slope - 2 * inner_product(Exec(), direction, force).real()) < 1e-5);
    }
  }

  TEST_CASE("random and reunitarised links are in SU(3), and momenta have unit variance") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {4, 4, 4, 4});
    GaugeField<> const links("u", lattice);
    auto const defect = [&] {
      WholeField<4> const u(links);
      double error = 0;
      for (auto const& x : u.points()) {
        PlainMatrix const m = u.matrix(x, x[0]);
        Number const t = m.trace();
        Number const determinant =
            (t * t * t - 3.0 * t * (m * m).trace() + 2.0 * (m * m * m).trace()) / 6.0;
        error = worse(error, distance((m * m.adjoint()).entries, {1, 0, 0, 0, 1, 0, 0, 0, 1}));
        error = worse(error, abs(determinant - 1.0));
      }
      return error;
    };
    set_random_links(Exec(), links, 5);
    CHECK(defect() < 1e-13);
    WholeField<4> const before(links);
    assign(links, [&](Coord<4> const& x, int c) {
      return Kokkos::complex<double>(before(x, c) * Number(1.001, 0.001 * (c % 5)));
    });
    CHECK(defect() > 1e-3);
    reunitarize(Exec(), links);
    CHECK(defect() < 1e-14);
    CHECK(distance(WholeField<4>(links).values, before.values) < 0.02);
    set_random_momenta(Exec(), links, 6);
    CHECK(std::abs(2 * norm2(Exec(), links) / (256 * 4 * 8) - 1) < 0.05);
  }

  TEST_CASE("covariant shifts of a five-axis field of one parity equal a plain loop") {
    for (int seed = 0; seed < 16; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      Coord<5> const extents{2, 4, 2, 6, 3};
      Lattice<5> const lattice(MPI_COMM_WORLD, extents,
                               random_boxes<5>(random, extents, {1, 1, 1, 1, 0}));
      GaugeField<> const links("u", lattice.sub_lattice<4>({0, 1, 2, 3}));
      GaugeField<> const copy("u", Lattice<4>(MPI_COMM_WORLD, links.lattice().extents()));
      set_random_links(Exec(), links, seed);
      set_random_links(Exec(), copy, seed);
      Field<Kokkos::complex<double>, 5> const in("in", lattice, 12, Parity::odd);
      Field<Kokkos::complex<double>, 5> const out("out", lattice, 12, Parity::even);
      assign(in, [](Coord<5> const& x, int c) { return Kokkos::polar(1.0, label(x, c)); });
      int const mu = seed % 4;
      int const step = seed / 4 % 2 == 0 ? 1 : -1;
      int const stride = seed < 8 ? 1 : 4;
      covariant_shift(Exec(), out, links, in, mu, step, {Boundary::antiperiodic(), stride});
      WholeField<4> const u(copy);
      WholeField<5> const from(in);
      WholeField<5> const to(out);
      double error = 0;
      for (auto const& x : points_of(out)) {
        Coord<4> const site = select_axes(x, Coord<4>{0, 1, 2, 3});
        PlainMatrix const link =
            step > 0 ? u.matrix(site, mu) : u.matrix(site - unit_step<4>(mu), mu).adjoint();
        Coord<5> y = x;
        y[mu] += step;
        double const sign = y[mu] < 0 || y[mu] == extents[mu] ? -1 : 1;
        for (int c = 0; c < 12; ++c) {
          int const row = c / stride % 3;
          Number sum = 0;
          for (int k = 0; k < 3; ++k)
            sum += link.entries[3 * row + k] * from(y, c + (k - row) * stride);
          error = worse(error, abs(sign * sum - to(x, c)));
        }
      }
      CHECK(error < 1e-14);
      check_local_error(ErrorKind::usage, {"no link leads by 2"},
                        [&] { covariant_shift(Exec(), out, links, in, mu, 2); });
      check_local_error(ErrorKind::usage, {"stride of 3"},
                        [&] { covariant_shift(Exec(), out, links, in, mu, 1, {{}, 3}); });
    }
  }

  TEST_CASE("repeats allocate and upload nothing, and their kernels do not depend on extents") {
    for (int const size : {2, 5}) {
      Lattice<4> const lattice(MPI_COMM_WORLD, {size, size, size, size * world_size()},
                               {.ranks = {1, 1, 1, 0}});
      GaugeField<> const links("u", lattice);
      GaugeField<> const out("out", lattice);
      auto const work = [&] {
        staples(Exec(), out, links);
        wilson_force(Exec(), out, links, 6);
        plaquette(Exec(), links);
      };
      MatrixField const one("one", lattice, 9);
      CHECK(!observe(work).allocations.empty());
      Events const events = observe([&] {
        work();
        staple(Exec(), one, links, 2);
      });
      CHECK(events.allocations.empty());
      CHECK(events.copies == staging_copies(4));
      // On a CPU, the one face that the plaquette needs travels without packing or unpacking.
      std::size_t const with_messages = detail::CpuForms<Exec> ? 10 : 12;
      CHECK(events.kernels.size() == (world_size() == 1 ? 4 : with_messages));
      for (auto const& name : events.kernels) CHECK(name.starts_with("latkit::"));
    }
  }

  TEST_CASE("wrong gauge calls fail on all ranks") {
    auto const usage = ErrorKind::usage;
    Lattice<4> const lattice(MPI_COMM_WORLD, {2, 2, 2, 2}, {.ranks = {1, 1, 1, 0}});
    GaugeField<> const links("u", lattice);
    MatrixField const one("one", lattice, 9);
    check_error(usage, {"aliases"}, [&] { wilson_force(Exec(), links, links, 6); });
    check_error(usage, {"no direction 4"}, [&] { staple(Exec(), one, links, 4); });
    check_error(usage, {"no direction -1"}, [&] { links.link(-1); });
    check_error(usage, {"needs 36 components"}, [&] { staples(Exec(), one, links); });
    check_error(usage, {"links need 36 components"}, [&] { as_links(one); });
    if (links.sites() > 0) CHECK(detail::fields_overlap(links.link(2), links));
    CHECK(!detail::fields_overlap(links.link(2), links.link(3)));
  }
}

TEST_SUITE("gauge-fixtures") {
  TEST_CASE("staples, shifts and means equal Grid's") {
    std::string const folder = fixture_folder("gauge");
    if (folder.empty()) return;
    auto const expected = nlohmann::json::parse(read_all(folder + "/expected.json"));
    auto const values = grid_array(folder + "/links.npy");
    auto const sums = grid_array(folder + "/staples.npy");
    for (int split = 0; split < 4; ++split) {
      LatticeOptions<4> options{.ranks = {1, 1, 1, 1}};
      options.ranks[split] = 0;
      Lattice<4> const lattice(MPI_COMM_WORLD, {4, 4, 4, 8}, options);
      GaugeField<> const links("u", lattice);
      assign(links, [&](Coord<4> const& x, int c) {
        return Kokkos::complex<double>(
            values[(c / 9 * 512 + linear_index(x, lattice.extents())) * 9 + c % 9]);
      });
      CHECK(std::abs(plaquette(Exec(), links) - expected["plaquette"].get<double>()) < 1e-13);
      CHECK(std::abs(link_trace(Exec(), links) - expected["link_trace"].get<double>()) < 1e-13);
      MatrixField const out("out", lattice, 9);
      for (int mu = 0; mu < 4; ++mu) {
        staple(Exec(), out, links, mu);
        CHECK(distance(WholeField<4>(out).values,
                       {sums.begin() + mu * 4608, sums.begin() + (mu + 1) * 4608}) < 1e-13);
      }
      for (auto const& shift : expected["shifts"]) {
        cshift(Exec(), out, links.link(shift["link"]), shift["dim"], shift["by"]);
        auto const shifted = WholeField<4>(out).values;
        CHECK(sha256(std::as_bytes(std::span(shifted))) == shift["sha256"].get<std::string>());
      }
    }
  }
}

}  // namespace latkit::test
