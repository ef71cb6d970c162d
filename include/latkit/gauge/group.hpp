// Setting links, and moving them within SU(N). Each call is local and queued on `exec`, computes in
// double, and throws if a field has not the components of links.
#pragma once

#include <cstdint>
#include <latkit/gauge/detail/change_links.hpp>
#include <latkit/gauge/links.hpp>

namespace latkit {

/// Sets all `links` to the identity. Local; queued on `exec`. Throws if the field has not the
/// components of links.
template <ExecutionSpace Exec, LinkField U>
void set_unit_links(Exec const& exec, U const& links) {
  detail::change_links("set_unit_links", exec, links, detail::UnitMatrices<U::colours>{});
}

/// Fills `momenta` with traceless anti-Hermitian matrices P, with a density in proportion to
/// exp(-tr P^+ P). The values depend on `seed` and the global site, not on ranks or threads. Local;
/// queued on `exec`. Throws if the field has not the components of links.
template <ExecutionSpace Exec, LinkField U>
void set_random_momenta(Exec const& exec, U const& momenta, std::uint64_t seed) {
  detail::change_links("set_random_momenta", exec, momenta,
                       detail::RandomMatrices<U::colours>{seed, false, 0});
}

/// Sets `links` to exp(`spread` P), for the P that `set_random_momenta` draws from `seed`: near
/// unit links for a small spread, disordered from about 3. Local; queued on `exec`. Throws if the
/// field has not the components of links.
template <ExecutionSpace Exec, LinkField U>
void set_random_links(Exec const& exec, U const& links, std::uint64_t seed, double spread = 3) {
  detail::change_links("set_random_links", exec, links,
                       detail::RandomMatrices<U::colours>{seed, true, spread});
}

/// Replaces each of the `links` U by exp(`step` P) U, where P is its matrix in `momenta`. Local;
/// queued on `exec`. Throws if the fields differ in shape, or have not the components of links.
template <ExecutionSpace Exec, LinkField U, ComplexField P>
  requires Reaches<Exec, typename P::memory_space>
void evolve_links(Exec const& exec, U const& links, P const& momenta, double step) {
  detail::require_same_shape("evolve_links", links, momenta);
  detail::change_links("evolve_links", exec, links,
                       detail::EvolveMatrices<U::colours, AccessorOf<P>>{momenta.accessor(), step});
}

/// Brings invertible `links` back into SU(N): it orthonormalises the rows in order, and gives the
/// last the phase that makes the determinant 1. Local; queued on `exec`. Throws if the field has
/// not the components of links.
template <ExecutionSpace Exec, LinkField U>
void reunitarize(Exec const& exec, U const& links) {
  detail::change_links("reunitarize", exec, links, detail::ReunitarizeMatrices<U::colours>{});
}

}  // namespace latkit
