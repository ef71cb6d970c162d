// The Converter for basis fields in Grid's layout, on host threads. It takes the blocks whose sites
// share SIMD vectors together, so that each cache line is touched once.
#pragma once

#include <latkit/io/cevec/detail/host_coder.hpp>
#include <latkit/lattice/detail/lanes.hpp>
#include <optional>
#include <span>
#include <vector>

namespace latkit::detail::cevec {

/// The blocks of lane 0, and the way from each to its partner in each lane, in the files' axis
/// order.
struct LaneBlocks {
  Box<5> first;
  std::vector<Coord<5>> shifts;
};

/// Nothing unless all fields are arranged alike, and each lane holds whole blocks with the same
/// pattern of odd sites.
template <FieldLike F>
std::optional<LaneBlocks> lane_blocks(AxisMap const& axes, Coord<5> const& block,
                                      Box<5> const& blocks, std::span<F const> fields) {
  auto const model = fields[0].accessor();
  Coord<5> const lanes = axes.to_file(model.layout.lanes);
  if (!divides(lanes, blocks.extents)) return {};
  LaneBlocks result{{blocks.origin, blocks.extents / lanes}, {}};
  for (int axis = 0; axis < 4; ++axis) {
    if (lanes[axis] > 1 && result.first.extents[axis] * block[axis] % 2 != 0) return {};
  }
  for (F const& field : fields) {
    auto const other = field.accessor();
    if (!same_map(other.offsets, model.offsets) || other.layout.lanes != model.layout.lanes)
      return {};
  }
  for (int lane = 0; lane < model.lanes; ++lane)
    result.shifts.push_back(axes.to_file(lane_position(model.layout, lane)) * result.first.extents);
  return result;
}

template <Direction D, class Vectors>
class LaneCoder final : public Converter {
 public:
  /// The table of `items` has the offsets of lane 0's sites.
  LaneCoder(io::CevecShape const& shape, std::span<BlockRef const> refs,
            Items<Vectors> const& items, bool streaming)
      : shape_(shape), refs_(refs), items_(items), streaming_(streaming) {}

  int group() const override { return items_.vectors[0].lanes; }

  void convert(Chunk const& chunk, std::byte* data) const override {
    std::vector<Value> scratch(group() * lane_stride);
    for (std::int64_t i = 0; i < chunk.pieces(); ++i) {
      ChunkPiece const piece = chunk.piece(i);
      auto const field = items_.vectors[piece.vector - items_.first_vector];
      std::int64_t const* const offsets =
          items_.table + items_.position(refs_[piece.ref].slot, chunk.first_item);
      for (std::int64_t first = 0; first < chunk.items; first += together) {
        Sites const sites{{offsets + first, offsets + std::min(first + together, chunk.items)},
                          data + piece.at + first * chunk.row.bytes(),
                          scratch.data()};
        if constexpr (D == Direction::load) {
          decode(field, chunk, sites);
        } else if (!encode(field, chunk, sites)) {
          fail_to_encode(shape_, piece.vector);
        }
      }
    }
    if (streaming_) simd::finish_streaming();
  }

 private:
  using A = typename Items<Vectors>::A;
  using Value = Kokkos::complex<float>;
  static constexpr int components = io::cevec_components;
  /// So many sites of each lane pass through the scratch memory at a time, and stay in L1 cache.
  static constexpr std::int64_t together = D == Direction::load ? 8 : 32;
  /// The padding keeps the lanes out of each other's cache sets.
  static constexpr std::int64_t lane_stride = together * components + 8;

  struct Sites {
    std::span<std::int64_t const> offsets;
    /// Of lane 0; those of the others follow at the chunk's length.
    std::byte* code;
    Value* scratch;

    float* floats(int lane) const { return reinterpret_cast<float*>(scratch + lane * lane_stride); }
    auto rows(std::int64_t item) const {
      return [first = scratch + item * components](int lane) { return first + lane * lane_stride; };
    }
  };

  void decode(A const& field, Chunk const& chunk, Sites const& sites) const {
    std::int64_t const count = std::ssize(sites.offsets);
    for (int lane = 0; lane < field.lanes; ++lane)
      fp16::decode_rows(chunk.row, sites.floats(lane), sites.code + lane * chunk.bytes(), count,
                        false);
    for (std::int64_t i = 0; i < count; ++i)
      write_lanes(field, sites.offsets[i], components, sites.rows(i), streaming_);
  }

  static bool encode(A const& field, Chunk const& chunk, Sites const& sites) {
    std::int64_t const count = std::ssize(sites.offsets);
    for (std::int64_t i = 0; i < count; ++i) {
      if (i + 2 < count) {
        simd::prefetch_ahead(&field.at(sites.offsets[i + 2], 0),
                             sizeof(ElementOf<A>) * components * field.lanes, 0);
      }
      read_lanes(field, sites.offsets[i], components, sites.rows(i));
    }
    bool good = true;
    for (int lane = 0; lane < field.lanes; ++lane)
      good &= fp16::encode_rows(chunk.row, sites.code + lane * chunk.bytes(), sites.floats(lane),
                                count);
    return good;
  }

  io::CevecShape shape_;
  std::span<BlockRef const> refs_;
  Items<Vectors> items_;
  bool streaming_;
};

}  // namespace latkit::detail::cevec
