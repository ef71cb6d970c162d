// Stencils in the C interface.
#include <latkit/stencil/stencil.hpp>

#include "padded_array.hpp"

namespace latkit::c {
namespace {

StencilOptions stencil_options(int given) {
  Flags const flags(given, LATKIT_ACCUMULATE | LATKIT_INTERIOR_ONLY | LATKIT_BOUNDARY_ONLY);
  if (flags.has(LATKIT_INTERIOR_ONLY) && flags.has(LATKIT_BOUNDARY_ONLY)) {
    refuse("a stencil cannot compute both only the interior and only the boundary");
  }
  StencilOptions options{.update = update_of(flags)};
  if (flags.has(LATKIT_INTERIOR_ONLY)) options.part = Part::interior;
  if (flags.has(LATKIT_BOUNDARY_ONLY)) options.part = Part::boundary;
  return options;
}

std::vector<WideCoord> stencil_offsets(latkit_stencil const& stencil, Domain const& domain) {
  if (stencil.points < 1) refuse("a stencil has ", stencil.points, " points");
  required(stencil.offsets, "the list of offsets");
  std::vector<WideCoord> offsets(stencil.points);
  for (std::size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = domain.coord(stencil.offsets + i * domain.axes);
  return offsets;
}

/// Constants of any precision serve, so these are always doubles.
template <class Weight>
Stencil<Weight, max_axes> constant_stencil(latkit_stencil const& stencil,
                                           std::vector<WideCoord> const& offsets) {
  std::vector<Weight> weights(stencil.weights, stencil.weights + stencil.points);
  if constexpr (detail::is_complex<Weight>) {
    for (int i = 0; i < stencil.points; ++i) weights[i].imag(stencil.imaginary_weights[i]);
  }
  return {offsets, weights};
}

void apply_stencil(latkit_stencil const& stencil, PaddedArray const& out, PaddedArray const& in,
                   StencilOptions const& options) {
  Domain const& domain = out.domain();
  auto const offsets = stencil_offsets(stencil, domain);
  auto const apply = [&]<class T>(auto const& typed, T) {
    typed.apply(Device(), out.window_on<T>(domain), in.window_on<T const>(domain), options);
  };
  bool const is_complex_constant = stencil.imaginary_weights != nullptr;
  if (stencil.coefficients != nullptr ? stencil.weights != nullptr || is_complex_constant
                                      : stencil.weights == nullptr) {
    refuse("a stencil needs either weights or coefficients");
  }
  if (stencil.coefficients != nullptr) {
    PaddedArray const coefficients(stencil.coefficients, "the array of coefficients");
    with_number(coefficients.type(), [&]<class Weight>(Weight) {
      Stencil<Weight, max_axes> const varying(offsets,
                                              coefficients.window_on<Weight const>(domain));
      with_multiplied<Weight>(out.type(), "coefficients",
                              [&](auto value) { apply(varying, value); });
    });
  } else if (is_complex_constant) {
    if (!is_complex(out.type())) refuse("complex weights need complex arrays");
    auto const constant = constant_stencil<Kokkos::complex<double>>(stencil, offsets);
    with_complex(out.type(), [&](auto value) { apply(constant, value); });
  } else {
    auto const constant = constant_stencil<double>(stencil, offsets);
    with_number(out.type(), [&](auto value) { apply(constant, value); });
  }
  out.publish();
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_stencil_apply(latkit_stencil const* stencil, latkit_padded const* out,
                                   latkit_padded const* in, int flags) {
  return call([&] {
    apply_stencil(required(stencil, "the stencil"), {out, "the output"}, {in, "the input"},
                  stencil_options(flags));
  });
}
