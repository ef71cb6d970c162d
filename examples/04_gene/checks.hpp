// The step against theory. Each check returns a relative error.
#pragma once

#include <complex>
#include <vector>

#include "simulation.hpp"

namespace gene {

/// Gamma0(b) = I0(b) exp(-b), the mean of J0^2 over a Maxwellian.
inline double gamma0(double b) {
  double sum = 0;
  double term = 1;
  for (int n = 1; n < 30; ++n) {
    sum += term;
    term *= b * b / (4 * n * n);
  }
  return sum * std::exp(-b);
}

/// The least damped root of 1 + tau + Gamma0 zeta z(zeta) = 0, by Newton's method. z is the plasma
/// dispersion function, from its power series.
inline std::complex<double> sound_wave_root(double tau, double gamma) {
  std::complex<double> zeta(1.6, -0.4);
  for (int round = 0; round < 20; ++round) {
    std::complex<double> z = std::complex<double>(0, std::sqrt(pi)) * std::exp(-zeta * zeta);
    std::complex<double> term = -2.0 * zeta;
    for (int n = 1; n < 100; ++n) {
      z += term;
      term *= -2.0 * zeta * zeta / (2.0 * n + 1);
    }
    zeta -= (1 + tau + gamma * zeta * z) / (gamma * (z - 2.0 * zeta * (1.0 + zeta * z)));
  }
  return zeta;
}

struct Damping {
  /// Both are the frequency plus i times the growth rate.
  std::complex<double> measured;
  std::complex<double> theory;
};

/// A standing sound wave along a straight field, with a finite gyroradius.
inline Damping landau_damping(MPI_Comm comm) {
  Parameters const slab{.extents = {1, 2, 16, 40, 4, 1},
                        .dky = 0.4,
                        .ripple = 0,
                        .curvature = 0,
                        .density_gradient = 0,
                        .temperature_gradient = 0,
                        .tau = 0.5,
                        .hyperdiffusion = 0};
  Simulation run(slab, comm);
  Model const model = run.rhs.model;
  latkit::for_each_site(
      run.rhs.exec,
      KOKKOS_LAMBDA(Values f) {
        Point const at = f.point();
        f[0] = at[y_axis] * Kokkos::cos(model.z(at[z_axis])) *
               model.maxwellian(at[z_axis], at[v_axis], at[mu_axis]);
      },
      run.f);
  // The other roots have died away by the time 4.
  int const steps = 5;
  double const interval = 0.5;
  std::vector<double> phi;
  while (phi.size() < 4) {
    for (int i = 0; i < steps; ++i) run.advance(interval / steps);
    if (run.time < 4) continue;
    run.rhs.find_h(run.f);
    auto const& field = run.rhs.potential.phi;
    auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), field.view());
    double value =
        run.rhs.lattice.comm().is_root() ? host(field.rows().index({0, 1, 0}), 0).real() : 0;
    run.rhs.lattice.comm().broadcast(value);
    phi.push_back(value);
  }
  // Samples of one damped cosine obey phi[n + 1] = a phi[n] - b phi[n - 1].
  double const determinant = phi[1] * phi[1] - phi[0] * phi[2];
  double const a = (phi[1] * phi[2] - phi[0] * phi[3]) / determinant;
  double const b = (phi[2] * phi[2] - phi[1] * phi[3]) / determinant;
  return {{std::acos(a / (2 * std::sqrt(b))) / interval, std::log(b) / (2 * interval)},
          Model::thermal_speed(0) * sound_wave_root(slab.tau, gamma0(slab.dky * slab.dky))};
}

/// The gyro-average of a plane wave is J0(k rho) times the wave. Returns the largest difference.
inline double bessel_error(MPI_Comm comm) {
  Exec const exec;
  Model const model({.extents = {48, 6, 3, 2, 8, 2}, .dky = 0.2});
  auto const lattice = make_lattice(comm, model.extents);
  Potential const potential(exec, model, lattice);
  double const kx = 2 * pi * 4 / (model.extents[x_axis] * model.dx);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<Complex, 3> phi) {
        phi[0] = Kokkos::polar(1.0, kx * model.dx * phi.point()[x_axis]);
      },
      potential.phi);
  potential.average(exec);
  auto const& result = potential.averaged;
  auto const host = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), result.view());
  double largest = 0;
  for (std::int64_t row = 0; row < result.sites(); ++row) {
    auto const [x, y, k, m, species] = result.rows().point(row).values;
    double const bessel = j0(std::hypot(kx, y * model.dky) * model.gyroradius(k, m, species));
    double const error = Kokkos::abs(host(row, 0) - bessel * Kokkos::polar(1.0, kx * model.dx * x));
    largest = std::max(largest, std::isnan(error) ? 1 : error);
  }
  return lattice.comm().all_reduce(largest, MPI_MAX);
}

/// The change of the free energy W along `direction`, for a step that is as large as f. W is
/// quadratic, so the central difference is exact. An arbitrary direction gives about 0.01.
inline double energy_change(RightHandSide& rhs, Distribution const& f,
                            Distribution const& direction) {
  double const energy = free_energy(rhs, f);
  double const length = std::sqrt(energy / free_energy(rhs, direction));
  Distribution const moved("moved", rhs.lattice, 1);
  latkit::axpby(rhs.exec, moved, 1, f, length, direction);
  double const ahead = free_energy(rhs, moved);
  latkit::axpby(rhs.exec, moved, 1, f, -length, direction);
  return std::abs(ahead - free_energy(rhs, moved)) / energy;
}

struct Conservation {
  double nonlinear;
  double linear;
};

/// Without gradients and hyperdiffusion, the terms that are even and odd in f each conserve W.
inline Conservation conservation_errors(MPI_Comm comm) {
  Model const model({.extents = {20, 5, 4, 6, 3, 2},
                     .dky = 0.2,
                     .v_max = 3,
                     .density_gradient = 0,
                     .temperature_gradient = 0,
                     .hyperdiffusion = 0});
  RightHandSide rhs(Exec(), model, comm);
  Distribution const f("f", rhs.lattice, 1);
  Distribution const even("even", rhs.lattice, 1);
  Distribution const odd("odd", rhs.lattice, 1);
  set_noise(rhs, f, -10);
  rhs(f);
  latkit::assign(rhs.exec, odd, rhs.slope);
  set_noise(rhs, f, 10);
  rhs(f);
  latkit::axpby(rhs.exec, even, 0.5, rhs.slope, 0.5, odd);
  latkit::axpby(rhs.exec, odd, 0.5, rhs.slope, -0.5, odd);
  return {energy_change(rhs, f, even), energy_change(rhs, f, odd)};
}

}  // namespace gene
