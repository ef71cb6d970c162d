// Encoding an array whose bytes arrive in order, through a window of its planes.
#pragma once

#include <latkit/io/bricks/detail/array_file.hpp>
#include <latkit/io/bricks/detail/slab_device.hpp>
#include <latkit/io/bricks/detail/spool.hpp>

namespace latkit::detail::bricks {

/// A dense box of an array. Only the bricks in that box may be asked for.
class WindowValues final : public Values {
 public:
  WindowValues(ArrayShape const& whole, Region const& held, void* data)
      : Values(whole), held_(held), data_(data) {}

  void* place(BrickGrid const& grid, Region const& /*box*/, std::span<Job> jobs,
              bool /*fetch*/) override {
    Sizes const strides = StridedValues::dense(held_.extents, shape.components);
    for (Job& job : jobs) job.place = grid.place(job.number, held_, strides, 1);
    return data_;
  }

 private:
  Region held_;
  void* data_;
};

/// A plane is a step along the slowest axis that is no unit axis, and a layer is the bricks that
/// share their planes. An array that fits the window is encoded like any other. Otherwise each full
/// window gives up its whole layers, or goes to a spool if the target takes several passes.
class SlabEncoder final : public SlabConsumer {
 public:
  SlabEncoder(std::shared_ptr<SlabDevice> device, ArrayShape const& shape,
              OpenSink const& open_sink, codec::BrickOptions options, int64_t buffer_bytes)
      : device_(std::move(device)),
        shape_(shape),
        options_(std::move(options)),
        cut_(start_header(shape, options_).cut),
        sink_(open_sink()),
        axis_(shape.axes - 1) {
    while (axis_ > 0 && shape_.extents[axis_] == 1) --axis_;
    if (total_bytes() == 0) return;
    plane_bytes_ = total_bytes() / shape_.extents[axis_];
    resize_window(std::max<int64_t>(1, buffer_bytes / plane_bytes_));
    meter_.expect(total_bytes());
  }

  std::span<std::byte> room() override {
    int64_t const end = std::min(capacity_, total_bytes() - passed_);
    return {window_ + filled_, window_ + end};
  }

  void advance(int64_t bytes) override {
    filled_ += bytes;
    if (filled_ < capacity_ || passed_ + filled_ == total_bytes()) return;
    if (takes_several_passes()) return spool_window();
    if (!std::exchange(has_cut_, true)) choose_cut();
    if (filled_ < capacity_) return;
    if (!writer_) writer_.emplace(Ranks(), plan(), sink_->writer(), meter_);
    write_layers();
  }

  codec::BrickReport finish() override {
    codec::BrickReport report;
    if (writer_) {
      write_layers();
      report = writer_->finish();
    } else if (spool_) {
      spool_window();
      FileValues values(shape_, {}, Direction::load,
                        {[&](int /*file*/) { return spool_; }, true, true}, 0);
      report = StreamEncoder(device_->host_engine(), {}, values, options_).encode(sink_->writer());
    } else {
      WindowValues values(shape_, {{}, shape_.extents}, window_);
      report = StreamEncoder(device_->engine(), {}, values, options_).encode(sink_->writer());
    }
    sink_->commit(report);
    return report;
  }

 private:
  int64_t total_bytes() const { return shape_.bytes().value_or(0); }
  int64_t held_planes() const { return filled_ / plane_bytes_; }

  bool takes_several_passes() const {
    using Kind = codec::ErrorTarget::Kind;
    Kind const kind = options_.target.kind;
    if (kind == Kind::relative) return !options_.range && !asks_for_lossless(options_);
    return kind == Kind::psnr || kind == Kind::ratio;
  }

  void resize_window(int64_t planes) {
    capacity_ = std::min(planes, shape_.extents[axis_]) * plane_bytes_;
    window_ = device_->resize_window(capacity_, filled_);
  }

