// Brings vectors that an execution space cannot reach to it, a panel at a time.
//
// Host threads copy pieces into pinned buffers, and streams upload them into one of two panels
// while kernels work on the other.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstring>
#include <functional>
#include <latkit/core/detail/pipeline.hpp>
#include <optional>

namespace latkit::detail {

/// Vectors side by side in one array, in plain floats or in the 16-bit code.
template <class T>
struct Stored {
  T* plain = nullptr;
  std::uint16_t* packed = nullptr;
};

/// Two arrays that are cut alike into slices, such as blocks.
template <class T>
struct Slices {
  Stored<T> data;
  /// The elements of each array in a slice.
  std::int64_t plain;
  std::int64_t packed;
  std::int64_t count;
};

template <ExecutionSpace Exec, class T>
class PanelStream {
 public:
  /// It queues work on `exec` for `count` slices from `first` on, which are at `data`.
  using Visit = std::function<void(Stored<T> const& data, std::int64_t first, std::int64_t count)>;

  /// Visits all slices, which are in `From`. With `write_back`, changes to the plain data are kept.
  template <MemorySpace From>
  void run(Exec const& exec, Slices<T> const& all, std::int64_t budget, bool write_back,
           Visit const& visit) {
    constexpr bool through_slots = Reaches<Kokkos::DefaultHostExecutionSpace, From>;
    exec.fence("latkit::blocks: earlier work may still use the vectors or the panels");
    prepare(exec, all, budget, through_slots);

    auto const fill_slot = [&](std::int64_t batch, int /*worker*/) {
      Piece const piece = piece_of(batch);
      if (through_slots && piece.bytes > 0) std::memcpy(slots_[batch], piece.from, piece.bytes);
    };
    auto const upload = [&](std::int64_t batch, int /*worker*/) {
      Piece const piece = piece_of(batch);
      using Source = std::conditional_t<through_slots, PinnedSpace, From>;
      copy_between<Memory, Source>((*streams_)[batch], piece.to,
                                   through_slots ? slots_[batch] : piece.from, piece.bytes);
      if ((batch + 1) % pieces() != 0) return;
      streams_->fence("latkit::blocks: kernels read the panel next");
      exec.fence("latkit::blocks: the other panel is filled next");
      Panel const panel = panel_of(batch / pieces());
      visit(panel.here, panel.first, panel.count);
      if (write_back) {
        copy_between<From, Memory>(exec, panel.home.plain, panel.here.plain,
                                   panel.count * all.plain);
      }
    };
    auto const free_slot = [&](std::int64_t batch, int /*worker*/) {
      (*streams_)[batch].fence("latkit::blocks: the slot is filled again");
    };
    using Kind = PipelineStage::Kind;
    Pipeline(size_, {{Kind::workers, fill_slot}, {Kind::launch, upload}, {Kind::wait, free_slot}},
             divide_up(all.count, step_) * pieces())
        .run();
  }

 private:
  using Memory = typename Exec::memory_space;

  struct Panel {
    Stored<T> home;
    Stored<T> here;
    std::int64_t first;
    std::int64_t count;
  };

  struct Piece {
    std::byte* to;
    std::byte const* from;
    std::int64_t bytes;
  };

  void prepare(Exec const& exec, Slices<T> const& all, std::int64_t budget, bool through_slots) {
    constexpr std::int64_t smallest_piece = 4096;
    all_ = all;
    // A quarter of the budget is for the slots, and the rest for two panels.
    std::int64_t const slice_bytes = std::max<std::int64_t>(1, plain_bytes(1) + packed_bytes(1));
    step_ = std::clamp<std::int64_t>(budget / 8 * 3 / slice_bytes, 1, all.count);
    size_ = PipelineSize::within(std::min(budget / 4, all.count * slice_bytes), smallest_piece,
                                 HostWorkers(exec).count());
    if (through_slots) slots_.resize("latkit::blocks::slots", size_.slots, size_.slot_bytes);
    reserve(plain_, "latkit::blocks::streamed", 2 * step_ * all.plain);
    reserve(packed_, "latkit::blocks::streamed_packed", 2 * step_ * all.packed);
    if (!streams_) streams_.emplace(exec, int{PipelineSize::most_streams});
  }

  std::int64_t plain_bytes(std::int64_t slices) const {
    return slices * all_.plain * std::int64_t{sizeof(T)};
  }
  std::int64_t packed_bytes(std::int64_t slices) const { return slices * all_.packed * 2; }

  /// Of each panel: first the plain ones, then the packed. The last panel's may be empty.
  std::int64_t plain_pieces() const { return divide_up(plain_bytes(step_), size_.slot_bytes); }
  std::int64_t pieces() const {
    std::int64_t const packed_pieces = divide_up(packed_bytes(step_), size_.slot_bytes);
    return std::max<std::int64_t>(1, plain_pieces() + packed_pieces);
  }

  Panel panel_of(std::int64_t number) const {
    std::int64_t const first = number * step_;
    std::int64_t const place = number % 2 * step_;
    return {{all_.data.plain + first * all_.plain, all_.data.packed + first * all_.packed},
            {plain_.data() + place * all_.plain, packed_.data() + place * all_.packed},
            first,
            std::min(step_, all_.count - first)};
  }

  Piece piece_of(std::int64_t batch) const {
    auto const cut = [this](void* to, void const* from, std::int64_t bytes, std::int64_t number) {
      std::int64_t const at = std::min(bytes, number * size_.slot_bytes);
      return Piece{static_cast<std::byte*>(to) + at, static_cast<std::byte const*>(from) + at,
                   std::min(size_.slot_bytes, bytes - at)};
    };
    auto const [home, here, first, count] = panel_of(batch / pieces());
    std::int64_t const number = batch % pieces();
    if (number < plain_pieces()) return cut(here.plain, home.plain, plain_bytes(count), number);
    return cut(here.packed, home.packed, packed_bytes(count), number - plain_pieces());
  }

  Slices<T> all_{};
  /// The slices of a panel.
  std::int64_t step_ = 1;
  PipelineSize size_;
  BufferRing<PinnedSpace> slots_;
  Kokkos::View<T*, Memory> plain_;
  Kokkos::View<std::uint16_t*, Memory> packed_;
  std::optional<StreamRing<Exec>> streams_;
};

}  // namespace latkit::detail
