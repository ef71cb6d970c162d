// The error-bounded brick codec, between Views and bytes in memory. Everything here is local,
// blocks, and needs no MPI. io/bricks has files and distributed fields.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/detail/entry_points.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <latkit/codec/bricks/trainer.hpp>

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
  return compress_to_memory(*make_engine(exec, options.threads), *values_of(view, options.order),
                            options, report);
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
  return decompress_from_memory(*make_engine(exec, options.threads),
                                *values_of(view, options.order), stream, options);
}

}  // namespace latkit::codec
