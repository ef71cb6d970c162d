// What a solver does to whole fields between applications of its operator.
#pragma once

#include <latkit/core/detail/random.hpp>
#include <latkit/lattice/reductions.hpp>

namespace latkit {

namespace detail {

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

}  // namespace detail

/// A field of floating-point numbers, real or complex, that kernels on `Exec` can reach.
template <class F, class Exec>
concept FloatingField =
    (ComplexField<F> || (FieldLike<F> && std::floating_point<typename F::value_type>)) &&
    Reaches<Exec, typename F::memory_space>;

/// A factor of a field `F`: complex only if that is.
template <class F>
using ScalarOf = std::conditional_t<ComplexField<F>, Kokkos::complex<double>, double>;

/// out = a x + b y, computed in double; `out` may be `x` or `y`. Local; queued on `exec`. Throws if
/// the fields differ in shape.
template <ExecutionSpace Exec, FloatingField<Exec> Out, FloatingField<Exec> X,
          FloatingField<Exec> Y>
  requires(ComplexField<Out> || !(ComplexField<X> || ComplexField<Y>))
void axpby(Exec const& exec, Out const& out, ScalarOf<Out> const& a, X const& x,
           ScalarOf<Out> const& b, Y const& y) {
  detail::require_same_shape("axpby", out, x);
  detail::require_same_shape("axpby", out, y);
  Kokkos::parallel_for("latkit::axpby::sites",
                       detail::Range<Exec>(exec, 0, out.lattice().local_sites(out.parity()).size()),
                       detail::Axpby<AccessorOf<Out>, AccessorOf<X>, AccessorOf<Y>>{
                           out.accessor(), x.accessor(), y.accessor(), a, b, out.components()});
}

/// Copies the sites that both fields have, into the precision of `out`; so it also takes one parity
/// out of a field, or puts one in. Local; queued on `exec`. Throws if the lattices or components
/// differ, or if the parities are opposite.
template <ExecutionSpace Exec, FloatingField<Exec> Out, FloatingField<Exec> In>
  requires(Out::axes == In::axes && (ComplexField<Out> || !ComplexField<In>))
void assign(Exec const& exec, Out const& out, In const& in) {
  Parity const common = out.parity() == Parity::all ? in.parity() : out.parity();
  if (out.lattice() != in.lattice() || out.components() != in.components() ||
      (in.parity() != common && in.parity() != Parity::all)) {
    detail::fail_usage("assign: a field of ", detail::describe(out), " cannot take one of ",
                       detail::describe(in));
  }
  auto const& lattice = out.lattice();
  Kokkos::parallel_for("latkit::assign::sites",
                       detail::Range<Exec>(exec, 0, lattice.local_sites(common).size()),
                       detail::Assign<AccessorOf<Out>, AccessorOf<In>, Out::axes>{
                           out.accessor(), in.accessor(), lattice.local_sites(out.parity()),
                           lattice.local_sites(in.parity()), out.components()});
}

/// Normal numbers with a mean of 0 and a mean square modulus of 1. They depend on the seed and the
/// global site, not on ranks or threads. Local; queued on `exec`; throws nothing.
template <ExecutionSpace Exec, FloatingField<Exec> F>
void set_gaussian(Exec const& exec, F const& field, std::uint64_t seed) {
  auto const sites = field.lattice().local_sites(field.parity());
  Kokkos::parallel_for(
      "latkit::set_gaussian::sites", detail::Range<Exec>(exec, 0, sites.size()),
      detail::SetGaussian<AccessorOf<F>, F::axes>{
          field.accessor(), sites, field.lattice().extents(), field.components(), seed});
}

}  // namespace latkit
