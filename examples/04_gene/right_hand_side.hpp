// df/dt: the potential and h on whole fields, the 13 points, and the other terms as a blocked
// chain.
#pragma once

#include <latkit/plan/halo.hpp>

#include "nonlinear_term.hpp"
#include "potential.hpp"

namespace gene {

class RightHandSide {
 public:
  RightHandSide(Exec const& instance, Model const& plasma, MPI_Comm comm)
      : exec(instance), model(plasma), lattice(make_lattice(comm, plasma.extents)) {
    // Two ghosts would do, but with eight the rows start on cache lines.
    auto const gradient = chain.scratch<Complex>("gradient", 2, /*ghosts=*/{8});
    chain.add("hyperdiffusion", [this](Exec const& on, Block const& block) {
      hyperdiffusion_.apply(on, block[slope], h, {.update = latkit::Update::accumulate});
    });
    chain.add("derivatives", [this, gradient](Exec const& on, Block const& block) {
      latkit::for_each_site(on, Gradient(model), block[gradient], latkit::around(h, {2}));
    });
    chain.add("drifts", [this, gradient](Exec const& on, Block const& block) {
      latkit::for_each_site(on, AddDrifts{Gradient(model)}, block[slope], block[gradient],
                            potential.felt(), latkit::broadcast<6>(factors, factor_axes));
    });
    chain.add_on_whole_slices("E x B", [this, gradient](Exec const& on, Block const& block) {
      nonlinear_.add(on, block, slope, block[gradient], potential.felt());
    });
    chain.add("update", [this](Exec const& on, Block const& block) {
      if (update_) update_(on, block);
    });
  }
  // The stages refer to this object.
  RightHandSide(RightHandSide const&) = delete;
  RightHandSide& operator=(RightHandSide const&) = delete;
  ~RightHandSide() = default;

  /// Sets `slope` to df/dt. `update` gets each block of it while that is in cache, and may change
  /// f.
  void operator()(Distribution const& f, latkit::Chain<6>::Stage const& update = {}) {
    timer.time(exec, "right-hand side", [&] {
      find_h(f);
      timer.time(exec, "halo", [&] { halo(exec, h); });
      // Outside the chain, since each of its small blocks would read seven times its size.
      timer.time(exec, "13 points", [&] { parallel_.apply(exec, slope, h); });
      update_ = update;
      timer.time(exec, "chain", [&] { chain.run(timer); });
      update_ = {};
    });
  }

  /// Sets `potential`, and `h` without its ghosts.
  void find_h(Distribution const& f) {
    potential.update(exec, f, timer);
    timer.time(exec, "h", [&] {
      latkit::for_each_site(exec, AddResponse(), h, f, potential.felt(),
                            latkit::broadcast<6>(factors, factor_axes));
    });
  }

  Exec const exec;
  Model const model;
  latkit::Lattice<6> const lattice;
  Potential const potential{exec, model, lattice};
  latkit::Field<double, 4> const factors = factor_table(exec, model, lattice);
  latkit::Field<double, 5> const coefficients = parallel_coefficients(exec, model, lattice);
  Distribution const h{"h", lattice, 1, latkit::Parity::all, /*ghosts=*/{2, 0, 2, 2}};
  Distribution const slope{"slope", lattice, 1};
  /// Beyond the ends of v, the ghosts keep their zeros.
  latkit::HaloPlan<> const halo{exec, h, {.boundaries = {{{}, {}, {}, latkit::Boundary::kept()}}}};
  latkit::Chain<6> chain{exec, lattice, /*inner_axes=*/2};
  latkit::PhaseTimer timer{/*is_on=*/false};

 private:
  latkit::Stencil<double, 6, 13> parallel_{diamond(), coefficients, parallel_axes};
  latkit::Stencil<double, 6, 9> hyperdiffusion_ = hyperdiffusion_stencil(model);
  NonlinearTerm nonlinear_{exec, model, lattice};
  latkit::Chain<6>::Stage update_;
};

}  // namespace gene
