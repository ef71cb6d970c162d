// Fourier transforms in the C interface.
#include <latkit/stencil/fourier.hpp>

#include "padded_array.hpp"

namespace latkit::c {
namespace {

/// A FourierPlan of any type.
struct FourierTransform {
  std::function<void(PaddedArray const& values, PaddedArray const& modes, bool is_forward)> run;
};

FourierOptions fourier_options(latkit_scaling scaling, int flags) {
  static_assert(LATKIT_SCALE_NONE == static_cast<int>(FourierScaling::none));
  if (static_cast<unsigned>(scaling) > LATKIT_SCALE_NONE) refuse("no such scaling");
  return {static_cast<FourierScaling>(scaling),
          !Flags(flags, LATKIT_NO_MEASURE).has(LATKIT_NO_MEASURE)};
}

/// Collective.
template <class T>
FourierTransform typed_transform(Domain const& grid, Domain const& spectral,
                                 std::vector<int> const& axes, FourierOptions const& options) {
  using Mode = Kokkos::complex<detail::RealPartOf<T>>;
  FourierPlan<T, max_axes, Device> const plan(Device(), grid.lattice, spectral.lattice, axes,
                                              options);
  return {[=](PaddedArray const& values, PaddedArray const& modes, bool is_forward) {
    auto const on_grid = values.window_on<T>(grid);
    auto const amplitudes = modes.window_on<Mode>(spectral);
    if (is_forward) {
      plan.forward(Device(), amplitudes, on_grid);
    } else {
      plan.backward(Device(), on_grid, amplitudes);
    }
    (is_forward ? modes : values).publish();
  }};
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

struct latkit_fourier : Handle<FourierTransform> {
  using Handle::Handle;
};

int latkit_has_fourier() { return latkit::has_fourier_library<Device> ? 1 : 0; }

latkit_status latkit_fourier_create(latkit_domain const* grid, latkit_domain const* modes,
                                    latkit_type type, int const* axes, int count,
                                    latkit_scaling scaling, int flags, latkit_fourier** fourier) {
  return make_handle(fourier, [&] {
    Domain const& domain = domain_of(grid);
    std::vector<int> transformed;
    latkit::FourierOptions options;
    domain.together([&] {
      if (domain_of(modes).axes != domain.axes)
        refuse("the grid and the modes differ in their number of axes");
      transformed = checked_axes(domain, axes, count);
      options = fourier_options(scaling, flags);
    });
    domain.root.comm().require_same(type, "the type of a Fourier transform");
    return domain.made_together([&] {
      return with_number(type, [&]<class T>(T) {
        return typed_transform<T>(domain, domain_of(modes), transformed, options);
      });
    });
  });
}

latkit_status latkit_fourier_forward(latkit_fourier const* fourier, latkit_padded const* modes,
                                     latkit_padded const* values) {
  return call([&] {
    required(fourier, "the transform")
        .contents()
        .run({values, "the array of values"}, {modes, "the array of modes"}, true);
  });
}

latkit_status latkit_fourier_backward(latkit_fourier const* fourier, latkit_padded const* values,
                                      latkit_padded const* modes) {
  return call([&] {
    required(fourier, "the transform")
        .contents()
        .run({values, "the array of values"}, {modes, "the array of modes"}, false);
  });
}

void latkit_fourier_free(latkit_fourier* fourier) { free_handle(fourier); }
