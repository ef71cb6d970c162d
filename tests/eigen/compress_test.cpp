#include <latkit/eigen/detail/hermitian.hpp>

#include "support/algebra.hpp"

namespace latkit::test {
namespace {

/// Vectors whose singular values in every block are known: direction i has 0.7^i. Each vector mixes
/// all directions, by the columns of a Fourier matrix.
struct KnownSpectrum {
  static constexpr int count = 30;
  Random random{13};
  Lattice<2> lattice{MPI_COMM_WORLD, {8, 6}, random_boxes<2>(random, {8, 6}, {1, 1})};
  BlockGrid<2> grid{lattice, {4, 6}};
  std::vector<Dense> vectors;
  std::vector<int> reads = std::vector<int>(count);
  VectorSource<Complex, 2> source{count, 3, Parity::odd, [this](int first, auto batch) {
                                    for (auto const& field : batch) {
                                      ++reads.at(first);
                                      assign_dense(field, vectors[first++]);
                                    }
                                  }};

  KnownSpectrum() {
    BlockBasis<Complex, 2> const directions("directions", grid, count, 3, Parity::odd);
    set_vectors(Exec(), directions, 0,
                fields_of<Complex>(random_vectors(random, count, lattice, Parity::odd, 3), lattice,
                                   Parity::odd));
    orthonormalize(Exec(), directions);
    auto const plain = plain_basis(directions);
    for (int j = 0; j < count; ++j) {
      Dense& vector = vectors.emplace_back(plain.vectors[0].size());
      for (int i = 0; i < count; ++i)
        vector =
            plus(vector, std::polar(std::pow(0.7, i), 2 * M_PI * i * j / count), plain.vectors[i]);
    }
  }

