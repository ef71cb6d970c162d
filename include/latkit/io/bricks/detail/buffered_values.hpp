// Values that are not at hand, in a file or on other ranks: a batch's bricks pass through a buffer.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/plan/copy_plan.hpp>
#include <latkit/plan/detail/global_order.hpp>

namespace latkit::detail::bricks {

class BufferedValues : public Values {
 public:
  BufferedValues(ArrayShape const& held, Ranks ranks) : Values(held), ranks_(std::move(ranks)) {}

  bool joins_components() const final { return true; }

  void* place(BrickGrid const& grid, Region const& box, std::span<Job> jobs, bool fetch) final {
    void* buffer = nullptr;
    ranks_.collectively([&] { buffer = prepare(lay_out(grid, box, jobs), runs_); });
    if (fetch) move(runs_, true);
    return buffer;
  }

  void deliver() final { move(runs_, false); }

 protected:
  /// Points that follow each other both in the whole array and in the buffer.
  struct Run {
    int64_t first;
    int64_t in_buffer;
    int64_t length;
  };

  /// Local. Returns a buffer for so many points.
  virtual void* prepare(int64_t points, std::vector<Run> const& runs) = 0;
  /// Collective.
  virtual void move(std::vector<Run> const& runs, bool to_buffer) = 0;

  Ranks const& ranks() const { return ranks_; }

 private:
  /// Bricks that are neighbours along x form one block, which makes the runs long.
  int64_t lay_out(BrickGrid const& grid, Region const& box, std::span<Job> jobs) {
    runs_.clear();
    int64_t points = 0;
    for (std::size_t first = 0, end = 0; first < jobs.size(); first = end) {
      Region block = grid.region(jobs[first].number);
      while (++end < jobs.size()) {
        Region const next = grid.region(jobs[end].number);
        if (!std::equal(next.origin.begin() + 1, next.origin.end(), block.origin.begin() + 1) ||
            next.origin[0] > block.origin[0] + block.extents[0]) {
          break;
        }
        block.extents[0] = next.origin[0] + next.extents[0] - block.origin[0];
      }
      for (int axis = 0; axis < most_array_axes; ++axis) {
        int64_t const stop = std::min(block.origin[axis] + block.extents[axis],
                                      box.origin[axis] + box.extents[axis]);
        block.origin[axis] = std::max(block.origin[axis], box.origin[axis]);
        block.extents[axis] = stop - block.origin[axis];
      }
      for (Job& job : jobs.subspan(first, end - first)) {
        job.place =
            grid.place(job.number, block, StridedValues::dense(block.extents, shape.components), 1);
        job.place.offset += points * shape.components;
      }
      points = add_runs(block, box, points);
    }
    return points;
  }

  int64_t add_runs(Region const& block, Region const& box, int64_t points) {
    Sizes const strides = StridedValues::dense(box.extents, 1);
    int64_t corner = 0;
    for (int axis = 0; axis < most_array_axes; ++axis)
      corner += (block.origin[axis] - box.origin[axis]) * strides[axis];
    for (int64_t row = 0; row < block.extents[1] * block.extents[2];
         ++row, points += block.extents[0]) {
      int64_t const first =
          corner + row % block.extents[1] * strides[1] + row / block.extents[1] * strides[2];
      if (!runs_.empty() && runs_.back().first + runs_.back().length == first) {
        runs_.back().length += block.extents[0];
      } else {
        runs_.push_back({first, points, block.extents[0]});
      }
    }
    return points;
  }

  Ranks ranks_;
  std::vector<Run> runs_;
};

/// An array in a file, x fastest after the components. Its buffer is in host memory.
class FileValues final : public BufferedValues {
 public:
  FileValues(ArrayShape const& held, Ranks const& group, std::shared_ptr<AnyFile> file,
             int64_t offset)
      : BufferedValues(held, group), file_(std::move(file)), offset_(offset) {}

 private:
  int64_t point_bytes() const { return int64_t{shape.components} * shape.value_bytes; }

  void* prepare(int64_t points, std::vector<Run> const& /*runs*/) override {
    reserve(buffer_, "latkit::bricks::file_buffer", points * point_bytes());
    return buffer_.data();
  }

  void move(std::vector<Run> const& runs, bool to_buffer) override {
    ranks().collectively([&] {
      for (Run const& run : runs) {
        std::span const bytes(buffer_.data() + run.in_buffer * point_bytes(),
                              run.length * point_bytes());
        int64_t const at = offset_ + run.first * point_bytes();
        to_buffer ? file_->read(at, bytes) : file_->write(at, bytes);
      }
    });
  }

  std::shared_ptr<AnyFile> file_;
  int64_t offset_;
  Kokkos::View<std::byte*, Kokkos::HostSpace> buffer_;
};

/// For a field of one parity, the first checkerboard axis is halved.
template <ExecutionSpace Exec, FieldLike F>
class FieldValues final : public BufferedValues {
  using T = std::remove_const_t<typename F::value_type>;

 public:
  FieldValues(Exec const& exec, F const& field)
      : BufferedValues(shape_of(field), Ranks(field.lattice().comm())),
        exec_(exec),
        field_(field) {}

 private:
  static ArrayShape shape_of(F const& field) {
    ArrayShape result{.axes = F::axes,
                      .components = field.components() * reals_in<T>,
                      .value_bytes = sizeof(T) / reals_in<T>,
                      .is_complex = is_complex<T>};
    bool halves = field.parity() != Parity::all;
    for (int axis = 0; axis < F::axes; ++axis) {
      result.extents[axis] = field.lattice().extents()[axis];
      if (field.lattice().checkerboard()[axis] != 0 && std::exchange(halves, false))
        result.extents[axis] /= 2;
    }
    return result;
  }

  void* prepare(int64_t points, std::vector<Run> const& runs) override {
    reserve(buffer_, "latkit::bricks::field_buffer", points * field_.components());
    points_ = points;
    owners_.clear();
    for (Run const& run : runs) {
      for (CopyRun part :
           runs_in_file_order(field_.lattice(), field_.parity(), run.first, run.length)) {
        part.destination += run.in_buffer;
        owners_.push_back(part);
      }
    }
    return buffer_.data();
  }

  void move(std::vector<Run> const& /*runs*/, bool to_buffer) override {
    auto const& lattice = field_.lattice();
    CopyPlan<Exec> const plan(exec_, lattice.comm(), points_,
                              lattice.local_sites(field_.parity()).size(), owners_);
    Kokkos::View<T**, Kokkos::LayoutRight, typename Exec::memory_space> const rows(
        buffer_.data(), points_, field_.components());
    if (to_buffer) {
      plan(exec_, rows, field_);
    } else if constexpr (!std::is_const_v<typename F::value_type>) {
      plan.reversed()(exec_, field_, rows);
    }
    exec_.fence("latkit::bricks: the buffer may go away");
  }

  Exec exec_;
  F field_;
  int64_t points_ = 0;
  std::vector<CopyRun> owners_;
  Kokkos::View<T*, typename Exec::memory_space> buffer_;
};

}  // namespace latkit::detail::bricks
