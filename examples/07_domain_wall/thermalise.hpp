// Hybrid Monte Carlo for Wilson's gauge action.
#pragma once

#include <random>

#include "dirac.hpp"

namespace wall {

/// From a random start. Returns the share of trajectories that were accepted.
inline double thermalise(Links const& links, double beta, int trajectories) {
  Exec const exec;
  Links const momenta("momenta", links.lattice());
  Links const force("force", links.lattice());
  Links const before("before", links.lattice());
  auto const energy = [&] {
    return latkit::norm2(exec, momenta) + latkit::wilson_action(exec, links, beta);
  };
  // The leapfrog's error in the energy grows with the volume.
  auto const steps = static_cast<int>(4 * std::pow(links.lattice().volume(), 0.25));
  std::mt19937 dice(1);
  int accepted = 0;
  latkit::set_random_links(exec, links, 1, 0.5);
  for (int trajectory = 0; trajectory < trajectories; ++trajectory) {
    latkit::assign(exec, before, links);
    latkit::set_random_momenta(exec, momenta, 2 + trajectory);
    double const start = energy();
    for (int step = 0; step < steps; ++step) {
      latkit::evolve_links(exec, links, momenta, (step == 0 ? 0.5 : 1.0) / steps);
      latkit::wilson_force(exec, force, links, beta);
      latkit::axpby(exec, momenta, 1, momenta, -1.0 / steps, force);
    }
    latkit::evolve_links(exec, links, momenta, 0.5 / steps);
    bool const keep = static_cast<double>(dice()) * 0x1p-32 < std::exp(start - energy());
    accepted += keep ? 1 : 0;
    // Far from equilibrium, the test would refuse nearly every step towards it.
    if (!keep && trajectory >= trajectories / 4) latkit::assign(exec, links, before);
  }
  latkit::reunitarize(exec, links);
  return static_cast<double>(accepted) / trajectories;
}

}  // namespace wall
