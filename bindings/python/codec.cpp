// The module's calls of the error-bounded codec.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "lists.hpp"

namespace latkit::python {
namespace {

using Int64s = std::vector<std::int64_t>;
using StreamHandle = Owned<latkit_stream, latkit_stream_free>;
using ArrayWriterHandle = Owned<latkit_array_writer, latkit_array_writer_free>;
using ModelHandle = Owned<latkit_model, latkit_model_free>;

template <class T, std::size_t N>
void copy_leading(std::vector<T> const& from, T (&to)[N]) {
  std::copy_n(from.begin(), std::min(from.size(), N), to);
}

latkit_array codec_shape(int type, Int64s const& extents, int components) {
  latkit_array shape{.type = static_cast<latkit_type>(type),
                     .axes = static_cast<int>(extents.size()),
                     .components = components};
  copy_leading(extents, shape.extents);
  return shape;
}

/// An array, as the codec is to see it.
struct CodecArray {
  CodecArray(Array const& array, int type, Int64s const& extents, int components)
      : kept(array), c(codec_shape(type, extents, components)) {
    std::size_t elements = components;
    for (std::int64_t const extent : extents) elements *= extent;
    if (!array.is_contiguous() || elements != array.held.size()) {
      throw nb::value_error("the array does not hold such values");
    }
    c.data = array.data();
    c.memory = array.memory();
  }

  Array kept;
  latkit_array c;
};

/// Its options refer to it, so it stays where Python made it.
class Encoding {
 public:
  Encoding(int bound, Doubles bounds, bool bound_modulus, std::optional<double> fill,
           std::optional<double> range, int preset, Ints const& axes, Ints const& brick, int lanes,
           int fit, ModelHandle const* model, bool embed_model, bool ship_decoder, int threads)
      : bounds_(std::move(bounds)),
        fill_(fill),
        range_(range),
        options_{.bound = static_cast<latkit_bound>(bound),
                 .value = bounds_.at(0),
                 .component_bounds = bounds_.size() > 1 ? bounds_.data() : nullptr,
                 .bound_modulus = bound_modulus ? 1 : 0,
                 .fill = fill_ ? &*fill_ : nullptr,
                 .range = range_ ? &*range_ : nullptr,
                 .preset = static_cast<latkit_preset>(preset),
                 .axis_count = static_cast<int>(axes.size()),
                 .lanes = lanes,
                 .fit = static_cast<latkit_fit>(fit),
                 .model = model != nullptr ? model->get() : nullptr,
                 .embed_model = embed_model ? 1 : 0,
                 .ship_decoder = ship_decoder ? 1 : 0,
                 .threads = threads} {
    copy_leading(axes, options_.axes);
    copy_leading(brick, options_.brick);
  }
  Encoding(Encoding const&) = delete;
  Encoding& operator=(Encoding const&) = delete;

  latkit_codec_options const* options_for(latkit_array const& array) const {
    if (bounds_.size() > 1 && std::ssize(bounds_) != array.components) {
      throw nb::value_error("the bounds are not for this array's components");
    }
    return &options_;
  }

 private:
  Doubles bounds_;
  std::optional<double> fill_;
  std::optional<double> range_;
  latkit_codec_options options_;
};

class Decoding {
 public:
  Decoding(Int64s const& origin, Int64s const& steps, int level, ModelHandle const* model,
           int threads)
      : options_{origin.empty() ? nullptr : origin_, steps.empty() ? nullptr : steps_, level,
                 model != nullptr ? model->get() : nullptr, threads} {
    copy_leading(origin, origin_);
    copy_leading(steps, steps_);
  }
  Decoding(Decoding const&) = delete;
  Decoding& operator=(Decoding const&) = delete;

  latkit_decode_options const* options() const { return &options_; }