  /// Each vector's error in the best basis of this size.
  static double best_error(int size) {
    return std::sqrt((std::pow(0.49, size) - std::pow(0.49, count)) / (1 - std::pow(0.49, count)));
  }
};

TEST_SUITE("compress") {
  TEST_CASE("the Hermitian solver's vectors are orthonormal eigenvectors") {
    Random random(14);
    for (int trial = 0; trial < 30; ++trial) {
      std::size_t const n = random.between(1, 25);
      std::vector<Kokkos::complex<double>> matrix(n * n);
      for (std::size_t i = 0; i < n; ++i) {
        for (std::size_t j = 0; j <= i; ++j) {
          // Sparse matrices have equal and vanishing eigenvalues.
          if (random.between(0, trial % 3 * 10) > 0) continue;
          matrix[i * n + j] =
              Kokkos::complex<double>(random.between(-3, 3), i == j ? 0.0 : 1.0 * (trial % 4));
          matrix[j * n + i] = Kokkos::conj(matrix[i * n + j]);
        }
      }
      detail::HermitianEigen const eigen(matrix, n);
      auto const vector = [&](std::size_t k) {
        return Dense(eigen.vector(k), eigen.vector(k) + n);
      };
      double total = 0;
      for (std::size_t k = 0; k < n; ++k) {
        CHECK(eigen.value(k) <= eigen.value(k - (k > 0)));
        for (std::size_t i = 0; i < n; ++i) {
          Z product;
          for (std::size_t j = 0; j < n; ++j) product += Z(matrix[i * n + j]) * vector(k)[j];
          total += std::abs(product - eigen.value(k) * vector(k)[i]) +
                   std::abs(dot(vector(i), vector(k)) - (i == k ? 1.0 : 0.0));
        }
      }
      CHECK(total < 1e-10);
    }
  }

  TEST_CASE("errors are as reported, and an optimal basis reaches the known optimum") {
    for (int trial = 0; trial < 5; ++trial) {
      CAPTURE(trial);
      KnownSpectrum known;
      CompressOptions options{8, trial == 0 ? BasisKind::leading : BasisKind::optimal, 3,
                              1 + 3 * trial};
      if (trial > 2) options.search = 14;
      if (trial % 2 == 0 && trial > 0) options.transport = Transport::staged;
      auto const result =
          compress(Exec(), known.grid, known.source, std::vector<double>(30, 2), options);
      CHECK(std::ranges::max(known.reads) == 2);
      CHECK(result.basis.kind() == options.kind);
      CHECK(result.eigenvalues.size() == 30);
      auto const plain = plain_basis(result.basis);
      CHECK(plain.orthonormality_error() < 1e-6);
      double squares = 0;
      for (int j = 0; j < 30; ++j) {
        double const error =
            relative_distance(plain.promote(dense_of(result.coarse[j])), known.vectors[j]);
        CHECK(std::abs(result.report.errors.at(j) - error) < 1e-6);
        if (trial == 0 && j < 8) CHECK(error < 1e-6);
        squares += error * error / 30;
      }
      double const excess = std::sqrt(squares) / KnownSpectrum::best_error(8) - 1;
      CHECK(excess > (trial == 0 ? 0.5 : -1e-4));
      if (trial > 0) CHECK(excess < (options.search ? 1e-2 : 1e-4));
      CHECK(result.report.original_bytes == 30 * 24 * 3 * 8);
      CHECK(result.report.memory_bytes == 8 * 8 * (24 * 3 + 30 * 2));
    }
  }

  TEST_CASE("more vectors than a block has elements compress without loss") {
    Random random(15);
    Lattice<2> const lattice(MPI_COMM_WORLD, {4, 6});
    auto const fields = fields_of<Complex>(random_vectors(random, 21, lattice, Parity::all, 2),
                                           lattice, Parity::all);
    auto const result = compress(Exec(), BlockGrid<2>(lattice, {2, 2}), source_of(Exec(), fields),
                                 {}, {8, BasisKind::optimal, {}, 5});
    CHECK(result.report.max_error() < 1e-6);
  }

  TEST_CASE("the smallest basis is the first size that GPT reads and that is enough") {
    KnownSpectrum known;
    auto const smallest = [&](double error, CompressOptions const& options) {
      return smallest_basis(Exec(), known.grid, known.source, error, options);
    };
    CompressOptions const optimal{.kind = BasisKind::optimal};
    CHECK(smallest(1.01 * KnownSpectrum::best_error(8), optimal).nbasis == 8);
    CHECK(smallest(0.99 * KnownSpectrum::best_error(8), optimal).nbasis == 10);
    CHECK(smallest(0.99 * KnownSpectrum::best_error(12), optimal).nbasis == 16);
    CHECK(
        smallest(KnownSpectrum::best_error(5), {.kind = BasisKind::optimal, .nsingle = 2}).nbasis ==
        12);
    auto leading = smallest(0.05, {});
    CHECK(compress(Exec(), known.grid, known.source, {}, leading).report.max_error() <= 0.05);
    leading.nbasis = std::max((leading.nbasis - 1) / 4 * 4, (leading.nbasis - 1) / 10 * 10);
    CHECK(compress(Exec(), known.grid, known.source, {}, leading).report.max_error() > 0.05);
    check_error(ErrorKind::usage, {"up to 9"}, [&] { smallest(1e-4, {.nbasis = 9}); });
  }

  TEST_CASE("wrong sizes, NaN and a failing source are refused on all ranks") {
    KnownSpectrum known;
    auto const refused = [&](ErrorKind kind, std::string const& part,
                             CompressOptions const& options) {
      check_error(kind, {part}, [&] { compress(Exec(), known.grid, known.source, {}, options); });
    };
    refused(ErrorKind::usage, "block's dimension, 36", {37});
    refused(ErrorKind::usage, "30 vectors", {31});
    refused(ErrorKind::usage, "batch", {.nbasis = 4, .batch = 0});
    known.vectors[20][3] = INFINITY;
    refused(ErrorKind::usage, "vector 20 has NaN", {4, BasisKind::optimal});
    known.source.read = [](int, auto) {
      if (world_rank() == 0) throw Error(ErrorKind::io, "vectors", "unreadable");
    };
    refused(ErrorKind::io, "unreadable", {4});
  }
}

}  // namespace
}  // namespace latkit::test
