// The kinds of number that the brick codec stores.
#pragma once

namespace latkit::codec {

/// With a size in bytes, it gives the type of an array's values.
enum class NumberKind {
  floating,         ///< IEEE 754, of 2, 4 or 8 bytes
  signed_integer,   ///< of 1, 2, 4 or 8 bytes
  unsigned_integer  ///< of 1, 2, 4 or 8 bytes
};

}  // namespace latkit::codec
