// Projection, promotion, orthonormalisation and deflation.
#include "support/algebra.hpp"
#include "support/events.hpp"
#include "support/grid_fields.hpp"

namespace latkit::test {
namespace {

/// One random case of every operation, with a basis in `Real` and fields of `T`.
template <class Real, class T, int N>
void check_algebra(int seed, Coord<N> const& extents, Coord<N> const& block,
                   Coord<N> const& board) {
  CAPTURE(seed);
  Random random(seed);
  double const tolerance = sizeof(Real) == 8 && sizeof(T) == 16 ? 1e-13 : 2e-6;
  Parity const parity = board == Coord<N>{} ? Parity::all : static_cast<Parity>(seed % 3);
  Lattice<N> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, board));
  BlockGrid<N> const grid(lattice, block);
  int const components = random.between(1, 13);
  int const size = random.between(
      1, static_cast<int>(std::min<std::int64_t>(27, grid.sites_per_block(parity) * components)));
  int const count = std::array<int, 4>{1, 2, 7, 18}[seed % 4];
  AlgebraOptions const options{seed % 2 == 0 ? 1 : 1 << 20,
                               seed % 5 < 2 ? Transport::staged : Transport::automatic};
  EigenSystem<Kokkos::complex<Real>, N> eigen{
      {"basis", grid, size, components, parity}, {"coarse", grid, 18, size}, {}};
  auto const raw = random_vectors(random, size, lattice, parity, components);
  set_vectors(Exec(), eigen.basis, 0, fields_of<T>(raw, lattice, parity), options);
  CHECK(plain_basis(eigen.basis).vectors == raw);

  CHECK(orthonormalize(Exec(), eigen.basis, options).dependent_vectors == 0);
  auto const plain = plain_basis(eigen.basis);
  CHECK(plain.orthonormality_error() < tolerance);
  // Each prefix keeps its span.
  PlainBasis<N> prefix = plain;
  prefix.vectors.resize(1 + size / 2);
  CHECK(relative_distance(prefix.promote(prefix.project(raw[size / 2])), raw[size / 2]) <
        tolerance);

  auto const sources = random_vectors(random, count, lattice, parity, components);
  auto const fine = fields_of<T>(sources, lattice, parity);
  auto const coarse = eigen.coarse.fields(0, count);
  project(Exec(), coarse, eigen.basis, fine, options);
  for (int r = 0; r < count; ++r)
    CHECK(relative_distance(dense_of(coarse[r]), plain.project(sources[r])) < tolerance);

  auto const modes = random_vectors(random, 18, grid.coarse(), Parity::all, size);
  for (int j = 0; j < 18; ++j) {
    assign_dense(eigen.coarse[j], modes[j]);
    eigen.eigenvalues.push_back(0.25 * (j - 2.5));
  }
  promote(Exec(), fine, eigen.basis, coarse, options);
  for (int r = 0; r < count; ++r)
    CHECK(relative_distance(dense_of(fine[r]), plain.promote(modes[r])) < tolerance);
  project(Exec(), coarse, eigen.basis, fine, options);
  CHECK(relative_distance(dense_of(coarse.back()), modes[count - 1]) < tolerance);
  reconstruct(Exec(), fine, eigen, 18 - count, options);
  CHECK(relative_distance(dense_of(fine.back()), plain.promote(modes[17])) < tolerance);

  int const used = random.between(1, 18);
  for (bool const inverse : {true, false}) {
    auto const weight = [=](double value) {
      return inverse ? Z(1 / value) : std::exp(Z(0, value));
    };
    auto const b = fields_of<T>(sources, lattice, parity);
    DeflateOptions const some{used, options.buffer_bytes, options.transport};
    inverse ? deflate(Exec(), fine, eigen, b, some)
            : apply_spectral(Exec(), b, eigen, b, weight, some);
    for (int const r : {0, count - 1}) {
      Dense expected(sources[r].size());
      for (int j = 0; j < used; ++j) {
        Dense const vector = plain.promote(modes[j]);
        expected = plus(expected, weight(eigen.eigenvalues[j]) * dot(vector, sources[r]), vector);
      }
      CHECK(relative_distance(dense_of((inverse ? fine : b)[r]), expected) < 5 * tolerance);
    }
  }
}

