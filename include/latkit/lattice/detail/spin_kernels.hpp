// The kernel that rotates the spins of spinors and propagators, and reorders their components.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/conventions.hpp>
#include <string>
#include <string_view>

namespace latkit::detail {

/// What each index adds to the number of a component. A spinor has only a sink.
struct SpinStrides {
  int sink_spin = 0;
  int sink_colour = 0;
  int source_spin = 0;
  int source_colour = 0;

  KOKKOS_FORCEINLINE_FUNCTION int operator()(int a, int i, int b, int k) const {
    return a * sink_spin + i * sink_colour + b * source_spin + k * source_colour;
  }
};

constexpr SpinStrides strides_of(PropagatorOrder order) {
  if (order == PropagatorOrder::spins_outermost) return {36, 3, 9, 1};
  if (order == PropagatorOrder::sink_outermost) return {36, 12, 3, 1};
  return {3, 1, 36, 12};
}

template <FieldLike F>
void require_propagator(std::string_view caller, F const& field) {
  if (field.components() != 144) {
    fail_usage(caller, ": a propagator has 144 components, not ", field.components());
  }
}

/// For a PickingAccessor.
struct PickColumn {
  SpinStrides strides;
  int spin;
  int colour;

  template <class Elements>
  KOKKOS_FORCEINLINE_FUNCTION auto& operator()(Elements const& elements, int component) const {
    return elements(strides(component / 3, component % 3, spin, colour));
  }
};

/// The real orthogonal matrix from one gamma basis to another, as the one or two terms of each row.
/// Zeros are left out, so that a mere permutation keeps every value, an infinity too.
struct SpinRotation {
  double factors[4][2] = {};
  int columns[4][2] = {};
  int terms = 0;

  constexpr SpinRotation(GammaBasis to, GammaBasis from) {
    // From DeGrand-Rossi to each GammaBasis, but for a factor.
    constexpr int matrices[4][4][4] = {{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}},
                                       {{0, 1, 0, 1}, {-1, 0, -1, 0}, {0, 1, 0, -1}, {-1, 0, 1, 0}},
                                       {{0, -1, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, -1}, {0, 0, 1, 0}},
                                       {{0, 0, 0, -1}, {0, 0, 1, 0}, {0, 1, 0, 0}, {-1, 0, 0, 0}}};
    bool const mixes = (to == GammaBasis::ukqcd) != (from == GammaBasis::ukqcd);
    double const size = mixes ? Kokkos::numbers::sqrt2 / 2 : 1;
    for (int row = 0; row < 4; ++row) {
      terms = 0;
      for (int column = 0; column < 4; ++column) {
        int entry = 0;
        for (int spin = 0; spin < 4; ++spin) {
          entry += matrices[static_cast<int>(to)][row][spin] *
                   matrices[static_cast<int>(from)][column][spin];
        }
        if (entry == 0) continue;
        factors[row][terms] = entry > 0 ? size : -size;
        columns[row][terms++] = column;
      }
    }
  }

  /// Element `row` of the product with the vector whose elements `element(column)` gives.
  template <class Element>
  KOKKOS_FORCEINLINE_FUNCTION Kokkos::complex<double> apply(int row, Element const& element) const {
    Kokkos::complex<double> sum = factors[row][0] * element(columns[row][0]);
    if (terms > 1) sum += factors[row][1] * element(columns[row][1]);
    return sum;
  }
};

/// `SourceSpins` is 1 for spinors and 4 for propagators.
template <int SourceSpins, Accessor Out, Accessor In>
struct ConvertSpins {
  using Bounds = Kokkos::LaunchBounds<256, 1>;

  Out out;
  In in;
  SpinStrides out_strides;
  SpinStrides in_strides;
  SpinRotation rotation;
  int colours;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    SiteRef<Out> const to(out, site);
    SiteRef<In> const from(in, site);
    for (int i = 0; i < colours; ++i) {
      for (int k = 0; k < (SourceSpins > 1 ? colours : 1); ++k) convert_colour(to, from, i, k);
    }
  }

  /// All spins are read before any is written, since `out` may be `in`.
  KOKKOS_FORCEINLINE_FUNCTION void convert_colour(SiteRef<Out> const& to, SiteRef<In> const& from,
                                                  int i, int k) const {
    Kokkos::complex<double> rotated[4 * SourceSpins];
    LATKIT_UNROLL
    for (int n = 0; n < 4 * SourceSpins; ++n) {
      auto const with_rotated_sink = [&](int b) {
        return rotation.apply(n % 4, [&](int a) { return widen(from[in_strides(a, i, b, k)]); });
      };
      rotated[n] =
          SourceSpins > 1 ? rotation.apply(n / 4, with_rotated_sink) : with_rotated_sink(0);
    }
    LATKIT_UNROLL
    for (int n = 0; n < 4 * SourceSpins; ++n)
      store_parts(to[out_strides(n % 4, i, n / 4, k)], rotated[n].real(), rotated[n].imag());
  }
};

template <int SourceSpins, ExecutionSpace Exec, FieldLike Out, FieldLike In>
void convert_spins(std::string const& label, Exec const& exec, Out const& out,
                   SpinStrides const& out_strides, In const& in, SpinStrides const& in_strides,
                   SpinRotation const& rotation, int colours) {
  for_each_item(label, exec, in.lattice().local_sites(in.parity()).size(),
                ConvertSpins<SourceSpins, AccessorOf<Out>, AccessorOf<In>>{
                    out.accessor(), in.accessor(), out_strides, in_strides, rotation, colours});
}

}  // namespace latkit::detail
