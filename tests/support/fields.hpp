// Fields whose values tell where they belong, and the plain loop that numbers sites.
#pragma once

#include <latkit/lattice/field.hpp>
#include <vector>

#include "checks.hpp"

namespace latkit::test {

/// The points of a box with a parity, by walking all of them.
template <int N>
std::vector<Coord<N>> walk(Box<N> const& box, Coord<N> const& checkerboard, Parity parity) {
  std::vector<Coord<N>> points;
  Coord<N> point = box.origin;
  for (std::int64_t i = 0; i < box.volume(); ++i) {
    int sum = 0;
    for (int axis = 0; axis < N; ++axis) sum += checkerboard[axis] * point[axis];
    if (parity == Parity::all || (sum % 2 != 0) == (parity == Parity::odd)) points.push_back(point);
    for (int axis = 0; axis < N && ++point[axis] == box.origin[axis] + box.extents[axis]; ++axis) {
      point[axis] = box.origin[axis];
    }
  }
  return points;
}

template <FieldLike F>
std::vector<Coord<F::axes>> points_of(F const& field) {
  return walk(field.lattice().local_box(), field.lattice().checkerboard(), field.parity());
}

template <int N>
double label(Coord<N> const& point, int component, int salt = 0) {
  double value = salt + 1;
  for (int axis = 0; axis < N; ++axis) value = 32 * value + point[axis];
  return 16 * value + component;
}

template <bool Write, Accessor A, class View>
void transfer_elements(A const& field, View const& values) {
  Kokkos::parallel_for(
      "test::transfer", values.extent(0), KOKKOS_LAMBDA(std::int64_t site) {
        for (int c = 0; c < values.extent_int(1); ++c) {
          (Write ? field(site, c) : values(site, c)) = Write ? values(site, c) : field(site, c);
        }
      });
  Kokkos::fence();
}

/// Sets each element to `value(global point, component)`.
template <FieldLike F, class Value>
void assign(F const& field, Value const& value) {
  auto const points = points_of(field);
  Kokkos::View<typename F::value_type**> const values("values", points.size(), field.components());
  auto const host = Kokkos::create_mirror_view(values);
  for (std::size_t site = 0; site < points.size(); ++site) {
    for (int c = 0; c < field.components(); ++c) host(site, c) = value(points[site], c);
  }
  Kokkos::deep_copy(values, host);
  transfer_elements<true>(field.accessor(), values);
}

template <FieldLike F>
void assign_labels(F const& field, int salt = 0) {
  assign(field, [=](Coord<F::axes> const& point, int c) { return label(point, c, salt); });
}

/// The number of elements that differ from `value(global point, component)`.
template <FieldLike F, class Value>
std::int64_t count_differences(F const& field, Value const& value) {
  auto const points = points_of(field);
  Kokkos::View<typename F::value_type**> const values("values", points.size(), field.components());
  transfer_elements<false>(field.accessor(), values);
  auto const host = on_host(values);
  std::int64_t wrong = 0;
  for (std::size_t site = 0; site < points.size(); ++site) {
    for (int c = 0; c < field.components(); ++c) wrong += host(site, c) != value(points[site], c);
  }
  return wrong;
}

template <FieldLike F>
bool has_labels(F const& field, int salt = 0) {
  return count_differences(
             field, [=](Coord<F::axes> const& point, int c) { return label(point, c, salt); }) == 0;
}

/// Interleaves four sites, as a SIMD layout does.
template <class T>
struct LaneAccessor {
  Kokkos::View<T*> data;
  int components;

  KOKKOS_FUNCTION T& operator()(std::int64_t site, int component) const {
    return data((site / 4 * components + component) * 4 + site % 4);
  }
};

template <class T, int N>
WrappedField<N, DefaultMemorySpace, LaneAccessor<T>> lane_field(Lattice<N> const& lattice,
                                                                int components, Parity parity) {
  Kokkos::View<T*> const data("lanes", (lattice.local_sites(parity).size() + 3) * components);
  return wrap<Exec>(lattice, components, parity, LaneAccessor<T>{data, components});
}

/// Options with a random rank grid and random cuts, which may leave boxes empty.
template <int N>
LatticeOptions<N> random_boxes(Random& random, Coord<N> const& extents,
                               Coord<N> const& checkerboard) {
  LatticeOptions<N> options{.checkerboard = checkerboard, .ranks = Coord<N>::filled(1)};
  for (int left = world_size(), factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) options.ranks[random.between(0, N - 1)] *= factor;
  }
  for (int axis = 0; axis < N; ++axis) {
    auto& cuts = options.cuts[axis];
    cuts = {0, extents[axis]};
    for (int part = 1; part < options.ranks[axis]; ++part)
      cuts.push_back(random.between(0, extents[axis]));
    std::sort(cuts.begin(), cuts.end());
  }
  return options;
}

}  // namespace latkit::test
