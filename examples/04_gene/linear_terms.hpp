// The terms that are linear in the distribution, and their coefficients.
#pragma once

#include <latkit/stencil/stencil.hpp>

#include "model.hpp"

namespace gene {

/// The 13 offsets with |dz| + |dv| <= 2.
constexpr std::array<Point, 13> diamond() {
  std::array<Point, 13> offsets;
  std::size_t count = 0;
  for (int l = -2; l <= 2; ++l) {
    int const width = 2 - std::max(l, -l);
    for (int k = -width; k <= width; ++k) offsets[count++] = {0, 0, k, l, 0, 0};
  }
  return offsets;
}

/// Streaming and the mirror force are the Poisson bracket of the energy with h, in z and v.
/// Arakawa's scheme of fourth order is twice his nine points, less the same on the diagonal
/// lattice. It is antisymmetric, so on h / sqrt(F0) it conserves the free energy.
struct Arakawa {
  Model model;
  using Row = latkit::Site<double, 5>;
  using Step = latkit::Coord<2>;

  KOKKOS_FUNCTION void operator()(Row row) const {
    add_nine_points(row, {1, 0}, 2);
    add_nine_points(row, {1, 1}, -0.5);  // whose cells are twice as large
  }

  KOKKOS_FUNCTION void add_nine_points(Row row, Step a, double weight) const {
    for (int turn = 0; turn < 4; ++turn) {
      Step const b{-a[1], a[0]};
      double const ahead = energy(row, a) + energy(row, a + b);
      double const behind = energy(row, Step{} - a) + energy(row, b - a);
      add(row, b, weight * (ahead - behind));
      add(row, a + b, weight * (energy(row, a) - energy(row, b)));
      a = b;
    }
  }

  KOKKOS_FUNCTION double energy(Row row, Step const& step) const {
    return model.energy(row.point()[1] + step[0], row.point()[2] + step[1], row.point()[3]);
  }

  KOKKOS_FUNCTION void add(Row row, Step const& step, double weight) const {
    int const middles[] = {0, 2, 6, 10, 12};  // of the rows of the diamond
    double const rate = Model::thermal_speed(row.point()[4]) / (24 * model.dz() * model.dv());
    row[middles[step[1] + 2] + step[0]] +=
        weight * rate * Kokkos::exp((energy(row, step) - energy(row, {})) / 2);
  }
};

/// As in GENE, the coefficients have every axis but y.
inline constexpr latkit::Coord<5> parallel_axes{x_axis, z_axis, v_axis, mu_axis, species_axis};

inline latkit::Field<double, 5> parallel_coefficients(Exec const& exec, Model const& model,
                                                      latkit::Lattice<6> const& lattice) {
  latkit::Field<double, 5> const rows("13 points", lattice.sub_lattice(parallel_axes), 13);
  latkit::for_each_site(exec, Arakawa{model}, rows);
  return rows;
}

/// Fourth differences along x and z.
inline latkit::Stencil<double, 6, 9> hyperdiffusion_stencil(Model const& model) {
  std::array<Point, 9> const offsets{
      {{0, 0, -2}, {0, 0, -1}, {-2}, {-1}, {0}, {1}, {2}, {0, 0, 1}, {0, 0, 2}}};
  double const d = model.hyperdiffusion / 16;
  return {offsets, {-d, 4 * d, -d, 4 * d, -12 * d, 4 * d, -d, 4 * d, -d}};
}

/// The components of the table of factors, and its axes.
enum Factor : int { response, drive, drift_x, drift_y, factor_count };
inline constexpr latkit::Coord<4> factor_axes{z_axis, v_axis, mu_axis, species_axis};

inline latkit::Field<double, 4> factor_table(Exec const& exec, Model const& model,
                                             latkit::Lattice<6> const& lattice) {
  latkit::Field<double, 4> const table("factors", lattice.sub_lattice(factor_axes), factor_count);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<double, 4> factors) {
        auto const at = factors.point();
        double const energy = model.energy(at[0], at[1], at[2]);
        double const f0 = model.maxwellian(at[0], at[1], at[2]);
        double const charge = Model::charge(at[3]);
        double const drift = model.curvature * (energy + Kokkos::pow(model.v(at[1]), 2)) / charge;
        factors[response] = charge * f0;
        factors[drive] =
            (model.density_gradient + model.temperature_gradient * (energy - 1.5)) * f0;
        factors[drift_x] = drift * Kokkos::sin(model.z(at[0]));
        factors[drift_y] = drift * Kokkos::cos(model.z(at[0]));
      },
      table);
  return table;
}

/// h = f + q F0 <phi>.
struct AddResponse {
  KOKKOS_FUNCTION void operator()(Values h, Input f, Input phi, Factors factors) const {
    h[0] = f[0] + factors[response] * phi[0];
  }
};

/// The derivatives along x, of fourth order, and along y.
struct Gradient {
  double twelfth_over_dx;
  double dky;

  explicit Gradient(Model const& model) : twelfth_over_dx(1 / (12 * model.dx)), dky(model.dky) {}

  KOKKOS_FUNCTION Complex along_x(Around const& u) const {
    return twelfth_over_dx * (8.0 * (u({1}) - u({-1})) - (u({2}) - u({-2})));
  }
  KOKKOS_FUNCTION Complex along_y(Point const& at, Complex const& value) const {
    return times_i(at[y_axis] * dky, value);
  }

  KOKKOS_FUNCTION void operator()(Values gradient, Around h) const {
    gradient[x_axis] = along_x(h);
    gradient[y_axis] = along_y(h.point(), h[0]);
  }
};

/// The magnetic drift, and the drive by the gradients of density and temperature.
struct AddDrifts {
  Gradient derivative;

  KOKKOS_FUNCTION void operator()(Values slope, Input gradient, Input phi, Factors factors) const {
    slope[0] -= factors[drift_x] * gradient[x_axis] + factors[drift_y] * gradient[y_axis] +
                factors[drive] * derivative.along_y(slope.point(), phi[0]);
  }
};

}  // namespace gene
