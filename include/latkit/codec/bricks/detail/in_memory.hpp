// The codec's calls on streams in memory, and the training of a model.
#pragma once

#include <latkit/codec/bricks/detail/decoder.hpp>
#include <latkit/codec/bricks/detail/encoder.hpp>

namespace latkit::detail::bricks {

LATKIT_ENTRY_POINT std::vector<std::byte> compress_to_memory(Engine& engine, Values& values,
                                                             codec::BrickOptions const& options,
                                                             codec::BrickReport* report) {
  std::vector<std::byte> stream;
  Ranks const alone;
  auto done = StreamEncoder(engine, alone, values, options)
                  .encode([&](int64_t offset, std::span<uint8_t const> bytes) {
                    stream.resize(std::max<std::size_t>(stream.size(), offset + bytes.size()));
                    std::memcpy(&stream[offset], bytes.data(), bytes.size());
                  });
  if (report != nullptr) *report = std::move(done);
  return stream;
}

LATKIT_ENTRY_POINT codec::BrickReport compress_to_buffer(Engine& engine, Values& values,
                                                         StreamBuffer const& stream,
                                                         codec::BrickOptions const& options) {
  auto const write = [&](int64_t offset, std::span<uint8_t> bytes) {
    stream.require_room(offset + std::ssize(bytes));
    stream.copy(offset, bytes, true);
  };
  return StreamEncoder(engine, Ranks(), values, options).encode(write, stream);
}

/// Throws unless the options make sense for the shape.
LATKIT_ENTRY_POINT int64_t most_stream_bytes(ArrayShape const& shape,
                                             codec::BrickOptions const& options) {
  StreamHeader header = start_header(shape, options);
  auto const most_bytes = [&] {
    return header.most_header_bytes() + header.first_brick() + header.most_brick_bytes();
  };
  int64_t most = most_bytes();
  int long_axes = 0;
  for (int axis = 0; axis < shape.axes; ++axis) long_axes |= int{shape.extents[axis] > 1} << axis;
  // The values may decide for any three of those.
  for (int spanned = 0; spanned <= long_axes && axes_are_free(options); ++spanned) {
    if ((spanned & ~long_axes) != 0 || std::popcount<unsigned>(spanned) != 3) continue;
    header.cut = cut_along(shape, spanned, options.brick, defaults_of(options.preset).edge);
    most = std::max(most, most_bytes());
  }
  return most;
}

LATKIT_ENTRY_POINT codec::BrickInfo info_in_memory(std::span<std::byte const> stream) {
  return StreamDecoder({}, StreamSource::of(stream), {}).info();
}

LATKIT_ENTRY_POINT codec::BrickReport decompress_from_memory(
    Engine& engine, Values& values, std::span<std::byte const> stream,
    codec::BrickReadOptions const& options) {
  return StreamDecoder({}, StreamSource::of(stream), options).decode_into(engine, values);
}

LATKIT_ENTRY_POINT codec::BrickInfo info_in_buffer(StreamBuffer const& stream) {
  return StreamDecoder({}, StreamSource::of(stream), {}).info();
}

LATKIT_ENTRY_POINT codec::BrickReport decompress_from_buffer(
    Engine& engine, Values& values, StreamBuffer const& stream,
    codec::BrickReadOptions const& options) {
  return StreamDecoder({}, StreamSource::of(stream), options).decode_into(engine, values);
}

LATKIT_ENTRY_POINT Model train_model(Engine& engine, std::vector<TrainingExample> const& examples,
                                     bool from_scratch) {
  Model model = from_scratch ? blank_model() : Model::built_in();
  // Each field counts as much as any other.
  auto const add_up = [&](Task task) {
    std::vector<int64_t> sums(encoder_sums);
    for (TrainingExample const& example : examples) {
      StreamEncoder encoder(engine, Ranks(), *example.values, example.options);
      encoder.choose_step();
      PassResult const result = encoder.sample(task, model);
      int64_t const weight = std::clamp<int64_t>((1 << 20) / (result.ordinary + 1), 1, 16);
      for (int i = 0; i < encoder_sums; ++i) sums[i] += weight * result.sums[i];
    }
    return sums;
  };
  fit_taps(model, add_up(Task::moments), 0);
  fit_tables(model, add_up(Task::tokens), 0);
  return model;
}

/// Each field gets its own taps, as it will when it is compressed, and they share the layers.
LATKIT_ENTRY_POINT Model add_network(Engine& engine, std::vector<TrainingExample> const& examples,
                                     Model model) {
  Samples all;
  for (TrainingExample const& example : examples) {
    codec::BrickOptions options = example.options;
    if (options.preset == codec::BrickPreset::fast) continue;
    options.model = std::make_shared<codec::BrickModel const>(model);
    options.ship_decoder = false;
    if (options.fit == codec::BrickFit::neural) options.fit = codec::BrickFit::taps;
    StreamHeader const header =
        StreamEncoder(engine, Ranks(), *example.values, options).plan().header;
    Passes passes(engine, Ranks(), *example.values);
    Recorder recorder(passes, Ranks(), header,
                      divide_up(most_pretraining_samples, std::ssize(examples)));
    Samples const own = recorder.network_samples(recorder.fit_taps());
    all.width = own.width;
    all.numbers.insert(all.numbers.end(), own.numbers.begin(), own.numbers.end());
  }
  model.network = fit_layers(all, true);
  if (model.lacks_network())
    fail_usage(
        "a network needs a thousand values or more that are coded with an error to learn from");
  return model;
}

}  // namespace latkit::detail::bricks
