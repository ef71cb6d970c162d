// Block algebra at the sizes and conditions where a GPU's products take other paths.
#include <latkit/codec/fp16.hpp>
#include <latkit/stencil/tune_launch.hpp>
#include <numbers>
#include <set>

#include "support/algebra.hpp"
#include "support/events.hpp"

namespace latkit::test {
namespace {

/// Rounds to what a field of `T` holds.
template <class T>
Dense rounded_to(Dense values) {
  for (Z& value : values) value = std::complex<typename T::value_type>(value);
  return values;
}

/// Vectors whose singular values fall evenly from 1 to 1 / `condition`, in every block.
std::vector<Dense> ill_conditioned(Random& random, int count, BlockGrid<1> const& grid,
                                   double condition) {
  auto directions = random_vectors(random, count, grid.fine(), Parity::all, 1);
  std::vector<Dense> vectors(count, Dense(directions[0].size()));
  for (int j = 0; j < count; ++j) {
    for (int i = 0; i < count; ++i) {
      // A Fourier matrix is unitary, and spreads each direction over all vectors.
      Z const weight = std::polar(std::pow(condition, -i / (count - 1.0)),
                                  2 * std::numbers::pi * (7 * i % count) * j / count);
      vectors[j] = plus(vectors[j], weight, directions[i]);
    }
  }
  return vectors;
}

template <class T>
void check_orthonormalized(BlockGrid<1> const& grid, std::vector<Dense> const& raw,
                           double tolerance, std::optional<int> dependent) {
  BlockBasis<T, 1> const basis("basis", grid, static_cast<int>(raw.size()), 1);
  set_vectors(Exec(), basis, 0, fields_of<T>(raw, grid.fine(), Parity::all));
  auto const report = orthonormalize(Exec(), basis);
  if (dependent) CHECK(report.dependent_vectors == *dependent * grid.coarse().volume());
  auto prefix = plain_basis(basis);
  CHECK(prefix.orthonormality_error() < tolerance);
  double worst = 0;
  for (std::size_t j = raw.size(); j > 0; prefix.vectors.resize(--j)) {
    Dense const vector = rounded_to<T>(raw[j - 1]);
    worst = std::max(worst, relative_distance(prefix.promote(prefix.project(vector)), vector));
  }
  CHECK(worst < tolerance);
}

/// `plain` and `packed` hold the same values.
struct TwinSystems {
  Lattice<1> lattice;
  BlockGrid<1> grid;
  EigenSystem<Complex, 1> plain;
  EigenSystem<Complex, 1, Kokkos::HostSpace> on_the_host;
  EigenSystem<Complex, 1> packed;

  TwinSystems(Random& random, int blocks, int sites, int size, codec::Fp16Row const& record,
              int modes)
      : lattice(MPI_COMM_WORLD, {blocks * sites}),
        grid(lattice, {sites}),
        plain{{"basis", grid, size, 12}, {"coarse", grid, modes, size}, {}},
        on_the_host{{"basis", grid, size, 12, Parity::all, {.packed = size}},
                    {"coarse", grid, modes, size, record},
                    {}},
        packed{{"basis", grid, size, 12, Parity::all, {.packed = size}},
               {"coarse", grid, modes, size, record},
               {}} {
    set_vectors(Exec(), plain.basis, 0, spinors(random, size));
    for (int j = 0; j < modes; ++j) {
      assign_dense(plain.coarse[j], random_dense(random, grid.coarse(), Parity::all, size));
      plain.eigenvalues.push_back(j + 1);
    }
    packed.eigenvalues = on_the_host.eigenvalues = plain.eigenvalues;
    pack(packed.basis.packed_view(), plain.basis.view(), {0, 24, 24});
    pack(packed.coarse.packed_view(), plain.coarse.view(), record);
    Kokkos::deep_copy(on_the_host.basis.packed_view(), packed.basis.packed_view());
    Kokkos::deep_copy(on_the_host.coarse.packed_view(), packed.coarse.packed_view());
  }

  std::vector<Field<Complex, 1>> spinors(Random& random, int count) const {
    return fields_of<Complex>(random_vectors(random, count, lattice, Parity::all, 12), lattice,
                              Parity::all);
  }

