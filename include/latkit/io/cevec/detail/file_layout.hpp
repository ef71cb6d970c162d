// Where each vector of each block lies in a set's files. Coordinates are x, y, z, t, s, and an
// AxisMap translates a caller's.
#pragma once

#include <algorithm>
#include <array>
#include <latkit/io/cevec/shape.hpp>
#include <latkit/io/detail/text.hpp>
#include <string>
#include <vector>

namespace latkit::detail::cevec {

inline constexpr Coord<5> file_checkerboard{1, 1, 1, 1, 0};

/// Vectors are numbered through the set: the basis first, then the coarse vectors.
struct VectorRange {
  int first = 0;
  int count = 0;

  int end() const { return first + count; }

  VectorRange clipped_to(VectorRange const& other) const {
    int const start = std::max(first, other.first);
    return {start, std::max(0, std::min(end(), other.end()) - start)};
  }
};

/// One of a file's three parts. A unit is one block's share of one vector; it has `items` stored
/// rows, which are sites in the basis and a single record in a coarse vector.
struct Section {
  VectorRange vectors;
  codec::Fp16Row row;
  std::int64_t items = 1;
  std::int64_t start = 0;
  std::int64_t blocks = 0;
  /// Whether the units run vector by vector; otherwise block by block.
  bool is_coarse = false;

  std::int64_t unit_bytes() const { return items * row.bytes(); }
  std::int64_t end() const { return start + blocks * vectors.count * unit_bytes(); }

  std::int64_t offset(std::int64_t block, int vector) const {
    std::int64_t const v = vector - vectors.first;
    return start + (is_coarse ? v * blocks + block : block * vectors.count + v) * unit_bytes();
  }
};

/// The fp32 basis, the 16-bit basis and the coarse vectors.
inline std::array<Section, 3> sections(io::CevecShape const& shape) {
  constexpr int floats = 2 * io::cevec_components;
  int const n32 = shape.fp32_vectors();
  std::int64_t const sites = shape.block_sites();
  Section const fp32{{0, n32}, {floats, 0, floats}, sites, 0, shape.blocks(), false};
  Section const fp16{
      {n32, shape.fp16_vectors()}, {0, floats, floats}, sites, fp32.end(), shape.blocks(), false};
  return {fp32,
          fp16,
          {{shape.nbasis, shape.neig}, shape.record(), 1, fp16.end(), shape.blocks(), true}};
}

/// What one block stores of these vectors.
inline std::int64_t block_bytes(io::CevecShape const& shape, VectorRange const& range) {
  std::int64_t bytes = 0;
  for (Section const& section : sections(shape)) {
    bytes += range.clipped_to(section.vectors).count * section.unit_bytes();
  }
  return bytes;
}

/// The folder that GPT gives a file.
inline std::string folder_name(int file, int files) {
  return zero_padded(file / std::max(1, files / 32), 2);
}

/// Where Qlattice looks for it.
inline std::string qlattice_folder_name(int file, int files) {
  return zero_padded(file / divide_up(files, 32), 2);
}

inline std::string data_name(int file) { return zero_padded(file, 10) + ".compressed"; }

/// A block's place in the files, and the number that a caller gave it.
struct BlockRef {
  int file = 0;
  std::int64_t block = 0;
  std::int64_t slot = 0;
};

/// The files of a set, arranged on the lattice.
struct FileGrid {
  io::CevecShape shape;
  Coord<5> dims;

  Coord<5> files() const { return dims / shape.file_extents; }
  Coord<5> coarse_dims() const { return dims / shape.block; }

  BlockRef locate(Coord<5> const& block, std::int64_t slot) const {
    Coord<5> const per_file = shape.file_blocks();
    Coord<5> const file = block / per_file;
    return {static_cast<int>(linear_index(file, files())),
            linear_index(block - file * per_file, per_file), slot};
  }

  /// The coarse coordinates of block `number`, counted file by file.
  Coord<5> block_at(std::int64_t number) const {
    return point_at(number / shape.blocks(), files()) * shape.file_blocks() +
           point_at(number % shape.blocks(), shape.file_blocks());
  }

  /// The places of the blocks at `block_of(0) .. block_of(count - 1)`, in the order of the files.
  template <class BlockOf>
  std::vector<BlockRef> locate_all(std::int64_t count, BlockOf const& block_of) const {
    std::vector<BlockRef> refs(count);
    for (std::int64_t slot = 0; slot < count; ++slot) refs[slot] = locate(block_of(slot), slot);
    std::sort(refs.begin(), refs.end(), [](BlockRef const& a, BlockRef const& b) {
      return a.file != b.file ? a.file < b.file : a.block < b.block;
    });
    return refs;
  }

  std::vector<BlockRef> locate_all(Box<5> const& blocks) const {
    return locate_all(blocks.volume(), [&](std::int64_t slot) { return blocks.point(slot); });
  }
};

/// How a caller's lattice orders its axes: x, y, z, t, s as the files do, or with s first.
struct AxisMap {
  Coord<5> file_axes{0, 1, 2, 3, 4};
  Coord<5> lattice_axes{0, 1, 2, 3, 4};

  AxisMap() = default;

  AxisMap(Lattice<5> const& lattice, std::string const& path) {
    if (lattice.checkerboard() == Coord<5>{0, 1, 1, 1, 1}) {
      file_axes = {1, 2, 3, 4, 0};
      lattice_axes = {4, 0, 1, 2, 3};
    } else if (lattice.checkerboard() != file_checkerboard) {
      fail(ErrorKind::usage, path, "the lattice's checkerboard is ",
           to_string(lattice.checkerboard()),
           "; it must be 1.1.1.1.0 with the fifth axis last, or 0.1.1.1.1 with it first");
    }
  }

  bool is_file_order() const { return file_axes[0] == 0; }
  Coord<5> to_file(Coord<5> const& point) const { return select_axes(point, file_axes); }
  Box<5> to_file(Box<5> const& box) const { return {to_file(box.origin), to_file(box.extents)}; }
  KOKKOS_FUNCTION Coord<5> to_lattice(Coord<5> const& point) const {
    return select_axes(point, lattice_axes);
  }
  Box<5> to_lattice(Box<5> const& box) const {
    return {to_lattice(box.origin), to_lattice(box.extents)};
  }
};

}  // namespace latkit::detail::cevec
