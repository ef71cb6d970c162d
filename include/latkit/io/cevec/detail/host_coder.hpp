// The Converter that decodes into values or encodes from them on host threads.
#pragma once

#include <latkit/io/cevec/detail/converter.hpp>
#include <latkit/io/cevec/detail/items.hpp>

namespace latkit::detail::cevec {

/// Thrown for a value that the 16-bit code cannot hold; the writer adds the set's path.
[[noreturn]] inline void fail_to_encode(io::CevecShape const& shape, int vector) {
  bool const coarse = vector >= shape.nbasis;
  fail_usage(coarse ? "coarse" : "basis", " vector ", coarse ? vector - shape.nbasis : vector,
             " has ", fp16::unencodable);
}

template <Direction D, class Vectors>
class HostCoder final : public Converter {
 public:
  /// `streaming` says that the decoded values would not fit in cache.
  HostCoder(io::CevecShape const& shape, std::span<BlockRef const> refs,
            Items<Vectors> const& items, bool streaming)
      : shape_(shape), refs_(refs), items_(items), streaming_(streaming) {}

  void convert(Chunk const& chunk, std::byte* data) const override {
    std::vector<float> scratch;
    for (std::int64_t i = 0; i < chunk.pieces(); ++i) {
      ChunkPiece const piece = chunk.piece(i);
      std::int64_t const slot = refs_[piece.ref].slot;
      if constexpr (Items<Vectors>::stays_stored) {
        copy_piece(items_, chunk, piece.vector, slot, data + piece.at, D == Direction::load,
                   streaming_);
      } else if constexpr (D == Direction::load) {
        decode_piece(items_, chunk, piece.vector, slot, data + piece.at, scratch, streaming_);
      } else if (!encode_piece(items_, chunk, piece.vector, slot, data + piece.at, scratch)) {
        fail_to_encode(shape_, piece.vector);
      }
    }
    if (streaming_) simd::finish_streaming();
  }

  std::byte const* as_stored(Chunk const& chunk) const override {
    if (chunk.row.coded > 0 || chunk.pieces() > 1 || items_.table != nullptr) return nullptr;
    auto const* const floats = items_.dense_floats(chunk.vectors.first, chunk.row);
    if (floats == nullptr) return nullptr;
    std::int64_t const row = items_.row(refs_[chunk.first_ref].slot, chunk.first_item);
    return reinterpret_cast<std::byte const*>(floats + row * chunk.row.floats());
  }

 private:
  io::CevecShape shape_;
  std::span<BlockRef const> refs_;
  Items<Vectors> items_;
  bool streaming_;
};

}  // namespace latkit::detail::cevec