  template <class Words, class Numbers>
  static void pack(Words const& words, Numbers const& numbers, codec::Fp16Row const& row) {
    detail::Span<std::uint16_t, DefaultMemorySpace> const code(words.data(), words.size());
    detail::Span<float, DefaultMemorySpace> const floats(reinterpret_cast<float*>(numbers.data()),
                                                         2 * numbers.size());
    codec::fp16_encode(Exec(), code, floats, row);
    codec::fp16_decode(Exec(), floats, code, row);
  }
};

std::vector<Dense> dense_of_each(std::vector<Field<Complex, 1>> const& fields) {
  std::vector<Dense> values;
  values.reserve(fields.size());
  for (auto const& field : fields) values.push_back(dense_of(field));
  return values;
}

TEST_SUITE("products") {
  TEST_CASE("a condition number of 1e6 costs neither orthonormality nor any prefix's span") {
    Random random(21);
    Lattice<1> const lattice(MPI_COMM_WORLD, {3 * 150});
    BlockGrid<1> const grid(lattice, {150});
    for (int const count : {12, 40}) {
      CAPTURE(count);
      auto const raw = ill_conditioned(random, count, grid, 1e6);
      check_orthonormalized<Complex>(grid, raw, 1e-6, std::nullopt);
      check_orthonormalized<Kokkos::complex<double>>(grid, raw, 2e-15, 0);
    }
    check_orthonormalized<Kokkos::complex<double>>(grid, ill_conditioned(random, 20, grid, 1e13),
                                                   2e-15, 0);
  }

  TEST_CASE("copies of a unit vector, whose rounding gives no new direction, are replaced") {
    Lattice<1> const lattice(MPI_COMM_WORLD, {2 * 20});
    Dense unit(40);
    unit[3] = unit[27] = 1;
    std::vector<Dense> const raw(20, unit);
    check_orthonormalized<Complex>(BlockGrid<1>(lattice, {20}), raw, 1e-6, 19);
  }

  TEST_CASE("deflation equals plain loops from fp32, from 16 bits and from host memory") {
    struct Sizes {
      int blocks, sites, size;
      codec::Fp16Row record;
      int modes, sources;
    };
    // Long blocks; sites that are no multiple of 4, with odd groups; more rows than one launch has.
    for (Sizes const sizes :
         {Sizes{3, 180, 9, {8, 10, 10}, 35, 17}, Sizes{4, 7, 5, {1, 9, 3}, 3, 3},
          Sizes{2, 20, 200, {0, 400, 10}, 5, 1}}) {
      CAPTURE(sizes.size);
      Random random(sizes.size);
      TwinSystems const twins(random, sizes.blocks, sizes.sites, sizes.size, sizes.record,
                              sizes.modes);
      auto const b = twins.spinors(random, sizes.sources);
      auto const x = twins.spinors(random, sizes.sources);
      auto const basis = plain_basis(twins.plain.basis);
      Dense const source = basis.project(dense_of(b.back()));
      Dense sum(source.size());
      for (int j = 0; j < sizes.modes; ++j) {
        Dense const mode = dense_of(twins.plain.coarse[j]);
        sum = plus(sum, dot(mode, source) / (j + 1.0), mode);
      }
      auto const error = [&](auto const& system, DeflateOptions const& options) {
        Kokkos::deep_copy(x.back().view(), Complex(NAN, 0));
        deflate(Exec(), x, system, b, options);
        return relative_distance(dense_of(x.back()), basis.promote(sum));
      };
      CHECK(error(twins.plain, {}) < 2e-6);
      CHECK(error(twins.packed, {}) < 2e-6);
      for (std::int64_t const buffer_bytes : {1, 500'000}) {
        DeflateOptions const streamed{.buffer_bytes = buffer_bytes, .transport = Transport::staged};
        CHECK(error(twins.on_the_host, streamed) < 2e-6);
        CHECK(observe([&] {
                deflate(Exec(), x, twins.on_the_host, b, streamed);
              }).allocations.empty());
      }
    }
  }

  TEST_CASE("no bit depends on the run, or on the launch shape that the tuner chooses") {
    Random random(22);
    TwinSystems const twins(random, 4, 100, 20, {20, 20, 10}, 20);
    auto const b = twins.spinors(random, 6);
    auto const x = twins.spinors(random, 6);
    BlockBasis<Complex, 1> const basis("basis", twins.grid, 20, 12);
    auto const results = [&](LaunchShape const& launch) {
      deflate(Exec(), x, twins.packed, b, {.launch = launch});
      Kokkos::deep_copy(basis.view(), twins.plain.basis.view());
      orthonormalize(Exec(), basis, {.launch = launch});
      return std::pair(dense_of_each(x), plain_basis(basis).vectors);
    };
    Tuner tuner(Exec(), MPI_COMM_WORLD, {.race = {.rounds = 1, .tolerance = 0}});
    std::set<int> tried;
    auto const run = [&](LaunchShape const& launch) {
      tried.insert(launch.threads);
      deflate(Exec(), x[0], twins.plain, b[0], {.launch = launch});
    };
    LaunchShape const tuned = tune_launch(Exec(), tuner, "deflate", run, {x[0]});
    CHECK(tried.size() == (detail::CpuForms<Exec> ? 0 : 5));
    CHECK(tuner.notices().empty());
    auto const usual = results({});
    for (LaunchShape const launch : {tuned, LaunchShape{1}, LaunchShape{100}, LaunchShape{4096}})
      CHECK(results(launch) == usual);
    // Another instance takes over the basis's buffers.
    deflate(Exec(), x, twins.packed, x);
    deflate(another_instance(), x, twins.packed, b);
    Kokkos::fence();
    CHECK(dense_of_each(x) == usual.first);
  }

  TEST_CASE("a GPU passes over the basis as often for 16 sources as for one") {
    if (detail::CpuForms<Exec>) return;
    Random random(23);
    TwinSystems const twins(random, 4, 4, 5, {0, 10, 10}, 4);
    auto const passes = [&](int sources) {
      auto const fields = twins.spinors(random, sources);
      auto const kernels = observe([&] { deflate(Exec(), fields, twins.plain, fields); }).kernels;
      return std::ranges::count(kernels, "latkit::blocks::inner_products");
    };
    CHECK(passes(1) == 2);
    CHECK(passes(16) == 2);
    CHECK(passes(17) == 4);
    check_local_error(ErrorKind::usage, {"2^30"}, [] {
      detail::with_reader(detail::MatrixBatch<Complex>{.length = 1 << 30}, [](auto const&) {});
    });
  }
}

}  // namespace
}  // namespace latkit::test
