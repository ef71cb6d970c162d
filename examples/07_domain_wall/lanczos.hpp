// The lowest eigenvectors of the normal operator, by Lanczos's method on a Chebyshev polynomial.
#pragma once

#include "checks.hpp"

// LAPACK's eigenvalues and eigenvectors of a symmetric tridiagonal matrix.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void dstev_(char const* job, int const* n, double* diagonal, double* couplings,
                       double* vectors, int const* stride, double* work, int* status,
                       std::size_t job_length);

namespace wall {

using Operator = std::function<void(Fermion const& out, Fermion const& in)>;

/// An orthonormal basis in which a Hermitian operator is tridiagonal.
class Lanczos {
 public:
  Lanczos(latkit::Lattice<5> const& lattice, Operator apply) : apply_(std::move(apply)) {
    append(noise(lattice, Parity::odd, 6));
    couplings_.clear();
  }

  int steps() const { return static_cast<int>(diagonal_.size()); }

  void advance(int count) {
    for (; count > 0; --count) {
      Fermion const next = like(basis_.back());
      apply_(next, basis_.back());
      diagonal_.push_back(remove(next, basis_.back()));
      if (steps() > 1) remove(next, basis_[steps() - 2]);
      for (Fermion const& earlier : basis_) remove(next, earlier);
      append(next);
    }
    int const n = steps();
    std::vector<double> couplings = couplings_;
    std::vector<double> work(2 * diagonal_.size());
    values_ = diagonal_;
    vectors_.resize(diagonal_.size() * diagonal_.size());
    int status = 0;
    dstev_("V", &n, values_.data(), couplings.data(), vectors_.data(), &n, work.data(), &status, 1);
    if (status != 0) throw std::runtime_error("LAPACK found no Ritz values");
  }

  /// Ritz values ascend.
  double value(int j) const { return values_[j]; }
  double residual(int j) const { return std::abs(couplings_.back() * entry(steps() - 1, j)); }
  /// About the share of the spectrum that the value stands for.
  double weight(int j) const { return std::pow(entry(0, j), 2); }

  Fermion vector(int j) const {
    Fermion sum = like(basis_[0]);
    for (int i = 0; i < steps(); ++i) {
      latkit::axpby(Exec(), sum, 1, sum, entry(i, j), basis_[i]);
    }
    return sum;
  }

 private:
  double entry(int i, int j) const { return vectors_[i + j * steps()]; }

  static double remove(Fermion const& from, Fermion const& direction) {
    Complex const overlap = latkit::inner_product(Exec(), direction, from);
    latkit::axpby(Exec(), from, 1, from, -overlap, direction);
    return overlap.real();
  }

  void append(Fermion const& next) {
    couplings_.push_back(latkit::norm(Exec(), next));
    latkit::axpby(Exec(), next, 1 / couplings_.back(), next, 0, next);
    basis_.push_back(next);
  }

  Operator apply_;
  std::vector<Fermion> basis_;
  std::vector<double> diagonal_;
  std::vector<double> couplings_;
  std::vector<double> values_;
  std::vector<double> vectors_;
};

/// A polynomial of `normal` that stays within 1 between `low` and `high`, and rises below.
inline Operator chebyshev(Operator const& normal, Fermion const& shape, double low, double high) {
  auto const degree = static_cast<int>(std::ceil(2 * std::sqrt(high / low)));
  return [=, work = std::array<Fermion, 3>{like(shape), like(shape), like(shape)}](
             Fermion const& out, Fermion const& in) {
    auto [last, current, next] = work;
    latkit::assign(Exec(), current, in);
    for (int order = 1; order <= degree; ++order) {
      normal(next, current);
      latkit::axpby(Exec(), next, -2 / (high - low), next, (high + low) / (high - low), current);
      if (order > 1) latkit::axpby(Exec(), next, 2, next, -1, last);
      std::swap(last, current);
      std::swap(current, next);
    }
    latkit::assign(Exec(), out, current);
  };
}

struct Modes {
  std::vector<Fermion> vectors;
  std::vector<double> values;
  /// The largest of |A v - lambda v| / lambda.
  double residual = 0;
};

/// It holds about four times `count` vectors.
inline Modes low_modes(latkit::Lattice<5> const& lattice, Operator const& normal, int count) {
  // A short run on the operator itself shows where the spectrum ends, and where it has three times
  // the wanted modes below it.
  double low = 0;
  double high = 0;
  {
    Lanczos survey(lattice, normal);
    survey.advance(60);
    double const dimension = 0.5 * components * static_cast<double>(lattice.volume());
    int j = 0;
    for (double below = 0; below < 3 * count && j < 50; ++j) below += dimension * survey.weight(j);
    low = survey.value(j);
    high = 1.05 * survey.value(59);
  }

  Fermion const image("image", lattice, components, Parity::odd);
  Lanczos lanczos(lattice, chebyshev(normal, image, low, high));
  lanczos.advance(2 * count);
  auto const converged = [&] {
    for (int j = lanczos.steps() - count; j < lanczos.steps(); ++j) {
      if (lanczos.residual(j) > 1e-10 * lanczos.value(j)) return false;
    }
    return true;
  };
  while (!converged() && lanczos.steps() < 100 + 10 * count) lanczos.advance(1 + count / 4);

  Modes modes;
  for (int j = 0; j < count; ++j) {
    Fermion const& v = modes.vectors.emplace_back(lanczos.vector(lanczos.steps() - 1 - j));
    normal(image, v);
    double const value = modes.values.emplace_back(latkit::inner_product(Exec(), v, image).real());
    latkit::axpby(Exec(), image, 1, image, -value, v);
    modes.residual = std::max(modes.residual, latkit::norm(Exec(), image) / value);
  }
  return modes;
}

}  // namespace wall
