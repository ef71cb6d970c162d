#include <xxhash.h>

#include <latkit/lattice/block_grid.hpp>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/lattice/reductions.hpp>

#include "support/fields.hpp"

namespace latkit::test {
namespace {

template <int N>
void check_random_indexer(Random& random) {
  Box<N> box;
  Coord<N> board;
  for (int axis = 0; axis < N; ++axis) {
    box.origin[axis] = random.between(-3, 3);
    box.extents[axis] = random.between(1, N > 4 ? 3 : 5);
    board[axis] = random.between(0, 2) > 0;
  }
  auto const parity = static_cast<Parity>(random.between(0, 2));
  SiteIndexer<N> const sites(box, board, parity);
  auto const points = walk(box, board, parity);
  CHECK(sites.size() == std::ssize(points));
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < std::ssize(points); ++i) {
    wrong +=
        sites.index(points[i]) != i || sites.point(i) != points[i] || !sites.selects(points[i]);
  }
  CHECK(wrong == 0);
}

template <int N>
void check_partition(Lattice<N> const& lattice) {
  Communicator const& comm = lattice.comm();
  CHECK(comm.all_reduce(lattice.local_box().volume(), MPI_SUM) == lattice.volume());
  std::int64_t foreign = 0;
  for (auto const& point : walk(lattice.local_box(), {}, Parity::all)) {
    foreign += lattice.decomposition().owner(point) != comm.rank();
  }
  CHECK(foreign == 0);
}

TEST_SUITE("lattice") {
  TEST_CASE("sites are numbered as a plain walk numbers them, on 1 to 6 axes") {
    Random random(2);
    for (int trial = 0; trial < 200; ++trial) {
      check_random_indexer<1>(random);
      check_random_indexer<2>(random);
      check_random_indexer<4>(random);
      check_random_indexer<6>(random);
    }
  }

  TEST_CASE("indices are 64-bit") {
    Lattice<4> const lattice(MPI_COMM_WORLD, {192, 192, 192, 1536}, {.checkerboard = {1, 1, 1, 1}});
    auto const odd = lattice.global_sites(Parity::odd);
    Coord<4> const last{190, 191, 191, 1535};
    CHECK(odd.size() == 5435817984);
    CHECK(odd.index(last) == 5435817983);
    CHECK(odd.point(5435817983) == last);
    check_error(ErrorKind::usage, {"2^60"},
                [] { Lattice<3>(MPI_COMM_WORLD, {1 << 29, 1 << 29, 8}); });
  }

  TEST_CASE("boxes partition the lattice, however uneven") {
    Random random(3);
    check_partition(Lattice<1>(MPI_COMM_WORLD, {2}));
    check_partition(Lattice<6>(MPI_COMM_WORLD, {3, 1, 2, 5, 1, 2}));
    for (int trial = 0; trial < 20; ++trial) {
      check_partition(
          Lattice<3>(MPI_COMM_WORLD, {4, 7, 3}, random_boxes<3>(random, {4, 7, 3}, {})));
    }
    Lattice<2> const coarse(MPI_COMM_WORLD, {8, 20}, {.ranks = {1, 0}, .granularity = {1, 4}});
    CHECK(coarse.local_box().origin[1] % 4 == 0);
    CHECK(coarse.local_box().extents[1] ==
          (5 / world_size() + (world_rank() < 5 % world_size())) * 4);
  }

  TEST_CASE("the automatic grid balances, and leaves a fifth axis whole") {
    LatticeOptions<5> const options{.checkerboard = {1, 1, 1, 1, 0}};
    auto const boxes = detail::decompose<5>({48, 48, 48, 96, 12}, options, 4096);
    CHECK(boxes.box(0).volume() == 48L * 48 * 48 * 96 * 12 / 4096);
    CHECK(detail::decompose<5>({16, 16, 16, 16, 12}, options, 3).rank_grid() ==
          Coord<5>{1, 1, 1, 3, 1});
  }

  TEST_CASE("a Cartesian communicator gives its own grid and order") {
    std::array<int, 2> grid{};
    std::array<int, 2> position{};
    std::array<int, 2> periods{0, 1};
    MPI_Dims_create(world_size(), 2, grid.data());
    MPI_Comm cartesian = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, grid.data(), periods.data(), 0, &cartesian);
    MPI_Cart_coords(cartesian, world_rank(), 2, position.data());
    auto const lattice = Lattice<3>::from_cartesian(cartesian, {5, 12, 24}, {}, {1, 2});
    MPI_Comm_free(&cartesian);
    CHECK(lattice.local_box().origin ==
          Coord<3>{0, 12 / grid[0] * position[0], 24 / grid[1] * position[1]});
    CHECK(lattice.periodic() == Coord<3>{1, 0, 1});
    check_partition(lattice);
    check_error(ErrorKind::usage, {"not Cartesian"},
                [] { Lattice<1>::from_cartesian(MPI_COMM_WORLD, {4}); });
  }

