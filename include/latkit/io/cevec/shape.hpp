// The geometry of a set of compressed eigenvectors ("cevec"), and its limits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <latkit/codec/fp16_row.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/lattice/lattice.hpp>
#include <string>

namespace latkit::io {

/// Complex numbers on a site: 4 spins by 3 colours.
inline constexpr int cevec_components = 12;
/// The most files of a set.
inline constexpr int cevec_max_files = 1 << 20;
/// The most basis vectors.
inline constexpr int cevec_max_basis = 1 << 16;
/// The most coarse vectors.
inline constexpr int cevec_max_eigenvectors = 1 << 20;
/// The most sites of a block.
inline constexpr std::int64_t cevec_max_block_volume = 1 << 24;

/// What one data file holds. Coordinates are x, y, z, t, s.
///
/// A set stores its eigenvectors as a *basis* of vectors on the odd sites, cut into blocks, and for
/// each eigenvector a *coarse vector*: its coefficients in each block's basis.
///
/// The functions need a shape that has passed `check`. They are local, and only `check` throws.
struct CevecShape {
  /// The extents of the file's part of the lattice.
  Coord<5> file_extents;
  /// The extents of a block, which divide `file_extents`.
  Coord<5> block;
  /// The number of basis vectors, which GPT calls nkeep.
  int nbasis = 0;
  /// How many of the first basis vectors, and of their coefficients, have 32 bits; the rest have
  /// 16. As recorded: it may exceed `nbasis`.
  int nsingle = 0;
  /// The number of coarse vectors.
  int neig = 0;
  /// Floats that share an exponent in a coarse vector.
  int group = 10;
  /// Whether the first basis vectors are of use without the others.
  BasisKind kind = BasisKind::leading;

  /// The basis vectors that are stored in 32 bits.
  int fp32_vectors() const { return std::min(nsingle, nbasis); }
  /// Those in 16 bits.
  int fp16_vectors() const { return nbasis - fp32_vectors(); }
  /// The file's blocks along each axis.
  Coord<5> file_blocks() const { return file_extents / block; }
  /// All of the file's blocks.
  std::int64_t blocks() const { return volume(file_blocks()); }
  /// The odd sites of a block.
  std::int64_t block_sites() const { return volume(block) / 2; }

  /// How one block's coefficients of one coarse vector are stored.
  codec::Fp16Row record() const { return {2 * fp32_vectors(), 2 * fp16_vectors(), group}; }

  /// The bytes of one block's share of the basis and of all coarse vectors.
  std::int64_t block_bytes() const {
    return block_sites() * (96 * fp32_vectors() + 50 * fp16_vectors()) + neig * record().bytes();
  }

  /// The size of a data file.
  std::int64_t file_bytes() const { return blocks() * block_bytes(); }

  /// Throws an Error of kind `error` that names `path` unless the format allows this shape.
  void check(ErrorKind error, std::string const& path) const {
    for (int axis = 0; axis < 5; ++axis) {
      if (file_extents[axis] < 1 || file_extents[axis] > max_extent) {
        detail::fail(error, path, "a file's extents ", to_string(file_extents),
                     " must be from 1 to ", max_extent);
      }
    }
    if (!divides(block, file_extents)) {
      detail::fail(error, path, "blocks of ", to_string(block), " do not divide a file's extents ",
                   to_string(file_extents));
    }
    if (detail::checked_volume(block).value_or(detail::max_size) > cevec_max_block_volume) {
      detail::fail(error, path, "blocks of ", to_string(block), " exceed the limit of 2^24 sites");
    }
    if (volume(block) / block[4] % 2 != 0) {
      detail::fail(error, path, "blocks of ", to_string(block),
                   " need an even extent among x, y, z and t");
    }
    if (nbasis < 1 || nbasis > cevec_max_basis) {
      detail::fail(error, path, "the number of basis vectors (nkeep) is ", nbasis,
                   ", not from 1 to ", cevec_max_basis);
    }
    if (neig < 0 || neig > cevec_max_eigenvectors) {
      detail::fail(error, path, "the number of eigenvectors (neig) is ", neig, ", not from 0 to ",
                   cevec_max_eigenvectors);
    }
    if (nsingle < 0) detail::fail(error, path, "nsingle (nkeep_single) is negative: ", nsingle);
    if (group < 1 || 2 * fp16_vectors() % group != 0) {
      detail::fail(error, path, "nbasis ", nbasis, " and nsingle ", nsingle, " leave ",
                   2 * fp16_vectors(), " 16-bit floats in a block, which do not fill groups of ",
                   group);
    }
    auto const count = detail::checked_volume(file_blocks());
    if (!count || !detail::checked_product({*count, block_bytes()})) {
      detail::fail(error, path, "files of ", to_string(file_extents), " would exceed 2^60 bytes");
    }
  }

  bool operator==(CevecShape const&) const = default;
};

}  // namespace latkit::io
