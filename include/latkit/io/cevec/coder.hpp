// The Converter that decodes into values or encodes from them, with host threads or with kernels.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/io/cevec/items.hpp>
#include <latkit/io/cevec/mover.hpp>

namespace latkit::detail::cevec {

/// Thrown for a value that the 16-bit code cannot hold; the writer adds the set's path.
[[noreturn]] inline void fail_to_encode(io::CevecShape const& shape, int vector) {
  bool const coarse = vector >= shape.nbasis;
  fail_usage(coarse ? "coarse" : "basis", " vector ", coarse ? vector - shape.nbasis : vector,
             " has ", fp16::unencodable);
}

/// `lanes` threads share each chunk. They decode a value, or encode a group, at a time.
template <Direction D, class Vectors>
struct BatchKernel {
  Items<Vectors> items;
  Chunk const* chunks;
  std::int64_t const* slots;
  std::byte* data;
  /// Receives a vector that cannot be encoded.
  int* failure;
  std::int64_t lanes;

  KOKKOS_FUNCTION void operator()(std::int64_t thread) const {
    Chunk const chunk = chunks[thread / lanes];
    int const parts = Items<Vectors>::stays_stored ? static_cast<int>(chunk.row.words())
                      : D == Direction::load       ? chunk.row.floats()
                                                   : fp16::row_parts(chunk.row);
    for (std::int64_t i = thread % lanes; i < chunk.pieces() * chunk.items * parts; i += lanes) {
      std::int64_t const stored = i / parts;
      Piece const piece = chunk.piece(stored / chunk.items);
      convert(chunk.row, data + chunk.staged_at + stored * chunk.row.bytes(), piece.vector,
              slots[piece.ref], chunk.first_item + stored % chunk.items,
              static_cast<int>(i % parts));
    }
  }

  KOKKOS_FUNCTION void convert([[maybe_unused]] codec::Fp16Row const& row, std::byte* code,
                               int vector, std::int64_t slot, std::int64_t item, int part) const {
    using A = typename Items<Vectors>::A;
    if constexpr (Items<Vectors>::stays_stored) {
      std::uint16_t& held = items.at(vector, slot, item)[part];
      std::uint16_t& stored = reinterpret_cast<std::uint16_t*>(code)[part];
      (D == Direction::load ? held : stored) = D == Direction::load ? stored : held;
    } else if constexpr (D == Direction::load) {
      float const value = fp16::decode_row_value(row, code, part);
      if (items.legacy.fp32_vectors > 0 && vector >= items.legacy.fp32_vectors) {
        items.legacy.correct(vector, item, part);
        if (vector >= items.legacy.end) return;
      }
      SiteFloats<A>{items.at(vector, slot, item)}.set(part, value);
    } else if (!fp16::encode_row_part(row, code, SiteFloats<A>{items.at(vector, slot, item)},
                                      part)) {
      Kokkos::atomic_store(failure, vector);
    }
  }
};

template <Direction D, ExecutionSpace Exec, class Vectors>
class Coder final : public Converter {
 public:
  /// `streaming` says that the decoded values would not fit in cache.
  Coder(Exec const& exec, io::CevecShape const& shape, std::span<BlockRef const> refs,
        Items<Vectors> const& items, bool force_kernels, bool streaming)
      : exec_(exec),
        shape_(shape),
        refs_(refs),
        items_(items),
        kernels_(force_kernels || !HostExecutionSpace<Exec> || items.legacy.fp32_vectors > 0),
        streaming_(streaming) {
    if (!kernels_) return;
    std::vector<std::int64_t> slots;
    slots.reserve(refs.size());
    for (BlockRef const& ref : refs) slots.push_back(ref.slot);
    slots_ = upload(exec, "latkit::cevec::slots", slots);
    reserve(failure_, "latkit::cevec::failure", 1);
    failure_(0) = -1;
  }

  ~Coder() override {
    if (kernels_) exec_.fence("latkit::cevec: an error may have left a batch under way");
  }

  bool uses_kernels() const override { return kernels_; }

  void convert([[maybe_unused]] Chunk const& chunk,
               [[maybe_unused]] std::byte* data) const override {
    if constexpr (HostExecutionSpace<Exec>) {
      std::vector<float> scratch;
      for (std::int64_t i = 0; i < chunk.pieces(); ++i) {
        Piece const piece = chunk.piece(i);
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
  }

  std::byte const* as_stored(Chunk const& chunk) const override {
    if (chunk.row.coded > 0 || chunk.pieces() > 1 || items_.table != nullptr) return nullptr;
    auto const* const floats = items_.dense_floats(chunk.vectors.first, chunk.row);
    if (floats == nullptr) return nullptr;
    std::int64_t const row = items_.row(refs_[chunk.first_ref].slot, chunk.first_item);
    return reinterpret_cast<std::byte const*>(floats + row * chunk.row.floats());
  }

  void launch(Batch const& batch) override {
    std::int64_t const count = std::ssize(batch.chunks);
    reserve(chunks_, "latkit::cevec::chunks", count);
    reserve(data_, "latkit::cevec::batch", batch.bytes);
    copy_between<Memory, Kokkos::HostSpace>(exec_, chunks_.data(), batch.chunks.data(), count);
    if (D == Direction::load) {
      copy_between<Memory, PinnedSpace>(exec_, data_.data(), batch.data, batch.bytes);
    }
    std::int64_t const lanes =
        HostExecutionSpace<Exec> ? 2 : 256 * divide_up(batch.bytes / count, 8192);
    Kokkos::parallel_for(D == Direction::load ? "latkit::cevec::decode" : "latkit::cevec::encode",
                         Range<Exec>(exec_, 0, count * lanes),
                         BatchKernel<D, Vectors>{items_, chunks_.data(), slots_.data(),
                                                 data_.data(), failure_.data(), lanes});
    if (D == Direction::save) {
      copy_between<PinnedSpace, Memory>(exec_, batch.data, data_.data(), batch.bytes);
    }
  }

  void wait() override {
    exec_.fence("latkit::cevec: the host takes over the staging buffer");
    if (failure_(0) >= 0) fail_to_encode(shape_, failure_(0));
  }

 private:
  using Memory = typename Exec::memory_space;

  Exec exec_;
  io::CevecShape shape_;
  std::span<BlockRef const> refs_;
  Items<Vectors> items_;
  bool kernels_;
  bool streaming_;
  Kokkos::View<std::int64_t*, Memory> slots_;
  Kokkos::View<Chunk*, Memory> chunks_;
  Kokkos::View<std::byte*, Memory> data_;
  Kokkos::View<int*, PinnedSpace> failure_;
};

}  // namespace latkit::detail::cevec
