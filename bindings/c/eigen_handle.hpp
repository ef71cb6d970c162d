// What the C interface's calls on eigenvectors share.
#pragma once

#include <latkit/eigen/reports.hpp>
#include <latkit/eigen/vector_source.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/shape.hpp>
#include <latkit/io/verify_mode.hpp>

#include "memory.hpp"

struct latkit_eigen : latkit::c::Handle<latkit::io::CevecSystem<latkit::c::Device>> {
  using Compressed = latkit::Compressed<Kokkos::complex<float>, 5, latkit::c::Device::memory_space>;

  using Handle::Handle;
  explicit latkit_eigen(Compressed const& made) : Handle(made), errors(made.report.errors) {}

  /// Of a compression.
  std::vector<double> errors;
};

namespace latkit::c {

/// Any parity and components. A set on four axes has a fifth one of extent 1.
using Eigenvectors = io::CevecSystem<Device>;
using Source = VectorSource<Kokkos::complex<float>, 5, Device>;

inline Eigenvectors const& eigenvectors_of(latkit_eigen const* handle) {
  return required(handle, "the eigenvectors' handle").contents();
}

/// Collective.
inline Fields checked_fine(Lattice<5> const& lattice, latkit_field const* first, int count,
                           char const* name, Parity parity = Parity::odd,
                           int components = io::cevec_components) {
  return checked_fields(lattice.comm(), first, count,
                        {name, lattice.local_sites(parity).size(), components});
}

/// Collective. For fields like the vectors of `system`.
inline Fields checked_fine(Eigenvectors const& system, latkit_field const* first, int count,
                           char const* name) {
  return checked_fine(system.grid().fine(), first, count, name, system.basis.parity(),
                      system.basis.components());
}

/// It refers to the `vectors`, which have been checked.
Source source_in_memory(Lattice<5> const& lattice, Parity parity, Fields vectors);

/// Collective.
latkit_eigen::Compressed compress_source(BlockGrid<5> const& grid, Source const& source,
                                         std::span<double const> eigenvalues, int basis_size,
                                         BasisKind kind, int batch);

inline std::optional<int> unless_all(int number) {
  return number == LATKIT_ALL ? std::nullopt : std::optional(number);
}

inline io::Verify verify_mode(Flags const& flags) {
  return flags.has(LATKIT_NO_VERIFY) ? io::Verify::none : io::Verify::automatic;
}

inline BasisKind basis_kind(Flags const& flags) {
  return flags.has(LATKIT_OPTIMAL_BASIS) ? BasisKind::optimal : BasisKind::leading;
}

}  // namespace latkit::c
