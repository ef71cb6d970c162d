// The loops of a linear stencil on a CPU: merged into long rows, and cut into tiles for the cache.
#pragma once

#include <algorithm>
#include <array>
#include <latkit/stencil/detail/linear_terms.hpp>
#include <optional>
#include <span>
#include <utility>

namespace latkit::detail {

/// A number of elements in each of the three arrays.
struct Steps {
  std::int64_t out = 0;
  std::int64_t in = 0;
  std::int64_t weight = 0;

  Steps operator*(std::int64_t times) const { return {out * times, in * times, weight * times}; }
  Steps operator+(Steps const& b) const { return {out + b.out, in + b.in, weight + b.weight}; }
  bool operator==(Steps const&) const = default;
};

/// The two fastest loops are cut into tiles. A tile sweeps the other axes that the stencil reaches
/// along before the next one starts, so that its input is still in cache when it is needed again.
class RowNest {
 public:
  /// How many rows use a vector of coefficients at once, where they have the same.
  static constexpr int sharing_rows = 2;

  /// Nothing unless the output and the input both have contiguous rows.
  static std::optional<RowNest> of(LinearAddressing const& at, WideBox const& box,
                                   std::span<WideCoord const> offsets, std::int64_t tile_elements) {
    if (at.out.is_halved() || at.in.is_halved() || at.coefficients.is_halved()) return {};
    RowNest nest;
    nest.start_ = {at.out.position(box.origin), at.in.position(box.origin),
                   at.coefficients.position(box.origin)};
    nest.add({at.components, {at.out.component_stride, at.in.component_stride, 0}});
    for (int axis = 0; axis < max_axes; ++axis) {
      bool const reached = std::any_of(offsets.begin(), offsets.end(),
                                       [&](WideCoord const& offset) { return offset[axis] != 0; });
      nest.add({box.extents[axis],
                {at.out.strides[axis], at.in.strides[axis], at.coefficients.strides[axis]},
                reached ? axis : -1});
    }
    nest.merge();
    if (nest.loops_[0].step.out != 1 || nest.loops_[0].step.in != 1) return {};
    nest.cut(tile_elements);
    nest.sort_terms(offsets);
    return nest;
  }

  std::int64_t tiles() const {
    std::int64_t product = 1;
    for (int i = 0; i < count_; ++i) product *= loops_[i].extent;
    return product;
  }

  /// From one element of a row to the next, and from one row to the next.
  Steps const& along() const { return row_.step; }
  Steps const& across() const { return rows_.step; }
  bool rows_share_weights() const { return along().weight != 0 && across().weight == 0; }

  /// Visits the tiles in order. A tile has `rows()` rows of `length()` contiguous elements.
  class Cursor {
   public:
    Cursor(RowNest const& nest, std::int64_t index) : nest_(nest), start_(nest.start_) {
      for (int i = 0; i < nest.count_; ++i) {
        position_[i] = index % nest.loops_[i].extent;
        index /= nest.loops_[i].extent;
        start_ = start_ + nest.loops_[i].step * position_[i];
      }
    }

    Steps const& start() const { return start_; }
    std::int64_t length() const {
      return std::min(nest_.length_, nest_.row_.extent - position_[nest_.swept_] * nest_.length_);
    }
    std::int64_t rows() const {
      std::int64_t const height = nest_.height_;
      if (height == 1) return 1;
      return std::min(height, nest_.rows_.extent - position_[nest_.swept_ + 1] * height);
    }

    /// Past the last tile the slowest loop runs on, to where a chain's next block tends to be.
    void advance() {
      int i = 0;
      for (; i + 1 < nest_.count_ && position_[i] + 1 == nest_.loops_[i].extent; ++i) {
        start_ = start_ + nest_.loops_[i].step * -std::exchange(position_[i], 0);
      }
      ++position_[i];
      start_ = start_ + nest_.loops_[i].step;
    }

    /// A bit for each term whose input no earlier tile of the sweep has read.
    std::uint32_t fresh_terms() {
      std::int64_t step = 0;
      for (int i = nest_.swept_ - 1; i >= 0; --i)
        step = step * nest_.loops_[i].extent + position_[i];
      Known& known = known_[step % known_.size()];
      if (known.step != step) known = {step, nest_.fresh_terms(position_)};
      return known.fresh;
    }

