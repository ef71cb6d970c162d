// How the calls on brick streams name and write their files.
#pragma once

#include <cstdint>
#include <latkit/io/buffer_bound.hpp>
#include <string>
#include <vector>

namespace latkit::io {

/// How a brick stream, a model or a decompressed array is put in its place. All ranks pass the same
/// ones.
struct FileSaveOptions {
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// Replace a file that exists, as is the default.
  bool overwrite = true;
  /// Further files that the output is made from, such as a model, and so must not replace.
  std::vector<std::string> inputs = {};
  /// For slabs and pipes: how many bytes of values are gathered before any is encoded. It is raised
  /// to a layer of bricks.
  std::int64_t buffer_bytes = default_buffer_bytes;
};

/// Whether an ArrayFile has NumPy's header.
enum class ArrayFormat {
  by_name,  ///< if its name ends in .npy; also if it is an input that starts like such a file, and
            ///< is a pipe or is given no extents
  raw,      ///< it has none
  npy       ///< it has one
};

/// A .npy file, or bare little-endian numbers with x fastest.
struct ArrayFile {
  /// Its ending tells the two kinds apart, and may name the type of a raw file.
  std::string path;
  /// The array's extents, x first. A .npy file has its own, which these may confirm.
  std::vector<std::int64_t> extents = {};
  /// 4 for floats or 8 for doubles; by default what `type`, the header or the path's ending says.
  int value_bytes = 0;
  /// For an input: f16, f32, f64, c64, c128, i8 to i64 or u8 to u64, as in the ending of a raw
  /// file; or NumPy's name, such as int16.
  std::string type = {};
  /// For an input: its fastest axis, the first of `extents`, holds the components of each point.
  bool has_components = false;
  /// For a name that does not say it.
  ArrayFormat format = ArrayFormat::by_name;
};

/// The result of `brick_file_kind`.
enum class BrickFile {
  no,      ///< anything else, or no regular file
  stream,  ///< a compressed array
  model    ///< a pretrained model
};

}  // namespace latkit::io
