// The brick codec's entry points; see core/detail/compiled.hpp.
#pragma once

#include <latkit/codec/bricks/arrays.hpp>
#include <latkit/codec/bricks/detail/stream_buffer.hpp>

namespace latkit::detail::bricks {

std::vector<std::byte> compress_to_memory(Engine& engine, Values& values,
                                          codec::BrickOptions const& options,
                                          codec::BrickReport* report);
int64_t most_stream_bytes(ArrayShape const& shape, codec::BrickOptions const& options);
codec::BrickInfo info_in_memory(std::span<std::byte const> stream);
codec::BrickReport decompress_from_memory(Engine& engine, Values& values,
                                          std::span<std::byte const> stream,
                                          codec::BrickReadOptions const& options);
codec::BrickReport compress_to_buffer(Engine& engine, Values& values, StreamBuffer const& stream,
                                      codec::BrickOptions const& options);
codec::BrickInfo info_in_buffer(StreamBuffer const& stream);
codec::BrickReport decompress_from_buffer(Engine& engine, Values& values,
                                          StreamBuffer const& stream,
                                          codec::BrickReadOptions const& options);
Model train_model(Engine& engine, std::vector<TrainingExample> const& examples, bool from_scratch);
Model add_network(Engine& engine, std::vector<TrainingExample> const& examples, Model model);

}  // namespace latkit::detail::bricks

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/codec/bricks/detail/in_memory.hpp>
#endif