  void spool_window() {
    if (!spool_) spool_ = Spool::open("a temporary file", 0);
    spool_->write(passed_, device_->window_on_host(filled_));
    passed_ += filled_;
    meter_.advance(std::exchange(filled_, 0));
  }

  /// The plan for the first planes, as if they were all.
  StreamPlan plan_on(int64_t planes, codec::BrickOptions const& options) {
    ArrayShape first = shape_;
    first.extents[axis_] = planes;
    WindowValues values(first, {{}, first.extents}, window_);
    return StreamEncoder(device_->engine(), {}, values, options).plan(true);
  }

  /// Also makes the window hold any layer.
  void choose_cut() {
    auto const is_long = [](int64_t extent) { return extent > 1; };
    if (axes_are_free(options_) && std::ranges::count_if(shape_.extents, is_long) > 3) {
      codec::BrickOptions quick = options_;
      quick.fit = codec::BrickFit::nothing;
      if (quick.preset == codec::BrickPreset::best) quick.preset = codec::BrickPreset::standard;
      // Bricks must not span the slowest axis if their layers would far exceed the buffer.
      bool const is_thin = held_planes() < defaults_of(options_.preset).edge;
      codec::BrickOptions chosen = options_;
      chosen.axes = plan_on(is_thin ? 1 : held_planes(), quick).header.cut.axes();
      cut_ = start_header(shape_, chosen).cut;
    }
    BrickGrid const grid(shape_, cut_);
    int64_t const thickest =
        std::max(grid.region(0).extents[axis_], grid.region(grid.size() - 1).extents[axis_]);
    if (thickest > held_planes()) resize_window(thickest);
  }

  StreamPlan plan() {
    codec::BrickOptions fixed = options_;
    fixed.axes = cut_.axes();
    std::erase_if(fixed.axes, [&](int axis) { return axis >= shape_.axes; });
    fixed.brick = cut_.edges;
    StreamPlan result = plan_on(held_planes(), fixed);
    result.header.shape = shape_;
    result.header.cut = cut_;
    return result;
  }

  /// Encodes the window's whole layers, and moves what is left to its start.
  void write_layers() {
    BrickGrid const grid(shape_, cut_);
    Region held = grid.whole();
    held.origin[axis_] = passed_ / plane_bytes_;
    held.extents[axis_] = held_planes();
    // The first plane that has not arrived lies in the first layer that must wait.
    Region next;
    next.extents.fill(1);
    next.origin[axis_] = held.origin[axis_] + held.extents[axis_];
    bool const is_last = next.origin[axis_] == shape_.extents[axis_];
    int64_t const end = is_last ? grid.size() : grid.number_in(next, 0);
    WindowValues values(shape_, held, window_);
    Passes passes(device_->engine(), {}, values);
    if (writer_) writer_->write_bricks(passes, end);
    if (!is_last) drop_front(grid.region(end).origin[axis_] * plane_bytes_ - passed_);
  }

  void drop_front(int64_t bytes) {
    passed_ += bytes;
    filled_ -= bytes;
    // In parts that do not overlap.
    for (int64_t done = 0; done < filled_; done += bytes)
      device_->copy(window_ + done, window_ + done + bytes, std::min(bytes, filled_ - done));
  }

  std::shared_ptr<SlabDevice> device_;
  ArrayShape shape_;
  codec::BrickOptions options_;
  BrickCut cut_;
  std::unique_ptr<StreamSink> sink_;
  int axis_;
  Meter meter_{options_.progress};
  int64_t plane_bytes_ = 1;
  std::byte* window_ = nullptr;
  /// In bytes: the window's size, how much of it is filled, and how much of the array precedes it.
  int64_t capacity_ = 0;
  int64_t filled_ = 0;
  int64_t passed_ = 0;
  bool has_cut_ = false;
  std::optional<StreamWriter> writer_;
  std::shared_ptr<AnyFile> spool_;
};

}  // namespace latkit::detail::bricks
