// From the distribution to the gyro-averaged potential: moments, field solve and gyro-average.
#pragma once

#include <latkit/stencil/axis_matrices.hpp>
#include <latkit/stencil/axis_solver.hpp>

#include "gyro_average.hpp"

namespace gene {

/// What turns a sum over v into a charge density, on the axes z, mu and species.
inline latkit::Field<double, 3> charge_weights(Exec const& exec, Model const& model,
                                               latkit::Lattice<6> const& lattice) {
  latkit::Field<double, 3> const weights(
      "weights", lattice.sub_lattice<3>({z_axis, mu_axis, species_axis}), 1);
  latkit::for_each_site(
      exec,
      KOKKOS_LAMBDA(latkit::Site<double, 3> weight) {
        auto const at = weight.point();
        weight[0] = model.cell(at[0], at[1]) * model.density(at[2]) * Model::charge(at[2]);
      },
      weights);
  return weights;
}

struct Potential {
  using GyroAverage = latkit::AxisMatrices<double, 5>;
  using Solver = latkit::AxisSolver<double, 3>;

  latkit::Field<Complex, 3> phi;
  latkit::Field<Complex, 3> charge;
  latkit::Field<Complex, 5> averaged;
  latkit::Field<Complex, 5> moment;
  latkit::Field<double, 3> weights;
  latkit::Field<double, 4> diagonals;
  GyroAverage gyro_average;
  Solver solver;

  Potential(Exec const& exec, Model const& model, latkit::Lattice<6> const& lattice)
      : phi("phi", lattice.sub_lattice(space_axes), 1),
        charge("charge", phi.lattice(), 1),
        averaged("averaged phi", lattice.sub_lattice(gyro_axes), 1),
        moment("moment", averaged.lattice(), 1),
        weights(charge_weights(exec, model, lattice)),
        diagonals(gyro_diagonals(exec, model, lattice)),
        gyro_average(along_x<GyroAverage>(exec, averaged.lattice(), diagonals)),
        solver(along_x<Solver>(exec, phi.lattice(),
                               field_diagonals(exec, model, lattice, diagonals))) {}

  void update(Exec const& exec, Distribution const& f, latkit::PhaseTimer& timer) const {
    timer.time(exec, "moments", [&] {
      latkit::weighted_sum(exec, moment, f, gyro_axes,
                           latkit::broadcast<6>(weights, {z_axis, mu_axis, species_axis}));
    });
    timer.time(exec, "field solve", [&] {
      // The charge density needs the gyro-average's adjoint, which here is the same matrix.
      gyro_average.apply_onto(exec, charge, moment, space_axes);
      solver.solve(exec, phi, charge);
    });
    timer.time(exec, "gyro-average", [&] { average(exec); });
  }

  void average(Exec const& exec) const {
    gyro_average.apply(exec, averaged, latkit::broadcast<5>(phi, space_axes));
  }

  /// `averaged`, with all axes of f.
  latkit::Window<Complex const, 6> felt() const {
    return latkit::broadcast<6>(averaged, gyro_axes);
  }
};

}  // namespace gene
