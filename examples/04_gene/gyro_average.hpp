// The entries of the two kinds of matrix along x: the gyro-average and the field equation.
#pragma once

#include <latkit/stencil/matrix_form.hpp>
#include <latkit/stencil/weighted_sum.hpp>

#include "model.hpp"

namespace gene {

/// The axes of what does not depend on v, and of the potential.
inline constexpr latkit::Coord<5> gyro_axes{x_axis, y_axis, z_axis, mu_axis, species_axis};
inline constexpr latkit::Coord<3> space_axes{x_axis, y_axis, z_axis};

/// Interpolation along x uses this many points on each side.
inline constexpr int interpolation_reach = 4;

/// The diagonals on each side that the widest orbit needs.
inline int gyro_reach(Model const& model) {
  return static_cast<int>(model.gyroradius(0, model.extents[mu_axis] - 1, 0) / model.dx) +
         interpolation_reach;
}

/// The weight of each diagonal of the gyro-average, on the axes y, z, mu and species. It is the
/// mean over a circle of exp(i ky y) times Lagrange's interpolation in x, which is real and
/// symmetric.
inline latkit::Field<double, 4> gyro_diagonals(Exec const& exec, Model const& model,
                                               latkit::Lattice<6> const& lattice) {
  int const reach = gyro_reach(model);
  latkit::Field<double, 4> const diagonals(
      "gyro diagonals", lattice.sub_lattice<4>({y_axis, z_axis, mu_axis, species_axis}),
      2 * reach + 1);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<double, 4> weights) {
        auto const at = weights.point();
        double const radius = model.gyroradius(at[1], at[2], at[3]);
        int const angles = 64;
        for (int a = 0; a < angles; ++a) {
          double const angle = pi * (a + 0.5) / angles;
          double const x = radius * Kokkos::cos(angle) / model.dx;
          int const first = static_cast<int>(Kokkos::floor(x)) + 1 - interpolation_reach;
          int const end = first + 2 * interpolation_reach;
          for (int i = first; i < end; ++i) {
            double weight = Kokkos::cos(at[0] * model.dky * radius * Kokkos::sin(angle)) / angles;
            for (int j = first; j < end; ++j) weight *= j == i ? 1 : (x - j) / (i - j);
            weights[reach + i] += weight;
          }
        }
      },
      diagonals);
  return diagonals;
}

/// The same for tau + the sum of n q^2 F0 (1 - G G) over the velocities and species, on y and z.
inline latkit::Field<double, 2> field_diagonals(Exec const& exec, Model const& model,
                                                latkit::Lattice<6> const& lattice,
                                                latkit::Field<double, 4> const& gyro) {
  int const count = gyro.components();
  latkit::Field<double, 4> const shares("screening", gyro.lattice(), 2 * count - 1);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<double, 4> share, latkit::Site<double const, 4> g) {
        auto const at = share.point();
        double weight = 0;
        for (int l = 0; l < model.extents[v_axis]; ++l) weight += model.maxwellian(at[1], l, at[2]);
        weight *=
            model.cell(at[1], at[2]) * model.density(at[3]) * Kokkos::pow(Model::charge(at[3]), 2);
        share[count - 1] = weight + (at[2] == 0 && at[3] == 0 ? model.tau : 0);
        for (int i = 0; i < count; ++i) {
          for (int j = 0; j < count; ++j) share[i + j] -= weight * g[i] * g[j];
        }
      },
      shares, gyro);
  latkit::Field<double, 2> const diagonals(
      "field diagonals", lattice.sub_lattice<2>({y_axis, z_axis}), shares.components());
  latkit::sum_onto(exec, diagonals, shares, {0, 1});
  return diagonals;
}

/// Writes out one row of a periodic matrix. A real code's rows vary with its radial profiles.
template <int N>
struct WriteRow {
  int reach;
  /// The size of a dense matrix, or 0.
  int columns;

  KOKKOS_FUNCTION void operator()(latkit::Site<double, N> row,
                                  latkit::Site<double const, N> diagonals) const {
    for (int d = -reach; d <= reach; ++d) {
      int const entry =
          columns == 0 ? reach + d : (row.point()[x_axis] + d + reach * columns) % columns;
      row[entry] += diagonals[reach + d];
    }
  }
};

/// AxisMatrices or an AxisSolver along x. They are banded, unless x is too short for that.
template <class Matrices, int N>
Matrices along_x(Exec const& exec, latkit::Lattice<N> const& lattice,
                 latkit::Field<double, N - 1> const& diagonals) {
  int const nx = lattice.extents()[x_axis];
  int const reach = diagonals.components() / 2;
  bool const is_banded = diagonals.components() < nx;
  latkit::Coord<N> all;
  latkit::Coord<N - 1> others;
  for (int axis = 1; axis < N; ++axis) all[axis] = others[axis - 1] = axis;
  latkit::Field<double, N> const entries("entries", lattice, std::min(diagonals.components(), nx));
  latkit::for_each_site(exec, WriteRow<N>{reach, is_banded ? 0 : nx}, entries,
                        latkit::broadcast<N>(diagonals, others));
  latkit::MatrixForm form;
  if (is_banded) form.bands = {.lower = reach, .upper = reach, .cyclic = true};
  return Matrices(exec, lattice, x_axis, entries, all, form);
}

}  // namespace gene
