// A lattice tiled by blocks.
#pragma once

#include <cstdint>
#include <latkit/lattice/lattice.hpp>

namespace latkit {

/// Block extents, the coarse lattice of blocks, and a decomposition that cuts no block. Members are
/// local and throw nothing, unless they say otherwise.
template <int N>
class BlockGrid {
 public:
  /// Tiles `fine` with blocks whose extents are `block`. Local, and the same on every rank. Throws
  /// unless `block` divides the lattice.
  BlockGrid(Lattice<N> const& fine, Coord<N> const& block)
      : block_(block),
        fine_(fine),
        aligned_(align(fine, block)),
        coarse_(coarsen(aligned_, block)) {}

  /// The extents of each block.
  Coord<N> const& block() const { return block_; }

  /// The lattice that the grid was made from.
  Lattice<N> const& fine() const { return fine_; }

  /// The fine lattice with whole blocks on each rank: `fine()` itself unless that cuts blocks.
  Lattice<N> const& aligned() const { return aligned_; }

  /// One site for each block, without a checkerboard, on the ranks of `aligned()`.
  Lattice<N> const& coarse() const { return coarse_; }

  /// Whether the boxes of `fine()` cut through blocks, so that `aligned()` differs from it.
  bool cuts_blocks() const { return !fine_.decomposition().respects(block_); }
  /// The number of blocks that this rank has on `aligned()`.
  std::int64_t local_blocks() const { return coarse_.local_box().volume(); }

  /// The number of sites of `parity` in each block. Throws if blocks differ in that.
  std::int64_t sites_per_block(Parity parity) const {
    std::int64_t const sites = fine_.sites_in({{}, block_}, parity).size();
    if (parity != Parity::all && 2 * sites != volume(block_)) {
      detail::fail_usage("blocks of ", to_string(block_), " differ in their number of ",
                         to_string(parity), " sites: one checkerboard extent must be even");
    }
    return sites;
  }

  /// The sites of `parity` in this rank's block number `local_block`, in the order that a
  /// BlockBasis has them. Throws if the lattice has no such parity.
  SiteIndexer<N> block_sites(std::int64_t local_block, Parity parity) const {
    return fine_.sites_in({coarse_.local_box().point(local_block) * block_, block_}, parity);
  }

 private:
  static Lattice<N> align(Lattice<N> const& fine, Coord<N> const& block) {
    if (!divides(block, fine.extents())) {
      detail::fail_usage("blocks of ", to_string(block), " do not divide the lattice ",
                         to_string(fine.extents()));
    }
    if (fine.decomposition().respects(block)) return fine;
    return fine.with_decomposition(
        detail::decompose(fine.extents(), block, Coord<N>{}, fine.comm().size()),
        fine.checkerboard());
  }

  static Lattice<N> coarsen(Lattice<N> const& aligned, Coord<N> const& block) {
    return aligned.with_decomposition(aligned.decomposition().scaled(Coord<N>::filled(1), block),
                                      {});
  }

  Coord<N> block_;
  Lattice<N> fine_;
  Lattice<N> aligned_;
  Lattice<N> coarse_;
};

}  // namespace latkit
