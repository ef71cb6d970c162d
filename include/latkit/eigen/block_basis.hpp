// Basis vectors stored block by block.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/memory.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <string>

namespace latkit {

/// How a basis was made.
enum class BasisKind {
  leading,  ///< the first eigenvectors, orthonormalised: eigenvector j needs only vectors 0 to j
  optimal   ///< each block's best basis for all eigenvectors: each of them needs all of it
};

/// Whether the default build of GPT, the Grid Python Toolkit, reads a set with `nbasis` basis
/// vectors, of which the first `nsingle` keep 32 bits. Local; throws nothing.
constexpr bool gpt_reads_basis(int nbasis, int nsingle) {
  return (nbasis % 4 == 0 || nbasis % 10 == 0) &&
         (nbasis <= nsingle || (nbasis - nsingle) % 10 == 0);
}

/// For making a BlockBasis.
struct BasisOptions {
  /// How the vectors will be made. It is recorded, and saved with them.
  BasisKind kind = BasisKind::leading;
  /// This many vectors, the last ones, stay in the 16-bit code. They need 12 complex floats a site.
  int packed = 0;
  /// If these are the first vectors of a larger basis, the size of that.
  int width = 0;
};

/// `size()` fine vectors on `grid().aligned()`, with each block's share of all of them contiguous.
///
/// Copies are shallow. They share scratch memory, so only one thread may compute with them at a
/// time. Making one throws on all ranks for impossible sizes, or without memory. The other members
/// are local.
///
/// @tparam T The element type; block algebra needs `Kokkos::complex` of float or double.
/// @tparam N The number of axes.
/// @tparam Memory Where the vectors lie. It may be the host's while a GPU computes with them.
template <class T, int N, MemorySpace Memory = DefaultMemorySpace>
class BlockBasis {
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

  /// Collective. The elements are not initialised; `set_vectors` or a load fills them.
  ///
  /// @param label Names the memory, for Kokkos's tools and in messages.
  /// @param grid The fine lattice, and the blocks into which it is cut.
  /// @param vectors How many there are, packed ones included; at least 0.
  /// @param components The elements at each site; at least 1.
  /// @param parity The sites on which the vectors live.
  /// @param options The kind of basis, and how much of it stays in 16 bits.
  BlockBasis(std::string const& label, BlockGrid<N> const& grid, int vectors, int components,
             Parity parity = Parity::all, BasisOptions const& options = {})
      : grid_(grid),
        components_(components),
        parity_(parity),
        kind_(options.kind),
        width_(std::max(vectors, options.width)) {
    grid.fine().comm().check_call("BlockBasis", [&] {
      return detail::concat(vectors, " vectors of ", components, " components on ",
                            to_string(parity), " sites, ", options.packed, " in 16 bits, blocks ",
                            to_string(grid.block()));
    });
    grid.fine().comm().collectively([&] {
      if (vectors < 0 || components < 1) {
        detail::fail_usage("basis \"", label, "\" cannot have ", vectors, " vectors of ",
                           components, " components");
      }
      bool const can_pack = components == 12 && std::is_same_v<T, Kokkos::complex<float>>;
      if (options.packed < 0 || options.packed > (can_pack ? vectors : 0)) {
        detail::fail_usage("basis \"", label, "\" cannot keep ", options.packed, " of its ",
                           vectors,
                           " vectors in 16 bits, which also needs 12 complex floats a site");
      }
      view_ = detail::allocate<View>(label, grid.local_blocks(), vectors - options.packed,
                                     block_dimension());
      packed_ = detail::allocate<PackedView>(label + "::packed", grid.local_blocks(),
                                             options.packed, 25 * grid.sites_per_block(parity));
    });
  }

  /// The fine lattice and its blocks.
  BlockGrid<N> const& grid() const { return grid_; }
  /// The sites on which the vectors live.
  Parity parity() const { return parity_; }
  /// The elements at each site.
  int components() const { return components_; }
  /// How the vectors were made.
  BasisKind kind() const { return kind_; }
  /// The number of vectors, packed ones included.
  int size() const { return view_.extent_int(1) + packed_size(); }
  /// How many of them, the last ones, are kept in the 16-bit code.
  int packed_size() const { return packed_.extent_int(1); }

  /// The coefficients of a coarse vector in each block; more than `size()` after a partial load.
  int width() const { return width_; }

  /// The elements of one vector in one block.
  std::int64_t block_dimension() const { return grid_.sites_per_block(parity_) * components_; }

  /// The vectors that are not packed, indexed by (local block, vector, site * components +
  /// component). Blocks are numbered as the sites of `grid().coarse()`, and a block's sites as by
  /// `grid().block_sites`.
  View const& view() const { return view_; }

  /// The packed vectors, indexed by (local block, packed vector, word). Each site is a group of 25
  /// words: an exponent, then a word for each of its 24 floats.
  PackedView const& packed_view() const { return packed_; }

  /// @cond
  /// For a load into this basis: the kind and the size of the one that was stored.
  void describe_set(BasisKind kind, int width) {
    kind_ = kind;
    width_ = std::max(size(), width);
  }

  /// For latkit's own tables and buffers.
  detail::PlanCache& workspaces() const { return *workspaces_; }
  /// @endcond

 private:
  BlockGrid<N> grid_;
  int components_;
  Parity parity_;
  BasisKind kind_;
  int width_;
  View view_;
  PackedView packed_;
  std::shared_ptr<detail::PlanCache> workspaces_ = std::make_shared<detail::PlanCache>(16);
};

}  // namespace latkit
