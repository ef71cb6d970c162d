// The kernels of `axpby`, `assign` and `set_gaussian`.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/random.hpp>
#include <latkit/lattice/accessor.hpp>

namespace latkit::detail {

/// Sets a real or complex element of any precision.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION void narrow_into(T& element, Kokkos::complex<double> const& value) {
  if constexpr (is_complex<T>) {
    store_parts(element, value.real(), value.imag());
  } else {
    element = static_cast<T>(value.real());
  }
}

template <Accessor Out, Accessor X, Accessor Y>
struct Axpby {
  Out out;
  X x;
  Y y;
  Kokkos::complex<double> a;
  Kokkos::complex<double> b;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    SiteRef<Out> const result(out, site);
    SiteRef<X> const first(x, site);
    SiteRef<Y> const second(y, site);
    for (int c = 0; c < components; ++c) {
      narrow_into(result[c], a * widen(first[c]) + b * widen(second[c]));
    }
  }
};

template <Accessor Out, Accessor In, int N>
struct Assign {
  Out out;
  In in;
  SiteLocator<N> out_sites;
  SiteLocator<N> in_sites;
  int components;

  /// `site` counts those of the field that has fewer.
  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    bool const same = out_sites.parity() == in_sites.parity();
    bool const picks = !same && in_sites.parity() == Parity::all;
    SiteRef<Out> const to(out, same || picks ? site : out_sites.index(in_sites.point(site)));
    SiteRef<In> const from(in, picks ? in_sites.index(out_sites.point(site)) : site);
    for (int c = 0; c < components; ++c) narrow_into(to[c], widen(from[c]));
  }
};

template <Accessor A, int N>
struct SetGaussian {
  A field;
  SiteLocator<N> sites;
  Coord<N> extents;
  int components;
  std::uint64_t seed;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    SiteRef<A> const elements(field, site);
    GaussianStream stream(seed, linear_index(sites.point(site), extents), components);
    double const scale = is_complex<ElementOf<A>> ? 1 : Kokkos::numbers::sqrt2;
    for (int c = 0; c < components; ++c) narrow_into(elements[c], scale * stream.next());
  }
};

}  // namespace latkit::detail
