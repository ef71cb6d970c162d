// Amplitudes, sums of modes, the preconditioner, meson fields and slice sums, against plain loops.
#include <latkit/codec/fp16.hpp>
#include <latkit/eigen/amplitudes.hpp>
#include <latkit/eigen/contract.hpp>
#include <latkit/lattice/as_reals.hpp>
#include <latkit/lattice/spin.hpp>
#include <numbers>

#include "support/algebra.hpp"
#include "support/events.hpp"

namespace latkit::test {
namespace {

thread_local int reductions_so_far = 0;

int reductions_in(std::function<void()> const& call) {
  int const before = reductions_so_far;
  call();
  return reductions_so_far - before;
}

using Planes = std::vector<Field<Complex, 2>>;

template <class View>
Dense entries_of(View const& view) {
  return {view.data(), view.data() + view.size()};
}

/// A random set on two axes, and its eigenvectors as plain vectors. With 12 components, the last
/// two of its five basis vectors are in the 16-bit code.
struct RandomModes {
  static constexpr int count = 21;
  static constexpr int size = 5;
  Random random;
  Parity parity;
  int components;
  Lattice<2> lattice{MPI_COMM_WORLD, {6, 8}, random_boxes<2>(random, {6, 8}, {1, 1})};
  BlockGrid<2> grid{lattice, {3, 4}};
  int packed = components == 12 ? 2 : 0;
  EigenSystem<Complex, 2> eigen{{"basis", grid, size, components, parity, {.packed = packed}},
                                {"coarse", grid, count, size},
                                {}};
  std::vector<Dense> vectors;

  explicit RandomModes(int seed)
      : random(seed), parity(static_cast<Parity>(seed % 3)), components(seed % 2 == 0 ? 12 : 3) {
    BlockBasis<Complex, 2> const decoded("decoded", grid, size, components, parity);
    set_vectors(Exec(), decoded, 0, fields(sources(size)));
    for (std::int64_t block = 0; block < grid.local_blocks(); ++block) store(decoded, block);
    auto const basis = plain_basis(decoded);
    for (Dense const& coarse : random_vectors(random, count, grid.coarse(), Parity::all, size)) {
      assign_dense(eigen.coarse[static_cast<int>(vectors.size())], coarse);
      vectors.push_back(basis.promote(coarse));
      eigen.eigenvalues.push_back(0.25 * static_cast<double>(vectors.size()));
    }
  }

  std::vector<Dense> sources(int many) {
    return random_vectors(random, many, lattice, parity, components);
  }
  Planes fields(std::vector<Dense> const& values) const {
    return fields_of<Complex>(values, lattice, parity);
  }

