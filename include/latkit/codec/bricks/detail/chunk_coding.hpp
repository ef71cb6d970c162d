// The codec's calls on a container's chunks.
#pragma once

#include <latkit/codec/bricks/detail/chunk_markers.hpp>
#include <latkit/codec/bricks/detail/chunk_padding.hpp>
#include <latkit/codec/bricks/detail/entry_points.hpp>
#include <latkit/codec/bricks/detail/plain_engine.hpp>
#include <latkit/core/detail/processor.hpp>

namespace latkit::detail::bricks {

/// The header of a sliver at the array's edge would leave its values no room. So it gets a few more
/// bytes, as long as the whole chunk meets the `ratio`.
inline double ratio_for_part(double ratio, int64_t part_bytes, ArrayShape const& chunk) {
  constexpr double header_bytes = 256;
  auto const part = static_cast<double>(part_bytes);
  auto const whole = static_cast<double>(chunk.bytes().value_or(0));
  return part == whole ? ratio : part / std::min(part / ratio + header_bytes, whole / ratio);
}

LATKIT_ENTRY_POINT std::vector<std::byte> encode_chunk(codec::BrickBuffer<> const& buffer,
                                                       codec::BrickOptions const& options,
                                                       codec::ChunkFill const& fill,
                                                       codec::BrickReport* report) {
  require_own_instructions();
  Chunk const chunk(buffer, fill);
  most_stream_bytes(chunk.shape(), options);  // checks the options
  Sizes const box = chunk.used_box();
  std::vector<std::byte> room;
  codec::BrickBuffer<> const used = chunk.array_for(box, room);
  if (!room.empty()) chunk.copy_out(box, room.data());
  auto const values = values_of(used, {});
  std::span<std::byte const> const stored(static_cast<std::byte const*>(used.data),
                                          values->shape.bytes().value_or(0));
  std::span<std::byte const> const fill_value =
      chunk.has_padding() ? fill.value : chunk.constant_end();
  codec::BrickOptions own = with_markers(options, ChunkNumbers(chunk.shape()), stored, fill_value);
  PlainEngine engine(options.threads);
  if (own.target.kind != codec::ErrorTarget::Kind::ratio) {
    return compress_to_memory(engine, *values, own, report);
  }
  own.target.value = ratio_for_part(own.target.value, std::ssize(stored), chunk.shape());
  try {
    if (own.target.value > 1) return compress_to_memory(engine, *values, own, report);
  } catch (Error const& error) {
    if (error.kind() != ErrorKind::usage) throw;
  }
  // A container may write a chunk long after the call that could have reported a failure.
  auto stream = compress_to_memory(engine, *values, lossless_like(own), report);
  if (report != nullptr && own.target.value > 1) {
    report->notices.emplace_back("a chunk cannot reach the ratio, and so is stored exactly");
  }
  return stream;
}

LATKIT_ENTRY_POINT void decode_chunk(codec::BrickBuffer<> const& buffer,
                                     std::span<std::byte const> stream,
                                     codec::ChunkFill const& fill,
                                     codec::BrickReadOptions const& options) {
  require_own_instructions();
  Chunk const chunk(buffer, fill);
  ArrayShape const& shape = chunk.shape();
  codec::BrickInfo const info = info_in_memory(stream);
  ArrayShape held{.axes = static_cast<int>(info.extents.size()),
                  .components = info.components,
                  .value_bytes = info.value_bytes,
                  .number_kind = info.number_kind};
  std::ranges::copy(info.extents, held.extents.begin());
  bool const box_fits = chunk.has_padding() && held.bytes() > 0
                            ? std::ranges::equal(held.extents, shape.extents, std::less_equal<>())
                            : held.extents == shape.extents;
  if (!box_fits || held.components != shape.components || held.value_bytes != shape.value_bytes ||
      held.number_kind != shape.number_kind) {
    fail(ErrorKind::corrupt, "", "a chunk of ", shape.text(), " has a stream of ", held.text());
  }
  std::vector<std::byte> room;
  PlainEngine engine(options.threads);
  decompress_from_memory(engine, *values_of(chunk.array_for(held.extents, room), {}), stream,
                         {.model = options.model});
  if (!room.empty()) chunk.copy_in_and_pad(held.extents, room.data());
}

}  // namespace latkit::detail::bricks
