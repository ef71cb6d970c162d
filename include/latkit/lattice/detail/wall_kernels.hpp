// The kernels that put a field on the two walls of a fifth axis, and take it from them.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/gamma.hpp>

namespace latkit::detail {

/// The projectors (1 + gamma_5) / 2 and (1 - gamma_5) / 2. In every basis, gamma_5 takes each spin
/// to one other, or to itself, with a sign.
class ChiralProjectors {
 public:
  ChiralProjectors(GammaBasis basis, int colours) : colours_(colours) {
    SpinMatrix const gamma5 = gamma_matrix("5", basis);
    while (gamma5.entries[0][partner_bits_] == 0.0) ++partner_bits_;
    for (int spin = 0; spin < 4; ++spin) {
      if (gamma5.entries[spin][spin ^ partner_bits_].real() < 0) negative_spins_ |= 1 << spin;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION int colours() const { return colours_; }

  /// One component of the part of `spinor` that has `chirality`, which is 1 or -1.
  template <class Spinor>
  KOKKOS_FORCEINLINE_FUNCTION Kokkos::complex<double> part(Spinor const& spinor, int chirality,
                                                           int spin, int colour) const {
    double const sign = (negative_spins_ >> spin & 1) != 0 ? -chirality : chirality;
    // Exact for a diagonal gamma_5, whatever the other chirality holds.
    if (partner_bits_ == 0 && sign < 0) return {};
    Kokkos::complex<double> const own = widen(spinor[spin * colours_ + colour]);
    if (partner_bits_ == 0) return own;
    return 0.5 * (own + sign * widen(spinor[(spin ^ partner_bits_) * colours_ + colour]));
  }

 private:
  int colours_;
  int partner_bits_ = 0;
  int negative_spins_ = 0;
};

/// How the sites of a 5-d field meet those of a 4-d one.
struct WallGeometry {
  SiteLocator<5> bulk;
  SiteLocator<4> wall;
  /// Otherwise the fifth axis is last.
  bool fifth_is_first;
  int last_s;
  /// Of the wall at s = 0. The other has the opposite one.
  int first_chirality;
  ChiralProjectors projectors;
};

/// An item is a 5-d site.
template <Accessor Out, Accessor In>
struct ToWalls {
  using Bounds = Kokkos::LaunchBounds<256, 1>;

  Out out;
  In in;
  WallGeometry geometry;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    Coord<5> const point = geometry.bulk.point(site);
    bool const first = geometry.fifth_is_first;
    int const s = first ? point[0] : point[4];
    Coord<4> place;
    for (int axis = 0; axis < 4; ++axis) place[axis] = first ? point[axis + 1] : point[axis];
    if (!geometry.wall.selects(place)) return;
    SiteRef<Out> const to(out, site);
    SiteRef<In> const from(in, geometry.wall.index(place));
    ChiralProjectors const& projectors = geometry.projectors;
    LATKIT_NO_UNROLL
    for (int spin = 0, c = 0; spin < 4; ++spin) {
      LATKIT_NO_UNROLL
      for (int colour = 0; colour < projectors.colours(); ++colour, ++c) {
        Kokkos::complex<double> value;
        if (s == 0) value += projectors.part(from, geometry.first_chirality, spin, colour);
        if (s == geometry.last_s)
          value += projectors.part(from, -geometry.first_chirality, spin, colour);
        store_parts(to[c], value.real(), value.imag());
      }
    }
  }
};

/// An item is a 4-d site. A wall that another rank holds counts as zero.
template <Accessor Out, Accessor In>
struct FromWalls {
  using Bounds = Kokkos::LaunchBounds<256, 1>;

  Out out;
  In in;
  WallGeometry geometry;

  KOKKOS_FORCEINLINE_FUNCTION Coord<5> above(Coord<4> const& place, int s) const {
    if (geometry.fifth_is_first) return {s, place[0], place[1], place[2], place[3]};
    return {place[0], place[1], place[2], place[3], s};
  }

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    Coord<4> const place = geometry.wall.point(site);
    Coord<5> const low = above(place, 0);
    Coord<5> const high = above(place, geometry.last_s);
    if (!geometry.bulk.selects(low)) return;
    bool const has_low = geometry.bulk.box().contains(low);
    bool const has_high = geometry.bulk.box().contains(high);
    SiteRef<Out> const to(out, site);
    ChiralProjectors const& projectors = geometry.projectors;
    if (!has_low && !has_high) {
      LATKIT_NO_UNROLL
      for (int c = 0; c < 4 * projectors.colours(); ++c) store_parts(to[c], 0, 0);
      return;
    }
    SiteRef<In> const at_low(in, geometry.bulk.index(has_low ? low : high));
    SiteRef<In> const at_high(in, geometry.bulk.index(has_high ? high : low));
    LATKIT_NO_UNROLL
    for (int spin = 0, c = 0; spin < 4; ++spin) {
      LATKIT_NO_UNROLL
      for (int colour = 0; colour < projectors.colours(); ++colour, ++c) {
        Kokkos::complex<double> value;
        if (has_low) value += projectors.part(at_low, geometry.first_chirality, spin, colour);
        if (has_high) value += projectors.part(at_high, -geometry.first_chirality, spin, colour);
        store_parts(to[c], value.real(), value.imag());
      }
    }
  }
};

}  // namespace latkit::detail
