// Eigenvectors in compressed form: a block basis, coefficients in it, and eigenvalues.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/lattice/field.hpp>
#include <string>
#include <vector>

namespace latkit {

/// Coarse vectors: for each block, `width()` coefficients of basis vectors. Copies are shallow.
/// Making them throws on all ranks for impossible sizes, or without memory. The other members are
/// local; they throw for a vector that is absent or packed.
template <class T, int N, MemorySpace Memory = DefaultMemorySpace>
class CoarseVectors {
 public:
  static constexpr int axes = N;
  using value_type = T;
  using memory_space = Memory;
  using View = Kokkos::View<T***, Kokkos::LayoutRight, Memory>;

  using PackedView = Kokkos::View<std::uint16_t***, Kokkos::LayoutRight, Memory>;
  using Vector = WrappedField<N, Memory, StridedAccessor<T>>;

  /// Collective. The elements are not initialised. If `packed_row` has coded floats, each block's
  /// coefficients stay in that form.
  CoarseVectors(std::string const& label, BlockGrid<N> const& grid, int vectors, int width,
                codec::Fp16Row const& packed_row = {})
      : lattice_(grid.coarse()), row_(packed_row) {
    lattice_.comm().check_call("CoarseVectors", [&] {
      return detail::concat(vectors, " vectors of ", width, " coefficients, blocks ",
                            to_string(grid.block()));
    });
    lattice_.comm().collectively([&] {
      if (vectors < 0 || width < 1) {
        detail::fail_usage("\"", label, "\" cannot have ", vectors, " vectors of ", width,
                           " coefficients");
      }
      if (is_packed() &&
          (row_.floats() != 2 * width || row_.exact < 0 || row_.group < 1 ||
           row_.coded % row_.group != 0 || !std::is_same_v<T, Kokkos::complex<float>>)) {
        detail::fail_usage("\"", label, "\": the 16-bit row does not hold ", width,
                           " complex floats");
      }
      view_ = detail::allocate<View>(label, is_packed() ? 0 : vectors, grid.local_blocks(), width);
      packed_ = detail::allocate<PackedView>(label + "::packed", is_packed() ? vectors : 0,
                                             grid.local_blocks(), is_packed() ? row_.words() : 0);
    });
  }

  Lattice<N> const& lattice() const { return lattice_; }
  int size() const { return view_.extent_int(0) + packed_.extent_int(0); }
  int width() const { return view_.extent_int(2); }

  /// Indexed by (vector, local block, basis vector); it has no vectors if they are packed.
  View const& view() const { return view_; }

  bool is_packed() const { return row_.coded != 0; }
  codec::Fp16Row const& packed_row() const { return row_; }
  PackedView const& packed_view() const { return packed_; }

  /// One vector as a field on the coarse lattice, in the same memory.
  Vector operator[](int vector) const {
    if (is_packed()) detail::fail_usage("coarse vectors that are kept in 16 bits are not fields");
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

  /// `count` vectors from number `first` on, as fields.
  std::vector<Vector> fields(int first, int count) const {
    std::vector<Vector> result;
    while (std::ssize(result) < count) result.push_back((*this)[first++]);
    return result;
  }

 private:
  Lattice<N> lattice_;
  codec::Fp16Row row_;
  View view_;
  PackedView packed_;
};

/// In each block, eigenvector j is the sum over i of coefficient i of `coarse[j]` times basis
/// vector i. After a partial load the basis may have fewer vectors than `coarse.width()`. Its
/// members are local, and throw nothing.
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
