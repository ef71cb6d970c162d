// Fields in Grid's layout, each in arrays of its own, as GPT has them.
#pragma once

#include <latkit/lattice/grid_layout.hpp>
#include <vector>

#include "harness.hpp"

namespace latkit::bench {

struct GridVectors {
  using T = Kokkos::complex<float>;

  std::vector<Kokkos::View<T*>> arrays;
  std::vector<WrappedField<5, DefaultMemorySpace, GridAccessor<T, 5>>> fields;

  GridVectors(int count, Lattice<5> const& lattice, int components, Parity parity,
              GridLayout<5> const& layout, int pieces = 1) {
    std::int64_t const size = lattice.local_sites(parity).size() * components / pieces;
    while (std::ssize(fields) < count) {
      std::vector<T*> addresses(pieces);
      for (T*& address : addresses) {
        arrays.push_back(detail::allocate_zeroed<Kokkos::View<T*>>("bench::grid", size));
        address = arrays.back().data();
      }
      fields.push_back(
          wrap_grid<Exec>(lattice, std::span<T* const>(addresses), components, parity, layout));
    }
  }
};

}  // namespace latkit::bench
