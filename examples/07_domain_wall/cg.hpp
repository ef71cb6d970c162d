// Conjugate gradients, and deflation by exact or by compressed eigenvectors.
#pragma once

#include "lanczos.hpp"

namespace wall {

/// A guess helps only until the residual reaches the error of the eigenvectors. Compressed ones
/// are therefore also used in every iteration, as a preconditioner. Either may be absent.
struct Deflation {
  Operator guess = {};
  Operator precondition = {};
};

/// What `latkit::deflate` and `latkit::precondition` do, with uncompressed vectors, for comparison.
inline Deflation exact_deflation(Modes const& modes) {
  // x = kept * b + the sum over the modes of v (numerator / lambda - kept) v^+ b.
  auto const sum = [&modes](double kept, double numerator) {
    return [=, &modes](Fermion const& x, Fermion const& b) {
      latkit::axpby(Exec(), x, kept, b, 0, b);
      for (std::size_t j = 0; j < modes.vectors.size(); ++j) {
        Fermion const& v = modes.vectors[j];
        double const weight = numerator / modes.values[j] - kept;
        latkit::axpby(Exec(), x, 1, x, weight * latkit::inner_product(Exec(), v, b), v);
      }
    };
  };
  return {sum(0, 1), sum(1, modes.values.back())};
}

/// Improves `x` until the residual has fallen to `tolerance` times `b`. Returns the iterations.
inline int conjugate_gradients(Operator const& normal, Operator const& precondition,
                               Fermion const& x, Fermion const& b, double tolerance) {
  Exec const exec;
  Fermion const r = like(b);
  Fermion const z = like(b);
  Fermion const p = like(b);
  normal(z, x);
  latkit::axpby(exec, r, 1, b, -1, z);
  double const goal = tolerance * latkit::norm(exec, b);
  int iterations = 0;
  for (double previous = 1; latkit::norm(exec, r) > goal && iterations < 100000; ++iterations) {
    precondition(z, r);
    double const current = latkit::inner_product(exec, r, z).real();
    latkit::axpby(exec, p, current / std::exchange(previous, current), p, 1, z);
    normal(z, p);
    double const step = current / latkit::inner_product(exec, p, z).real();
    latkit::axpby(exec, x, 1, x, step, p);
    latkit::axpby(exec, r, 1, r, -step, z);
  }
  return iterations;
}

struct Solution {
  Fermion x;
  int iterations;
  /// |D x - source| / |source|, on both parities.
  double true_residual;
};

inline Solution solve(Dirac const& dirac, Fermion const& source, Deflation const& deflation,
                      double tolerance) {
  Fermion const b = dirac.normal_source(source);
  Fermion const odd = like(b);
  if (deflation.guess) deflation.guess(odd, b);
  Operator const copy = [](Fermion const& out, Fermion const& in) {
    latkit::assign(Exec(), out, in);
  };
  int const iterations = conjugate_gradients(
      [&](Fermion const& out, Fermion const& in) { dirac.normal(out, in); },
      deflation.precondition ? deflation.precondition : copy, odd, b, tolerance);
  Fermion const x = dirac.completed(odd, source);
  return {x, iterations, relative_distance(applied(dirac, x), source)};
}

}  // namespace wall
