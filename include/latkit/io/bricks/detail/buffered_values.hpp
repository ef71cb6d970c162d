// Values that are not at hand, in a file or on other ranks: a batch's bricks pass through a buffer.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <numeric>

namespace latkit::detail::bricks {

class BufferedValues : public Values {
 public:
  BufferedValues(ArrayShape const& held, Ranks ranks) : Values(held), ranks_(std::move(ranks)) {}

  bool joins_components() const final { return true; }

  void* place(BrickGrid const& grid, Region const& box, std::span<Job> jobs, bool fetch) final {
    void* buffer = nullptr;
    ranks_.collectively([&] { buffer = prepare(lay_out(grid, box, jobs)); });
    if (fetch) move();
    return buffer;
  }

  void deliver() final { move(); }

 protected:
  /// Boxes of the array that lie one after another in the buffer, each with x fastest.
  struct Layout {
    std::vector<Region> blocks;
    int64_t points = 0;
  };

  static int64_t points_in(Region const& block) {
    return std::reduce(block.extents.begin(), block.extents.end(), int64_t{1}, std::multiplies());
  }

  /// Local. Returns the buffer.
  virtual void* prepare(Layout const& layout) = 0;
  /// Collective. Fills the buffer of values that are encoded, and empties that of decoded ones.
  virtual void move() = 0;

  Ranks const& ranks() const { return ranks_; }

  /// Sets the jobs' places. Bricks that are neighbours along x form one block, which makes the runs
  /// long. The blocks' coordinates count the points of `box`.
  Layout lay_out(BrickGrid const& grid, Region const& box, std::span<Job> jobs) const {
    Layout layout;
    for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
      Region block = grid.part_in(box, jobs[first].number);
      while (++end < jobs.size()) {
        Region const next = grid.part_in(box, jobs[end].number);
        if (!std::equal(next.origin.begin() + 1, next.origin.end(), block.origin.begin() + 1) ||
            next.origin[0] > block.origin[0] + block.extents[0]) {
          break;
        }
        block.extents[0] = next.origin[0] + next.extents[0] - block.origin[0];
      }
      Region in_array{box.origin, block.extents, box.steps};
      for (int axis = 0; axis < most_array_axes; ++axis)
        in_array.origin[axis] += block.origin[axis] * box.steps[axis];
      for (Job& job : jobs.subspan(first, end - first)) {
        job.place = grid.place(job.number, in_array,
                               StridedValues::dense(block.extents, shape.components), 1);
        job.place.offset += layout.points * shape.components;
      }
      layout.blocks.push_back(block);
      layout.points += points_in(block);
    }
    return layout;
  }

 private:
  Ranks ranks_;
};

}  // namespace latkit::detail::bricks
