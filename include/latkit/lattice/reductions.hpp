// Norms and inner products.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <array>
#include <cmath>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/launch.hpp>
#include <latkit/lattice/accessor.hpp>

namespace latkit {
namespace detail {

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

/// For two arrays in the same order. An item is 16 bytes of each.
template <class T>
struct FlatProducts {
  using Bounds = LightBounds;
  static constexpr int width = sizeof(T) < 16 ? 16 / sizeof(T) : 1;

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
    using Reals = Wide<RealPartOf<T>, width * parts, 16>;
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
         is_aligned(a.data, 16) && is_aligned(b.data, 16);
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

}  // namespace detail

/// A field of real or complex numbers.
template <class F>
concept NumericField =
    ComplexField<F> || (FieldLike<F> && std::is_arithmetic_v<typename F::value_type>);

/// The sum of conj(a) * b over all sites, in double; real if both fields are. Ghosts do not count.
/// Collective; blocks. Throws, locally, if the fields differ in shape.
template <ExecutionSpace Exec, NumericField A, NumericField B>
  requires Reaches<Exec, typename A::memory_space> && Reaches<Exec, typename B::memory_space>
auto inner_product(Exec const& exec, A const& a, B const& b) {
  Kokkos::Profiling::ScopedRegion const region("latkit::inner_product");
  a.lattice().comm().check_call("inner_product", [&] {
    return detail::concat(detail::field_text(a), " with ", detail::field_text(b));
  });
  detail::require_same_shape("inner_product", a, b);
  auto const local = detail::local_inner_product(
      exec, a.accessor(), b.accessor(), a.lattice().local_sites(a.parity()).size(), a.components());
  std::array<double, 2> sum{local.real(), local.imag()};
  a.lattice().comm().all_reduce(std::span<double>(sum), MPI_SUM);
  if constexpr (ComplexField<A> || ComplexField<B>) {
    return Kokkos::complex<double>(sum[0], sum[1]);
  } else {
    return sum[0];
  }
}

/// The squared 2-norm. Collective; blocks. Throws nothing.
template <ExecutionSpace Exec, NumericField F>
double norm2(Exec const& exec, F const& field) {
  return detail::widen(inner_product(exec, field, field)).real();
}

/// The 2-norm. Collective; blocks. Throws nothing.
template <ExecutionSpace Exec, NumericField F>
double norm(Exec const& exec, F const& field) {
  return std::sqrt(norm2(exec, field));
}

}  // namespace latkit
