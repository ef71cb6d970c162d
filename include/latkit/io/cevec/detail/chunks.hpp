// Cutting the wanted part of the files into chunks: ranges that one call reads or writes, small
// enough to stay in cache while they are checksummed and decoded.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/io/cevec/detail/file_layout.hpp>
#include <latkit/io/cevec/detail/index_file.hpp>
#include <span>

namespace latkit::detail::cevec {

/// The part of one unit that a chunk holds.
struct ChunkPiece {
  /// Which of the caller's BlockRefs.
  std::int64_t ref;
  int vector;
  /// Where it starts within the chunk.
  std::int64_t at;
};

/// The same items of some blocks and vectors, contiguous in one file.
struct Chunk {
  codec::Fp16Row row;
  bool is_coarse = false;
  int file = 0;
  std::int64_t offset = 0;
  std::int64_t first_ref = 0;
  std::int64_t refs = 1;
  VectorRange vectors;
  std::int64_t first_item = 0;
  std::int64_t items = 1;

  KOKKOS_FUNCTION std::int64_t pieces() const { return refs * vectors.count; }
  KOKKOS_FUNCTION std::int64_t piece_bytes() const { return items * row.bytes(); }
  KOKKOS_FUNCTION std::int64_t bytes() const { return pieces() * piece_bytes(); }

  KOKKOS_FUNCTION ChunkPiece piece(std::int64_t i) const {
    std::int64_t const ref = is_coarse ? i % refs : i / vectors.count;
    std::int64_t const vector = is_coarse ? i / refs : i % vectors.count;
    return {first_ref + ref, vectors.first + static_cast<int>(vector), i * piece_bytes()};
  }
};

/// No chunk can be smaller, since the index hashes whole pieces.
inline std::int64_t min_chunk_bytes(io::CevecShape const& shape) {
  return std::max(96 * std::min(piece_items, shape.block_sites()), shape.record().bytes());
}

/// The number of refs from `first` on, at most `limit`, whose blocks follow each other in a file.
inline std::int64_t adjacent_refs(std::span<BlockRef const> refs, std::int64_t first,
                                  std::int64_t limit) {
  std::int64_t count = 1;
  while (count < limit && first + count < std::ssize(refs) &&
         refs[first + count].file == refs[first].file &&
         refs[first + count].block == refs[first].block + count) {
    ++count;
  }
  return count;
}

/// The chunks of one section for `refs[first] .. refs[end - 1]`, which are in one file.
template <class Emit>
void section_chunks(Section const& section, std::span<BlockRef const> refs, std::int64_t first,
                    std::int64_t end, VectorRange const& wanted, std::int64_t chunk_bytes,
                    Emit const& emit) {
  std::int64_t const units = std::max<std::int64_t>(1, chunk_bytes / section.unit_bytes());
  std::int64_t const item_step =
      section.unit_bytes() <= chunk_bytes
          ? section.items
          : chunk_bytes / section.row.bytes() / piece_items * piece_items;
  auto const emit_units = [&](std::int64_t ref, std::int64_t count, int vector, std::int64_t step) {
    VectorRange const vectors{
        vector, static_cast<int>(std::min<std::int64_t>(step, wanted.end() - vector))};
    for (std::int64_t item = 0; item < section.items; item += item_step) {
      emit(Chunk{section.row, section.is_coarse, refs[ref].file,
                 section.offset(refs[ref].block, vector) + item * section.row.bytes(), ref, count,
                 vectors, item, std::min(item_step, section.items - item)});
    }
    return vectors.count;
  };
  // Several values of the outer index are contiguous only if the inner one is complete.
  if (section.is_coarse) {
    bool const whole_rows = end - first == section.blocks && section.blocks <= units;
    std::int64_t const step = whole_rows ? units / section.blocks : 1;
    for (std::int64_t vector = wanted.first; vector < wanted.end(); vector += step) {
      for (std::int64_t ref = first, count = 0; ref < end; ref += count) {
        count = adjacent_refs(refs, ref, units);
        emit_units(ref, count, static_cast<int>(vector), step);
      }
    }
  } else {
    bool const whole_blocks = wanted.count == section.vectors.count && wanted.count <= units;
    for (std::int64_t ref = first, count = 0; ref < end; ref += count) {
      count = whole_blocks ? adjacent_refs(refs, ref, units / wanted.count) : 1;
      for (int vector = wanted.first; vector < wanted.end();) {
        vector += emit_units(ref, count, vector, units);
      }
    }
  }
}

/// Calls `emit` for each chunk, in the order of the files. `refs` is sorted that way, and
/// `chunk_bytes` is at least `min_chunk_bytes`.
template <class Emit>
void for_each_chunk(io::CevecShape const& shape, std::span<BlockRef const> refs,
                    VectorRange const& range, std::int64_t chunk_bytes, Emit const& emit) {
  auto const parts = sections(shape);
  for (std::int64_t first = 0, end = 0; first < std::ssize(refs); first = end) {
    while (end < std::ssize(refs) && refs[end].file == refs[first].file) ++end;
    for (Section const& section : parts) {
      VectorRange const wanted = range.clipped_to(section.vectors);
      if (wanted.count > 0) section_chunks(section, refs, first, end, wanted, chunk_bytes, emit);
    }
  }
}

/// The same for the basis, with the same chunk of each `group` consecutive refs one after another.
/// The refs may be in any order.
template <class Emit>
void for_each_grouped_chunk(io::CevecShape const& shape, std::span<BlockRef const> refs, int group,
                            VectorRange const& range, std::int64_t chunk_bytes, Emit const& emit) {
  auto const parts = sections(shape);
  for (std::int64_t first = 0; first < std::ssize(refs); first += group) {
    for_each_chunk(shape, refs.subspan(first, 1), range, chunk_bytes, [&](Chunk chunk) {
      Section const& section = parts[chunk.row.coded > 0 ? 1 : 0];
      for (chunk.first_ref = first; chunk.first_ref < first + group; ++chunk.first_ref) {
        BlockRef const& ref = refs[chunk.first_ref];
        chunk.file = ref.file;
        chunk.offset =
            section.offset(ref.block, chunk.vectors.first) + chunk.first_item * chunk.row.bytes();
        emit(chunk);
      }
    });
  }
}

}  // namespace latkit::detail::cevec
