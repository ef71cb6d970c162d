// Shamir's domain-wall operator on the lattice x, y, z, t, s, and its even-odd Schur complement.
#pragma once

#include <latkit/latkit.hpp>

namespace wall {

using Exec = Kokkos::DefaultExecutionSpace;
using Complex = Kokkos::complex<double>;
using latkit::Parity;

/// Component 3 * spin + colour. Spins 0 and 1 have positive chirality.
using Fermion = latkit::Field<Complex, 5>;
using FermionSite = latkit::Site<Complex, 5>;
using Links = latkit::GaugeField<>;
inline constexpr int components = 12;

inline Fermion like(Fermion const& field) {
  return {"fermion", field.lattice(), components, field.parity()};
}

struct Action {
  double mass = 0.01;
  double height = 1.8;
  latkit::Boundary time = latkit::Boundary::antiperiodic();
};

/// -1/2 of the sum over mu of (1 - gamma) U psi(x + mu) + (1 + gamma) U^+ psi(x - mu).
struct Hop {
  using Around = latkit::Neighbours<Complex, 5>;
  using Neighbour = latkit::Site<Complex const, 5>;

  /// -1 gives the adjoint.
  double sign;

  KOKKOS_FUNCTION void operator()(FermionSite out, Around const& psi, Around const& links) const {
    Complex sum[components];
    add_both<0>(sum, psi, links);
    add_both<1>(sum, psi, links);
    add_both<2>(sum, psi, links);
    add_both<3>(sum, psi, links);
    for (int c = 0; c < components; ++c) out[c] = -0.5 * sum[c];
  }

  template <int Mu>
  KOKKOS_FUNCTION void add_both(Complex* sum, Around const& psi, Around const& links) const {
    add<Mu, 1>(sum, psi.along(Mu, 1), links.along(Mu, 0));
    add<Mu, -1>(sum, psi.along(Mu, -1), links.along(Mu, -1));
  }

  /// Only two spins of (1 -+ gamma) psi are independent, so only those are multiplied by the link.
  template <int Mu, int Step>
  KOKKOS_FUNCTION void add(Complex* sum, Neighbour psi, Neighbour link) const {
    for (int spin = 0; spin < 2; ++spin) {
      // The one entry of gamma_mu in this row, and its column.
      Complex const entry = Mu == 0   ? Complex(0, 1)
                            : Mu == 1 ? Complex(2 * spin - 1, 0)
                            : Mu == 2 ? Complex(0, 1 - 2 * spin)
                                      : Complex(1, 0);
      int const partner = Mu < 2 ? 3 - spin : 2 + spin;
      Complex const factor = -Step * sign * entry;
      Complex half[3];
      for (int j = 0; j < 3; ++j) half[j] = psi[3 * spin + j] + factor * psi[3 * partner + j];
      for (int i = 0; i < 3; ++i) {
        Complex moved;
        for (int j = 0; j < 3; ++j) {
          moved += half[j] *
                   (Step > 0 ? link[9 * Mu + 3 * i + j] : Kokkos::conj(link[9 * Mu + 3 * j + i]));
        }
        sum[3 * spin + i] += moved;
        sum[3 * partner + i] += Kokkos::conj(factor) * moved;
      }
    }
  }
};

using Matrix = Kokkos::View<double**, Kokkos::LayoutLeft>;

/// A matrix along s: as it is for one chirality, and transposed for the other.
struct AlongS {
  Matrix matrix;
  latkit::Window<Complex, 5> in;
  bool adjoint;

  KOKKOS_FUNCTION void operator()(FermionSite out) const {
    latkit::Coord<5> from = out.point();
    int const s = from[4];
    Complex sum[components];
    for (from[4] = 0; from[4] < matrix.extent_int(0); ++from[4]) {
      double const weights[2] = {matrix(s, from[4]), matrix(from[4], s)};
      auto const there = in.at(from);
      for (int c = 0; c < components; ++c) sum[c] += weights[(c >= 6) != adjoint] * there[c];
    }
    for (int c = 0; c < components; ++c) out[c] = sum[c];
  }
};

/// D = diagonal + hop, where the diagonal part joins only sites of one x, y, z and t. No rank may
/// cut the axis s. Every call is collective.
class Dirac {
 public:
  Dirac(latkit::Lattice<5> const& lattice, Links const& links, Action const& action)
      : links_("links", links.lattice(), {1, 1, 1, 1}),
        halo_{.corners = false, .boundaries = {{{}, {}, {}, action.time, {}}}},
        even_{{{"even", lattice, components, Parity::even},
               {"even", lattice, components, Parity::even}}},
        odd_{{{"odd", lattice, components, Parity::odd},
              {"odd", lattice, components, Parity::odd}}} {
    latkit::assign(exec_, links_, links);
    latkit::exchange_halo(exec_, links_);
    for (Parity const parity : {Parity::even, Parity::odd, Parity::all}) {
      padded_.emplace_back("padded", lattice, components, parity, reach);
    }
    // The diagonal part is a - S, where S steps along s and S^ls = -mass; so its inverse is a
    // geometric series.
    int const ls = lattice.extents()[4];
    double const a = 5 - action.height;
    diagonal_ = polynomial(ls, action.mass, [&](int k) { return k == 0 ? a : k == 1 ? -1 : 0; });
    inverse_ = polynomial(ls, action.mass, [&](int k) {
      return std::pow(a, -k - 1) / (1 + action.mass * std::pow(a, -ls));
    });
  }

