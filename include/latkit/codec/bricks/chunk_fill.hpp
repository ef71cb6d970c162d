// How a container, such as HDF5 or Zarr, pads its chunks.
#pragma once

#include <cstddef>
#include <span>

namespace latkit::codec {

/// What a container puts where a chunk has no values. Decoding needs the same as encoding had.
struct ChunkFill {
  /// The container's fill value: the bytes of one point of the chunk. Empty if it is not known.
  std::span<std::byte const> value = {};
  /// What lies beyond the array's edge is zero bytes, and not `value`.
  bool pads_with_zeros = false;
};

}  // namespace latkit::codec
