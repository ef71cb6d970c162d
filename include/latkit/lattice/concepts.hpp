// What latkit's algorithms ask of a field, whoever owns its memory.
#pragma once

#include <concepts>
#include <cstdint>
#include <latkit/core/concepts.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/lattice/lattice.hpp>
#include <ranges>
#include <type_traits>

namespace latkit {

/// A device functor from (local site, component) to a reference to an element. Sites are numbered
/// as by `Lattice::local_sites`.
template <class A>
concept Accessor = std::copy_constructible<A> &&
                   std::is_lvalue_reference_v<std::invoke_result_t<A const&, std::int64_t, int>>;

/// The type of the elements that an accessor refers to; const if it can only read.
template <Accessor A>
using ElementOf = std::remove_reference_t<std::invoke_result_t<A const&, std::int64_t, int>>;

/// An accessor that reaches an element in two steps, so that kernels take the costly first one once
/// for each site: `accessor(site, component)` is `accessor.at(accessor.offset(site), component)`.
template <class A>
concept TwoStepAccessor = Accessor<A> && requires(A const& accessor, std::int64_t site) {
  { accessor.offset(site) } -> std::same_as<std::int64_t>;
  { accessor.at(accessor.offset(site), 0) } -> std::same_as<ElementOf<A>&>;
};

/// A device functor from a local site to the row of a View that holds it.
template <class M>
concept SiteMap = std::copy_constructible<M> && requires(M const& map, std::int64_t site) {
  { map(site) } -> std::convertible_to<std::int64_t>;
};

/// What latkit's algorithms need of a field. Besides the members below it has a constant `axes`.
/// Field and WrappedField satisfy it, and so may a solver's own class.
template <class F>
concept FieldLike = std::copy_constructible<F> && requires(F const& field) {
  typename F::value_type;
  requires MemorySpace<typename F::memory_space>;
  { field.lattice() } -> std::convertible_to<Lattice<F::axes> const&>;
  { field.parity() } -> std::same_as<Parity>;
  { field.components() } -> std::convertible_to<int>;
  { field.accessor() } -> Accessor;
};

/// A field of Kokkos::complex or std::complex.
template <class F>
concept ComplexField =
    FieldLike<F> && detail::is_complex<std::remove_const_t<typename F::value_type>>;

/// A std::vector, std::array or std::span of fields.
template <class R>
concept FieldRange = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
                     FieldLike<std::ranges::range_value_t<R>>;

/// The type of a field's `accessor()`.
template <class F>
using AccessorOf = std::remove_cvref_t<decltype(std::declval<F const&>().accessor())>;

}  // namespace latkit
