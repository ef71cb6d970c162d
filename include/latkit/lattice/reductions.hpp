// Sums, extremes, norms and inner products.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <cmath>
#include <latkit/core/detail/complex.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/detail/inner_product_kernels.hpp>
#include <latkit/lattice/detail/term_reductions.hpp>

namespace latkit {

/// A field of real or complex numbers.
template <class F>
concept NumericField =
    ComplexField<F> || (FieldLike<F> && std::is_arithmetic_v<typename F::value_type>);

/// A field of real numbers or integers.
template <class F>
concept RealValuedField = NumericField<F> && !ComplexField<F>;

/// How a sum over a field is formed. All ranks pass the same ones.
struct SumOptions {
  /// The bits do not depend on the ranks, the threads, the memory layout or the back end. The terms
  /// are added as integers, in units of 2^-95 of the largest, which takes two passes over the
  /// field. If a term is not finite, the sum is NaN.
  bool reproducible = false;
};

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
  return detail::narrow_unless < ComplexField<A> ||
         ComplexField < B >> (detail::rounded_inner_product(exec, detail::share_of(a), a.accessor(),
                                                            b.accessor(), a.components()));
}

/// The same of `a` and `b` on `exec`, formed as `options` say.
template <ExecutionSpace Exec, NumericField A, NumericField B>
  requires Reaches<Exec, typename A::memory_space> && Reaches<Exec, typename B::memory_space>
auto inner_product(Exec const& exec, A const& a, B const& b, SumOptions const& options) {
  if (!options.reproducible) return inner_product(exec, a, b);
  Kokkos::Profiling::ScopedRegion const region("latkit::inner_product");
  a.lattice().comm().check_call("reproducible inner_product", [&] {
    return detail::concat(detail::field_text(a), " with ", detail::field_text(b));
  });
  detail::require_same_shape("inner_product", a, b);
  using Terms = detail::ProductTerms<AccessorOf<A>, AccessorOf<B>>;
  return detail::narrow_unless < ComplexField<A> ||
         ComplexField < B >>
             (detail::reproducible_sum(exec, detail::share_of(a),
                                       Terms{a.accessor(), b.accessor(), a.components()}));
}

/// The sum of all components on all sites of `field`, computed in double on `exec` as `options`
/// say. Ghosts do not count. Collective; blocks. Throws nothing.
/// @return A double if the field is real, and otherwise a Kokkos::complex of double; the same on
///   all ranks.
template <ExecutionSpace Exec, NumericField F>
  requires Reaches<Exec, typename F::memory_space>
auto sum(Exec const& exec, F const& field, SumOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::sum");
  field.lattice().comm().check_call(options.reproducible ? "reproducible sum" : "sum",
                                    [&] { return detail::field_text(field); });
  detail::ElementTerms<AccessorOf<F>> const terms{field.accessor(), field.components()};
  auto const share = detail::share_of(field);
  return detail::narrow_unless<ComplexField<F>>(options.reproducible
                                                    ? detail::reproducible_sum(exec, share, terms)
                                                    : detail::rounded_sum(exec, share, terms));
}

/// The largest component on any site of `field`, found on `exec`, or NaN if one is NaN. Ghosts do
/// not count. Collective; blocks. Throws nothing.
template <ExecutionSpace Exec, RealValuedField F>
  requires Reaches<Exec, typename F::memory_space>
double maximum(Exec const& exec, F const& field) {
  return detail::largest_element("latkit::maximum", exec, field, detail::TimesSign{1});
}

/// The smallest component of `field`, found on `exec` as by `maximum`. Collective; blocks. Throws
/// nothing.
template <ExecutionSpace Exec, RealValuedField F>
  requires Reaches<Exec, typename F::memory_space>
double minimum(Exec const& exec, F const& field) {
  return -detail::largest_element("latkit::minimum", exec, field, detail::TimesSign{-1});
}

/// The largest absolute value of a component of `field`, found on `exec` as by `maximum`.
/// Collective; blocks. Throws nothing.
template <ExecutionSpace Exec, NumericField F>
  requires Reaches<Exec, typename F::memory_space>
double largest_magnitude(Exec const& exec, F const& field) {
  char const* const name = "latkit::largest_magnitude";
  if constexpr (ComplexField<F>) {
    auto const scaled_by = [&](double scale) {
      return std::sqrt(detail::largest_element(name, exec, field, detail::ScaledSquare{scale})) /
             scale;
    };
    // Squares spare each element a root, but may leave the range of a double.
    double const found = scaled_by(1);
    if (std::isinf(found)) return scaled_by(0x1p-600);
    return found < 0x1p-450 ? scaled_by(0x1p600) : found;
  } else {
    return detail::largest_element(name, exec, field, detail::LargerPart());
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

/// The squared 2-norm of `field` on `exec`, formed as `options` say. Collective; blocks. Throws
/// nothing.
template <ExecutionSpace Exec, NumericField F>
double norm2(Exec const& exec, F const& field, SumOptions const& options) {
  return detail::widen(inner_product(exec, field, field, options)).real();
}

/// The 2-norm of `field` on `exec`, formed as `options` say. Collective; blocks. Throws nothing.
template <ExecutionSpace Exec, NumericField F>
double norm(Exec const& exec, F const& field, SumOptions const& options) {
  return std::sqrt(norm2(exec, field, options));
}

}  // namespace latkit
