// The distribution in time: its start, RK4's steps, its free energy, and checkpoints.
#pragma once

#include <latkit/io/checkpoint.hpp>
#include <latkit/lattice/linear.hpp>

#include "right_hand_side.hpp"

namespace gene {

/// Noise, the same on every grid of ranks, times `amplitude` and the Maxwellian.
inline void set_noise(RightHandSide const& rhs, Distribution const& f, double amplitude) {
  latkit::set_gaussian(rhs.exec, f, /*seed=*/1);
  latkit::for_each_site(
      rhs.exec,
      KOKKOS_LAMBDA(Values value, Factors factors) {
        value[0] *= amplitude * factors[response];
        if (value.point()[y_axis] == 0) value[0].imag(0);
      },
      f, latkit::broadcast<6>(rhs.factors, factor_axes));
}

/// The mean over space of the sum of n f h / (2 F0) over velocities and species. It overwrites the
/// slope.
inline double free_energy(RightHandSide& rhs, Distribution const& f) {
  Model const model = rhs.model;
  rhs.find_h(f);
  latkit::for_each_site(
      rhs.exec,
      KOKKOS_LAMBDA(Values weighted, Input h) {
        Point const at = h.point();
        // A mode stands for its conjugate too, and a cell's volume in space goes with 1 / B.
        double const volume = (at[y_axis] == 0 ? 1 : 2) * model.cell(at[z_axis], at[mu_axis]) /
                              model.field(at[z_axis]);
        weighted[0] = volume * model.density(at[species_axis]) /
                      model.maxwellian(at[z_axis], at[v_axis], at[mu_axis]) * h[0];
      },
      rhs.slope, rhs.h);
  return latkit::inner_product(rhs.exec, f, rhs.slope).real() /
         (2.0 * model.extents[x_axis] * model.extents[z_axis]);
}

/// A step at which RK4 is stable for the linear terms, from the fastest rate of each.
inline double stable_step(Model const& model) {
  double const mu = model.mu[model.extents[mu_axis] - 1];
  double const most_per_cell = 1.4;  // of a derivative of fourth order
  double const parallel = Model::thermal_speed(0) * most_per_cell *
                          (model.v_max / model.dz() + mu * model.ripple / (2 * model.dv()));
  double const ky = model.dky * (model.extents[y_axis] - 1);
  double const drift = std::abs(model.curvature) * std::hypot(most_per_cell / model.dx, ky) *
                       (2 * model.v_max * model.v_max + mu * (1 + model.ripple));
  double const gradients = std::abs(model.density_gradient) + std::abs(model.temperature_gradient);
  return 2.5 / (parallel + drift + ky * gradients / model.tau + 2 * model.hyperdiffusion);
}

/// One stage of RK4.
struct Advance {
  double weight;
  double lead;

  KOKKOS_FUNCTION void operator()(Values sum, Values trial, Input old_sum, Input f, Input k) const {
    trial[0] = f[0] + lead * k[0];
    sum[0] = old_sum[0] + weight * k[0];
  }
};

class Simulation {
 public:
  Simulation(Parameters const& parameters, MPI_Comm comm) : rhs(Exec(), Model(parameters), comm) {}

  void advance(double dt) {
    rhs.timer.time(rhs.exec, "step", [&] {
      stage(f, {dt / 6, dt / 2}, f, sum_);
      stage(trial_, {dt / 3, dt / 2}, sum_, sum_);
      stage(trial_, {dt / 3, dt}, sum_, sum_);
      stage(trial_, {dt / 6, 0}, sum_, f);
    });
    ++step;
    time += dt;
  }

  void save(std::string const& path) const {
    latkit::io::save_checkpoint(rhs.exec, path, f, {{"step", step}, {"time", time}});
  }

  /// From any number of ranks.
  void load(std::string const& path) {
    auto const attributes = latkit::io::load_checkpoint(rhs.exec, path, f).attributes;
    step = attributes.integer("step");
    time = attributes.real("time");
  }

  RightHandSide rhs;
  Distribution const f{"f", rhs.lattice, 1};
  std::int64_t step = 0;
  double time = 0;

 private:
  void stage(Distribution const& at, Advance const& update, Distribution const& old_sum,
             Distribution const& sum) {
    rhs(at, [&](Exec const& on, Block const& block) {
      latkit::for_each_site(on, update, block[sum], trial_, old_sum, f, rhs.slope);
    });
  }

  Distribution sum_{"sum", rhs.lattice, 1};
  Distribution trial_{"trial", rhs.lattice, 1};
};

}  // namespace gene
