// What the calls on checkpoints tell.
#pragma once

#include <cstdint>
#include <latkit/core/report.hpp>
#include <latkit/io/attributes.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <optional>
#include <string>
#include <vector>

namespace latkit::io {

/// What `load_checkpoint` did and found. It is the same on every rank.
struct CheckpointReport : Report {
  /// Empty if the file has none.
  Attributes attributes;
};

/// What a checkpoint, or any .npy file of numbers, says about itself.
struct CheckpointInfo {
  std::string type;                 ///< NumPy's name for an element, such as "<c16".
  std::vector<std::int64_t> shape;  ///< As NumPy gives it.
  bool fortran_order = false;       ///< The first index runs fastest, as in no file of latkit's.
  std::int64_t bytes = 0;           ///< Of the array.
  Parity parity = Parity::all;      ///< Which sites it holds.
  /// The CRC-32 that it states for its array. NumPy's own files have none.
  std::optional<std::uint32_t> crc = {};
  Attributes attributes = {};  ///< Empty if it has none.
};

}  // namespace latkit::io