  /// On both parities.
  void full(Fermion const& out, Fermion const& in) const {
    Fermion const hopped = like(in);
    hop(hopped, in, false);
    along_s(out, diagonal_, in, false);
    latkit::axpby(exec_, out, 1, out, 1, hopped);
  }

  /// On odd sites: M = diagonal - hop diagonal^-1 hop.
  void schur(Fermion const& out, Fermion const& in, bool adjoint) const {
    hop(even_[0], in, adjoint);
    along_s(even_[1], inverse_, even_[0], adjoint);
    hop(odd_[0], even_[1], adjoint);
    along_s(out, diagonal_, in, adjoint);
    latkit::axpby(exec_, out, 1, out, -1, odd_[0]);
  }

  /// M^+ M.
  void normal(Fermion const& out, Fermion const& in) const {
    schur(odd_[1], in, false);
    schur(out, odd_[1], true);
  }

  /// The right-hand side of the normal equation that stands for D x = source.
  Fermion normal_source(Fermion const& source) const {
    Fermion result = like(odd_[0]);
    along_s(even_[1], inverse_, source, false);
    hop(result, even_[1], false);
    latkit::assign(exec_, odd_[1], source);
    latkit::axpby(exec_, odd_[1], 1, odd_[1], -1, result);
    schur(result, odd_[1], true);
    return result;
  }

  /// All of x, from its odd sites.
  Fermion completed(Fermion const& odd, Fermion const& source) const {
    Fermion result = like(source);
    hop(even_[0], odd, false);
    latkit::assign(exec_, even_[1], source);
    latkit::axpby(exec_, even_[0], 1, even_[1], -1, even_[0]);
    along_s(even_[1], inverse_, even_[0], false);
    latkit::assign(exec_, result, even_[1]);
    latkit::assign(exec_, result, odd);
    return result;
  }

 private:
  static constexpr latkit::Coord<5> reach{1, 1, 1, 1, 0};

  /// The sum of coefficient(k) S^k.
  static Matrix polynomial(int ls, double mass, std::function<double(int)> const& coefficient) {
    Matrix result("along s", ls, ls);
    auto const host = Kokkos::create_mirror_view(result);
    for (int s = 0; s < ls; ++s) {
      for (int k = 0; k < ls; ++k)
        host(s, (s + ls - k) % ls) = (k > s ? -mass : 1) * coefficient(k);
    }
    Kokkos::deep_copy(result, host);
    return result;
  }

  void along_s(Fermion const& out, Matrix const& matrix, Fermion const& in, bool adjoint) const {
    latkit::for_each_site(exec_, AlongS{matrix, latkit::window(in), adjoint}, out);
  }

  /// The interior is computed while the halo is under way.
  void hop(Fermion const& out, Fermion const& in, bool adjoint) const {
    Fermion const& padded = padded_[static_cast<int>(in.parity())];
    latkit::assign(exec_, padded, in);
    auto const apply = [&](latkit::Part part) {
      latkit::for_each_site(exec_, part, Hop{adjoint ? -1.0 : 1.0}, out,
                            latkit::around(padded, reach),
                            latkit::around(latkit::broadcast<5>(links_, {0, 1, 2, 3}), reach));
    };
    auto pending = latkit::cached_halo_plan(exec_, padded, halo_).begin(exec_, padded);
    apply(latkit::Part::interior);
    pending.wait();
    apply(latkit::Part::boundary);
  }

  Exec exec_;
  Links links_;
  latkit::HaloOptions<5> halo_;
  Matrix diagonal_;
  Matrix inverse_;
  std::array<Fermion, 2> even_;
  std::array<Fermion, 2> odd_;
  std::vector<Fermion> padded_;
};

}  // namespace wall