struct SmallSystem {
  Lattice<2> lattice{MPI_COMM_WORLD, {8, 12}, {.checkerboard = {1, 1}}};
  BlockGrid<2> grid{lattice, {4, 4}};
  Random random{11};
  std::vector<Dense> raw = random_vectors(random, 16, lattice, Parity::odd, 2);
  EigenSystem<Complex, 2> eigen{
      {"basis", grid, 16, 2, Parity::odd}, {"coarse", grid, 3, 16}, {1, 2, 3}};

  void store() const {
    set_vectors(Exec(), eigen.basis, 0, fields_of<Complex>(raw, lattice, Parity::odd));
  }
};

TEST_SUITE("algebra") {
  TEST_CASE("all operations equal plain loops, in any precision and on any boxes") {
    using Double = Kokkos::complex<double>;
    for (int seed = 0; seed < 10; ++seed) {
      check_algebra<float, Complex, 2>(seed, {6, 12}, {3, 4}, {1, 1});
      check_algebra<float, Double, 2>(seed + 10, {4, 9}, {2, 3}, {});
      check_algebra<double, Double, 2>(seed + 20, {8, 3}, {4, 3}, {1, 0});
    }
    // Blocks of several tiles.
    for (int seed : {32, 33, 34}) check_algebra<float, Complex, 2>(seed, {46, 30}, {23, 30}, {});
  }

  TEST_CASE("dependent, tiny and huge vectors still give an orthonormal basis") {
    for (Transport const transport : {Transport::automatic, Transport::staged}) {
      SmallSystem small;
      auto& raw = small.raw;
      Dense const zero(raw[0].size());
      raw[1] = zero;
      raw[3] = plus(raw[0], Z(0, 2), raw[2]);
      raw[13] = raw[4];
      raw[5] = plus(zero, 1e-41, raw[5]);
      raw[6] = plus(zero, 1e37, raw[6]);
      for (int v = 7; v < 10; ++v) raw[v] = plus(raw[v - 1 - 2 * (v == 7)], 1e-3, raw[v]);
      small.store();
      auto const report = orthonormalize(Exec(), small.eigen.basis, {.transport = transport});
      CHECK(report.deficient_blocks == 6);
      CHECK(report.dependent_vectors == 18);
      CHECK(plain_basis(small.eigen.basis).orthonormality_error() < 1e-6);
      raw[9][2] = NAN;
      small.store();
      check_error(ErrorKind::usage, {"NaN"},
                  [&] { orthonormalize(Exec(), small.eigen.basis, {.transport = transport}); });
    }
  }

  TEST_CASE("a solver's own memory works, and repeated calls allocate nothing") {
    SmallSystem const small;
    small.store();
    auto const plain = plain_basis(small.eigen.basis);
    auto const b = lane_field<Complex>(small.lattice, 2, Parity::odd);
    Field<Complex, 2> const x("x", small.lattice, 2, Parity::odd, {1, 2});
    assign_dense(b, small.raw[1]);
    Kokkos::deep_copy(small.eigen.coarse.view(), Complex());
    auto const use = [&] {
      project(Exec(), small.eigen.coarse[1], small.eigen.basis, b);
      promote(Exec(), x, small.eigen.basis, small.eigen.coarse[1]);
      deflate(Exec(), x, small.eigen, b);
    };
    use();
    CHECK(observe(use).allocations.empty());
    Dense const mode = plain.promote(plain.project(small.raw[1]));
    CHECK(relative_distance(dense_of(x),
                            plus(Dense(mode.size()), dot(mode, small.raw[1]) / 2.0, mode)) < 1e-5);
  }

  TEST_CASE("fields in Grid's layout give what plain loops do, also in several batches") {
    constexpr int count = 18;
    Random random(3);
    Lattice<2> const lattice(MPI_COMM_WORLD, {8, 12 * world_size()},
                             {.checkerboard = {1, 1}, .ranks = {1, world_size()}});
    BlockGrid<2> const grid(lattice, {4, 4});
    auto const raw = random_vectors(random, count, lattice, Parity::odd, 4);
    auto const modes = random_vectors(random, count, grid.coarse(), Parity::all, count);
    EigenSystem<Complex, 2> const eigen{
        {"basis", grid, count, 4, Parity::odd}, {"coarse", grid, 1, count}, {2}};
    assign_dense(eigen.coarse[0], modes[0]);
    for (Coord<2> const& lanes : {Coord<2>{1, 1}, Coord<2>{2, 4}, Coord<2>{4, 3}}) {
      GridFields<Complex, 2> const fine(count, lattice, 4, Parity::odd, {lanes}, lanes[0]);
      GridFields<Complex, 2> const coarse(count, grid.coarse(), count, Parity::all, {{2, 1}}, 3);
      for (int r = 0; r < count; ++r) assign_dense(fine.fields[r], raw[r]);
      Kokkos::deep_copy(eigen.basis.view(), Complex());
      set_vectors(Exec(), eigen.basis, 0, fine.fields);
      auto const plain = plain_basis(eigen.basis);
      CHECK(plain.vectors == raw);
      project(Exec(), coarse.fields, eigen.basis, fine.fields);
      for (int r = 0; r < count; ++r) {
        CHECK(relative_distance(dense_of(coarse.fields[r]), plain.project(raw[r])) < 2e-6);
        assign_dense(coarse.fields[r], modes[r]);
      }
      deflate(Exec(), fine.fields, eigen, fine.fields);
      Dense const mode = plain.promote(modes[0]);
      for (int const r : {0, count - 1}) {
        Dense const expected = plus(Dense(mode.size()), dot(mode, raw[r]) / 2.0, mode);
        CHECK(relative_distance(dense_of(fine.fields[r]), expected) < 1e-5);
      }
      auto const use = [&] { promote(Exec(), fine.fields, eigen.basis, coarse.fields); };
      use();
      CHECK(observe(use).allocations.empty());
      for (int r = 0; r < count; ++r)
        CHECK(relative_distance(dense_of(fine.fields[r]), plain.promote(modes[r])) < 2e-6);
      std::vector const repeated{fine.fields[0], fine.fields[1], fine.fields[0]};
      check_error(ErrorKind::usage, {"aliases"},
                  [&] { deflate(Exec(), repeated, eigen, repeated); });
    }
  }

  TEST_CASE("operands that do not fit are refused") {
    SmallSystem small;
    auto& eigen = small.eigen;
    using Fields = std::vector<Field<Complex, 2>>;
    Field<Complex, 2> const good("good", small.lattice, 2, Parity::odd);
    Lattice<2> const other(MPI_COMM_WORLD, {12, 8}, {.checkerboard = {1, 1}});
    for (auto const& bad : Fields{{"bad", small.lattice, 2, Parity::even},
                                  {"bad", small.lattice, 3, Parity::odd},
                                  {"bad", other, 2, Parity::odd}}) {
      check_local_error(ErrorKind::usage, {"project", "the basis has 2 on odd"},
                        [&] { project(Exec(), eigen.coarse[0], eigen.basis, bad); });
      check_local_error(ErrorKind::usage, {"deflate", "the basis has"},
                        [&] { deflate(Exec(), bad, eigen, good); });
    }
    Field<Complex, 2> const narrow("narrow", small.grid.coarse(), 15);
    check_error(ErrorKind::usage, {"needs 16"},
                [&] { promote(Exec(), good, eigen.basis, narrow); });
    check_error(ErrorKind::usage, {"1 results for 2"},
                [&] { deflate(Exec(), good, eigen, Fields{good, good}); });
    check_error(ErrorKind::usage, {"2 coarse fields for 1"},
                [&] { project(Exec(), eigen.coarse.fields(0, 2), eigen.basis, good); });
    check_error(ErrorKind::usage, {"not among the 3"},
                [&] { reconstruct(Exec(), good, eigen, 3); });
    check_error(ErrorKind::usage, {"do not fit"},
                [&] { set_vectors(Exec(), eigen.basis, 16, good); });
    eigen.eigenvalues[1] = 0;
    check_error(ErrorKind::usage, {"eigenvalue 1 is zero"},
                [&] { deflate(Exec(), good, eigen, good); });
    eigen.eigenvalues.resize(1);
    check_error(ErrorKind::usage, {"1 eigenvalues for 3"},
                [&] { deflate(Exec(), good, eigen, good); });
    check_error(ErrorKind::usage, {"larger than a block's dimension, 16"}, [&] {
      orthonormalize(Exec(), BlockBasis<Complex, 2>("large", small.grid, 17, 2, Parity::odd));
    });
  }
}

}  // namespace
}  // namespace latkit::test
