// A caller's View or field, as the values that the codec reads and writes.
#pragma once

#include <latkit/codec/bricks.hpp>
#include <latkit/io/bricks/detail/buffered_values.hpp>
#include <latkit/io/detail/transfer_sites.hpp>

namespace latkit::detail::bricks {

/// For a field of one parity, the first checkerboard axis is halved. One plan serves a whole pass,
/// and each batch is a window of it.
template <Direction Way, ExecutionSpace Exec, FieldLike F>
class FieldValues final : public BufferedValues {
  using T = std::remove_const_t<typename F::value_type>;

 public:
  FieldValues(Exec const& exec, F const& field)
      : BufferedValues(shape_of(field), Ranks(field.lattice().comm())),
        exec_(exec),
        field_(field) {}

  void begin_pass(BrickGrid const& grid, Region const& box, std::span<Ranks::Part const> batches,
                  std::function<int64_t(int64_t)> const& number_at) override {
    std::vector<Layout> layouts;
    int64_t most_points = 0;
    ranks().collectively([&] {
      for (Ranks::Part const& batch : batches) {
        std::vector<Job> jobs(batch.count);
        for (int64_t i = 0; i < batch.count; ++i) jobs[i].number = number_at(batch.first + i);
        layouts.push_back(lay_out(grid, box, jobs));
        most_points = std::max(most_points, layouts.back().points);
      }
    });
    next_window_ = {0, ranks().reduce(most_points, MPI_MAX)};
    windows_.emplace(exec_, field_, PlanOptions(), [&] { return patches_of(layouts); });
  }

 private:
  /// Sites for each point of the array.
  static WideCoord point_size(F const& field) {
    WideCoord const checkerboard = widen_coord(field.lattice().checkerboard());
    auto size = WideCoord::filled(1);
    for (int axis = 0; axis < F::axes && field.parity() != Parity::all && volume(size) == 1; ++axis)
      size[axis] += checkerboard[axis];
    return size;
  }

  static ArrayShape shape_of(F const& field) {
    ArrayShape result{.axes = F::axes,
                      .components = field.components() * reals_in<T>,
                      .value_bytes = sizeof(T) / reals_in<T>,
                      .is_complex = is_complex<T>,
                      .number_kind = number_kind_of<T>};
    for (int axis = 0; axis < F::axes; ++axis)
      result.extents[axis] = field.lattice().extents()[axis] / point_size(field)[axis];
    return result;
  }

  std::vector<Patch> patches_of(std::span<Layout const> layouts) const {
    WideLattice const lattice(field_.lattice());
    WideCoord const size = point_size(field_);
    std::vector<Patch> patches;
    for (int64_t batch = 0; batch < std::ssize(layouts); ++batch) {
      int64_t row = batch * next_window_.rows;
      for (Region const& block : layouts[batch].blocks) {
        WideBox sites;
        for (int axis = 0; axis < max_axes; ++axis) {
          sites.origin[axis] = static_cast<int>(block.origin[axis]) * size[axis];
          sites.extents[axis] = static_cast<int>(block.extents[axis]) * size[axis];
        }
        append_box(patches, lattice, field_.parity(), sites, row);
        row += points_in(block);
      }
    }
    return patches;
  }

  void* prepare(Layout const& /*layout*/) override {
    reserve(buffer_, "latkit::bricks::field_buffer", next_window_.rows * field_.components());
    windows_->prepare(next_window_);
    next_window_.first += next_window_.rows;
    return buffer_.data();
  }

  void move() override {
    windows_->move_rows(buffer_.data(), next_window_.rows);
    exec_.fence("latkit::bricks: the buffer may go away");
  }

  Exec exec_;
  F field_;
  std::optional<FieldWindows<Way, Exec, F>> windows_;
  RowWindow next_window_;
  Kokkos::View<T*, typename Exec::memory_space> buffer_;
};

/// A save compresses the array, and a load fills it.
template <Direction Way, ExecutionSpace Exec, class A>
  requires codec::BrickView<A> || FieldLike<A>
std::pair<Ranks, std::unique_ptr<Values>> ranks_and_values(Exec const& exec, A const& array,
                                                           codec::IndexOrder order) {
  static_assert(Reaches<Exec, typename A::memory_space>,
                "latkit: the execution space cannot reach the array");
  if constexpr (codec::BrickView<A>) {
    return {Ranks(), values_of(array, order)};
  } else {
    require_same_boxes(array.lattice());
    return {Ranks(array.lattice().comm()),
            std::make_unique<FieldValues<Way, Exec, A>>(exec, array)};
  }
}

}  // namespace latkit::detail::bricks
