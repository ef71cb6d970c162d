// The kernels between a field and the integers of QUDA's half and quarter precision.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/detail/quda_places.hpp>
#include <string_view>
#include <type_traits>

namespace latkit::detail {

template <class Integer, Accessor A, int N>
struct PackQuda {
  using Bounds = LightBounds;
  static constexpr int largest_integer = (1 << (8 * sizeof(Integer) - 1)) - 1;

  Integer* integers;
  A field;
  QudaPlaces<N> places;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    SiteRef<A> const values(field, site);
    double largest = 0;
    for (int c = 0; c < components; ++c) {
      Kokkos::complex<double> const value = widen(values[c]);
      largest = larger_size(larger_size(largest, value.real()), value.imag());
    }
    auto const scale = static_cast<float>(largest * (1.0 / largest_integer));
    store_wide(reinterpret_cast<float*>(integers) + places.of_scale(site), Wide<float, 1>{{scale}});
    bool const is_usable = scale > 0 && Kokkos::isfinite(scale);
    double const factor = is_usable ? largest_integer / largest : 0;
    std::int64_t const first = places.of_site(site);
    for (int c = 0; c < components; ++c) {
      auto const value = is_usable ? factor * widen(values[c]) : Kokkos::complex<double>();
      store_wide(integers + 2 * (first + places.of_component(c)),
                 Wide<Integer, 2>{{static_cast<Integer>(Kokkos::round(value.real())),
                                   static_cast<Integer>(Kokkos::round(value.imag()))}});
    }
  }

  /// Unlike `fmax`, it keeps a NaN.
  KOKKOS_FORCEINLINE_FUNCTION static double larger_size(double size, double value) {
    return Kokkos::abs(value) > size || Kokkos::isnan(value) ? Kokkos::abs(value) : size;
  }
};

template <class Integer, Accessor A, int N>
struct UnpackQuda {
  using Bounds = LightBounds;

  Integer const* integers;
  A field;
  QudaPlaces<N> places;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    SiteRef<A> const values(field, site);
    double const scale =
        load_wide<1>(reinterpret_cast<float const*>(integers) + places.of_scale(site)).at[0];
    std::int64_t const first = places.of_site(site);
    for (int c = 0; c < components; ++c) {
      auto const parts = load_wide<2>(integers + 2 * (first + places.of_component(c)));
      store_parts(values[c], scale * parts.at[0], scale * parts.at[1]);
    }
  }
};

/// Writes the integers, or reads them if they are const.
template <ExecutionSpace Exec, class Integer, FieldLike F>
void exchange_quda_integers(std::string_view caller, Exec const& exec, Integer* integers,
                            F const& field, QudaLayout<F::axes> const& layout) {
  using Kernel =
      std::conditional_t<std::is_const_v<Integer>,
                         UnpackQuda<std::remove_const_t<Integer>, AccessorOf<F>, F::axes>,
                         PackQuda<Integer, AccessorOf<F>, F::axes>>;
  auto const& lattice = field.lattice();
  QudaPlaces<F::axes> const places(caller, lattice, field.components(), field.parity(), layout,
                                   sizeof(Integer));
  require_address(caller, lattice, integers);
  if (!is_aligned(integers, alignof(float))) {
    fail_usage(caller, ": the array is not aligned as a float");
  }
  for_each_item(concat("latkit::", caller, "::sites"), exec,
                lattice.local_sites(field.parity()).size(),
                Kernel{integers, field.accessor(), places, field.components()});
}

}  // namespace latkit::detail
