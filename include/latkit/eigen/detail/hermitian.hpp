// Eigenvectors of a small Hermitian matrix, so that the core needs no LAPACK.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace latkit::detail {

/// Householder reflections to a tridiagonal matrix, then shifted QR steps.
class HermitianEigen {
 public:
  using Complex = Kokkos::complex<double>;

  /// `matrix` is n by n, row by row, and finite.
  HermitianEigen(std::vector<Complex> matrix, std::size_t n)
      : n_(n), matrix_(std::move(matrix)), vectors_(n * n), diagonal_(n), below_(n), order_(n) {
    for (std::size_t i = 0; i < n; ++i) vectors_[i * n + i] = 1;
    for (std::size_t k = 0; k + 2 < n; ++k) reflect(k);
    make_real();
    diagonalize();
    std::iota(order_.begin(), order_.end(), 0);
    std::sort(order_.begin(), order_.end(),
              [this](std::size_t a, std::size_t b) { return diagonal_[a] > diagonal_[b]; });
  }

  /// The largest come first.
  double value(std::size_t number) const { return diagonal_[order_[number]]; }
  Complex const* vector(std::size_t number) const { return &vectors_[order_[number] * n_]; }

 private:
  Complex& at(std::size_t row, std::size_t column) { return matrix_[row * n_ + column]; }

  static Complex phase(Complex const& z) {
    return Kokkos::abs(z) > 0 ? z / Kokkos::abs(z) : Complex(1);
  }

  /// Clears column k below its first entry under the diagonal.
  void reflect(std::size_t k) {
    std::vector<Complex> v(n_);
    double squares = 0;
    for (std::size_t i = k + 1; i < n_; ++i) {
      v[i] = at(i, k);
      squares += (Kokkos::conj(v[i]) * v[i]).real();
    }
    if (squares < std::numeric_limits<double>::min()) return;
    double const length = std::sqrt(2 * (squares + std::sqrt(squares) * Kokkos::abs(v[k + 1])));
    at(k + 1, k) = -phase(v[k + 1]) * std::sqrt(squares);
    v[k + 1] -= at(k + 1, k);
    for (Complex& element : v) element /= length;

    std::vector<Complex> w(n_);
    std::vector<Complex> mixed(n_);
    double along = 0;
    for (std::size_t i = k + 1; i < n_; ++i) {
      for (std::size_t j = k + 1; j < n_; ++j) w[i] += at(i, j) * v[j];
      along += (Kokkos::conj(v[i]) * w[i]).real();
      for (std::size_t j = 0; j < n_; ++j) mixed[j] += v[i] * vectors_[i * n_ + j];
    }
    for (std::size_t i = k + 1; i < n_; ++i) w[i] = 2.0 * (w[i] - along * v[i]);
    for (std::size_t i = k + 1; i < n_; ++i) {
      for (std::size_t j = k + 1; j < n_; ++j)
        at(i, j) -= v[i] * Kokkos::conj(w[j]) + w[i] * Kokkos::conj(v[j]);
      for (std::size_t j = 0; j < n_; ++j)
        vectors_[i * n_ + j] -= 2.0 * Kokkos::conj(v[i]) * mixed[j];
    }
  }

  /// Moves the phases of the entries under the diagonal into the vectors.
  void make_real() {
    Complex turn = 1;
    for (std::size_t k = 0; k < n_; ++k) {
      diagonal_[k] = at(k, k).real();
      for (std::size_t j = 0; j < n_; ++j) vectors_[k * n_ + j] *= turn;
      if (k + 1 == n_) return;
      below_[k] = Kokkos::abs(at(k + 1, k));
      turn *= phase(at(k + 1, k));
    }
  }

  void diagonalize() {
    double size = 0;
    for (std::size_t k = 0; k < n_; ++k) size = std::max(size, std::abs(diagonal_[k]) + below_[k]);
    auto const coupled = [&](std::size_t k) { return std::abs(below_[k]) > 2.3e-16 * size; };
    for (std::size_t end = n_; end > 1;) {
      std::size_t low = end - 1;
      while (low > 0 && coupled(low - 1)) --low;
      if (low == end - 1) {
        --end;
      } else {
        chase(low, end - 1);
      }
    }
  }

  /// One QR step with Wilkinson's shift on rows `low .. high`.
  void chase(std::size_t low, std::size_t high) {
    double const half_gap = (diagonal_[high - 1] - diagonal_[high]) / 2;
    double const last = below_[high - 1];
    double x = diagonal_[low] - diagonal_[high] +
               last * (last / (half_gap + std::copysign(std::hypot(half_gap, last), half_gap)));
    double bulge = below_[low];
    for (std::size_t k = low; k < high; ++k) {
      double const length = std::hypot(x, bulge);
      double const c = length > 0 ? x / length : 1;
      double const s = length > 0 ? bulge / length : 0;
      if (k > low) below_[k - 1] = length;
      double const upper = diagonal_[k];
      double const lower = diagonal_[k + 1];
      diagonal_[k] = c * c * upper + 2 * c * s * below_[k] + s * s * lower;
      diagonal_[k + 1] = s * s * upper - 2 * c * s * below_[k] + c * c * lower;
      x = below_[k] = c * s * (lower - upper) + (c * c - s * s) * below_[k];
      if (k + 1 < high) {
        bulge = s * below_[k + 1];
        below_[k + 1] *= c;
      }
      for (std::size_t j = k * n_; j < (k + 1) * n_; ++j) {
        Complex const first = vectors_[j];
        vectors_[j] = c * first + s * vectors_[j + n_];
        vectors_[j + n_] = c * vectors_[j + n_] - s * first;
      }
    }
  }

  std::size_t n_;
  std::vector<Complex> matrix_;
  std::vector<Complex> vectors_;
  std::vector<double> diagonal_;
  std::vector<double> below_;
  std::vector<std::size_t> order_;
};

}  // namespace latkit::detail
