// Eigenvectors in compressed form: a block basis, coefficients in it, and eigenvalues.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/lattice/field.hpp>
#include <string>
#include <vector>

namespace latkit {

/// Coarse vectors: for each block, `width()` coefficients of basis vectors. Copies are shallow.
template <class T, int N, MemorySpace Memory = DefaultMemorySpace>
class CoarseVectors {
 public:
  static constexpr int axes = N;
  using value_type = T;
  using memory_space = Memory;
  using View = Kokkos::View<T***, Kokkos::LayoutRight, Memory>;

  /// Collective. The elements are not initialised.
  CoarseVectors(std::string const& label, BlockGrid<N> const& grid, int vectors, int width)
      : lattice_(grid.coarse()) {
    lattice_.comm().collectively([&] {
      if (vectors < 0 || width < 1) {
        detail::fail_usage("\"", label, "\" cannot have ", vectors, " vectors of ", width,
                           " coefficients");
      }
      view_ = detail::allocate<View>(label, vectors, grid.local_blocks(), width);
    });
  }

  Lattice<N> const& lattice() const { return lattice_; }
  int size() const { return view_.extent_int(0); }
  int width() const { return view_.extent_int(2); }

  /// Indexed by (vector, local block, basis vector).
  View const& view() const { return view_; }

  /// One vector as a field on the coarse lattice, in the same memory.
  WrappedField<N, Memory, StridedAccessor<T>> operator[](int vector) const {
    if (vector < 0 || vector >= size()) {
      detail::fail_usage("there is no coarse vector ", vector, " among ", size());
    }
    T* const first = view_.data() + vector * view_.extent(1) * view_.extent(2);
    return {lattice_,
            width(),
            Parity::all,
            {first, width(), 1, {}},
            std::make_shared<View const>(view_)};
  }

 private:
  Lattice<N> lattice_;
  View view_;
};

/// In each block, eigenvector j is the sum over i of coefficient i of `coarse[j]` times basis
/// vector i. After a partial load the basis may have fewer vectors than `coarse.width()`.
template <class T, int N, MemorySpace BasisMemory = DefaultMemorySpace,
          MemorySpace CoarseMemory = BasisMemory>
struct EigenSystem {
  BlockBasis<T, N, BasisMemory> basis;
  CoarseVectors<T, N, CoarseMemory> coarse;
  /// The same on every rank. Their number need not be that of the coarse vectors.
  std::vector<double> eigenvalues;

  BlockGrid<N> const& grid() const { return basis.grid(); }
};

}  // namespace latkit
