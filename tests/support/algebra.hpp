// Block algebra on whole lattices in plain double-precision loops, which every rank repeats.
#pragma once

#include <complex>
#include <latkit/eigen/compress.hpp>

#include "fields.hpp"

namespace latkit::test {

using Z = std::complex<double>;
/// Indexed by (global linear index of a site, component).
using Dense = std::vector<Z>;

inline Z dot(Dense const& a, Dense const& b) {
  Z sum;
  for (std::size_t k = 0; k < a.size(); ++k) sum += std::conj(a[k]) * b[k];
  return sum;
}

inline Dense plus(Dense a, Z factor, Dense const& b) {
  for (std::size_t k = 0; k < a.size(); ++k) a[k] += factor * b[k];
  return a;
}

inline double relative_distance(Dense const& actual, Dense const& expected) {
  Dense const difference = plus(actual, -1, expected);
  return std::sqrt(dot(difference, difference).real() / dot(expected, expected).real());
}

template <FieldLike F>
void assign_dense(F const& field, Dense const& values) {
  assign(field, [&](Coord<F::axes> const& point, int c) {
    return Kokkos::complex<double>(
        values[linear_index(point, field.lattice().extents()) * field.components() + c]);
  });
}

/// Collective.
template <FieldLike F>
Dense dense_of(F const& field) {
  auto const points = points_of(field);
  Kokkos::View<typename F::value_type**> const values("values", points.size(), field.components());
  transfer_elements<false>(field.accessor(), values);
  auto const host = on_host(values);
  Dense result(field.lattice().volume() * field.components());
  for (std::size_t site = 0; site < points.size(); ++site) {
    for (int c = 0; c < field.components(); ++c) {
      result[linear_index(points[site], field.lattice().extents()) * field.components() + c] = {
          host(site, c).real(), host(site, c).imag()};
    }
  }
  field.lattice().comm().all_reduce(
      std::span(reinterpret_cast<double*>(result.data()), 2 * result.size()), MPI_SUM);
  return result;
}

/// Values that floats hold exactly, on the sites of a parity.
template <int N>
Dense random_dense(Random& random, Lattice<N> const& lattice, Parity parity, int components) {
  Dense result(lattice.volume() * components);
  for (auto const& point : walk<N>({{}, lattice.extents()}, lattice.checkerboard(), parity)) {
    for (int c = 0; c < components; ++c) {
      double const real = random.between(-999, 999) / 512.0;
      result[linear_index(point, lattice.extents()) * components + c] = {
          real, random.between(-999, 999) / 512.0};
    }
  }
  return result;
}

template <int N>
struct PlainBasis {
  Coord<N> extents;
  Coord<N> block;
  int components;
  std::vector<Dense> vectors;

  std::size_t coefficient(std::size_t element, std::size_t vector) const {
    return linear_index(point_at(element / components, extents) / block, extents / block) *
               vectors.size() +
           vector;
  }

  Dense project(Dense const& fine) const {
    Dense coarse(volume(extents / block) * vectors.size());
    for (std::size_t k = 0; k < fine.size(); ++k) {
      for (std::size_t i = 0, first = coefficient(k, 0); i < vectors.size(); ++i)
        coarse[first + i] += std::conj(vectors[i][k]) * fine[k];
    }
    return coarse;
  }

  Dense promote(Dense const& coarse) const {
    Dense fine(vectors[0].size());
    for (std::size_t k = 0; k < fine.size(); ++k) {
      for (std::size_t i = 0, first = coefficient(k, 0); i < vectors.size(); ++i)
        fine[k] += coarse[first + i] * vectors[i][k];
    }
    return fine;
  }

  /// The largest entry of (B^dagger B - 1) in any block.
  double orthonormality_error() const {
    double worst = 0;
    for (std::size_t j = 0; j < vectors.size(); ++j) {
      Dense const overlaps = project(vectors[j]);
      for (std::size_t n = 0; n < overlaps.size(); ++n) {
        double const error = std::abs(overlaps[n] - (n % vectors.size() == j ? 1.0 : 0.0));
        if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
      }
    }
    return worst;
  }
};

/// Collective. The basis as its View has it.
template <class T, int N, MemorySpace Memory>
PlainBasis<N> plain_basis(BlockBasis<T, N, Memory> const& basis) {
  BlockGrid<N> const& grid = basis.grid();
  int const components = basis.components();
  PlainBasis<N> result{grid.fine().extents(), grid.block(), components,
                       std::vector<Dense>(basis.size(), Dense(grid.fine().volume() * components))};
  auto const host = on_host(basis.view());
  auto const blocks = walk<N>(grid.coarse().local_box(), {}, Parity::all);
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    auto const points = walk<N>({blocks[b] * grid.block(), grid.block()},
                                grid.fine().checkerboard(), basis.parity());
    for (int v = 0; v < basis.size(); ++v) {
      for (std::size_t k = 0; k < host.extent(2); ++k) {
        result.vectors[v][linear_index(points[k / components], result.extents) * components +
                          k % components] = {host(b, v, k).real(), host(b, v, k).imag()};
      }
    }
  }
  for (Dense& vector : result.vectors) {
    grid.fine().comm().all_reduce(
        std::span(reinterpret_cast<double*>(vector.data()), 2 * vector.size()), MPI_SUM);
  }
  return result;
}

template <class T, int N>
std::vector<Field<T, N>> fields_of(std::vector<Dense> const& values, Lattice<N> const& lattice,
                                   Parity parity) {
  std::vector<Field<T, N>> fields;
  for (Dense const& vector : values) {
    assign_dense(
        fields.emplace_back("field", lattice,
                            static_cast<int>(std::ssize(vector) / lattice.volume()), parity),
        vector);
  }
  return fields;
}

template <int N>
std::vector<Dense> random_vectors(Random& random, int count, Lattice<N> const& lattice,
                                  Parity parity, int components) {
  std::vector<Dense> vectors;
  while (std::ssize(vectors) < count)
    vectors.push_back(random_dense(random, lattice, parity, components));
  return vectors;
}

}  // namespace latkit::test
