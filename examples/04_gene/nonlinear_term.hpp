// The E x B term, as d/dy (<phi> dh/dx) - d/dx (<phi> dh/dy). In this form it conserves the sum of
// h^2 to rounding, since both derivatives are antisymmetric and the products are dealiased.
#pragma once

#include <latkit/stencil/fourier.hpp>

#include "linear_terms.hpp"

namespace gene {

/// On the grid of y.
struct Flux {
  using Real = latkit::Site<double const, 6>;

  KOKKOS_FUNCTION void operator()(latkit::Site<double, 6> flux, Real gradient, Real phi) const {
    flux[x_axis] = phi[0] * gradient[y_axis];
    flux[y_axis] = -phi[0] * gradient[x_axis];
  }
};

/// Fills the ghosts of the flux along x, which is whole and periodic. It runs once for each row.
struct WrapAround {
  latkit::Window<Complex, 6> flux;
  int nx;

  KOKKOS_FUNCTION void operator()(Values first) const {
    Point const at = first.point();
    for (int x = 0; x < 2; ++x) {
      flux(at + Point{-1 - x}) = flux(at + Point{nx - 1 - x});
      flux(at + Point{nx + x}) = flux(at + Point{x});
    }
  }
};

struct SubtractDivergence {
  Gradient derivative;

  KOKKOS_FUNCTION void operator()(Values slope, Around flux) const {
    slope[0] -= derivative.along_x(flux) + derivative.along_y(flux.point(), flux[y_axis]);
  }
};

class NonlinearTerm {
 public:
  NonlinearTerm(Exec const& exec, Model const& model, latkit::Lattice<6> const& lattice)
      : plan_(latkit::FourierPlan<double, 6>::dealiased(exec, lattice, {y_axis})),
        derivative_(model) {}

  /// The flux takes the place of `gradient`, which therefore needs two ghosts along x.
  void add(Exec const& exec, Block const& block, Distribution const& slope,
           latkit::Window<Complex, 6> const& gradient,
           latkit::Window<Complex const, 6> const& phi) const {
    auto const& flux = gradient;
    plan_.pointwise(exec, Flux(), flux, gradient, phi);
    latkit::Box<6> first_column = block.box();
    first_column.extents[x_axis] = 1;
    latkit::for_each_site(exec, WrapAround{flux, block.box().extents[x_axis]},
                          flux.within(first_column));
    latkit::for_each_site(exec, SubtractDivergence{derivative_}, block[slope],
                          latkit::around(flux, {2}));
  }

 private:
  latkit::FourierPlan<double, 6> plan_;
  Gradient derivative_;
};

}  // namespace gene
