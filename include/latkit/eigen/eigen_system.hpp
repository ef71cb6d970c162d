// Eigenvectors in compressed form: a block basis, coefficients in it, and eigenvalues.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/lattice/field.hpp>
#include <string>
#include <vector>

namespace latkit {

/// Coarse vectors: for each block, `width()` coefficients of basis vectors. Copies are shallow.
///
/// Making them throws on all ranks for impossible sizes, or without memory. The other members are
/// local; they throw for a vector that is absent or packed.
template <class T, int N, MemorySpace Memory = DefaultMemorySpace>
class CoarseVectors {
 public:
  /// The number of axes of the lattice.
  static constexpr int axes = N;
  /// The type of an element that is not in the 16-bit code.
  using value_type = T;
  /// Where the elements lie.
  using memory_space = Memory;
  /// What `view()` returns.
  using View = Kokkos::View<T***, Kokkos::LayoutRight, Memory>;
  /// What `packed_view()` returns.
  using PackedView = Kokkos::View<std::uint16_t***, Kokkos::LayoutRight, Memory>;
  /// One vector, as a field on `lattice()` with `width()` components.
  using Vector = WrappedField<N, Memory, StridedAccessor<T>>;

  /// Collective. The elements are not initialised.
  ///
  /// @param label Names the memory, for Kokkos's tools and in messages.
  /// @param grid Each of its blocks is a site of the vectors.
  /// @param vectors How many there are; at least 0.
  /// @param width The coefficients of a vector in each block; at least 1.
  /// @param packed_row If it has coded floats, each block's coefficients stay in that form. It must
  ///   then hold `2 * width` floats, and T be `Kokkos::complex<float>`.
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

  /// The coarse lattice, which has a site for each block.
  Lattice<N> const& lattice() const { return lattice_; }
  /// The number of vectors.
  int size() const { return view_.extent_int(0) + packed_.extent_int(0); }
  /// The coefficients of a vector in each block.
  int width() const { return view_.extent_int(2); }

  /// Indexed by (vector, local block, basis vector); it has no vectors if they are packed.
  View const& view() const { return view_; }

  /// Whether the vectors are kept in the 16-bit code. Either all are, or none.
  bool is_packed() const { return row_.coded != 0; }
  /// The form of one block's coefficients, if they are packed.
  codec::Fp16Row const& packed_row() const { return row_; }
  /// Indexed by (vector, local block, word of `packed_row()`); it has no vectors unless they are
  /// packed.
  PackedView const& packed_view() const { return packed_; }

  /// Number `vector`, from 0, as a field on the coarse lattice, in the same memory.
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
            detail::share_new<View const>(view_)};
  }

  /// `count` vectors from number `first` on, as fields.
  std::vector<Vector> fields(int first, int count) const {
    std::vector<Vector> result;
    result.reserve(std::clamp(count, 0, size()));
    for (int i = 0; i < count; ++i) result.push_back((*this)[first + i]);
    return result;
  }

 private:
  Lattice<N> lattice_;
  codec::Fp16Row row_;
  View view_;
  PackedView packed_;
};

/// Eigenvectors in compressed form, with their eigenvalues.
///
/// In each block, eigenvector j is the sum over i of coefficient i of `coarse[j]` times basis
/// vector i. After a partial load the basis may have fewer vectors than `coarse.width()`. Its
/// members are local, and throw nothing.
///
/// @tparam T The element type: `Kokkos::complex` of float or double.
/// @tparam N The number of axes.
/// @tparam BasisMemory Where the basis lies.
/// @tparam CoarseMemory Where the coefficients lie.
template <class T, int N, MemorySpace BasisMemory = DefaultMemorySpace,
          MemorySpace CoarseMemory = BasisMemory>
struct EigenSystem {
  /// The fine vectors that all eigenvectors share. Deflation takes them to be orthonormal in each
  /// block.
  BlockBasis<T, N, BasisMemory> basis;
  /// Each eigenvector's coefficients in the basis.
  CoarseVectors<T, N, CoarseMemory> coarse;
  /// The same on every rank. Their number need not be that of the coarse vectors.
  std::vector<double> eigenvalues;

  /// The fine lattice and its blocks.
  BlockGrid<N> const& grid() const { return basis.grid(); }
};

}  // namespace latkit
