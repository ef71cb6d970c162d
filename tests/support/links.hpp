// Whole fields on every rank, and plain matrix arithmetic on them.
#pragma once

#include <complex>
#include <latkit/gauge/links.hpp>
#include <vector>

#include "fields.hpp"

namespace latkit::test {

using Number = std::complex<double>;

struct PlainMatrix {
  int size;
  std::vector<Number> entries = std::vector<Number>(size * size);

  PlainMatrix operator*(PlainMatrix const& b) const {
    PlainMatrix product{size};
    for (int i = 0; i < size * size; ++i) {
      for (int k = 0; k < size; ++k) {
        product.entries[i] += entries[i / size * size + k] * b.entries[k * size + i % size];
      }
    }
    return product;
  }
  PlainMatrix operator+(PlainMatrix b) const {
    for (int i = 0; i < size * size; ++i) b.entries[i] += entries[i];
    return b;
  }
  PlainMatrix adjoint() const {
    PlainMatrix result{size};
    for (int i = 0; i < size * size; ++i)
      result.entries[i] = conj(entries[i % size * size + i / size]);
    return result;
  }
  Number trace() const {
    Number sum = 0;
    for (int i = 0; i < size; ++i) sum += entries[i * (size + 1)];
    return sum;
  }
};

/// Site by site, with zero where the field has no site and beyond open edges.
template <int N>
struct WholeField {
  Coord<N> extents;
  Coord<N> periodic;
  int components;
  std::vector<Number> values;

  /// Collective.
  template <FieldLike F>
  explicit WholeField(F const& field)
      : extents(field.lattice().extents()),
        periodic(field.lattice().periodic()),
        components(field.components()),
        values(volume(extents) * components) {
    auto const points = points_of(field);
    Kokkos::View<typename F::value_type**> const own("own", points.size(), components);
    transfer_elements<false>(field.accessor(), own);
    auto const host = on_host(own);
    for (std::size_t site = 0; site < points.size(); ++site) {
      for (int c = 0; c < components; ++c) {
        values[linear_index(points[site], extents) * components + c] = {host(site, c).real(),
                                                                        host(site, c).imag()};
      }
    }
    MPI_Allreduce(MPI_IN_PLACE, values.data(), 2 * static_cast<int>(values.size()), MPI_DOUBLE,
                  MPI_SUM, MPI_COMM_WORLD);
  }

  Number operator()(Coord<N> point, int component) const {
    for (int axis = 0; axis < N; ++axis) {
      if (periodic[axis] != 0) point[axis] = (point[axis] + extents[axis]) % extents[axis];
    }
    if (!Box<N>{{}, extents}.contains(point)) return 0;
    return values[linear_index(point, extents) * components + component];
  }

  PlainMatrix matrix(Coord<N> const& point, int mu, int size = 3) const {
    PlainMatrix result{size};
    for (int i = 0; i < size * size; ++i) result.entries[i] = (*this)(point, mu * size * size + i);
    return result;
  }

  std::vector<Coord<N>> points() const { return walk<N>({{}, extents}, {}, Parity::all); }
};

/// The larger, or NaN if either is.
inline double worse(double a, double b) { return a > b || std::isnan(a) ? a : b; }

inline double distance(std::vector<Number> const& a, std::vector<Number> const& b) {
  double largest = a.size() == b.size() ? 0 : NAN;
  for (std::size_t i = 0; i < a.size() && i < b.size(); ++i)
    largest = worse(largest, abs(a[i] - b[i]));
  return largest;
}

template <int N>
Coord<N> unit_step(int axis) {
  Coord<N> step;
  step[axis] = 1;
  return step;
}

}  // namespace latkit::test
