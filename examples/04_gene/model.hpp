// The plasma, and the grid that it lives on. docs/guide/gyrokinetics.md has the equations.
#pragma once

#include <latkit/stencil/chain.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <numbers>
#include <stdexcept>

namespace gene {

using Exec = Kokkos::DefaultExecutionSpace;
using Complex = Kokkos::complex<double>;
using Point = latkit::Coord<6>;
using Distribution = latkit::Field<Complex, 6>;
using Block = latkit::ChainBlock<6>;
using Values = latkit::Site<Complex, 6>;
using Input = latkit::Site<Complex const, 6>;
using Around = latkit::Neighbours<Complex, 6>;
using Factors = latkit::Site<double const, 6>;

/// The axes of f. Along y it holds the modes ky >= 0 of a real function.
enum Axis : int { x_axis, y_axis, z_axis, v_axis, mu_axis, species_axis };

inline constexpr double pi = std::numbers::pi;

struct Parameters {
  Point extents{120, 24, 4, 32, 8, 2};
  double dx = 1;
  double dky = 0.05;
  double v_max = 4;
  /// The magnetic field is 1 - ripple cos z.
  double ripple = 0.18;
  double curvature = 1;
  double density_gradient = 2.2;
  double temperature_gradient = 6.9;
  /// The ions' temperature over the electrons'.
  double tau = 1;
  /// The damping rate of the shortest waves along x and z.
  double hyperdiffusion = 2;
};

/// The coordinates and the equilibrium at each index. Kernels take it by value.
struct Model : Parameters {
  static constexpr int most_mu = 32;
  /// Gauss-Laguerre's nodes, and its weights for an integrand that includes exp(-mu).
  Kokkos::Array<double, most_mu> mu = {};
  Kokkos::Array<double, most_mu> dmu = {};

  explicit Model(Parameters const& parameters) : Parameters(parameters) {
    int const n = extents[mu_axis];
    if (n < 1 || n > most_mu) throw std::invalid_argument("mu needs from 1 to 32 points");
    double root = 0;
    for (int i = 0; i < n; ++i) {
      // Newton's method, with the roots that are known divided out, climbs to the next one.
      for (int round = 0; round < 100; ++round) {
        double const value = laguerre(n, root);
        double slope = root == 0 ? -n : n * (value - laguerre(n - 1, root)) / root;
        for (int known = 0; known < i; ++known) slope -= value / (root - mu[known]);
        root -= value / slope;
      }
      mu[i] = root;
      dmu[i] = root * std::exp(root) / std::pow(n * laguerre(n - 1, root), 2);
      root *= 1.01;
    }
  }

  KOKKOS_FUNCTION double dz() const { return 2 * pi / extents[z_axis]; }
  KOKKOS_FUNCTION double dv() const { return 2 * v_max / extents[v_axis]; }
  KOKKOS_FUNCTION double z(int k) const { return k * dz(); }
  KOKKOS_FUNCTION double v(int l) const { return (l + 0.5) * dv() - v_max; }
  KOKKOS_FUNCTION double field(int k) const { return 1 - ripple * Kokkos::cos(z(k)); }

  /// All species are ions of one temperature, and each carries an equal share of the charge.
  KOKKOS_FUNCTION static double charge(int species) { return 1 + species; }
  KOKKOS_FUNCTION static double mass(int species) { return 1 + species; }
  KOKKOS_FUNCTION double density(int species) const {
    return 1 / (charge(species) * extents[species_axis]);
  }
  KOKKOS_FUNCTION static double thermal_speed(int species) {
    return Kokkos::sqrt(2 / mass(species));
  }
  KOKKOS_FUNCTION double gyroradius(int k, int m, int species) const {
    return Kokkos::sqrt(2 * mass(species) * mu[m] / field(k)) / charge(species);
  }

  KOKKOS_FUNCTION double energy(int k, int l, int m) const {
    return v(l) * v(l) + mu[m] * field(k);
  }
  KOKKOS_FUNCTION double maxwellian(int k, int l, int m) const {
    return Kokkos::exp(-energy(k, l, m)) / Kokkos::sqrt(double{pi});
  }
  /// The volume of a cell of velocity space.
  KOKKOS_FUNCTION double cell(int k, int m) const { return field(k) * dv() * dmu[m]; }

 private:
  static double laguerre(int degree, double x) {
    double previous = 0;
    double value = 1;
    for (int n = 0; n < degree; ++n) {
      previous = std::exchange(value, ((2 * n + 1 - x) * value - n * previous) / (n + 1));
    }
    return value;
  }
};

/// Each rank has whole x-y slices, so the transforms and the matrices need no messages.
inline latkit::Lattice<6> make_lattice(MPI_Comm comm, Point const& extents) {
  return {comm, extents, {.ranks = {1, 1, 0, 0, 0, 0}, .periodic = {1, 1, 1, 0, 1, 1}}};
}

/// i k times `value`, for real k.
KOKKOS_INLINE_FUNCTION Complex times_i(double k, Complex const& value) {
  return {-k * value.imag(), k * value.real()};
}

}  // namespace gene
