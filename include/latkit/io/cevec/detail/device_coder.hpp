// The Converter for GPUs. A batch crosses the bus as it is stored, and one kernel converts it.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/codec/detail/fp16_tiles.hpp>
#include <latkit/io/cevec/detail/host_coder.hpp>

namespace latkit::detail::cevec {

/// A chunk as a kernel sees it: stored rows, cut into tiles.
struct TiledChunk {
  Chunk chunk;
  /// Where it lies in the batch.
  std::int64_t staged_at;
  fp16::TileLayout tile;
  /// Counted through the batch.
  int first_tile;
  int is_coarse = chunk.is_coarse ? 1 : 0;
  int rows = static_cast<int>(chunk.pieces() * chunk.items);
  Divisor<int> row_words{chunk.row.words()};
  Divisor<int> items{chunk.items};
  /// Of blocks and vectors, the one that runs faster.
  Divisor<int> inner{chunk.is_coarse ? chunk.refs : chunk.vectors.count};
};

/// The rows of one tile in the caller's memory; the `Floats` of the tile codec.
template <class Vectors>
struct TileRows {
  struct Place {
    int vector;
    std::int64_t slot;
    std::int64_t item;
  };

  Items<Vectors> const& items;
  TiledChunk const& tiled;
  std::int64_t const* slots;
  int first_row;

  KOKKOS_FORCEINLINE_FUNCTION Place place(int row) const {
    Chunk const& chunk = tiled.chunk;
    int outer = first_row + row;
    int const item = tiled.items.split(outer);
    int const inner = tiled.inner.split(outer);
    return {chunk.vectors.first + (tiled.is_coarse != 0 ? outer : inner),
            slots[chunk.first_ref + (tiled.is_coarse != 0 ? inner : outer)],
            chunk.first_item + item};
  }

  KOKKOS_FORCEINLINE_FUNCTION auto& element(Place const& at, int index) const {
    return items.at(at.vector, at.slot, at.item)[index];
  }

  template <int W>
  KOKKOS_FORCEINLINE_FUNCTION Wide<float, W> get(int row, int first) const {
    auto const& number = element(place(row), first / 2);
    if constexpr (W == 2) {
      auto const parts = load_parts(number);
      return {{static_cast<float>(parts.at[0]), static_cast<float>(parts.at[1])}};
    } else {
      return {{static_cast<float>(part_of(number, first % 2))}};
    }
  }

  template <int W>
  KOKKOS_FORCEINLINE_FUNCTION void put(int row, int first, Wide<float, W> const& values) const {
    Place const at = place(row);
    if (items.legacy.permutes(at.vector)) {
      for (int i = 0; i < W; ++i) {
        items.set_permuted(at.vector, at.slot, at.item, first + i, values.at[i]);
      }
    } else if constexpr (W == 2) {
      store_parts(element(at, first / 2), values.at[0], values.at[1]);
    } else {
      part_of(element(at, first / 2), first % 2) = values.at[0];
    }
  }
};

/// A team for each tile of a batch.
template <Direction D, class Vectors, bool InScratch>
struct BatchKernel {
  using Bounds = Kokkos::LaunchBounds<256, 2>;

