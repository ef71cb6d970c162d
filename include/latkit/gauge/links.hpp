// Fields of SU(N) links.
#pragma once

#include <Kokkos_Core.hpp>
#include <concepts>
#include <latkit/gauge/detail/link_shape.hpp>
#include <latkit/lattice/field.hpp>
#include <string>

namespace latkit {

/// A complex field with one matrix of `colours` x `colours` for each axis. Component
/// (mu * colours + row) * colours + column belongs to the link from a site to the next along mu.
template <class F>
concept LinkField = ComplexField<F> && requires {
  { F::colours } -> std::convertible_to<int>;
};

/// An owning field of links, or of anything with their shape, such as forces and momenta.
/// @tparam Real The precision of the complex elements.
/// @tparam Colours The rows and columns of a matrix: 3 for SU(3).
/// @tparam N The number of axes, and of matrices on each site.
/// @tparam S,Layout As for Field.
template <std::floating_point Real = double, int Colours = 3, int N = 4,
          Space S = Kokkos::DefaultExecutionSpace, class Layout = DefaultLayout<S>>
  requires(Colours >= 1)
class GaugeField : public Field<Kokkos::complex<Real>, N, S, Layout> {
 public:
  /// The rows and columns of a matrix.
  static constexpr int colours = Colours;

  /// Allocates zero matrices on all sites of `lattice`, in a View named `label`. `ghosts` adds
  /// sites on both sides of each axis, though latkit's gauge kernels need none. Collective; blocks.
  /// Throws as Field does.
  GaugeField(std::string const& label, Lattice<N> const& lattice, Coord<N> const& ghosts = {})
      : Field<Kokkos::complex<Real>, N, S, Layout>(label, lattice, N * Colours * Colours,
                                                   Parity::all, ghosts) {}

  /// The matrices of direction `mu`, as a field in the same memory, which it keeps alive. Local.
  /// Throws if there is no such axis.
  WrappedField<N, typename S::memory_space, StridedAccessor<Kokkos::complex<Real>, PaddedOrder<N>>>
  link(int mu) const {
    if (mu < 0 || mu >= N) detail::fail_usage("a gauge field has no direction ", mu);
    auto columns = this->accessor();
    // Without sites a component-major stride is 0, and the directions would look like aliases.
    std::int64_t const stride = std::max<std::int64_t>(1, columns.component_stride);
    if (columns.data != nullptr) columns.data += mu * Colours * Colours * stride;
    return {this->lattice(), Colours * Colours, Parity::all, columns,
            detail::share_new<GaugeField const>(*this)};
  }
};

/// Any field as a LinkField; see `as_links`. Local, and throws as that does.
template <ComplexField F, int Colours>
struct Links : F {
  /// The rows and columns of a matrix.
  static constexpr int colours = Colours;

  /// A shallow copy of `field`.
  explicit Links(F const& field) : F(field) { detail::require_links("as_links", field, Colours); }
};

/// A Field or a solver's wrapped memory as links of `Colours` colours, without a copy. Local.
/// Throws unless `field` is on all sites and has the components of links.
template <int Colours = 3, ComplexField F>
Links<F, Colours> as_links(F const& field) {
  return Links<F, Colours>(field);
}

}  // namespace latkit
