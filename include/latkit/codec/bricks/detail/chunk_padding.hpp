// Leaving out the padding at the end of a chunk's axes, and putting it back.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/chunk_fill.hpp>
#include <latkit/core/detail/erased.hpp>
#include <span>
#include <vector>

namespace latkit::detail::bricks {

/// A dense chunk, and the box at its origin that a stream holds.
class Chunk {
 public:
  /// Throws unless the codec takes such a buffer, and the fill value is one of its points.
  Chunk(codec::BrickBuffer<> const& buffer, codec::ChunkFill const& fill)
      : buffer_(buffer),
        shape_(values_of(buffer, {})->shape),
        point_bytes_(std::size_t{1} * shape_.components * shape_.value_bytes),
        bytes_(static_cast<std::byte*>(buffer.data), shape_.bytes().value_or(0)),
        padding_(fill.value.begin(), fill.value.end()) {
    if (!padding_.empty() && padding_.size() != point_bytes_) {
      fail_usage("the fill value has ", padding_.size(), " bytes, and a point ", point_bytes_);
    }
    if (fill.pads_with_zeros) padding_.assign(point_bytes_, std::byte{0});
  }

  ArrayShape const& shape() const { return shape_; }
  bool has_padding() const { return !padding_.empty() && !bytes_.empty(); }

  /// The least box, of at least a point, outside which there is only padding.
  Sizes used_box() const { return has_padding() ? box_without(padding_) : shape_.extents; }

  /// The value that fills the last plane along some axis; empty if there is none.
  std::span<std::byte const> constant_end() const {
    if (bytes_.empty()) return {};
    std::span<std::byte const> const last = bytes_.last(point_bytes_);
    return box_without(last) != shape_.extents ? last : std::span<std::byte const>();
  }

  /// A dense array of the `box`: the chunk itself, or else `room`, which it sizes.
  codec::BrickBuffer<> array_for(Sizes const& box, std::vector<std::byte>& room) const {
    codec::BrickBuffer<> array = buffer_;
    if (box == shape_.extents) return array;
    std::size_t size = point_bytes_;
    for (int64_t const extent : box) size *= extent;
    room.resize(size);
    array.data = room.data();
    array.extents.assign(box.begin(), box.begin() + shape_.axes);
    return array;
  }

  void copy_out(Sizes const& box, std::byte* to) const {
    each_row([&](Sizes const& at, std::span<std::byte> row) {
      if (is_inside(at, box)) to = std::copy_n(row.data(), box[0] * point_bytes_, to);
    });
  }

  void copy_in_and_pad(Sizes const& box, std::byte const* from) const {
    each_row([&](Sizes const& at, std::span<std::byte> row) {
      std::size_t const used = is_inside(at, box) ? box[0] * point_bytes_ : 0;
      std::copy_n(from, used, row.data());
      from += used;
      for (std::size_t next = used; next < row.size(); next += point_bytes_) {
        std::ranges::copy(padding_, &row[next]);
      }
    });
  }

 private:
  static bool is_inside(Sizes const& at, Sizes const& box) {
    return std::ranges::equal(at, box, std::less<>());
  }

  /// Calls `work(first point, bytes)` for each row along x, in order.
  void each_row(FunctionRef<void(Sizes const&, std::span<std::byte>)> work) const {
    std::size_t const row_bytes = shape_.extents[0] * point_bytes_;
    Sizes at{};
    for (std::size_t first = 0; first < bytes_.size(); first += row_bytes) {
      work(at, bytes_.subspan(first, row_bytes));
      for (int axis = 1; axis < shape_.axes && ++at[axis] == shape_.extents[axis]; ++axis) {
        at[axis] = 0;
      }
    }
  }

  Sizes box_without(std::span<std::byte const> point) const {
    auto const ends_in_it = [&](std::span<std::byte const> run) {
      return std::memcmp(run.last(point_bytes_).data(), point.data(), point_bytes_) == 0;
    };
    if (!ends_in_it(bytes_)) return shape_.extents;
    Sizes box;
    box.fill(1);
    each_row([&](Sizes const& at, std::span<std::byte const> row) {
      while (!row.empty() && ends_in_it(row)) row = row.first(row.size() - point_bytes_);
      if (row.empty()) return;
      box[0] = std::max(box[0], static_cast<int64_t>(row.size() / point_bytes_));
      for (int axis = 1; axis < shape_.axes; ++axis) box[axis] = std::max(box[axis], at[axis] + 1);
    });
    return box;
  }

  codec::BrickBuffer<> buffer_;
  ArrayShape shape_;
  std::size_t point_bytes_;
  std::span<std::byte> bytes_;
  std::vector<std::byte> padding_;
};

}  // namespace latkit::detail::bricks