  Items<Vectors> items;
  TiledChunk const* chunks;
  int chunk_count;
  std::int64_t const* slots;
  std::byte* data;
  /// Receives a vector that cannot be encoded.
  int* failure;

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team) const {
    TiledChunk const tiled = chunk_of(team.league_rank());
    int const first = (team.league_rank() - tiled.first_tile) * tiled.tile.rows;
    int const count = Kokkos::min(tiled.tile.rows, tiled.rows - first);
    TileRows<Vectors> const rows{items, tiled, slots, first};
    auto* const words =
        reinterpret_cast<fp16::Word*>(data + tiled.staged_at) + first * tiled.tile.words();
    if constexpr (Items<Vectors>::stays_stored) {
      share_out(team, count * tiled.tile.words(), [&](int word) {
        int row = word;
        int const within = tiled.row_words.split(row);
        if constexpr (D == Direction::load) {
          rows.element(rows.place(row), within) = words[word];
        } else {
          words[word] = rows.element(rows.place(row), within);
        }
      });
    } else if constexpr (D == Direction::load) {
      fp16::decode_tile<InScratch>(team, tiled.tile, count, rows, words);
    } else {
      fp16::encode_tile<InScratch>(team, tiled.tile, count, words, rows, [&](int row) {
        Kokkos::atomic_store(failure, rows.place(row).vector);
      });
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION TiledChunk const& chunk_of(int tile) const {
    int low = 0;
    for (int high = chunk_count; high - low > 1;) {
      int const middle = (low + high) / 2;
      (chunks[middle].first_tile <= tile ? low : high) = middle;
    }
    return chunks[low];
  }
};

template <Direction D, ExecutionSpace Exec, class Vectors>
class DeviceCoder final : public Converter {
 public:
  DeviceCoder(DeviceStreams<Exec> const& device, io::CevecShape const& shape,
              std::span<BlockRef const> refs, Items<Vectors> const& items)
      : device_(device), shape_(shape), items_(items) {
    std::vector<std::int64_t> slots;
    slots.reserve(refs.size());
    for (BlockRef const& ref : refs) slots.push_back(ref.slot);
    slots_ = upload(device.streams[0], "latkit::cevec::slots", slots);
    if constexpr (D == Direction::save) {
      reserve(failure_, "latkit::cevec::failure", 1);
      failure_(0) = -1;
    }
  }

  ~DeviceCoder() override {
    device_.streams.fence("latkit::cevec: an error may have left a batch under way");
  }

  bool uses_kernels() const override { return true; }

  void launch(RangeBatch const& batch, std::span<Chunk const> chunks) override {
    if constexpr (!Items<Vectors>::stays_stored) {
      auto const suits = [](Chunk const& chunk) { return fp16::suits_scratch(chunk.row); };
      if (std::ranges::all_of(chunks, suits)) return launch_form<true>(batch, chunks);
    }
    launch_form<false>(batch, chunks);
  }

  void wait(RangeBatch const& batch) override {
    device_.streams[batch.number].fence("latkit::cevec: the host takes over the slot");
    if constexpr (D == Direction::save) {
      int const vector = std::atomic_ref(failure_(0));
      if (vector >= 0) fail_to_encode(shape_, vector);
    }
  }

 private:
  using Memory = typename Exec::memory_space;

  template <bool InScratch>
  void launch_form(RangeBatch const& batch, std::span<Chunk const> chunks) {
    using Kernel = BatchKernel<D, Vectors, InScratch>;
    constexpr std::int64_t alignment = alignof(TiledChunk);
    static_assert(sizeof(TiledChunk) + alignment <= RangeBatch::description_bytes);

    // The chunks are described behind the data, so that a load needs one transfer.
    std::int64_t const table = divide_up(batch.bytes, alignment) * alignment;
    std::int64_t end = table;
    TeamGrid grid{0, team_threads<Kernel>({})};
    for (std::int64_t at = 0; Chunk const& chunk : chunks) {
      auto const& tiled = *new (batch.data + end) TiledChunk{
          chunk, at, {chunk.row, InScratch}, static_cast<int>(grid.teams)};
      at += chunk.bytes();
      end += std::int64_t{sizeof(TiledChunk)};
      grid.teams += divide_up(tiled.rows, tiled.tile.rows);
      if constexpr (InScratch) {
        grid.scratch_bytes =
            std::max(grid.scratch_bytes, tiled.tile.scratch_bytes(D == Direction::save));
      }
    }

    Exec const& stream = device_.streams[batch.number];
    std::byte* const buffer = device_.buffers[batch.number];
    std::int64_t const first = D == Direction::load ? 0 : table;
    copy_between<Memory, PinnedSpace>(stream, buffer + first, batch.data + first, end - first);
    launch_teams(D == Direction::load ? "latkit::cevec::decode" : "latkit::cevec::encode", stream,
                 grid,
                 Kernel{items_, reinterpret_cast<TiledChunk const*>(buffer + table),
                        static_cast<int>(chunks.size()), slots_.data(), buffer, failure_.data()});
    if constexpr (D == Direction::save) {
      copy_between<PinnedSpace, Memory>(stream, batch.data, buffer, batch.bytes);
    }
  }

  DeviceStreams<Exec> const& device_;
  io::CevecShape shape_;
  Items<Vectors> items_;
  Kokkos::View<std::int64_t*, Memory> slots_;
  Kokkos::View<int*, PinnedSpace> failure_;
};

}  // namespace latkit::detail::cevec
