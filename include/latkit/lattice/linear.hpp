// What a solver does to whole fields between applications of its operator.
#pragma once

#include <latkit/lattice/detail/linear_kernels.hpp>
#include <latkit/lattice/reductions.hpp>

namespace latkit {

/// A field of floating-point numbers, real or complex, that kernels on `Exec` can reach.
template <class F, class Exec>
concept FloatingField =
    (ComplexField<F> || (FieldLike<F> && std::floating_point<typename F::value_type>)) &&
    Reaches<Exec, typename F::memory_space>;

/// A factor of a field `F`: complex only if that is.
template <class F>
using ScalarOf = std::conditional_t<ComplexField<F>, Kokkos::complex<double>, double>;

/// Sets out = a x + b y, computed in double. Local; queued on `exec`. Throws if the fields differ
/// in lattice, parity or components.
/// @param exec The execution space instance that runs the kernels.
/// @param out The result, which may be `x` or `y`. It must be complex if either of them is.
/// @param a,b The factors of `x` and of `y`.
/// @param x,y The fields to add, of any precision and layout.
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

/// Copies to `out`, in its precision, the sites of `in` that both fields have. So it also takes one
/// parity out of a field, or puts one in. Local; queued on `exec`. Throws if the lattices or
/// components differ, or if the parities are opposite.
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

/// Fills `field` with normal numbers with a mean of 0 and a mean square modulus of 1. They depend
/// on `seed` and the global site, not on ranks or threads. Local; queued on `exec`; throws nothing.
template <ExecutionSpace Exec, FloatingField<Exec> F>
void set_gaussian(Exec const& exec, F const& field, std::uint64_t seed) {
  auto const sites = field.lattice().local_sites(field.parity());
  Kokkos::parallel_for(
      "latkit::set_gaussian::sites", detail::Range<Exec>(exec, 0, sites.size()),
      detail::SetGaussian<AccessorOf<F>, F::axes>{
          field.accessor(), sites, field.lattice().extents(), field.components(), seed});
}

}  // namespace latkit