 private:
  /// Also rounds `decoded` as the code does.
  void store(BlockBasis<Complex, 2> const& decoded, std::int64_t block) const {
    using detail::Span;
    std::int64_t const length = decoded.block_dimension();
    int const plain = size - packed;
    Complex* const from = decoded.view().data() + block * size * length;
    detail::copy_between<DefaultMemorySpace, DefaultMemorySpace>(
        Exec(), eigen.basis.view().data() + block * plain * length, from, plain * length);
    if (packed == 0) return;
    std::int64_t const words = packed * length / 12 * 25;
    Span<float, DefaultMemorySpace> const values(reinterpret_cast<float*>(from + plain * length),
                                                 2 * length * packed);
    Span<std::uint16_t, DefaultMemorySpace> const code(
        eigen.basis.packed_view().data() + block * words, words);
    codec::fp16_encode(Exec(), code, values, 24);
    codec::fp16_decode(Exec(), values, code, 24);
  }
};

Z plane_wave(Coord<2> const& point, Coord<2> const& extents, Momentum<2> const& p) {
  double const turns = p[0] * point[0] / extents[0] + p[1] * point[1] / extents[1];
  return std::polar(1.0, -2 * std::numbers::pi * turns);
}

/// `gamma` times a vector with `components` on each site.
Dense spin_rotated(SpinMatrix const& gamma, Dense const& vector, int components) {
  int const colours = components / 4;
  Dense result(vector.size());
  for (std::size_t k = 0; k < vector.size(); ++k) {
    auto const spin = static_cast<int>(k % components) / colours;
    for (int b = 0; b < 4; ++b)
      result[k] += gamma.entries[spin][b] * vector[k + (b - spin) * colours];
  }
  return result;
}

/// In the order of MesonFields. The options name their momenta and their time axis.
Dense plain_mesons(Coord<2> const& extents, std::vector<Dense> const& left,
                   std::vector<Dense> const& right, MesonOptions<2> const& options) {
  auto const components = static_cast<int>(std::ssize(left[0]) / volume(extents));
  int const axis = options.time_axis.value_or(1);
  Dense result;
  for (Momentum<2> const& p : options.momenta) {
    for (std::size_t g = 0; g < std::max<std::size_t>(1, options.gammas.size()); ++g) {
      Dense sums(extents[axis] * left.size() * right.size());
      for (std::size_t j = 0; j < right.size(); ++j) {
        Dense const rotated = options.gammas.empty()
                                  ? right[j]
                                  : spin_rotated(options.gammas[g], right[j], components);
        for (std::size_t k = 0; k < rotated.size(); ++k) {
          Coord<2> const point = point_at(k / components, extents);
          Z const value = plane_wave(point, extents, p) * rotated[k];
          for (std::size_t i = 0; i < left.size(); ++i)
            sums[(point[axis] * left.size() + i) * right.size() + j] +=
                std::conj(left[i][k]) * value;
        }
      }
      result.insert(result.end(), sums.begin(), sums.end());
    }
  }
  return result;
}

/// Full matrices and named ones in turn.
std::vector<SpinMatrix> random_gammas(Random& random, int count) {
  std::vector<SpinMatrix> gammas(count, gamma_matrix("x5"));
  for (int g = 0; g < count; g += 2) {
    for (int n = 0; n < 16; ++n) {
      gammas[g].entries[n / 4][n % 4].real(random.between(-4, 4) / 2.0);
      gammas[g].entries[n / 4][n % 4].imag(random.between(-4, 4) / 2.0);
    }
  }
  return gammas;
}

/// The left fields are floats, and the right ones `T`.
template <class T>
void check_mesons(int seed, Coord<2> const& extents, int left_count, int right_count, int gammas) {
  CAPTURE(seed);
  Random random(seed);
  Lattice<2> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, {1, 1}));
  auto const parity = static_cast<Parity>(seed % 3);
  int const components = gammas == 0 ? 3 : 4 * random.between(1, 3);
  auto const left = random_vectors(random, left_count, lattice, parity, components);
  auto const right = random_vectors(random, right_count, lattice, parity, components);
  MesonOptions<2> options{.gammas = random_gammas(random, gammas),
                          .momenta = {{0, 0}, {-1, 0.5}},
                          .buffer_bytes = seed % 2 == 0 ? 1 : 1 << 20};
  if (seed % 4 == 3) options.time_axis = 0;
  MesonFields const found = meson_fields(Exec(), lattice, fields_of<Complex>(left, lattice, parity),
                                         fields_of<T>(right, lattice, parity), options);
  Dense const expected = plain_mesons(extents, left, right, options);
  CHECK(found.extent_int(3) == left_count);
  CHECK(found.size() == expected.size());
  CHECK(relative_distance(entries_of(found), expected) < (sizeof(T) == 8 ? 3e-7 : 1e-14));
}

