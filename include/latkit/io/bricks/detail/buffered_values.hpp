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

  /// Sets the jobs' places. Bricks that together fill a box form one block, which makes the runs
  /// long. The blocks' coordinates count the points of `box`.
  Layout lay_out(BrickGrid const& grid, Region const& box, std::span<Job> jobs) const {
    std::vector<Group> groups;
    groups.reserve(jobs.size());
    for (Job& job : jobs) groups.push_back({grid.part_in(box, job.number), {&job, 1}});
    for (int axis = 0; axis < shape.axes; ++axis) groups = joined_along(axis, groups);
    Layout layout;
    for (auto const& [block, members] : groups) {
      Region in_array{box.origin, block.extents, box.steps};
      for (int axis = 0; axis < most_array_axes; ++axis)
        in_array.origin[axis] += block.origin[axis] * box.steps[axis];
      for (Job& job : members) {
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
  /// Consecutive jobs, and the box that they fill.
  struct Group {
    Region block;
    std::span<Job> jobs;
  };

  /// A brick's components have the same box, and so join too.
  static bool continues(Region const& last, Region next, int axis) {
    bool const touches = next.origin[axis] <= last.origin[axis] + last.extents[axis];
    next.origin[axis] = last.origin[axis];
    next.extents[axis] = last.extents[axis];
    return touches && next.origin == last.origin && next.extents == last.extents;
  }

  static std::vector<Group> joined_along(int axis, std::vector<Group> const& groups) {
    std::vector<Group> joined;
    for (Group const& next : groups) {
      if (joined.empty() || !continues(joined.back().block, next.block, axis)) {
        joined.push_back(next);
        continue;
      }
      auto& [block, jobs] = joined.back();
      block.extents[axis] = next.block.origin[axis] + next.block.extents[axis] - block.origin[axis];
      jobs = {jobs.data(), jobs.size() + next.jobs.size()};
    }
    return joined;
  }

  Ranks ranks_;
};

}  // namespace latkit::detail::bricks