  TEST_CASE("a sub-lattice keeps the boxes, and counts each site once") {
    Random random(4);
    for (int trial = 0; trial < 10; ++trial) {
      Lattice<3> const lattice(MPI_COMM_WORLD, {4, 6, 5},
                               random_boxes<3>(random, {4, 6, 5}, {1, 1, 0}));
      auto const sub = lattice.sub_lattice<2>({1, 0});
      CHECK(sub.local_box().origin == select_axes(lattice.local_box().origin, Coord<2>{1, 0}));
      CHECK(sub.local_box().extents == select_axes(lattice.local_box().extents, Coord<2>{1, 0}));
      check_partition(sub);
    }
  }

  TEST_CASE("wrong lattices are refused on all ranks") {
    auto const refused = [](std::string const& part, Coord<2> extents,
                            LatticeOptions<2> const& options) {
      check_error(ErrorKind::usage, {part}, [&] { Lattice<2>(MPI_COMM_WORLD, extents, options); });
    };
    refused("odd extent", {4, 3}, {.checkerboard = {1, 1}});
    refused("extents must", {4, 0}, {});
    refused("does not fit", {4, 4}, {.ranks = {5, 1}});
    refused("does not fit", {4, 4}, {.ranks = {-1, 0}});
    refused("granularity", {4, 4}, {.granularity = {3, 1}});
    refused("cuts", {4, 4}, {.cuts = {{{0, 5}, {}}}});
    if (world_size() > 1) refused("disagree", {4, 4 + world_rank()}, {});
    Lattice<1> const plain(MPI_COMM_WORLD, {4});
    check_error(ErrorKind::usage, {"no checkerboard"},
                [&] { Field<int, 1>("f", plain, 1, Parity::odd); });
    check_error(ErrorKind::usage, {"ghost"},
                [&] { Field<int, 1>("f", plain, 1, Parity::all, {-1}); });
    check_local_error(ErrorKind::usage, {"9 rows"},
                      [&] { wrap(plain, Kokkos::View<int**>("v", 9, 1)); });
  }

  TEST_CASE("a block grid cuts no block, with odd coarse extents and extents of 1") {
    Random random(5);
    for (int trial = 0; trial < 10; ++trial) {
      Lattice<3> const fine(MPI_COMM_WORLD, {6, 10, 3},
                            random_boxes<3>(random, {6, 10, 3}, {1, 1, 0}));
      BlockGrid<3> const grid(fine, {2, 2, 3});
      CHECK(grid.coarse().extents() == Coord<3>{3, 5, 1});
      CHECK(grid.aligned().local_box().extents == grid.coarse().local_box().extents * grid.block());
      CHECK(grid.aligned().local_box().origin == grid.coarse().local_box().origin * grid.block());
      CHECK((grid.aligned() == fine) == !grid.cuts_blocks());
      CHECK(grid.sites_per_block(Parity::odd) == 6);
      check_partition(grid.coarse());
      check_error(ErrorKind::usage, {"do not divide"}, [&] { BlockGrid<3>(fine, {4, 2, 3}); });
      check_error(ErrorKind::usage, {"even"},
                  [&] { BlockGrid<3>(fine, {3, 5, 1}).sites_per_block(Parity::odd); });
    }
  }

