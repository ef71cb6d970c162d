// Spinor fields in the memory of the QCD library QUDA.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <cstdint>
#include <latkit/lattice/conventions.hpp>
#include <latkit/lattice/detail/quda_kernels.hpp>
#include <latkit/lattice/field.hpp>
#include <type_traits>

namespace latkit {

/// The integers of QUDA's half and quarter precision.
template <class T>
concept QudaInteger = std::same_as<T, std::int16_t> || std::same_as<T, std::int8_t>;

/// The accessor of the fields that `wrap_quda` makes: a TwoStepAccessor. Local, and usable in
/// kernels; throws nothing.
template <class T, int N>
struct QudaAccessor {
  /// @cond
  T* data;
  detail::QudaPlaces<N> places;
  /// @endcond

  /// Where the first component of the local site with number `site` lies.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t offset(std::int64_t site) const {
    return places.of_site(site);
  }

  /// The element `component` of the site at `site_offset`. Neither is checked.
  KOKKOS_FORCEINLINE_FUNCTION T& at(std::int64_t site_offset, int component) const {
    return data[site_offset + places.of_component(component)];
  }

  /// The element `component` of the local site with number `site`. Neither is checked.
  KOKKOS_FUNCTION T& operator()(std::int64_t site, int component) const {
    return at(offset(site), component);
  }
};

/// An array in one of QUDA's orders as a field, without a copy or an allocation. In each order, its
/// component `spin * colours + colour` is that spin and colour. The gamma basis is not changed.
/// Local. Throws if the layout does not fit the lattice, this rank's box or the components.
/// @tparam S The space that the array is in.
/// @param lattice The sites, and which rank owns them. Its checkerboard is that of QUDA's
///   preconditioning, also for both parities, and the box needs an even extent along x.
/// @param data The array, of complex numbers in single or double precision. It must outlive the
///   field.
/// @param components The spins times the colours.
/// @param parity Which sites the array holds.
/// @param layout The orders of the elements and of the axes.
template <Space S, class T, int N>
  requires detail::is_complex<std::remove_const_t<T>>
WrappedField<N, typename S::memory_space, QudaAccessor<T, N>> wrap_quda(
    Lattice<N> const& lattice, T* data, int components, Parity parity,
    QudaLayout<N> const& layout = {}) {
  detail::QudaPlaces<N> const places("wrap_quda", lattice, components, parity, layout,
                                     sizeof(T) / 2);
  detail::require_address("wrap_quda", lattice, data);
  return {lattice, components, parity, {data, places}};
}

/// The bytes of this rank's array in one of QUDA's orders, with its scales and padding. Local.
/// Throws as `wrap_quda` does, which also describes `lattice`, `components`, `parity` and `layout`.
/// @tparam Real What holds a real number: double, float or a QudaInteger.
template <class Real, int N>
  requires std::floating_point<Real> || QudaInteger<Real>
std::int64_t quda_bytes(Lattice<N> const& lattice, int components, Parity parity,
                        QudaLayout<N> const& layout = {}) {
  return detail::QudaPlaces<N>("quda_bytes", lattice, components, parity, layout, sizeof(Real))
      .bytes();
}

/// Rounds a field to QUDA's half or quarter precision: integers, and a scale for each site that
/// makes the largest of them 32767 or 127. A site with a value that is not finite will unpack as
/// NaNs. Local; queued on `exec`. Throws as `wrap_quda` does, or unless the order is native.
/// @param exec The execution space instance that runs the kernel.
/// @param out An array of `quda_bytes<Integer>` bytes that `exec` can reach, aligned as a float.
/// @param in The values, in any precision and layout.
/// @param layout That of `out`.
template <ExecutionSpace Exec, QudaInteger Integer, ComplexField In>
  requires Reaches<Exec, typename In::memory_space>
void pack_quda(Exec const& exec, Integer* out, In const& in,
               QudaLayout<In::axes> const& layout = {}) {
  detail::exchange_quda_integers("pack_quda", exec, out, in, layout);
}

/// The reverse of `pack_quda`. Local; queued on `exec`. Throws as that does.
/// @param exec The execution space instance that runs the kernel.
/// @param out The values, in any precision and layout.
/// @param in QUDA's array, which `exec` must be able to reach.
/// @param layout That of `in`.
template <ExecutionSpace Exec, ComplexField Out, QudaInteger Integer>
  requires Reaches<Exec, typename Out::memory_space>
void unpack_quda(Exec const& exec, Out const& out, Integer const* in,
                 QudaLayout<Out::axes> const& layout = {}) {
  detail::exchange_quda_integers("unpack_quda", exec, in, out, layout);
}

}  // namespace latkit
