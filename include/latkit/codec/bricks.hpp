// The error-bounded brick codec, between Views and bytes in memory. Everything here is local,
// blocks, and needs no MPI. io/bricks has files and distributed fields.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/detail/entry_points.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/codec/bricks/trainer.hpp>
#include <latkit/codec/bricks/workspace.hpp>

namespace latkit::codec {

/// Compresses a View or a BrickBuffer to within an error target.
///
/// Throws if the options make no sense, or if there is no memory. Local; blocks.
///
/// @param exec The instance that does the work. It must reach the View.
/// @param view The values; BrickOptions::order says which index runs along x.
/// @param options The error target, and how to meet it.
/// @param report Unless null, it receives the stream's header, sizes and timings.
/// @return A stream whose bytes depend only on the values and the options.
template <ExecutionSpace Exec, BrickValues V>
  requires Reaches<Exec, typename V::memory_space>
std::vector<std::byte> compress_bricks(Exec const& exec, V const& view, BrickOptions const& options,
                                       BrickReport* report = nullptr) {
  using namespace detail::bricks;
  return compress_to_memory(*engine_for(exec, options), *values_of(view, options.order), options,
                            report);
}

/// Compresses into the caller's memory. If that is a device's which `exec` reaches, only the header
/// and the index cross the bus.
///
/// Throws as the call above does, and if the stream does not fit; the buffer's contents are then
/// unspecified. Local; blocks.
///
/// @param exec The instance that does the work. It must reach `view`.
/// @param buffer Contiguous bytes in any memory. `max_brick_stream_bytes` are always enough.
/// @param view The values; BrickOptions::order says which index runs along x.
/// @param options The error target, and how to meet it.
/// @param report Unless null, it receives the stream's header, sizes and timings.
/// @return The start of `buffer`, as far as the stream fills it.
template <ExecutionSpace Exec, BrickStreamView S, BrickValues V>
  requires(Reaches<Exec, typename V::memory_space> && !std::is_const_v<typename S::value_type>)
S compress_bricks(Exec const& exec, S const& buffer, V const& view, BrickOptions const& options,
                  BrickReport* report = nullptr) {
  using namespace detail::bricks;
  BrickReport done = compress_to_buffer(*engine_for(exec, options), *values_of(view, options.order),
                                        buffer_of(exec, buffer), options);
  S stream =
      Kokkos::subview(buffer, std::pair<std::int64_t, std::int64_t>(0, done.info.stream_bytes));
  if (report != nullptr) *report = std::move(done);
  return stream;
}

/// No stream of `view` with these `options` is longer. It reads no values. Throws as
/// `compress_bricks` does. Local.
template <BrickValues V>
std::int64_t max_brick_stream_bytes(V const& view, BrickOptions const& options) {
  using namespace detail::bricks;
  return most_stream_bytes(values_of(view, options.order)->shape, options);
}

/// What the header of `stream` says. Local. Throws unless the stream starts with a sound header,
/// and is long enough for its index.
inline BrickInfo read_brick_info(std::span<std::byte const> stream) {
  return detail::bricks::info_in_memory(stream);
}

/// The same for a `stream` in any memory, whose header `exec` copies. Local; blocks. It also throws
/// if the View is not contiguous.
template <ExecutionSpace Exec, BrickStreamView S>
BrickInfo read_brick_info(Exec const& exec, S const& stream) {
  return detail::bricks::info_in_buffer(detail::bricks::buffer_of(exec, stream));
}

/// Fills `view` with the stream's values, or with the box at `options.origin`.
///
/// Throws if it does not fit the stream, or if the header or a brick that it needs is damaged;
/// its contents are then unspecified. Local; blocks.
///
/// @param exec The instance that does the work. It must reach the View.
/// @param view The output, of the type that was compressed. Its extents are those of the box.
/// @param stream The whole stream, in host memory. Only bricks that touch the box are decoded.
/// @param options The origin of the box, and the model if the stream names one.
/// @return The stream's header, how much of it was read, and timings.
template <ExecutionSpace Exec, BrickValues V>
  requires(Reaches<Exec, typename V::memory_space> && !std::is_const_v<typename V::value_type>)
BrickReport decompress_bricks(Exec const& exec, V const& view, std::span<std::byte const> stream,
                              BrickReadOptions const& options = {}) {
  using namespace detail::bricks;
  return decompress_from_memory(*engine_for(exec, options), *values_of(view, options.order), stream,
                                options);
}

/// Decompresses a stream in any memory. If that is a device's which `exec` reaches, only the header
/// and the index cross the bus; a stream of version 1 is checked on the host.
///
/// Throws as the call above does. Local; blocks.
///
/// @param exec The instance that does the work. It must reach `view`.
/// @param view The output, of the type that was compressed. Its extents are those of the box.
/// @param stream The whole stream, contiguous.
/// @param options The origin of the box, and the model if the stream names one.
/// @return The stream's header, how much of it was read, and timings.
template <ExecutionSpace Exec, BrickValues V, BrickStreamView S>
  requires(Reaches<Exec, typename V::memory_space> && !std::is_const_v<typename V::value_type>)
BrickReport decompress_bricks(Exec const& exec, V const& view, S const& stream,
                              BrickReadOptions const& options = {}) {
  using namespace detail::bricks;
  return decompress_from_buffer(*engine_for(exec, options), *values_of(view, options.order),
                                buffer_of(exec, stream), options);
}

}  // namespace latkit::codec
