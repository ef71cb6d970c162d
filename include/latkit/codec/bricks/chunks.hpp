// The brick codec for the chunks of a container, such as HDF5 or Zarr. Everything here is local,
// blocks, and needs neither MPI nor a running Kokkos. So any number of threads may call at once,
// also in a forked child or while the program exits.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/chunk_fill.hpp>
#include <latkit/codec/bricks/options.hpp>
#include <span>
#include <vector>

namespace latkit::detail::bricks {

// Entry points; see core/detail/compiled.hpp.
std::vector<std::byte> encode_chunk(codec::BrickBuffer<> const& buffer,
                                    codec::BrickOptions const& options,
                                    codec::ChunkFill const& fill, codec::BrickReport* report);
void decode_chunk(codec::BrickBuffer<> const& buffer, std::span<std::byte const> stream,
                  codec::ChunkFill const& fill, codec::BrickReadOptions const& options);

}  // namespace latkit::detail::bricks

namespace latkit::codec {

/// Compresses a chunk so that its padding has no part in the error target.
///
/// Padding at the end of an axis is left out, so the stream's extents may be less than the chunk's.
/// Without `options.fill`, the container's fill value takes its place, or else an extreme that lies
/// far from all other values. None of these, nor zero, counts towards the range. An unknown fill
/// value is taken to be that of a constant last plane, or else zero, and nothing is left out then.
/// Throws as `compress_bricks` does. Local.
///
/// @param chunk The values.
/// @param options The error target, and how to meet it. Here 0 `threads` is the caller's alone.
/// @param fill What the container pads with.
/// @param report Unless null, it receives the stream's header, sizes and notices.
/// @return An ordinary brick stream.
inline std::vector<std::byte> compress_chunk(BrickBuffer<> const& chunk,
                                             BrickOptions const& options, ChunkFill const& fill,
                                             BrickReport* report = nullptr) {
  return detail::bricks::encode_chunk(chunk, options, fill, report);
}

/// Fills `chunk` with the values of a stream from `compress_chunk`, and with its padding.
///
/// Throws if the stream is damaged, or is not that of such a chunk. Local.
///
/// @param chunk The output, of the type and extents that were compressed.
/// @param stream The whole stream.
/// @param fill As it was for `compress_chunk`.
/// @param options Only the `model` and the `threads` count; 0 is the caller's alone.
inline void decompress_chunk(BrickBuffer<> const& chunk, std::span<std::byte const> stream,
                             ChunkFill const& fill, BrickReadOptions const& options = {}) {
  detail::bricks::decode_chunk(chunk, stream, fill, options);
}

}  // namespace latkit::codec

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/codec/bricks/detail/chunk_coding.hpp>
#endif
