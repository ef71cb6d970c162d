// What the drivers see of a stream that lies in a View.
#pragma once

#include <functional>
#include <latkit/core/detail/memory.hpp>
#include <span>

namespace latkit::detail::bricks {

struct StreamBuffer {
  std::int64_t size = 0;
  /// Its bytes if the engine reaches them, and otherwise null.
  std::uint8_t* resident = nullptr;
  /// Copies some of them from the host, or to it. Blocks.
  std::function<void(std::int64_t offset, std::span<std::uint8_t> on_host, bool writes)> copy;

  /// Throws unless a stream that is being written may reach so far.
  void require_room(std::int64_t end) const {
    if (end > size) {
      fail_usage("the stream does not fit its View of ", size,
                 " bytes; max_brick_stream_bytes gives a size that is enough");
    }
  }
};

template <ExecutionSpace Exec, class View>
StreamBuffer buffer_of(Exec const& exec, View const& stream) {
  using Memory = typename View::memory_space;
  if (stream.size() > 1 && stream.stride(0) != 1) fail_usage("a stream's View must be contiguous");
  auto* const first = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(stream.data()));
  return {std::ssize(stream), Reaches<Exec, Memory> ? first : nullptr,
          [exec, first](std::int64_t offset, std::span<std::uint8_t> on_host, bool writes) {
            if (writes) {
              copy_between<Memory, Kokkos::HostSpace>(exec, first + offset, on_host.data(),
                                                      std::ssize(on_host));
            } else {
              copy_between<Kokkos::HostSpace, Memory>(exec, on_host.data(), first + offset,
                                                      std::ssize(on_host));
            }
            exec.fence("latkit::bricks: the host's part of a stream is used next");
          }};
}

}  // namespace latkit::detail::bricks
