// What the slab encoder sees of an execution space, and what a slab writer sees of that encoder.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/workspace.hpp>
#include <latkit/core/detail/memory.hpp>

namespace latkit::detail::bricks {

/// An engine, and a window of values in its memory. All calls are local, and block.
class SlabDevice {
 public:
  SlabDevice() = default;
  SlabDevice(SlabDevice const&) = delete;
  SlabDevice& operator=(SlabDevice const&) = delete;
  virtual ~SlabDevice() = default;

  virtual Engine& engine() = 0;
  /// For values in host memory. It may take the place of the other.
  virtual Engine& host_engine() = 0;
  /// Gives the window `bytes` bytes, and returns it. Its first `kept` bytes stay.
  virtual std::byte* resize_window(int64_t bytes, int64_t kept) = 0;
  /// Between ranges that do not overlap, in memory that the engine reaches.
  virtual void copy(std::byte* to, std::byte const* from, int64_t bytes) = 0;
  /// The window's first `bytes` bytes, in host memory until the next call.
  virtual std::span<std::byte const> window_on_host(int64_t bytes) = 0;
};

template <ExecutionSpace Exec>
class SlabDeviceOn final : public SlabDevice {
 public:
  SlabDeviceOn(Exec const& exec, codec::BrickOptions options)
      : exec_(exec), options_(std::move(options)), engine_(engine_for(exec, options_)) {}

  Engine& engine() override { return *engine_; }

  Engine& host_engine() override {
    if constexpr (!HostExecutionSpace<Exec>)
      engine_ = engine_for(Kokkos::DefaultHostExecutionSpace(), options_);
    return *engine_;
  }

  std::byte* resize_window(int64_t bytes, int64_t kept) override {
    auto const resized = allocate<Kokkos::View<std::byte*, Memory>>("latkit::bricks::slabs", bytes);
    copy(resized.data(), window_.data(), kept);
    window_ = resized;
    return window_.data();
  }

  void copy(std::byte* to, std::byte const* from, int64_t bytes) override {
    copy_between<Memory, Memory>(exec_, to, from, bytes);
    exec_.fence("latkit::bricks: the source may change");
  }

  std::span<std::byte const> window_on_host(int64_t bytes) override {
    if constexpr (HostExecutionSpace<Exec>) {
      return {window_.data(), static_cast<std::size_t>(bytes)};
    } else {
      reserve(mirror_, "latkit::bricks::slabs_on_host", bytes);
      copy_between<Kokkos::HostSpace, Memory>(exec_, mirror_.data(), window_.data(), bytes);
      exec_.fence("latkit::bricks: the host reads the slabs");
      return {mirror_.data(), static_cast<std::size_t>(bytes)};
    }
  }

 private:
  using Memory = typename Exec::memory_space;

  Exec exec_;
  /// They keep the workspace alive that the engine may be lent from.
  codec::BrickOptions options_;
  std::shared_ptr<Engine> engine_;
  Kokkos::View<std::byte*, Memory> window_;
  Kokkos::View<std::byte*, Kokkos::HostSpace> mirror_;
};

/// Takes the bytes of a dense array in order. All calls are local, and block.
class SlabConsumer {
 public:
  SlabConsumer() = default;
  SlabConsumer(SlabConsumer const&) = delete;
  SlabConsumer& operator=(SlabConsumer const&) = delete;
  virtual ~SlabConsumer() = default;

  /// Where the next bytes go, in the device's memory. It has room for whole points, and is empty
  /// once all have come.
  virtual std::span<std::byte> room() = 0;
  /// The first `bytes` of that room have been filled.
  virtual void advance(int64_t bytes) = 0;
  /// Once all have come, completes the stream and publishes it.
  virtual codec::BrickReport finish() = 0;
};

/// Copies points of a strided array, from the `first`th on with x fastest, to dense memory.
template <class T>
struct GatherPoints {
  T* to;
  T const* from;
  int64_t first;
  int axes;
  Kokkos::Array<int64_t, most_array_axes> extents;
  Kokkos::Array<int64_t, most_array_axes> strides;

  KOKKOS_FUNCTION void operator()(int64_t index) const {
    int64_t rest = first + index;
    int64_t offset = 0;
    for (int axis = 0; axis < axes; ++axis) {
      offset += rest % extents[axis] * strides[axis];
      rest /= extents[axis];
    }
    to[index] = from[offset];
  }
};

}  // namespace latkit::detail::bricks