   private:
    /// Every sweep has the same answers, and they are slow to work out.
    struct Known {
      std::int64_t step = -1;
      std::uint32_t fresh = 0;
    };

    RowNest const& nest_;
    Steps start_;
    std::int64_t position_[max_axes + 1] = {};
    std::array<Known, 256> known_;
  };

 private:
  struct Loop {
    std::int64_t extent = 1;
    Steps step;
    /// The loop's axis, if the stencil reaches along it.
    int reached_axis = -1;
  };

  /// A term's offset along the swept loops.
  struct Move {
    WideCoord by;
    int term = 0;
  };

  std::uint32_t fresh_terms(std::int64_t const* position) const {
    std::uint32_t fresh = 0;
    for (int i = 0; i < terms_; ++i) {
      bool seen = false;
      for (int later = i + 1; later < terms_ && !seen; ++later) {
        seen = true;
        for (int loop = 0; loop < swept_; ++loop) {
          std::int64_t const reader = position[loop] + moves_[i].by[loop] - moves_[later].by[loop];
          seen &= reader >= 0 && reader < loops_[loop].extent;
        }
      }
      if (!seen) fresh |= std::uint32_t{1} << moves_[i].term;
    }
    return fresh;
  }

  /// Keeps the loops in the order of the output's memory.
  void add(Loop const& loop) {
    if (loop.extent == 1) return;
    int at = count_++;
    for (; at > 0 && loops_[at - 1].step.out > loop.step.out; --at) loops_[at] = loops_[at - 1];
    loops_[at] = loop;
  }

  void merge() {
    int kept = 0;
    for (int i = 1; i < count_; ++i) {
      Loop& last = loops_[kept];
      if (loops_[i].step == last.step * last.extent && loops_[i].reached_axis < 0) {
        last.extent *= loops_[i].extent;
      } else {
        ++kept;
        loops_[kept] = loops_[i];
      }
    }
    std::fill(loops_.begin() + kept + 1, loops_.end(), Loop());
    count_ = std::max(2, kept + 1);
  }

  void cut(std::int64_t tile_elements) {
    auto const even_part = [](std::int64_t extent, std::int64_t most, std::int64_t unit) {
      std::int64_t const parts = divide_up(extent, std::max(most, unit));
      return std::min(extent, divide_up(divide_up(extent, parts), unit) * unit);
    };
    constexpr int whole_vectors = 64;
    row_ = loops_[0];
    rows_ = loops_[1];
    length_ = even_part(row_.extent, tile_elements, whole_vectors);
    height_ =
        even_part(rows_.extent, tile_elements / length_, rows_share_weights() ? sharing_rows : 1);
    loops_[0] = {divide_up(row_.extent, length_), row_.step * length_};
    loops_[1] = {divide_up(rows_.extent, height_), rows_.step * height_};
    // Where a tile is only a piece of one row, the second loop is swept like any other.
    if (height_ == 1 && length_ < row_.extent) loops_[1].reached_axis = rows_.reached_axis;
    for (int i = 1; i < count_; ++i) {
      if (loops_[i].reached_axis < 0) continue;
      std::rotate(&loops_[swept_], &loops_[i], &loops_[i] + 1);
      ++swept_;
    }
  }

  /// In the order in which the sweep would reach them, and otherwise in their own.
  void sort_terms(std::span<WideCoord const> offsets) {
    for (WideCoord const& offset : offsets) {
      Move move{{}, terms_};
      for (int i = 0; i < swept_; ++i) move.by[i] = offset[loops_[i].reached_axis];
      int at = terms_++;
      for (; at > 0 && is_earlier(move, moves_[at - 1]); --at) moves_[at] = moves_[at - 1];
      moves_[at] = move;
    }
  }

  bool is_earlier(Move const& a, Move const& b) const {
    int loop = swept_ - 1;
    while (loop >= 0 && a.by[loop] == b.by[loop]) --loop;
    return loop >= 0 && a.by[loop] < b.by[loop];
  }

  /// The swept loops, those over the tiles of `row_` and of `rows_`, then the rest.
  std::array<Loop, max_axes + 1> loops_;
  int count_ = 0;
  int swept_ = 0;
  Steps start_;
  Loop row_;
  Loop rows_;
  std::int64_t length_ = 0;
  std::int64_t height_ = 0;
  std::array<Move, terms_per_pass> moves_;
  int terms_ = 0;
};

}  // namespace latkit::detail
