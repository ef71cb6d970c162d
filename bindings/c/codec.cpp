// The error-bounded codec, in the C interface.
#include <latkit/codec/bricks.hpp>

#include "memory.hpp"

struct latkit_stream : latkit::c::Handle<std::vector<std::byte>> {
  using Handle::Handle;
};

namespace latkit::c {
namespace {

/// Calls `work` with an execution space and the values.
template <class Work>
void with_buffer(latkit_array const& array, Work const& work) {
  if (array.type == LATKIT_BYTE) refuse("the codec takes floats and doubles, real or complex");
  if (array.axes < 1 || array.axes > std::ssize(array.extents)) {
    refuse("the codec takes 1 to ", std::size(array.extents), " axes, not ", array.axes);
  }
  if (array.components < 0 || array.components > std::numeric_limits<int>::max() / 2) {
    refuse("an array cannot have ", array.components, " components");
  }
  std::vector<std::int64_t> const extents(array.extents, array.extents + array.axes);
  check_address(array.data, std::ranges::count(extents, 0) > 0, array.type, array.memory);
  int const reals = is_complex(array.type) ? 2 : 1;
  on_space_of(array.memory, [&]<class Exec>(Exec const& exec) {
    work(exec, codec::BrickBuffer<typename Exec::memory_space>{
                   .data = array.data,
                   .extents = extents,
                   .value_bytes = static_cast<int>(element_bytes(array.type)) / reals,
                   .components = std::max(1, array.components) * reals,
                   .is_complex = is_complex(array.type)});
  });
}

codec::ErrorTarget target_of(latkit_bound bound, double value) {
  switch (bound) {
    case LATKIT_ABSOLUTE:
      return codec::ErrorTarget::absolute(value);
    case LATKIT_RELATIVE:
      return codec::ErrorTarget::relative(value);
    case LATKIT_PSNR:
      return codec::ErrorTarget::psnr(value);
  }
  refuse("there is no kind of bound ", static_cast<int>(bound));
}

std::span<std::byte const> stream_in(void const* bytes, std::size_t size) {
  if (bytes == nullptr && size > 0) refuse("the stream's bytes are NULL");
  return {static_cast<std::byte const*>(bytes), size};
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_compress(latkit_array const* array, latkit_bound bound, double value,
                              double const* fill, int flags, latkit_stream** stream) {
  return make_handle(stream, [&] {
    latkit::codec::BrickOptions options{.target = target_of(bound, value),
                                        .progress = progress_callback()};
    if (Flags(flags, LATKIT_BEST).has(LATKIT_BEST)) {
      options.preset = latkit::codec::BrickPreset::best;
    }
    if (fill != nullptr) options.fill = *fill;
    std::vector<std::byte> bytes;
    with_buffer(required(array, "the array"), [&](auto const& exec, auto const& values) {
      bytes = latkit::codec::compress_bricks(exec, values, options);
    });
    return bytes;
  });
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
    auto const info = latkit::codec::read_brick_info(stream_in(bytes, size));
    latkit_array& shape = required(array, "the array");
    if (info.is_complex) {
      shape.type = info.value_bytes == 4 ? LATKIT_COMPLEX64 : LATKIT_COMPLEX128;
    } else {
      shape.type = info.value_bytes == 4 ? LATKIT_FLOAT32 : LATKIT_FLOAT64;
    }
    shape.axes = static_cast<int>(info.extents.size());
    std::ranges::copy(info.extents, shape.extents);
    shape.components = info.components / (info.is_complex ? 2 : 1);
  });
}

latkit_status latkit_decompress(void const* bytes, size_t size, int64_t const* origin,
                                latkit_array const* array) {
  return call([&] {
    with_buffer(required(array, "the array"), [&](auto const& exec, auto const& values) {
      latkit::codec::BrickReadOptions options{.progress = progress_callback()};
      if (origin != nullptr) options.origin.assign(origin, origin + array->axes);
      latkit::codec::decompress_bricks(exec, values, stream_in(bytes, size), options);
    });
  });
}
