// The error-bounded codec, in the C interface.
#include <latkit/codec/bricks/chunks.hpp>
#include <latkit/io/bricks/files.hpp>
#include <latkit/io/bricks/slab_writer.hpp>

#include "codec_arguments.hpp"

struct latkit_stream : latkit::c::Handle<std::vector<std::byte>> {
  using Handle::Handle;
};

namespace latkit::c {

/// A slab writer for either kind of memory.
struct SlabWriting {
  std::function<void(latkit_array const&)> append;
  std::function<codec::BrickReport()> finish;
};

}  // namespace latkit::c

struct latkit_array_writer : latkit::c::Handle<latkit::c::SlabWriting> {
  using Handle::Handle;
};

namespace latkit::c {
namespace {

std::vector<std::byte> compressed(latkit_array const* array, latkit_codec_options const* options) {
  std::vector<std::byte> bytes;
  codec::BrickReport report;
  with_buffer(array, [&](auto const& exec, auto const& values) {
    bytes = codec::compress_bricks(exec, values, encoding_of(options, array), &report);
  });
  keep_notices(report.notices);
  return bytes;
}

detail::StoragePointer posix_storage() { return detail::erase_storage(io::PosixStorage()); }

codec::ChunkFill fill_of(codec::BrickBuffer<> const& chunk, void const* padding) {
  std::size_t const point_bytes = std::size_t{1} * chunk.components * chunk.value_bytes;
  return {bytes_in(padding, padding != nullptr ? point_bytes : 0)};
}

template <ExecutionSpace Exec>
SlabWriting slab_writing(Exec const& exec, std::string const& path, latkit_array const& shape,
                         codec::BrickOptions options, io::FileSaveOptions const& saving) {
  using Memory = typename Exec::memory_space;
  check_aligned(nullptr, true, 1, shape.memory);
  auto const whole = shape_of<Memory>(shape);
  codec::max_brick_stream_bytes(whole, options);  // checks the options
  // The callback is that of each later call.
  options.progress = [](Progress const& progress) {
    if (auto const callback = progress_callback()) callback(progress);
  };
  auto const writer =
      detail::share_new<io::BrickSlabWriter<Exec>>(exec, path, whole.extents, options, saving);
  return {[writer, shape](latkit_array const& slab) {
            if (slab.type != shape.type || slab.memory != shape.memory ||
                std::max(1, slab.components) != std::max(1, shape.components)) {
              refuse("a slab differs from its array in type, components or memory");
            }
            writer->append(buffer_of<Memory>(slab));
          },
          [writer] { return writer->finish(); }};
}

template <ExecutionSpace Exec>
codec::BrickModel trained(Exec const& exec, std::span<latkit_array const> arrays,
                          latkit_codec_options const* options) {
  codec::BrickTrainer trainer(exec);
  for (latkit_array const& array : arrays) {
    if (array.memory != arrays[0].memory) refuse("the arrays are not all in one kind of memory");
    if (array.components != arrays[0].components && options != nullptr &&
        options->component_bounds != nullptr) {
      refuse("the arrays do not all have the components that the bounds are for");
    }
    trainer.add(detail::bricks::values_of(buffer_of<typename Exec::memory_space>(array), {}),
                encoding_of(options, &array), nullptr);
  }
  bool const is_neural = options != nullptr && options->fit == LATKIT_FIT_NEURAL;
  return is_neural ? trainer.train_neural() : trainer.train();
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_compress(latkit_array const* array, latkit_bound bound, double value,
                              double const* fill, int flags, latkit_stream** stream) {
  return make_handle(stream, [&] {
    latkit_codec_options options{.bound = bound, .value = value, .fill = fill};
    if (Flags(flags, LATKIT_BEST).has(LATKIT_BEST)) options.preset = LATKIT_PRESET_BEST;
    return compressed(array, &options);
  });
}

latkit_status latkit_compress_with(latkit_array const* array, latkit_codec_options const* options,
                                   latkit_stream** stream) {
  return make_handle(stream, [&] { return compressed(array, options); });
}

latkit_status latkit_stream_bytes(latkit_stream const* stream, void const** bytes, size_t* size) {
  return host_call([&] {
    auto const& held = required(stream, "the stream").contents();
    required(bytes, "bytes") = held.data();
    required(size, "size") = held.size();
  });
}

void latkit_stream_free(latkit_stream* stream) { free_handle(stream); }

latkit_status latkit_decompressed_shape(void const* bytes, size_t size, latkit_array* array) {
  return host_call([&] {
    describe_shape(latkit::codec::read_brick_info(bytes_in(bytes, size)),
                   required(array, "the array"));
  });
}

latkit_status latkit_stream_describe(void const* bytes, size_t size, latkit_stream_info* info) {
  return host_call([&] {
    required(info, "info") = described(latkit::codec::read_brick_info(bytes_in(bytes, size)));
  });
}

latkit_status latkit_decompress(void const* bytes, size_t size, int64_t const* origin,
                                latkit_array const* array) {
  latkit_decode_options const options{.origin = origin};
  return latkit_decompress_with(bytes, size, &options, array);
}

latkit_status latkit_decompress_with(void const* bytes, size_t size,
                                     latkit_decode_options const* options,
                                     latkit_array const* array) {
  return call([&] {
    with_buffer(array, [&](auto const& exec, auto const& values) {
      latkit::codec::decompress_bricks(exec, values, bytes_in(bytes, size),
                                       decoding_of(options, values.extents.size()));
    });
  });
}

latkit_status latkit_array_save(char const* path, latkit_array const* array,
                                latkit_codec_options const* options, int flags,
                                latkit_stream_info* info) {
  return call([&] {
    with_buffer(array, [&](auto const& exec, auto const& values) {
      using namespace latkit::detail::bricks;
      auto const encoding = encoding_of(options, array);
      auto const report =
          save_to_file(*engine_for(exec, encoding), {}, *values_of(values, {}), posix_storage(),
                       required_text(path, "the path"), encoding, saving_of(flags));
      keep_notices(report.notices);
      if (info != nullptr) *info = described(report.info);
    });
  });
}

latkit_status latkit_array_load(char const* path, latkit_decode_options const* options,
                                latkit_array const* array, latkit_stream_info* info,
                                int64_t* bytes_read) {
  return call([&] {
    with_buffer(array, [&](auto const& exec, auto const& values) {
      using namespace latkit::detail::bricks;
      auto const decoding = decoding_of(options, values.extents.size());
      auto const report =
          load_from_file(*engine_for(exec, decoding), {}, *values_of(values, {}), posix_storage(),
                         required_text(path, "the path"), decoding);
      if (info != nullptr) *info = described(report.info);
      if (bytes_read != nullptr) *bytes_read = report.total.bytes;
    });
  });
}

latkit_status latkit_array_describe(char const* path, latkit_stream_info* info) {
  return call([&] {
    required(info, "info") =
        described(latkit::io::read_brick_info(required_text(path, "the path")));
  });
}

latkit_status latkit_array_writer_create(char const* path, latkit_array const* shape,
                                         latkit_codec_options const* options, int flags,
                                         latkit_array_writer** writer) {
  return make_handle(writer, [&] {
    SlabWriting writing;
    on_space_of(required(shape, "the shape").memory, [&](auto const& exec) {
      writing = slab_writing(exec, required_text(path, "the path"), *shape,
                             encoding_of(options, shape), saving_of(flags));
    });
    return writing;
  });
}

latkit_status latkit_array_writer_append(latkit_array_writer* writer, latkit_array const* slab) {
  return call(
      [&] { required(writer, "the writer").contents().append(required(slab, "the slab")); });
}

latkit_status latkit_array_writer_finish(latkit_array_writer* writer, latkit_stream_info* info) {
  return call([&] {
    auto const report = required(writer, "the writer").contents().finish();
    keep_notices(report.notices);
    if (info != nullptr) *info = described(report.info);
  });
}

void latkit_array_writer_free(latkit_array_writer* writer) { free_handle(writer); }

latkit_status latkit_chunk_compress(latkit_array const* chunk, latkit_codec_options const* options,
                                    void const* padding, latkit_stream** stream) {
  return unlocked_call([&] {
    required(stream, "the pointer for the new handle") = nullptr;
    auto const values = host_buffer_of(chunk);
    latkit::codec::BrickReport report;
    auto bytes = latkit::codec::compress_chunk(values, encoding_of(options, chunk),
                                               fill_of(values, padding), &report);
    keep_notices(report.notices);
    std::scoped_lock const lock(call_lock());
    *stream = new latkit_stream(std::move(bytes));
  });
}

latkit_status latkit_chunk_decompress(void const* bytes, size_t size, void const* padding,
                                      latkit_array const* chunk) {
  return unlocked_call([&] {
    auto const values = host_buffer_of(chunk);
    latkit::codec::decompress_chunk(values, bytes_in(bytes, size), fill_of(values, padding));
  });
}

latkit_status latkit_model_train(latkit_array const* arrays, int count,
                                 latkit_codec_options const* options, latkit_model** model) {
  return make_handle(model, [&] {
    if (count < 1) refuse("training needs at least one array");
    std::optional<ModelAndBytes> made;
    on_space_of(required(arrays, "the list of arrays").memory, [&](auto const& exec) {
      made.emplace(trained(exec, std::span(arrays, count), options));
    });
    return *made;
  });
}

latkit_status latkit_model_load(char const* path, latkit_model** model) {
  return make_handle(model, [&] {
    return ModelAndBytes(*latkit::io::load_brick_model(required_text(path, "the path")));
  });
}

latkit_status latkit_model_save(char const* path, latkit_model const* model, int flags) {
  return call([&] {
    std::vector<std::string> notices;
    latkit::io::save_brick_model(required_text(path, "the path"),
                                 *required(model, "the model").contents().model, notices,
                                 saving_of(flags));
    keep_notices(notices);
  });
}

latkit_status latkit_model_from_bytes(void const* bytes, size_t size, latkit_model** model) {
  return make_handle(model, [&] {
    return ModelAndBytes(latkit::codec::BrickModel::from_bytes(bytes_in(bytes, size)));
  });
}

latkit_status latkit_model_describe(latkit_model const* model, latkit_model_info* info) {
  return host_call([&] {
    ModelAndBytes const& held = required(model, "the model").contents();
    required(info, "info") = {held.model->hash(), held.model->is_neural() ? 1 : 0,
                              held.bytes.data(), held.bytes.size()};
  });
}

void latkit_model_free(latkit_model* model) { free_handle(model); }
