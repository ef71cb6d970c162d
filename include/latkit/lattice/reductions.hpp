// Norms and inner products.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <array>
#include <cmath>
#include <latkit/core/detail/complex.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/detail/inner_product_kernels.hpp>

namespace latkit {

/// A field of real or complex numbers.
template <class F>
concept NumericField =
    ComplexField<F> || (FieldLike<F> && std::is_arithmetic_v<typename F::value_type>);

/// The sum of conj(`a`) times `b` over all sites and components, computed in double on `exec`.
/// Ghosts do not count, and the last bits may depend on the rank layout. Collective; blocks.
/// Throws, locally, if the fields differ in lattice, parity or components.
/// @return A double if both fields are real, and otherwise a Kokkos::complex of double; the same on
///   all ranks.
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

/// The squared 2-norm of `field`, computed on `exec` as by `inner_product`. Collective; blocks.
/// Throws nothing.
template <ExecutionSpace Exec, NumericField F>
double norm2(Exec const& exec, F const& field) {
  return detail::widen(inner_product(exec, field, field)).real();
}

/// The 2-norm of `field`, computed on `exec` as by `inner_product`. Collective; blocks. Throws
/// nothing.
template <ExecutionSpace Exec, NumericField F>
double norm(Exec const& exec, F const& field) {
  return std::sqrt(norm2(exec, field));
}

}  // namespace latkit
