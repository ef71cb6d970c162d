// The CRCs of the files and the hashes of the vectors, summed from chunks in any order, on any
// threads and ranks.
#pragma once

#include <atomic>
#include <cstdint>
#include <latkit/core/communicator.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/chunks.hpp>
#include <latkit/io/checksum.hpp>
#include <vector>

namespace latkit::detail::cevec {

class SetChecksums {
 public:
  /// One thread's CRC so far in one file. Moving it on is far cheaper than moving it to the end.
  struct PartialCrc {
    int file = 0;
    std::int64_t end = 0;
    std::uint32_t term = 0;
  };

  /// Without `crc` it keeps no CRCs.
  SetChecksums(io::CevecShape const& shape, int files, CrcFunction crc, bool keep_hashes)
      : crc_(crc),
        file_bytes_(shape.file_bytes()),
        blocks_(shape.blocks()),
        pieces_per_unit_(divide_up(shape.block_sites(), piece_items)),
        crcs_(crc != nullptr ? files : 0),
        hashes_(keep_hashes ? shape.nbasis + shape.neig : 0) {}

  bool is_active() const { return !crcs_.empty() || !hashes_.empty(); }

  void add(PartialCrc& partial, std::span<BlockRef const> refs, Chunk const& chunk,
           std::byte const* data) {
    if (!crcs_.empty()) {
      if (chunk.file != partial.file || chunk.offset < partial.end) flush(partial);
      if (partial.term != 0 && chunk.offset > partial.end) {
        partial.term = extend_term_by_zeros(partial.term, chunk.offset - partial.end);
      }
      partial = {chunk.file, chunk.offset + chunk.bytes(),
                 extend_term(crc_, partial.term, std::span(data, chunk.bytes()))};
    }
    if (!hashes_.empty()) add_hashes(refs, chunk, data);
  }

  void flush(PartialCrc& partial) {
    if (partial.term != 0) {
      std::atomic_ref(crcs_[partial.file]) ^=
          extend_term_by_zeros(partial.term, file_bytes_ - partial.end);
    }
    partial = {};
  }

  /// Collective. Afterwards `crcs` and `hashes` are those of all that the ranks have added.
  void finish(Communicator const& comm) {
    comm.all_reduce(std::span(crcs_), MPI_BXOR);
    comm.all_reduce(std::span(hashes_), MPI_SUM);
    std::uint32_t const of_zeros = crc_from_terms(0, file_bytes_);
    for (std::uint32_t& crc : crcs_) crc ^= of_zeros;
  }

  std::vector<std::uint32_t> const& crcs() const { return crcs_; }
  std::vector<std::uint64_t> const& hashes() const { return hashes_; }

 private:
  void add_hashes(std::span<BlockRef const> refs, Chunk const& chunk, std::byte const* data) {
    std::int64_t const row_bytes = chunk.row.bytes();
    std::uint64_t sum = 0;
    for (std::int64_t i = 0; i < chunk.pieces(); ++i) {
      ChunkPiece const piece = chunk.piece(i);
      std::int64_t const block = chunk.file * blocks_ + refs[piece.ref].block;
      for (std::int64_t item = 0; item < chunk.items; item += piece_items) {
        std::int64_t const items = std::min(piece_items, chunk.items - item);
        sum += xxh3(std::span(data + piece.at + item * row_bytes, items * row_bytes),
                    block * pieces_per_unit_ + (chunk.first_item + item) / piece_items);
      }
      bool const more_of_vector = chunk.is_coarse && piece.ref + 1 < chunk.first_ref + chunk.refs;
      if (!more_of_vector) std::atomic_ref(hashes_[piece.vector]) += std::exchange(sum, 0);
    }
  }

  CrcFunction crc_;
  std::int64_t file_bytes_;
  std::int64_t blocks_;
  std::int64_t pieces_per_unit_;
  std::vector<std::uint32_t> crcs_;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace latkit::detail::cevec
