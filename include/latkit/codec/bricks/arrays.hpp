// The arrays that the brick codec takes.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <latkit/codec/bricks/detail/array_values.hpp>
#include <latkit/codec/bricks/workspace.hpp>
#include <latkit/core/concepts.hpp>
#include <vector>

namespace latkit::codec {

/// A View of 1 to 8 axes and any strides, of integers, halves, or real or complex floats or
/// doubles.
template <class V>
concept BrickView = Kokkos::is_view<V>::value && (V::rank() >= 1) &&
                    detail::bricks::Compressible<typename V::non_const_value_type>;

/// Dense values whose shape is known only at run time, as in another language's array. The caller
/// keeps the memory alive.
/// @tparam Memory Where the values lie.
template <MemorySpace Memory = Kokkos::HostSpace>
struct BrickBuffer {
  /// Where the values lie.
  using memory_space = Memory;
  /// The elements are untyped, and may be written.
  using value_type = void;

  /// The first value. The components run fastest, and then x.
  void* data = nullptr;
  /// From 1 to 8 extents, x first, whatever the option `order` says.
  std::vector<std::int64_t> extents = {};
  /// The size of a number: 4 for float, 8 for double.
  int value_bytes = 4;
  /// Values at each point; a complex number is two.
  int components = 1;
  /// Whether pairs of components are complex numbers. The stream records that, and codes no
  /// differently.
  bool is_complex = false;
  /// With `value_bytes`, the type of the values. Only floats and doubles may be complex.
  NumberKind number_kind = NumberKind::floating;
};

/// What the codec takes in memory: a BrickView or a BrickBuffer.
template <class V>
concept BrickValues = BrickView<V> || std::same_as<V, BrickBuffer<typename V::memory_space>>;

/// A View of bytes that holds a stream, in any memory.
template <class S>
concept BrickStreamView =
    ViewOfRank<S, 1> && std::same_as<typename S::non_const_value_type, std::byte>;

}  // namespace latkit::codec

namespace latkit::detail::bricks {

template <MemorySpace Memory>
std::unique_ptr<Values> values_of(codec::BrickBuffer<Memory> const& buffer,
                                  codec::IndexOrder /*order*/) {
  auto const& extents = buffer.extents;
  if (extents.empty() || std::ssize(extents) > most_array_axes) {
    fail_usage("the codec takes 1 to ", most_array_axes, " axes, not ", extents.size());
  }
  if (buffer.components < 1 || (buffer.is_complex && buffer.components % 2 != 0)) {
    fail_usage("an array cannot have ", buffer.components, " components");
  }
  ArrayShape shape{.axes = static_cast<int>(extents.size()),
                   .components = buffer.components,
                   .value_bytes = buffer.value_bytes,
                   .is_complex = buffer.is_complex,
                   .number_kind = buffer.number_kind};
  if (!shape.has_valid_type()) {
    fail_usage(
        "the codec takes integers of 1, 2, 4 or 8 bytes, real numbers of 2, 4 or 8 bytes, and "
        "complex parts of 4 or 8 bytes, not these values of ",
        buffer.value_bytes);
  }
  std::copy(extents.begin(), extents.end(), shape.extents.begin());
  if (*std::min_element(extents.begin(), extents.end()) < 0 || !shape.bytes()) {
    fail_usage("an array cannot hold ", shape.text());
  }
  return std::make_unique<StridedValues>(shape, buffer.data,
                                         StridedValues::dense(shape.extents, shape.components));
}

}  // namespace latkit::detail::bricks
