// Applying a linear stencil: checking its operands, and choosing and launching its kernels.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <latkit/stencil/detail/operands.hpp>
#include <latkit/stencil/detail/row_kernel.hpp>
#include <latkit/stencil/detail/tile_kernel.hpp>
#include <latkit/stencil/options.hpp>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace latkit::detail {

/// All of a Stencil that does not depend on its template arguments.
struct StencilData {
  int axes = 0;
  std::vector<WideCoord> offsets;
  WideCoord reach;
  /// Real and imaginary parts in turn, for complex weights.
  std::vector<double> constants;

  std::optional<WindowShape> coefficients;
  void const* coefficient_data = nullptr;
  std::size_t coefficient_precision = 0;
  bool host_reaches_coefficients = true;
  bool device_reaches_coefficients = true;
  std::shared_ptr<void const> owner;

  void check_count(std::size_t weights, std::size_t expected) const {
    if (offsets.empty()) fail_usage("Stencil: there are no offsets");
    if (weights != offsets.size() || (expected != std::dynamic_extent && weights != expected)) {
      fail_usage("Stencil: ", offsets.size(), " offsets, but ", weights, " coefficients",
                 expected != std::dynamic_extent ? concat(", in a stencil of ", expected) : "");
    }
  }

  void check(WindowShape const& out, WindowShape const& in, StencilOptions const& options,
             std::size_t precision, bool on_host) const {
    OperandCheck const operands{"Stencil", axes, out};
    operands.output();
    operands.covers("the input", in, reach);
    operands.apart("the input", in, out);
    if (in.components != out.components) {
      fail_usage("Stencil: the input has ", in.components, " components and the output ",
                 out.components);
    }
    for (std::size_t i = 0; i < offsets.size() && in.parity() != Parity::all; ++i) {
      int flip = 0;
      for (int axis = 0; axis < axes; ++axis) flip ^= offsets[i][axis] & in.checkerboard[axis];
      operands.parity(concat("the input at offset ", first_axes(offsets[i], axes)), in, flip);
    }
    if (options.tile_bytes < 1) fail_usage("Stencil: tile_bytes must be positive");
    if (!coefficients) return;
    operands.pointwise("the coefficient field", *coefficients);
    operands.apart("the coefficient field", *coefficients, out);
    if (coefficient_precision != precision) {
      fail_usage("Stencil: the coefficient field and the input differ in precision");
    }
    if (!(on_host ? host_reaches_coefficients : device_reaches_coefficients)) {
      fail_usage("Stencil: the execution space cannot reach the coefficient field");
    }
  }
};

/// The terms of the pass that starts at term `first`.
template <class Terms>
void fill_terms(Terms& terms, StencilData const& stencil, LinearAddressing const& at, int first) {
  using Real = typename Terms::Real;
  constexpr int parts = Terms::weight_parts;
  terms.run_time_count =
      std::min(int{Terms::capacity}, static_cast<int>(stencil.offsets.size()) - first);
  for (int i = 0; i < terms.count(); ++i) {
    terms.distances[i] = at.in.distance(stencil.offsets[first + i]) * Terms::value_parts;
  }
  if (stencil.coefficients) {
    terms.coefficient_stride = at.coefficients.component_stride * parts;
    terms.coefficients =
        static_cast<Real const*>(stencil.coefficient_data) + first * terms.coefficient_stride;
  } else {
    for (int i = 0; i < terms.count() * parts; ++i) {
      terms.constants[i] = static_cast<Real>(stencil.constants[first * parts + i]);
    }
  }
}

/// A CPU calls `counted` for rows that share coefficients which lie site by site.
template <class Terms, ExecutionSpace Exec>
void apply_linear(Exec const& exec, StencilData const& stencil, Terms terms, WindowShape const& out,
                  WindowShape const& in, StencilOptions const& options,
                  [[maybe_unused]] SweepFunction<Terms> counted) {
  constexpr bool on_host = HostExecutionSpace<Exec>;
  constexpr std::int64_t real_bytes = sizeof(typename Terms::Real);
  stencil.check(out, in, options, real_bytes, on_host);
  LinearAddressing const at{out.addressing, in.addressing,
                            stencil.coefficients ? stencil.coefficients->addressing : Addressing(),
                            out.components};
  WideBox const interior = without_ghost_readers(out.box, in, stencil.reach);
  for (WideBox const& box : PartBoxes(options.part, out.box, interior)) {
    for (int first = 0; first < std::ssize(stencil.offsets); first += Terms::capacity) {
      fill_terms(terms, stencil, at, first);
      terms.accumulate = first > 0 || options.update == Update::accumulate;
      auto const offsets = std::span(stencil.offsets).subspan(first, terms.count());
      // The fast kernel of this back end, if the layouts allow it; otherwise the general one.
      if constexpr (CpuForms<Exec>) {
        if (auto const nest = RowNest::of(at, box, offsets,
                                          options.tile_bytes / (real_bytes * Terms::value_parts))) {
          bool const by_site =
              nest->along().weight == terms.count() && terms.weight_stride() == Terms::weight_parts;
          auto const sweep = by_site ? counted : counted_sweep<Terms, 0>;
          int const shares = exec.concurrency();
          Kokkos::parallel_for("latkit::Stencil::rows", Range<Exec>(exec, 0, shares),
                               LinearRowKernel<Terms>{terms, *nest, sweep, shares});
          continue;
        }
      } else if (auto const tiles = StencilTiles::of(terms, at, box, offsets, options.launch)) {
        launch_teams("latkit::Stencil::tiles", exec, {tiles->teams, tiles->threads},
                     LinearTileKernel<Terms>(terms, at, *tiles));
        continue;
      }
      LinearSiteKernel<Terms> kernel{terms, at, {box, out, CpuForms<Exec>}, {}};
      std::copy(offsets.begin(), offsets.end(), kernel.offsets);
      for_each_item("latkit::Stencil::sites", exec, kernel.walk.size(), kernel, options.launch);
    }
  }
}

}  // namespace latkit::detail
