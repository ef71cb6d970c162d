// Arrays in Grid's layout, and the plain formula for the place of an element in them.
#pragma once

#include <latkit/lattice/grid_layout.hpp>

#include "fields.hpp"

namespace latkit::test {

template <class T, int N>
struct GridArrays {
  using Wrapped = WrappedField<N, DefaultMemorySpace, GridAccessor<T, N>>;

  GridLayout<N> layout;
  std::vector<Kokkos::View<T*>> pieces;
  Wrapped field;

  GridArrays(Lattice<N> const& lattice, int components, Parity parity, GridLayout<N> const& chosen,
             int count = 1)
      : layout(chosen), field(allocate(lattice, components, parity, count)) {}

  /// Of a component within its piece.
  std::int64_t place(Coord<N> const& point, int component) const {
    Box<N> const& box = field.lattice().local_box();
    bool halve = field.parity() != Parity::all;
    std::int64_t outer = 0;
    std::int64_t lane = 0;
    std::int64_t outers = 1;
    std::int64_t lanes = 1;
    for (int const axis : layout.order.values) {
      int const step = halve && field.lattice().checkerboard()[axis] != 0 ? 2 : 1;
      halve &= step == 1;
      int const local = (point[axis] - box.origin[axis]) / step;
      int const reduced = box.extents[axis] / step / layout.lanes[axis];
      outer += local % reduced * outers;
      lane += local / reduced * lanes;
      outers *= reduced;
      lanes *= layout.lanes[axis];
    }
    return (outer * each() + component % each()) * lanes + lane;
  }

  /// The elements of the arrays that differ from `value(global point, component)`.
  std::int64_t differences(std::function<T(Coord<N> const&, int)> const& value) const {
    std::int64_t wrong = 0;
    auto const points = points_of(field);
    for (int first = 0; first < field.components(); first += each()) {
      auto const host = on_host(pieces[first / each()]);
      for (auto const& point : points) {
        for (int c = first; c < first + each(); ++c)
          wrong += host(place(point, c)) != value(point, c);
      }
    }
    return wrong;
  }

 private:
  int each() const { return field.components() / static_cast<int>(pieces.size()); }

  Wrapped allocate(Lattice<N> const& lattice, int components, Parity parity, int count) {
    std::vector<T*> addresses;
    for (int i = 0; i < count; ++i) {
      pieces.emplace_back("piece", lattice.local_sites(parity).size() * components / count);
      addresses.push_back(pieces.back().data());
    }
    return wrap_grid<Exec>(lattice, std::span<T* const>(addresses), components, parity, layout);
  }
};

/// Several fields in Grid's layout.
template <class T, int N>
struct GridFields {
  std::vector<GridArrays<T, N>> arrays;
  std::vector<typename GridArrays<T, N>::Wrapped> fields;

  GridFields(int count, Lattice<N> const& lattice, int components, Parity parity,
             GridLayout<N> const& layout, int pieces = 1) {
    while (std::ssize(fields) < count)
      fields.push_back(arrays.emplace_back(lattice, components, parity, layout, pieces).field);
  }
};

}  // namespace latkit::test
