#include <latkit/lattice/linear.hpp>
#include <numeric>

#include "support/grid_fields.hpp"

namespace latkit::test {

namespace {

/// With the fifth axis last or first, and all ranks along t.
Lattice<5> solver_lattice(bool s_first) {
  int const ranks = world_size();
  if (s_first) {
    return {MPI_COMM_WORLD,
            {6, 8, 6, 4, 4 * ranks},
            {.checkerboard = {0, 1, 1, 1, 1}, .ranks = {1, 1, 1, 1, ranks}}};
  }
  return {MPI_COMM_WORLD,
          {8, 6, 4, 4 * ranks, 6},
          {.checkerboard = {1, 1, 1, 1, 0}, .ranks = {1, 1, 1, ranks, 1}}};
}

Complex complex_label(Coord<5> const& point, int component) {
  return {static_cast<float>(linear_index(point, Coord<5>::filled(16))),
          static_cast<float>(component)};
}

}  // namespace

TEST_SUITE_BEGIN("layouts");

TEST_CASE("Grid's layout follows its formula, for any lanes, order, parity and pieces") {
  for (bool const s_first : {true, false}) {
    Lattice<5> const lattice = solver_lattice(s_first);
    Coord<5> const order = s_first ? Coord<5>{0, 1, 2, 3, 4} : Coord<5>{4, 0, 1, 2, 3};
    for (Parity const parity : {Parity::all, Parity::even, Parity::odd}) {
      Field<Complex, 5> const plain("plain", lattice, 6, parity);
      assign(plain, complex_label);
      for (int const lanes : {1, 2, 8, 16, 32}) {
        GridArrays<Complex, 5> const arrays(lattice, 6, parity, {grid_lanes(lanes, order), order},
                                            lanes == 8 ? 3 : 1);
        latkit::assign(Exec(), arrays.field, plain);
        CHECK(arrays.differences(complex_label) == 0);
        CHECK(count_differences(arrays.field, complex_label) == 0);
      }
    }
  }
  CHECK(grid_lanes<4>(8) == Coord<4>{1, 2, 2, 2});
  CHECK(grid_lanes<3>(16) == Coord<3>{2, 2, 4});
  CHECK(grid_lanes<5>(4, {4, 0, 1, 2, 3}) == Coord<5>{1, 1, 2, 2, 1});
}

TEST_CASE("Grid's layout refuses what does not fit") {
  Lattice<5> const lattice = solver_lattice(true);
  auto const refuses = [&](std::string const& text, GridLayout<5> const& layout, int pieces = 1) {
    check_local_error(ErrorKind::usage, {text},
                      [&] { GridArrays<Complex, 5>(lattice, 6, Parity::odd, layout, pieces); });
  };
  refuses("do not divide the extents 6.4.6.4.4", {.lanes = {1, 8, 1, 1, 1}});
  refuses("do not divide", {.lanes = {1, 1, 0, 1, 1}});
  refuses("not distinct", {.order = {0, 1, 2, 3, 3}});
  refuses("first checkerboard axis", {.order = {0, 2, 1, 3, 4}});
  refuses("4 pieces", {}, 4);
  check_local_error(ErrorKind::usage, {"null"}, [&] {
    wrap_grid<Exec>(lattice, static_cast<Complex*>(nullptr), 1, Parity::all, {});
  });
  check_local_error(ErrorKind::usage, {"power of two"}, [] { grid_lanes<4>(6); });
}

TEST_CASE("ranks may be numbered with the last axis fastest, or give their own positions") {
  int const size = world_size();
  int const rank = world_rank();
  Coord<3> const grid = size == 4 ? Coord<3>{2, 1, 2} : Coord<3>{1, size, 1};
  Coord<3> const box{2, 4, 6};
  Lattice<3> const ordered(MPI_COMM_WORLD, grid * box,
                           {.ranks = grid, .rank_order = RankOrder::last_axis_fastest});
  Coord<3> const place = size == 4 ? Coord<3>{rank / 2, 0, rank % 2} : Coord<3>{0, rank, 0};
  CHECK(ordered.local_box() == Box<3>{place * box, box});
  CHECK(Lattice<3>::from_position(MPI_COMM_WORLD, grid * box, place) == ordered);

  std::vector<int> places(size);
  std::iota(places.begin(), places.end(), 0);
  do {
    Coord<3> const position = point_at(places[rank], grid);
    auto const lattice = Lattice<3>::from_position(MPI_COMM_WORLD, grid * box, position);
    CHECK(lattice.local_box() == Box<3>{position * box, box});
    CHECK(lattice.decomposition().owner(position * box) == lattice.comm().rank());
  } while (std::next_permutation(places.begin(), places.end()));

  auto const refuses = [&](std::string const& text, int at, int ranks = 0) {
    check_error(ErrorKind::usage, {text}, [&] {
      Lattice<2>::from_position(MPI_COMM_WORLD, {12, 12}, {0, at}, {.ranks = {0, ranks}});
    });
  };
  refuses("outside", rank - 1);
  refuses("outside", rank + 1);
  refuses("leave holes", rank, size + 1);
  if (size > 1) refuses("repeat", 0);
  if (size > 2) refuses("repeat", rank == 1 ? 0 : rank);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("layouts-fixtures");

namespace {

/// Each value in the dumps is its site's number plus 1, with s slowest, and its component.
template <class Real>
void check_grid_dump(std::string const& path, int lanes) {
  using T = Kokkos::complex<Real>;
  Lattice<5> const lattice(MPI_COMM_SELF, {6, 4, 4, 8, 2}, {.checkerboard = {1, 1, 1, 1, 0}});
  std::string const bytes = read_all(path);
  Kokkos::View<T*> const memory("dump", lattice.volume() / 2 * 12);
  auto const host = Kokkos::create_mirror_view(memory);
  CHECK(bytes.size() == host.size() * sizeof(T));
  bytes.copy(reinterpret_cast<char*>(host.data()), host.size() * sizeof(T));
  Kokkos::deep_copy(memory, host);
  Coord<5> const order{4, 0, 1, 2, 3};
  auto const field =
      wrap_grid<Exec>(lattice, memory.data(), 12, Parity::odd, {grid_lanes(lanes, order), order});
  CHECK(count_differences(field, [&](Coord<5> const& point, int c) {
          return T(static_cast<Real>(linear_index(point, lattice.extents()) + 1),
                   static_cast<Real>(c));
        }) == 0);
}

}  // namespace

TEST_CASE("dumps of Grid's own memory have their values at the right sites") {
  std::string const folder = fixture_folder("scidac");
  if (folder.empty()) return;
  check_grid_dump<float>(folder + "/grid-memory-f32-8lanes.raw", 8);
  check_grid_dump<double>(folder + "/grid-memory-f64-2lanes.raw", 2);
}

TEST_SUITE_END();

}  // namespace latkit::test
