// The kernels that sum one rank's share of an inner product.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/lattice/accessor.hpp>

namespace latkit::detail {

/// An item is a site.
template <Accessor A, Accessor B>
struct SiteProducts {
  using Bounds = LightBounds;

  A a;
  B b;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t site, Kokkos::complex<double>& sum) const {
    SiteRef<A> const left(a, site);
    SiteRef<B> const right(b, site);
    Kokkos::complex<double> at_site;
    for (int c = 0; c < components; ++c) at_site += Kokkos::conj(widen(left[c])) * widen(right[c]);
    sum += at_site;
  }
};

/// The most that a thread of a GPU loads with one instruction.
inline constexpr int widest_load_bytes = 16;

/// For two arrays in the same order. An item is one widest load from each.
template <class T>
struct FlatProducts {
  using Bounds = LightBounds;
  static constexpr int width = sizeof(T) < widest_load_bytes ? widest_load_bytes / sizeof(T) : 1;

  T const* a;
  T const* b;
  std::int64_t size;

  KOKKOS_FUNCTION void operator()(std::int64_t item, Kokkos::complex<double>& sum) const {
    std::int64_t const first = item * width;
    if (first + width > size) {
      for (auto i = first; i < size; ++i) sum += Kokkos::conj(widen(a[i])) * widen(b[i]);
      return;
    }
    constexpr int parts = parts_of<T>;
    using Reals = Wide<RealPartOf<T>, width * parts, widest_load_bytes>;
    Reals const left = *reinterpret_cast<Reals const*>(a + first);
    Reals const right = *reinterpret_cast<Reals const*>(b + first);
    auto const element = [](Reals const& reals, int i) {
      return Kokkos::complex<double>(
          static_cast<double>(reals.at[parts * i]),
          parts == 2 ? static_cast<double>(reals.at[parts * i + parts - 1]) : 0);
    };
    for (int i = 0; i < width; ++i) sum += Kokkos::conj(element(left, i)) * element(right, i);
  }
};

/// Whether both fields are arrays without gaps, in the same order, that allow wide loads.
template <class T, class U, class MapA, class MapB>
bool are_flat_alike(StridedAccessor<T, MapA> const& a, StridedAccessor<U, MapB> const& b,
                    std::int64_t sites, int components) {
  bool const site_major =
      a.row_stride == components && (a.component_stride == 1 || components == 1);
  bool const component_major = a.row_stride == 1 && a.component_stride == sites;
  return a.map.is_identity() && b.map.is_identity() && (site_major || component_major) &&
         a.row_stride == b.row_stride && a.component_stride == b.component_stride &&
         is_aligned(a.data, widest_load_bytes) && is_aligned(b.data, widest_load_bytes);
}

template <ExecutionSpace Exec, Accessor A, Accessor B>
Kokkos::complex<double> local_inner_product(Exec const& exec, A const& a, B const& b,
                                            std::int64_t sites, int components) {
  using Sum = Kokkos::complex<double>;
  using T = std::remove_const_t<ElementOf<A>>;
  if constexpr (!CpuForms<Exec> && std::same_as<T, std::remove_const_t<ElementOf<B>>> &&
                MaybeUnmapped<A> && MaybeUnmapped<B>) {
    if (are_flat_alike(a, b, sites, components)) {
      std::int64_t const size = sites * components;
      return sum_items<Sum>("latkit::inner_product::sum", exec,
                            divide_up(size, FlatProducts<T>::width),
                            FlatProducts<T>{a.data, b.data, size});
    }
  }
  return sum_items<Sum>("latkit::inner_product::sum", exec, sites,
                        SiteProducts<A, B>{a, b, components});
}

}  // namespace latkit::detail
