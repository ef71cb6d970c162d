// How other QCD programs arrange spinors and propagators.
#pragma once

#include <latkit/core/coordinates.hpp>

namespace latkit {

/// A choice of the gamma matrices; docs/guide/solver-layouts.md lists them.
enum class GammaBasis {
  degrand_rossi,  ///< that of Grid and GPT, of Qlattice's propagators, and QUDA's of that name
  ukqcd,          ///< that of QUDA's native fields, in which gamma_t is diagonal
  qlattice,       ///< that of Qlattice's plain `gammas`, which is not that of its propagators
  openqcd         ///< that of openQCD
};

/// The component of a propagator that has the sink's spin a and colour i, and the source's spin b
/// and colour k.
enum class PropagatorOrder {
  spins_outermost,  ///< 36 a + 9 b + 3 i + k, as in Grid, GPT and Chroma
  sink_outermost,   ///< 12 (3 a + i) + 3 b + k, as in Qlattice
  source_outermost  ///< 12 (3 b + k) + 3 a + i: one spinor after another
};

/// How a program holds a propagator. The default is Grid's way.
struct PropagatorForm {
  /// The order of the 144 components.
  PropagatorOrder order = PropagatorOrder::spins_outermost;
  /// The basis of both spin indices.
  GammaBasis basis = GammaBasis::degrand_rossi;
};

/// The orders of QUDA's spinor fields. One with both parities has two halves, the even sites first.
enum class QudaOrder {
  native,     ///< "FloatN", as on the GPU: N reals of every site, then the next N of every site
  dirac,      ///< QUDA_DIRAC_ORDER: site after site, with colour fastest
  qdp_dirac,  ///< QUDA_QDP_DIRAC_ORDER: the same with spin fastest
  cps_wilson  ///< QUDA_CPS_WILSON_DIRAC_ORDER: as `dirac`, but with the odd sites first
};

/// How QUDA arranges a rank's part of a spinor field.
template <int N>
struct QudaLayout {
  /// The order of sites and components.
  QudaOrder field_order = QudaOrder::native;
  /// 4 for Wilson and domain-wall fermions, 1 for staggered ones, and 2 on coarse grids.
  int spins = 4;
  /// The N of the native order. 0 takes QUDA's, unless that is an option of its build: for 2 spins
  /// below 64 bits, and for 4 spins below 32.
  int vector_reals = 0;
  /// The lattice's axes as QUDA orders them, fastest first. QUDA has the fifth axis last, so this
  /// is {1, 2, 3, 4, 0} for a lattice that has it first.
  Coord<N> order = detail::ascending<N>;
};

}  // namespace latkit
