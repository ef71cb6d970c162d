// Basis vectors stored block by block.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/memory.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <string>

namespace latkit {

/// `size()` fine vectors on `grid().aligned()`, with each block's share of all of them contiguous.
/// Copies are shallow.
template <class T, int N, MemorySpace Memory = DefaultMemorySpace>
class BlockBasis {
 public:
  static constexpr int axes = N;
  using value_type = T;
  using memory_space = Memory;
  using View = Kokkos::View<T***, Kokkos::LayoutRight, Memory>;

  /// Collective. The elements are not initialised.
  BlockBasis(std::string const& label, BlockGrid<N> const& grid, int vectors, int components,
             Parity parity = Parity::all)
      : grid_(grid), components_(components), parity_(parity) {
    grid.fine().comm().collectively([&] {
      if (vectors < 0 || components < 1) {
        detail::fail_usage("basis \"", label, "\" cannot have ", vectors, " vectors of ",
                           components, " components");
      }
      view_ = detail::allocate<View>(label, grid.local_blocks(), vectors, block_dimension());
    });
  }

  BlockGrid<N> const& grid() const { return grid_; }
  Parity parity() const { return parity_; }
  int components() const { return components_; }
  int size() const { return view_.extent_int(1); }

  /// The elements of one vector in one block.
  std::int64_t block_dimension() const { return grid_.sites_per_block(parity_) * components_; }

  /// Indexed by (local block, vector, site * components + component). Blocks are numbered as the
  /// sites of `grid().coarse()`, and a block's sites as by `grid().block_sites`.
  View const& view() const { return view_; }

 private:
  BlockGrid<N> grid_;
  int components_;
  Parity parity_;
  View view_;
};

}  // namespace latkit
