// Properties that the operator has only if it is right. Each function gives a relative error.
#pragma once

#include "dirac.hpp"

namespace wall {

inline double relative_distance(Fermion const& a, Fermion const& b) {
  Fermion const difference = like(a);
  latkit::axpby(Exec(), difference, 1, a, -1, b);
  return latkit::norm(Exec(), difference) / latkit::norm(Exec(), b);
}

inline Fermion noise(latkit::Lattice<5> const& lattice, Parity parity, std::uint64_t seed) {
  Fermion result("noise", lattice, components, parity);
  latkit::set_gaussian(Exec(), result, seed);
  return result;
}

inline Fermion applied(Dirac const& dirac, Fermion const& in) {
  Fermion out = like(in);
  dirac.full(out, in);
  return out;
}

/// gamma_5 times the reflection of s.
inline Fermion reflected(Fermion const& in) {
  Fermion result = like(in);
  auto const from = latkit::window(in);
  int const last = in.lattice().extents()[4] - 1;
  latkit::for_each_site(
      Exec(),
      KOKKOS_LAMBDA(FermionSite out) {
        latkit::Coord<5> mirror = out.point();
        mirror[4] = last - mirror[4];
        for (int c = 0; c < components; ++c) out[c] = (c < 6 ? 1.0 : -1.0) * from(mirror, c);
      },
      result);
  return result;
}

/// G D is Hermitian, where G is `reflected`, and so the Schur complement's adjoint is G M G.
inline double hermiticity_error(latkit::Lattice<5> const& lattice, Dirac const& dirac) {
  Fermion const a = noise(lattice, Parity::all, 1);
  Fermion const b = noise(lattice, Parity::all, 2);
  Complex const left = latkit::inner_product(Exec(), a, reflected(applied(dirac, b)));
  Complex const right = latkit::inner_product(Exec(), reflected(applied(dirac, a)), b);
  Fermion const odd = noise(lattice, Parity::odd, 3);
  Fermion const adjoint = like(odd);
  Fermion const plain = like(odd);
  dirac.schur(adjoint, odd, true);
  dirac.schur(plain, reflected(odd), false);
  return Kokkos::abs((left - right) / left) + relative_distance(adjoint, reflected(plain));
}

/// g(x) psi(x), where g is the first matrix of each site.
inline Fermion rotated(Links const& g, Fermion const& in) {
  Fermion result = like(in);
  latkit::for_each_site(
      Exec(),
      KOKKOS_LAMBDA(FermionSite out, FermionSite psi, latkit::Site<Complex const, 5> matrix) {
        for (int c = 0; c < components; ++c) {
          for (int j = 0; j < 3; ++j) out[c] += matrix[c % 3 * 3 + j] * psi[c / 3 * 3 + j];
        }
      },
      result, in, latkit::broadcast<5>(g, {0, 1, 2, 3}));
  return result;
}

/// With U' = g(x) U g(x + mu)^+, D' g = g D.
inline double covariance_error(latkit::Lattice<5> const& lattice, Links const& links,
                               Action const& action) {
  Links const g("g", links.lattice(), {1, 1, 1, 1});
  Links const turned("turned", links.lattice());
  latkit::set_random_links(Exec(), g, 4);
  latkit::exchange_halo(Exec(), g);
  using LinkSite = latkit::Site<Complex, 4>;
  latkit::for_each_site(
      Exec(),
      KOKKOS_LAMBDA(LinkSite out, LinkSite link, latkit::Neighbours<Complex, 4> const& matrix) {
        for (int c = 0; c < 36; ++c) {
          int const mu = c / 9;
          for (int k = 0; k < 9; ++k) {
            out[c] += matrix[c % 9 / 3 * 3 + k / 3] * link[9 * mu + k] *
                      Kokkos::conj(matrix.along(mu, 1)[c % 3 * 3 + k % 3]);
          }
        }
      },
      turned, links, latkit::around(g, {1, 1, 1, 1}));
  Fermion const psi = noise(lattice, Parity::all, 5);
  return relative_distance(applied(Dirac(lattice, turned, action), rotated(g, psi)),
                           rotated(g, applied(Dirac(lattice, links, action), psi)));
}

/// With `on_walls`, each chirality lives on its own wall alone.
inline Fermion plane_wave(latkit::Lattice<5> const& lattice, Kokkos::Array<double, 5> momentum,
                          bool on_walls) {
  Fermion result("wave", lattice, components);
  int const last = lattice.extents()[4] - 1;
  latkit::for_each_site(
      Exec(),
      KOKKOS_LAMBDA(FermionSite out) {
        double angle = 0;
        for (int mu = 0; mu < 5; ++mu) angle += momentum[mu] * out.point()[mu];
        for (int c = 0; c < components; ++c) {
          if (on_walls && out.point()[4] != (c < 6 ? last : 0)) continue;
          out[c] = Kokkos::polar(1.0 + c, angle + c * c);
        }
      },
      result);
  return result;
}

/// On unit links. For a mass of 1, D is Wilson's operator on five axes, antiperiodic in t and s,
/// whose spectrum is known. For a height of 1, a mode at rest on the walls has exactly the mass.
inline double free_spectrum_error(latkit::Lattice<5> const& lattice, Action const& action) {
  Links const unit("unit", lattice.sub_lattice<4>({0, 1, 2, 3}));
  latkit::set_unit_links(Exec(), unit);
  auto const error = [](Dirac const& dirac, Fermion const& wave, double eigenvalue) {
    Fermion const result = reflected(applied(dirac, reflected(applied(dirac, wave))));
    latkit::axpby(Exec(), result, 1, result, -eigenvalue, wave);
    return latkit::norm(Exec(), result) / latkit::norm(Exec(), wave);
  };
  double total = error(Dirac(lattice, unit, {action.mass, 1, latkit::Boundary::periodic()}),
                       plane_wave(lattice, {}, true), action.mass * action.mass);
  Dirac const wilson(lattice, unit, {1, action.height});
  for (latkit::Coord<5> const mode : {latkit::Coord<5>{}, {1, 1, 1, 0, 0}, {2, 3, 1, 2, 1}}) {
    Kokkos::Array<double, 5> momentum{};
    double kinetic = 0;
    double mass = -action.height;
    for (int mu = 0; mu < 5; ++mu) {
      momentum[mu] =
          (2 * mode[mu] + (mu >= 3 ? 1 : 0)) * Kokkos::numbers::pi / lattice.extents()[mu];
      kinetic += std::pow(std::sin(momentum[mu]), 2);
      mass += 1 - std::cos(momentum[mu]);
    }
    total += error(wilson, plane_wave(lattice, momentum, false), kinetic + mass * mass);
  }
  return total;
}

}  // namespace wall
