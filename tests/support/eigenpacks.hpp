// Small compressed sets of any kind, and their contents in plain arrays.
#pragma once

#include <latkit/io/eigenpacks/load.hpp>
#include <latkit/io/eigenpacks/save.hpp>

#include "algebra.hpp"

namespace latkit::test {

/// Random coefficients in a random orthonormal basis. Collective.
template <class T, int N>
EigenSystem<T, N> random_system(Random& random, BlockGrid<N> const& grid,
                                io::EigenShape const& shape) {
  EigenSystem<T, N> system{
      {"basis", grid, shape.nbasis, shape.components, shape.parity, {.kind = BasisKind::optimal}},
      {"coarse", grid, shape.vectors, shape.nbasis},
      {}};
  auto const values =
      random_vectors(random, shape.nbasis, grid.fine(), shape.parity, shape.components);
  set_vectors(Exec(), system.basis, 0, fields_of<T>(values, grid.fine(), shape.parity));
  orthonormalize(Exec(), system.basis);
  for (int j = 0; j < shape.vectors; ++j) {
    assign_dense(system.coarse[j], random_dense(random, grid.coarse(), Parity::all, shape.nbasis));
    system.eigenvalues.push_back(random.between(1, 1000) / 3000.0);
  }
  return system;
}

/// The eigenvectors of a set that has no 16-bit parts, by plain loops. Collective.
template <class T, int N, MemorySpace Memory>
std::vector<Dense> plain_modes(EigenSystem<T, N, Memory> const& system) {
  auto const basis = plain_basis(system.basis);
  std::vector<Dense> modes;
  modes.reserve(system.coarse.size());
  for (int j = 0; j < system.coarse.size(); ++j) {
    modes.push_back(basis.promote(dense_of(system.coarse[j])));
  }
  return modes;
}

/// Infinite unless there are as many of both.
inline double largest_distance(std::vector<Dense> const& actual,
                               std::vector<Dense> const& expected) {
  double worst = actual.size() == expected.size() ? 0 : INFINITY;
  for (std::size_t j = 0; j < actual.size() && worst < INFINITY; ++j) {
    double const distance = relative_distance(actual[j], expected[j]);
    if (!(distance <= worst)) worst = std::isnan(distance) ? INFINITY : distance;
  }
  return worst;
}

}  // namespace latkit::test