TEST_SUITE("contractions") {
  TEST_CASE("amplitudes and sums of any range of modes equal plain loops") {
    for (int seed = 0; seed < 12; ++seed) {
      CAPTURE(seed);
      RandomModes set(seed);
      int const count = std::array<int, 4>{1, 3, 18, 1}[seed / 3];
      int const first = set.random.between(0, 9);
      ModeOptions options{.first = first};
      if (seed % 4 != 0) options.modes = set.random.between(1, 12);
      if (seed % 5 < 2) options.algebra = {1, Transport::staged};
      int const modes = options.modes.value_or(RandomModes::count - first);
      auto const sources = set.sources(count);
      Planes const fields = set.fields(sources);

      Amplitudes const found = amplitudes(Exec(), set.eigen, fields, options);
      Dense expected;
      for (int n = 0; n < count * modes; ++n)
        expected.push_back(dot(set.vectors[first + n % modes], sources[n / modes]));
      CHECK(found.extent_int(1) == modes);
      CHECK(relative_distance(entries_of(found), expected) < 2e-6);

      combine(Exec(), fields, set.eigen, found, options);
      for (int const r : {0, count - 1}) {
        Dense sum(sources[r].size());
        for (int j = 0; j < modes; ++j) sum = plus(sum, found(r, j), set.vectors[first + j]);
        CHECK(relative_distance(dense_of(fields[r]), sum) < 2e-6);
      }
    }
  }

  TEST_CASE("coefficients may be real, and an empty range gives nothing") {
    RandomModes set(2);
    Planes const x = set.fields(set.sources(2));
    Kokkos::View<double**, Kokkos::LayoutLeft, Kokkos::HostSpace> const real("real", 2, 3);
    real(1, 2) = -2;
    combine(Exec(), x, set.eigen, real, {.first = 4});
    Dense const zero(set.vectors[0].size());
    CHECK(dense_of(x[0]) == zero);
    CHECK(relative_distance(dense_of(x[1]), plus(zero, -2, set.vectors[6])) < 2e-6);
    Amplitudes const none = amplitudes(Exec(), set.eigen, x, {.first = RandomModes::count});
    CHECK(none.extent(0) == 2);
    CHECK(none.extent(1) == 0);
    combine(Exec(), x, set.eigen, none);
    CHECK(dense_of(x[1]) == zero);
  }

  TEST_CASE("the preconditioner lifts the eigenvalues below its ceiling") {
    RandomModes set(4);
    auto const residuals = set.sources(2);
    Planes const r = set.fields(residuals);
    Planes const z = set.fields(set.sources(2));
    for (std::optional<double> const ceiling : {std::optional<double>(), std::optional(1.1)}) {
      precondition(Exec(), z, set.eigen, r, {.ceiling = ceiling, .modes = 10});
      Dense expected = residuals[1];
      for (int j = 0; j < (ceiling ? 4 : 10); ++j) {
        double const weight = ceiling.value_or(2.5) / set.eigen.eigenvalues[j] - 1;
        expected = plus(expected, weight * dot(set.vectors[j], residuals[1]), set.vectors[j]);
      }
      CHECK(relative_distance(dense_of(z[1]), expected) < 2e-6);
    }
    // The low modes of a random set swamp the residual itself.
    precondition(Exec(), z, set.eigen, r, {.modes = 0});
    CHECK(dense_of(z[0]) == residuals[0]);
    check_error(ErrorKind::usage, {"precondition", "aliases the input"},
                [&] { precondition(Exec(), Planes{z[0], r[0]}, set.eigen, r); });
    check_error(ErrorKind::usage, {"ceiling must be positive"},
                [&] { precondition(Exec(), z, set.eigen, r, {.ceiling = 0}); });
    set.eigen.eigenvalues[3] = -1;
    check_error(ErrorKind::usage, {"eigenvalue 3 is not positive"},
                [&] { precondition(Exec(), z, set.eigen, r); });
  }

  TEST_CASE("meson fields equal plain loops, with any gammas, parity and boxes") {
    for (int seed = 0; seed < 12; ++seed) {
      int const gammas = std::array<int, 4>{0, 1, 4, 5}[seed / 3];
      check_mesons<Complex>(seed, {22, 6}, 1 + seed % 4, 1 + 2 * (seed % 5), gammas);
      check_mesons<Kokkos::complex<double>>(seed + 13, {6, 4}, 3, 2, gammas);
    }
    // Slices of several tiles, and lists of several blocks.
    check_mesons<Complex>(32, {602, 2}, 2, 2, 1);
    check_mesons<Complex>(29, {602, 2}, 1, 1, 5);
    check_mesons<Complex>(34, {2, 2}, 67, 66, 0);
    check_mesons<Complex>(37, {2, 2}, 35, 3, 5);
  }

  TEST_CASE("long sums of floats are accurate") {
    constexpr int length = 40000;
    Lattice<2> const lattice(MPI_COMM_WORLD, {length, 1});
    Field<Complex, 2> const field("field", lattice, 4);
    Kokkos::deep_copy(field.view(), Complex(0.1F, 0));
    double const value = 0.1F;
    // One sum in single precision would be off by a thousandth.
    auto const squares = meson_fields(Exec(), lattice, field, field)(0, 0, 0, 0, 0);
    CHECK(std::abs(squares.real() / (4 * length * value * value) - 1) < 3e-6);
    CHECK(std::abs(slice_sums(Exec(), field)(0, 0, 0, 3).real() / (length * value) - 1) < 1e-13);
  }

  TEST_CASE("meson fields of a compressed set hold only a batch of its vectors") {
    for (int const seed : {4, 5}) {
      RandomModes set(seed);
      MesonOptions<2> options{.gammas = random_gammas(set.random, set.components == 12 ? 2 : 0),
                              .momenta = {{1, 0}},
                              .batch = 4};
      auto const left = modes_of(Exec(), set.eigen, {.first = 2, .modes = 9});
      auto const right = modes_of(Exec(), set.eigen, {.first = 15});
      std::vector<Dense> const rows(set.vectors.begin() + 2, set.vectors.begin() + 11);
      std::vector<Dense> const columns(set.vectors.begin() + 15, set.vectors.end());
      MesonFields found;
      auto const events =
          observe([&] { found = meson_fields(Exec(), set.lattice, left, right, options); });
      CHECK(std::ranges::count(events.allocations, "latkit::contract::batch") <= 8);
      CHECK(relative_distance(entries_of(found), plain_mesons({6, 8}, rows, columns, options)) <
            2e-6);

      auto const high = set.sources(5);
      found = meson_fields(Exec(), set.lattice, left, set.fields(high), options);
      CHECK(relative_distance(entries_of(found), plain_mesons({6, 8}, rows, high, options)) < 2e-6);
    }
  }

  TEST_CASE("no call has more than one reduction, however many fields it takes") {
    RandomModes set(0);
    Planes const b = set.fields(set.sources(20));
    Planes const x = set.fields(set.sources(20));
    set.lattice.comm().set_checks_calls(false);
    // This also makes the plans and copies for boxes that cut blocks.
    Amplitudes const found = amplitudes(Exec(), set.eigen, b);
    combine(Exec(), x, set.eigen, found);
    CHECK(reductions_in([&] { amplitudes(Exec(), set.eigen, b); }) == 1);
    CHECK(reductions_in([&] { combine(Exec(), x, set.eigen, found); }) == 0);
    CHECK(reductions_in([&] { precondition(Exec(), x, set.eigen, b); }) == 1);
    CHECK(reductions_in([&] { slice_sums(Exec(), b, {.momenta = {{0, 0}, {1, 0}}}); }) == 1);
    MesonOptions<2> const options{.gammas = random_gammas(set.random, 2), .batch = 2};
    auto const modes = modes_of(Exec(), set.eigen, {.modes = 5});
    CHECK(reductions_in([&] { meson_fields(Exec(), set.lattice, b, x, options); }) == 1);
    // Besides, the ranks agree that each vector of the batch could be allocated.
    CHECK(reductions_in([&] { meson_fields(Exec(), set.lattice, modes, x, options); }) == 1 + 2);
  }

  TEST_CASE("slice sums of real and complex fields equal plain loops") {
    for (int seed = 0; seed < 6; ++seed) {
      CAPTURE(seed);
      Random random(seed);
      Coord<2> const extents{seed == 2 ? 900 : 10, 4};
      Lattice<2> const lattice(MPI_COMM_WORLD, extents, random_boxes(random, extents, {1, 1}));
      auto const parity = static_cast<Parity>(seed % 3);
      int const components = random.between(1, 5);
      int const axis = 1 - seed % 2;
      auto const values = random_vectors(random, seed == 1 ? 66 : 2, lattice, parity, components);
      SliceOptions<2> const options{{{0, 0}, {2, -0.25}}, axis};
      Dense expected;
      for (std::size_t n = 0; n < 2 * values.size(); ++n) {
        Dense sums(std::int64_t{extents[axis]} * components);
        for (std::size_t k = 0; k < values[0].size(); ++k) {
          Coord<2> const point = point_at(k / components, extents);
          sums[std::int64_t{point[axis]} * components + k % components] +=
              plane_wave(point, extents, options.momenta[n % 2]) * values[n / 2][k];
        }
        expected.insert(expected.end(), sums.begin(), sums.end());
      }
      Planes const fields = fields_of<Complex>(values, lattice, parity);
      CHECK(relative_distance(entries_of(slice_sums(Exec(), fields, options)), expected) < 1e-13);
      SliceSums const parts = slice_sums(Exec(), as_reals(fields[0]), {.time_axis = axis});
      CHECK(parts(0, 0, 0, 1) == Kokkos::complex<double>(expected[0].imag()));
    }
  }

  TEST_CASE("a propagator's columns are 12 fields in its memory") {
    Random random(1);
    Lattice<2> const lattice(MPI_COMM_WORLD, {2, 3});
    Dense const values = random_dense(random, lattice, Parity::all, 144);
    Planes const propagator = fields_of<Complex>({values}, lattice, Parity::all);
    for (auto const order : {PropagatorOrder::spins_outermost, PropagatorOrder::sink_outermost}) {
      std::vector<Dense> columns(12);
      for (int n = 0; n < 6 * 144; ++n) {
        int const sink = n % 144 / 12;
        int const source = n % 12;
        int const in_grid = 36 * (sink / 3) + 9 * (source / 3) + 3 * (sink % 3) + source % 3;
        columns[source].push_back(
            values[order == PropagatorOrder::sink_outermost ? n : n / 144 * 144 + in_grid]);
      }
      auto const fields = propagator_columns(propagator[0], order);
      MesonOptions<2> const options{.gammas = {gamma_matrix("yt")}, .momenta = {{1, 0}}};
      CHECK(relative_distance(entries_of(meson_fields(Exec(), lattice, fields, fields, options)),
                              plain_mesons({2, 3}, columns, columns, options)) < 1e-6);
    }
  }

  TEST_CASE("contractions refuse what does not fit") {
    RandomModes set(1);
    Planes const odd = set.fields(set.sources(2));
    Planes const even{{"even", set.lattice, 3, Parity::even}};
    auto const mesons = [&](Planes const& right, MesonOptions<2> const& options) {
      return
          [&set, &odd, right, options] { meson_fields(Exec(), set.lattice, odd, right, options); };
    };
    auto const refused = [](std::string const& part, std::function<void()> const& call) {
      check_error(ErrorKind::usage, {part}, call);
    };
    refused("3 eigenvectors from number 19 are not among the 21",
            [&] { amplitudes(Exec(), set.eigen, odd, {.first = 19, .modes = 3}); });
    refused("from number -1", [&] { modes_of(Exec(), set.eigen, {.first = -1}); });
    refused("the basis has 3 on odd", [&] { amplitudes(Exec(), set.eigen, even); });
    refused("1 by 4 coefficients for 2 fields",
            [&] { combine(Exec(), odd, set.eigen, Amplitudes("few", 1, 4)); });
    refused("has no fields", mesons({}, {}));
    refused("the right ones 3 on even", mesons(even, {}));
    refused("differ in lattice, boxes, parity", mesons({odd[0], even[0]}, {}));
    refused("the call is on 6.8", mesons({{"other", Lattice<2>(MPI_COMM_WORLD, {8, 6}), 3}}, {}));
    refused("need 4 spins", mesons(odd, {.gammas = {gamma_matrix("5")}}));
    refused("has no axis 2", mesons(odd, {.time_axis = 2}));
    refused("momentum 1 is not finite", mesons(odd, {.momenta = {{0, 0}, {0, NAN}}}));
    refused("at least one vector", [&] {
      meson_fields(Exec(), set.lattice, modes_of(Exec(), set.eigen), odd, {.batch = 0});
    });
  }
}

}  // namespace
}  // namespace latkit::test

// MPI's profiling interface lets a program stand in for a call.
// NOLINTNEXTLINE(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
int MPI_Allreduce(void const* in, void* out, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm comm) {
  ++latkit::test::reductions_so_far;
  return PMPI_Allreduce(in, out, count, type, operation, comm);
}
