// What the C interface's calls on eigenvectors share.
#pragma once

#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/shape.hpp>

#include "memory.hpp"

struct latkit_eigen : latkit::c::Handle<latkit::io::CevecSystem<latkit::c::Device>> {
  using Handle::Handle;
};

namespace latkit::c {

using Eigenvectors = io::CevecSystem<Device>;

inline Eigenvectors const& eigenvectors_of(latkit_eigen const* handle) {
  return required(handle, "the eigenvectors' handle").contents();
}

/// Collective.
inline Fields checked_fine(Lattice<5> const& lattice, latkit_field const* first, int count,
                           char const* name) {
  return checked_fields(lattice.comm(), first, count,
                        {name, lattice.local_sites(Parity::odd).size(), io::cevec_components});
}

inline std::optional<int> unless_all(int number) {
  return number == LATKIT_ALL ? std::nullopt : std::optional(number);
}

inline BasisKind basis_kind(Flags const& flags) {
  return flags.has(LATKIT_OPTIMAL_BASIS) ? BasisKind::optimal : BasisKind::leading;
}

}  // namespace latkit::c