 private:
  decltype(latkit_array::extents) origin_{};
  decltype(latkit_array::extents) steps_{};
  latkit_decode_options options_;
};

nb::dict facts_of_stream(latkit_stream_info const& info) {
  latkit_array const& shape = info.shape;
  int const bounds = info.component_bounds != nullptr ? shape.components : 0;
  nb::dict facts;
  facts["type"] = static_cast<int>(shape.type);
  facts["extents"] = Int64s(shape.extents, shape.extents + shape.axes);
  facts["components"] = shape.components;
  facts["version"] = info.version;
  facts["bound"] = static_cast<int>(info.bound);
  facts["value"] = info.value;
  facts["component_bounds"] = Doubles(info.component_bounds, info.component_bounds + bounds);
  facts["bound_modulus"] = info.bound_modulus != 0;
  facts["absolute_bound"] = info.absolute_bound;
  facts["largest_error"] = info.largest_error;
  facts["reached"] = info.reached;
  facts["fill"] = info.fill;
  facts["axes"] = leading(info.axes, info.axis_count);
  facts["brick"] = leading(info.brick, info.axis_count);
  facts["bricks"] = info.bricks;
  facts["lanes"] = info.lanes;
  facts["transform"] = info.transform;
  facts["entropy_model"] = info.entropy_model;
  facts["needs_model"] = info.needs_model != 0;
  facts["model_hash"] = info.model_hash;
  facts["value_hash"] = info.value_hash;
  facts["stream_bytes"] = info.stream_bytes;
  facts["raw_bytes"] = info.raw_bytes;
  return facts;
}

nb::dict facts_from(std::function<latkit_status(latkit_stream_info*)> const& call) {
  latkit_stream_info info{.shape = {.type = LATKIT_BYTE}};
  checked([&] { return call(&info); });
  return facts_of_stream(info);
}

/// Python has made it one point of the chunk.
void const* padding_in(Array const* padding) {
  return padding != nullptr ? padding->data() : nullptr;
}

void define_streams(nb::module_& module) {
  module.def("compress", [](CodecArray const& values, Encoding const& encoding) {
    auto const* const options = encoding.options_for(values.c);
    return StreamHandle([&](auto made) { return latkit_compress_with(&values.c, options, made); });
  });
  module.def("stream_bytes", [](StreamHandle const& stream) {
    void const* bytes = nullptr;
    std::size_t size = 0;
    checked([&] { return latkit_stream_bytes(stream.get(), &bytes, &size); });
    return nb::bytes(bytes, size);
  });
  module.def("stream_describe", [](Array const& stream) {
    return facts_from([&](auto info) {
      return latkit_stream_describe(stream.data(), stream.held.nbytes(), info);
    });
  });
  module.def("decompress",
             [](Array const& stream, Decoding const& decoding, CodecArray const& out) {
               checked([&] {
                 return latkit_decompress_with(stream.data(), stream.held.nbytes(),
                                               decoding.options(), &out.c);
               });
             });
  module.def(
      "chunk_compress",
      [](CodecArray const& chunk, Encoding const& encoding, Array const* padding) {
        auto const* const options = encoding.options_for(chunk.c);
        return StreamHandle([&](auto made) {
          return latkit_chunk_compress(&chunk.c, options, padding_in(padding), made);
        });
      },
      nb::arg("chunk"), nb::arg("options"), nb::arg("padding").none());
  module.def(
      "chunk_decompress",
      [](Array const& stream, Array const* padding, CodecArray const& chunk) {
        checked([&] {
          return latkit_chunk_decompress(stream.data(), stream.held.nbytes(), padding_in(padding),
                                         &chunk.c);
        });
      },
      nb::arg("stream"), nb::arg("padding").none(), nb::arg("chunk"));
}

void define_array_files(nb::module_& module) {
  module.def("array_save",
             [](Text const& path, CodecArray const& values, Encoding const& encoding, int flags) {
               auto const* const options = encoding.options_for(values.c);
               return facts_from([&](auto info) {
                 return latkit_array_save(path.c_str(), &values.c, options, flags, info);
               });
             });
  nb::class_<ArrayWriterHandle> const writer_class(module, "ArrayWriter");
  module.def("array_writer_create", [](Text const& path, CodecArray const& slab,
                                       std::int64_t planes, Encoding const& encoding, int flags) {
    latkit_array shape = slab.c;
    shape.extents[std::clamp<int>(shape.axes, 1, std::size(shape.extents)) - 1] = planes;
    auto const* const options = encoding.options_for(shape);
    return ArrayWriterHandle([&](auto made) {
      return latkit_array_writer_create(path.c_str(), &shape, options, flags, made);
    });
  });
  module.def("array_writer_append", [](ArrayWriterHandle const& writer, CodecArray const& slab) {
    checked([&] { return latkit_array_writer_append(writer.get(), &slab.c); });
  });
  module.def("array_writer_finish", [](ArrayWriterHandle const& writer) {
    return facts_from([&](auto info) { return latkit_array_writer_finish(writer.get(), info); });
  });
  module.def("array_describe", [](Text const& path) {
    return facts_from([&](auto info) { return latkit_array_describe(path.c_str(), info); });
  });
  module.def("array_load", [](Text const& path, Decoding const& decoding, CodecArray const& out) {
    std::int64_t bytes_read = 0;
    nb::dict const facts = facts_from([&](auto info) {
      return latkit_array_load(path.c_str(), decoding.options(), &out.c, info, &bytes_read);
    });
    return nb::make_tuple(facts, bytes_read);
  });
}

void define_models(nb::module_& module) {
  module.def("model_train", [](std::vector<CodecArray> const& arrays, Encoding const& encoding) {
    std::vector<latkit_array> examples(arrays.size());
    std::ranges::transform(arrays, examples.begin(), &CodecArray::c);
    auto const* const options = encoding.options_for(examples.at(0));
    return ModelHandle([&](auto made) {
      return latkit_model_train(examples.data(), static_cast<int>(examples.size()), options, made);
    });
  });
  module.def("model_load", [](Text const& path) {
    return ModelHandle([&](auto made) { return latkit_model_load(path.c_str(), made); });
  });
  module.def("model_save", [](Text const& path, ModelHandle const& model, int flags) {
    checked([&] { return latkit_model_save(path.c_str(), model.get(), flags); });
  });
  module.def("model_from_bytes", [](Array const& data) {
    return ModelHandle(
        [&](auto made) { return latkit_model_from_bytes(data.data(), data.held.nbytes(), made); });
  });
  module.def("model_describe", [](ModelHandle const& model) {
    latkit_model_info info{};
    checked([&] { return latkit_model_describe(model.get(), &info); });
    return nb::make_tuple(info.hash, info.is_neural != 0, nb::bytes(info.bytes, info.size));
  });
}

}  // namespace

void define_codec(nb::module_& module) {
  using nb::arg;
  nb::class_<StreamHandle> const stream_class(module, "Stream");
  nb::class_<ModelHandle> const model_class(module, "Model");
  nb::class_<CodecArray>(module, "CodecArray")
      .def(nb::init<Array const&, int, Int64s const&, int>());
  nb::class_<Encoding>(module, "Encoding")
      .def(nb::init<int, Doubles, bool, std::optional<double>, std::optional<double>, int,
                    Ints const&, Ints const&, int, int, ModelHandle const*, bool, bool, int>(),
           arg("bound"), arg("bounds"), arg("bound_modulus"), arg("fill").none(),
           arg("range").none(), arg("preset"), arg("axes"), arg("brick"), arg("lanes"), arg("fit"),
           arg("model").none(), arg("embed_model"), arg("ship_decoder"), arg("threads"));
  nb::class_<Decoding>(module, "Decoding")
      .def(nb::init<Int64s const&, Int64s const&, int, ModelHandle const*, int>(), arg("origin"),
           arg("steps"), arg("level"), arg("model").none(), arg("threads"));
  define_streams(module);
  define_array_files(module);
  define_models(module);
}

}  // namespace latkit::python
