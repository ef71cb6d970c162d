// Conjugate gradients, and deflation by exact or by compressed eigenvectors.
#pragma once

#include "lanczos.hpp"

namespace wall {

/// x = the sum over the modes of v f(lambda) v^+ b.
using Spectral =
    std::function<void(Fermion const& x, Fermion const& b, std::function<double(double)> const& f)>;

inline Spectral spectral_of(Modes const& modes) {
  return [&modes](Fermion const& x, Fermion const& b, std::function<double(double)> const& f) {
    for (std::size_t j = 0; j < modes.vectors.size(); ++j) {
      Fermion const& v = modes.vectors[j];
      Complex const amplitude = f(modes.values[j]) * latkit::inner_product(Exec(), v, b);
      latkit::axpby(Exec(), x, j > 0 ? 1 : 0, x, amplitude, v);
    }
  };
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

/// A guess helps only until the residual reaches the error of the eigenvectors. Compressed ones
/// are therefore also used in every iteration, to lift their eigenvalues to `ceiling`.
struct Deflation {
  Spectral spectral = {};
  /// 0 for a guess alone.
  double ceiling = 0;
};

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
  if (deflation.spectral) deflation.spectral(odd, b, [](double value) { return 1 / value; });
  int const iterations = conjugate_gradients(
      [&](Fermion const& out, Fermion const& in) { dirac.normal(out, in); },
      [&](Fermion const& out, Fermion const& in) {
        if (deflation.ceiling == 0) return latkit::assign(Exec(), out, in);
        deflation.spectral(out, in, [&](double value) { return deflation.ceiling / value - 1; });
        latkit::axpby(Exec(), out, 1, out, 1, in);
      },
      odd, b, tolerance);
  Fermion const x = dirac.completed(odd, source);
  return {x, iterations, relative_distance(applied(dirac, x), source)};
}

}  // namespace wall
