// The error-bounded brick codec, between Views and bytes in memory. Everything here is local,
// blocks, and needs no MPI. io/bricks has files and distributed fields.
#pragma once

#include <latkit/codec/bricks/detail/decoder.hpp>
#include <latkit/codec/bricks/detail/encoder.hpp>
#include <latkit/codec/bricks/trainer.hpp>

namespace latkit {
namespace detail::bricks {

inline std::vector<std::byte> compress_to_memory(Engine& engine, Values& values,
                                                 codec::BrickOptions const& options,
                                                 codec::BrickReport* report) {
  std::vector<std::byte> stream;
  Ranks const alone;
  auto done = StreamEncoder(engine, alone, values, options)
                  .encode([&](int64_t offset, std::span<uint8_t const> bytes) {
                    stream.resize(std::max(stream.size(), offset + bytes.size()));
                    std::memcpy(&stream[offset], bytes.data(), bytes.size());
                  });
  if (report != nullptr) *report = std::move(done);
  return stream;
}

}  // namespace detail::bricks

namespace codec {

/// A stream whose bytes depend only on the values and the options. Throws if those make no sense,
/// or if there is no memory. Local; blocks.
template <ExecutionSpace Exec, BrickView V>
  requires Reaches<Exec, typename V::memory_space>
std::vector<std::byte> compress_bricks(Exec const& exec, V const& view, BrickOptions const& options,
                                       BrickReport* report = nullptr) {
  detail::bricks::EngineOn<Exec> engine(exec, options.threads);
  return detail::bricks::compress_to_memory(engine, *detail::bricks::values_of(view, options.order),
                                            options, report);
}

/// No stream of this View with these options is longer. Throws as `compress_bricks` does. Local.
template <BrickView V>
std::int64_t max_brick_stream_bytes(V const& view, BrickOptions const& options) {
  auto header =
      detail::bricks::start_header(detail::bricks::values_of(view, options.order)->shape, options);
  return header.most_bytes + header.first_brick() + header.most_brick_bytes();
}

/// What the header says. Local. Throws unless the stream starts with a sound header.
inline BrickInfo read_brick_info(std::span<std::byte const> stream) {
  return detail::bricks::StreamDecoder({}, detail::bricks::StreamSource::of(stream), {}).info();
}

/// Fills `view` with the stream's values, or with the box at `options.origin`. Throws if it does
/// not fit the stream, or if the header or a brick that it needs is damaged; its contents are then
/// unspecified. Local; blocks.
template <ExecutionSpace Exec, BrickView V>
  requires(Reaches<Exec, typename V::memory_space> && !std::is_const_v<typename V::value_type>)
BrickReport decompress_bricks(Exec const& exec, V const& view, std::span<std::byte const> stream,
                              BrickReadOptions const& options = {}) {
  using namespace detail::bricks;
  EngineOn<Exec> engine(exec, options.threads);
  return StreamDecoder({}, StreamSource::of(stream), options)
      .decode_into(engine, *values_of(view, options.order));
}

}  // namespace codec
}  // namespace latkit
