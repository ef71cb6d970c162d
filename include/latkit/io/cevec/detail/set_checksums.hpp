// The CRCs of the files and the hashes of the vectors, summed from chunks in any order, on any
// threads and ranks.
#pragma once

#include <atomic>
#include <cstdint>
#include <latkit/core/communicator.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/io/cevec/detail/chunks.hpp>
#include <latkit/io/checksum.hpp>
#include <latkit/io/detail/file_pipeline.hpp>
#include <vector>

namespace latkit::detail::cevec {

class SetChecksums {
 public:
  /// Without `crc` it keeps no CRCs.
  SetChecksums(io::CevecShape const& shape, int files, CrcFunction crc, bool keep_hashes,
               HostWorkers const& workers)
      : terms_(crc, crc != nullptr ? files : 0, shape.file_bytes(),
               FilePipeline::most_threads(workers)),
        file_bytes_(shape.file_bytes()),
        blocks_(shape.blocks()),
        pieces_per_unit_(divide_up(shape.block_sites(), piece_items)),
        crcs_(crc != nullptr ? files : 0),
        hashes_(keep_hashes ? shape.nbasis + shape.neig : 0) {}

  bool is_active() const { return !crcs_.empty() || !hashes_.empty(); }

  void add(std::span<BlockRef const> refs, Chunk const& chunk, std::span<std::byte const> stored,
           int thread) {
    if (!crcs_.empty()) terms_.add(chunk.file, chunk.offset, stored, thread);
    if (!hashes_.empty()) add_hashes(refs, chunk, stored.data());
  }

  /// Collective. Afterwards `crcs` and `hashes` are those of all that the ranks have added.
  void finish(Communicator const& comm) {
    crcs_ = terms_.terms();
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

  CrcTerms terms_;
  std::int64_t file_bytes_;
  std::int64_t blocks_;
  std::int64_t pieces_per_unit_;
  std::vector<std::uint32_t> crcs_;
  std::vector<std::uint64_t> hashes_;
};

}  // namespace latkit::detail::cevec
