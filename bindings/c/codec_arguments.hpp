// The codec's arrays, options and headers, between their forms in C and in C++.
#pragma once

#include <algorithm>
#include <array>
#include <latkit/codec/bricks.hpp>
#include <latkit/io/bricks/options.hpp>
#include <limits>

#include "memory.hpp"

namespace latkit::c {

struct ModelAndBytes {
  explicit ModelAndBytes(codec::BrickModel const& from)
      : model(detail::share_new<codec::BrickModel>(from)), bytes(from.bytes()) {}

  std::shared_ptr<codec::BrickModel const> model;
  std::vector<std::byte> bytes;
};

}  // namespace latkit::c

struct latkit_model : latkit::c::Handle<latkit::c::ModelAndBytes> {
  using Handle::Handle;
};

namespace latkit::c {

struct CodecType {
  latkit_type type;
  codec::NumberKind kind;
  int value_bytes;
};

inline constexpr std::array<CodecType, 13> codec_types{{
    {LATKIT_FLOAT16, codec::NumberKind::floating, 2},
    {LATKIT_FLOAT32, codec::NumberKind::floating, 4},
    {LATKIT_FLOAT64, codec::NumberKind::floating, 8},
    {LATKIT_COMPLEX64, codec::NumberKind::floating, 4},
    {LATKIT_COMPLEX128, codec::NumberKind::floating, 8},
    {LATKIT_INT8, codec::NumberKind::signed_integer, 1},
    {LATKIT_INT16, codec::NumberKind::signed_integer, 2},
    {LATKIT_INT32, codec::NumberKind::signed_integer, 4},
    {LATKIT_INT64, codec::NumberKind::signed_integer, 8},
    {LATKIT_UINT8, codec::NumberKind::unsigned_integer, 1},
    {LATKIT_UINT16, codec::NumberKind::unsigned_integer, 2},
    {LATKIT_UINT32, codec::NumberKind::unsigned_integer, 4},
    {LATKIT_UINT64, codec::NumberKind::unsigned_integer, 8},
}};

/// The type and the extents, without the data.
template <MemorySpace Memory>
codec::BrickBuffer<Memory> shape_of(latkit_array const& array) {
  auto const type = std::ranges::find(codec_types, array.type, &CodecType::type);
  if (type == codec_types.end()) refuse("the codec takes integers, and real or complex floats");
  if (array.axes < 1 || array.axes > std::ssize(array.extents)) {
    refuse("the codec takes 1 to ", std::size(array.extents), " axes, not ", array.axes);
  }
  if (array.components < 0 || array.components > std::numeric_limits<int>::max() / 2) {
    refuse("an array cannot have ", array.components, " components");
  }
  return {.extents = {array.extents, array.extents + array.axes},
          .value_bytes = type->value_bytes,
          .components = std::max(1, array.components) * (is_complex(array.type) ? 2 : 1),
          .is_complex = is_complex(array.type),
          .number_kind = type->kind};
}

template <MemorySpace Memory>
codec::BrickBuffer<Memory> buffer_of(latkit_array const& array) {
  auto buffer = shape_of<Memory>(array);
  check_aligned(array.data, std::ranges::count(buffer.extents, 0) > 0,
                buffer.value_bytes * (buffer.is_complex ? 2 : 1), array.memory);
  buffer.data = array.data;
  return buffer;
}

/// Calls `work` with an execution space and the values.
template <class Work>
void with_buffer(latkit_array const* array, Work const& work) {
  on_space_of(required(array, "the array").memory, [&]<class Exec>(Exec const& exec) {
    work(exec, buffer_of<typename Exec::memory_space>(*array));
  });
}

inline codec::BrickBuffer<> host_buffer_of(latkit_array const* array) {
  if (required(array, "the array").memory != LATKIT_HOST)
    refuse("the array must be in host memory");
  return buffer_of<Kokkos::HostSpace>(*array);
}

inline std::span<std::byte const> bytes_in(void const* bytes, std::size_t size) {
  if (bytes == nullptr && size > 0) refuse("the bytes are NULL");
  return {static_cast<std::byte const*>(bytes), size};
}

/// The enumerator of C++ with this number, where both languages list theirs in one order.
template <class Enum>
Enum enumerator(int number, Enum last, char const* name) {
  if (number < 0 || number > static_cast<int>(last)) refuse("there is no ", name, " ", number);
  return static_cast<Enum>(number);
}

inline std::shared_ptr<codec::BrickModel const> model_of(latkit_model const* model) {
  return model != nullptr ? model->contents().model : nullptr;
}

inline codec::BrickOptions encoding_of(latkit_codec_options const* given,
                                       latkit_array const* array) {
  using Kind = codec::ErrorTarget::Kind;
  static_assert(LATKIT_RATIO == static_cast<int>(Kind::ratio));
  static_assert(LATKIT_PRESET_FAST == static_cast<int>(codec::BrickPreset::fast));
  static_assert(LATKIT_FIT_NEURAL - 1 == static_cast<int>(codec::BrickFit::neural));
  latkit_codec_options const own = given != nullptr ? *given : latkit_codec_options{};
  if (own.axis_count < 0 || own.axis_count > std::ssize(own.axes)) {
    refuse("a brick spans 1 to 3 axes, not ", own.axis_count);
  }
  codec::BrickOptions options{
      .target = {enumerator(own.bound, Kind::ratio, "kind of bound"), own.value},
      .preset = enumerator(own.preset, codec::BrickPreset::fast, "preset"),
      .brick = coord_of<3>(own.brick),
      .lanes = own.lanes,
      .model = model_of(own.model),
      .embed_model = own.embed_model != 0,
      .threads = own.threads,
      .progress = progress_callback(),
      .axes = {own.axes, own.axes + own.axis_count},
      .bound_modulus = own.bound_modulus != 0,
      .ship_decoder = own.ship_decoder != 0};
  if (own.fit != LATKIT_FIT_DEFAULT) {
    options.fit = enumerator(own.fit - 1, codec::BrickFit::neural, "kind of fit");
  }
  if (own.fill != nullptr) options.fill = *own.fill;
  if (own.range != nullptr) options.range = *own.range;
  if (own.component_bounds != nullptr) {
    int const count = std::max(1, required(array, "the array").components);
    options.component_bounds.assign(own.component_bounds, own.component_bounds + count);
  }
  return options;
}

inline codec::BrickReadOptions decoding_of(latkit_decode_options const* given, std::size_t axes) {
  latkit_decode_options const own = given != nullptr ? *given : latkit_decode_options{};
  codec::BrickReadOptions options{.model = model_of(own.model),
                                  .threads = own.threads,
                                  .progress = progress_callback(),
                                  .level = own.level};
  if (own.origin != nullptr) options.origin.assign(own.origin, own.origin + axes);
  if (own.steps != nullptr) options.steps.assign(own.steps, own.steps + axes);
  return options;
}

inline io::FileSaveOptions saving_of(int flags) {
  Flags const given(flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE);
  return {.sync = !given.has(LATKIT_NO_SYNC), .overwrite = !given.has(LATKIT_NO_OVERWRITE)};
}

inline void describe_shape(codec::BrickInfo const& info, latkit_array& shape) {
  auto const found = std::ranges::find_if(codec_types, [&](CodecType const& type) {
    return type.kind == info.number_kind && type.value_bytes == info.value_bytes &&
           is_complex(type.type) == info.is_complex;
  });
  if (found == codec_types.end())
    detail::fail_unsupported("", "C has no type for the stream's values");
  shape.type = found->type;
  shape.axes = static_cast<int>(info.extents.size());
  std::ranges::copy(info.extents, shape.extents);
  shape.components = info.components / (info.is_complex ? 2 : 1);
}

inline latkit_stream_info described(codec::BrickInfo header) {
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  thread_local codec::BrickInfo kept;
  kept = std::move(header);
  latkit_stream_info info{
      .shape = {.type = LATKIT_BYTE},
      .version = kept.version,
      .bound = static_cast<latkit_bound>(kept.target.kind),
      .value = kept.target.value,
      .component_bounds = kept.component_bounds.empty() ? nullptr : kept.component_bounds.data(),
      .bound_modulus = kept.bound_modulus ? 1 : 0,
      .absolute_bound = kept.absolute_bound.value_or(unknown),
      .largest_error = kept.largest_error.value_or(unknown),
      .reached = kept.reached.value_or(unknown),
      .fill = kept.fill.value_or(unknown),
      .axis_count = static_cast<int>(kept.brick_axes.size()),
      .bricks = kept.bricks,
      .lanes = kept.lanes,
      .transform = kept.transform.c_str(),
      .entropy_model = kept.entropy_model.c_str(),
      .needs_model = kept.model_hash ? 1 : 0,
      .model_hash = kept.model_hash.value_or(0),
      .value_hash = kept.value_hash,
      .stream_bytes = kept.stream_bytes,
      .raw_bytes = kept.raw_bytes};
  describe_shape(kept, info.shape);
  std::ranges::copy(kept.brick_axes, info.axes);
  copy_coord(kept.brick, info.brick);
  return info;
}

}  // namespace latkit::c