  TEST_CASE("ghosts and site maps put each site in its own row") {
    Lattice<2> const lattice(MPI_COMM_WORLD, {6, 4}, {.checkerboard = {1, 1}, .ranks = {0, 1}});
    Box<2> const& box = lattice.local_box();
    Field<double, 2> const padded("padded", lattice, 1, Parity::odd, {3, 1});
    assign_labels(padded);
    auto const host = on_host(padded.view());
    auto const rows =
        walk<2>({box.origin - Coord<2>{3, 1}, box.extents + Coord<2>{6, 2}}, {1, 1}, Parity::odd);
    CHECK(rows.size() == host.extent(0));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      CHECK(host(row, 0) == (box.contains(rows[row]) ? label(rows[row], 0) : 0));
    }
    Kokkos::View<double**> const memory("memory", padded.sites(), 1);
    assign_labels(wrap(lattice, memory, Parity::odd, AxisOrder<2>(lattice, Parity::odd, {1, 0})));
    auto const swapped = walk<2>({{0, box.origin[0]}, {4, box.extents[0]}}, {1, 1}, Parity::odd);
    for (std::size_t row = 0; row < swapped.size(); ++row) {
      CHECK(on_host(memory)(row, 0) == label<2>({swapped[row][1], swapped[row][0]}, 0));
    }
  }

  TEST_CASE("reductions and fingerprints equal a serial loop on any layout") {
    Coord<3> const extents{6, 4, 5};
    auto const a_at = [](Coord<3> const& p, int c) {
      return Complex(static_cast<float>(p[0] - c), static_cast<float>(p[1] * p[2]));
    };
    auto const b_at = [](Coord<3> const& p, int c) {
      return Kokkos::complex<double>(p[2], c - p[1]);
    };
    Kokkos::complex<double> product;
    double squares = 0;
    std::uint64_t hash = 0;
    for (auto const& p : walk<3>({{}, extents}, {1, 1, 0}, Parity::even)) {
      std::array<Complex, 2> const site{a_at(p, 0), a_at(p, 1)};
      hash += XXH3_64bits_withSeed(site.data(), sizeof site, p[0] + 6 * (p[1] + 4 * p[2]));
      for (int c = 0; c < 2; ++c) {
        product += Kokkos::conj(Kokkos::complex<double>(site[c])) * b_at(p, c);
        squares += site[c].real() * site[c].real() + site[c].imag() * site[c].imag();
      }
    }
    Random random(6);
    ReversedWorld const reversed;
    for (int trial = 0; trial < 6; ++trial) {
      Lattice<3> const lattice(trial % 2 == 0 ? MPI_COMM_WORLD : reversed.handle(), extents,
                               random_boxes(random, extents, {1, 1, 0}));
      Field<Complex, 3, Exec, ComponentMajor> const a("a", lattice, 2, Parity::even, {1, 0, 2});
      auto const lanes = lane_field<Complex>(lattice, 2, Parity::even);
      Field<Kokkos::complex<double>, 3> const b("b", lattice, 2, Parity::even);
      assign(a, a_at);
      assign(lanes, a_at);
      assign(b, b_at);
      CHECK(inner_product(Exec(), a, b) == product);
      CHECK(norm(Exec(), lanes) == std::sqrt(squares));
      CHECK(fingerprint(a) == hash);
      CHECK(fingerprint(Exec(), lanes) == hash);
      Field<Kokkos::complex<double>, 3> const odd("odd", lattice, 2, Parity::odd);
      check_local_error(ErrorKind::usage, {"differ"}, [&] { inner_product(Exec(), a, odd); });
    }
  }
}

}  // namespace
}  // namespace latkit::test
