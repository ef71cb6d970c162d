// How the calls on brick streams name and write their files.
#pragma once

#include <cstdint>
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
};

/// A .npy file, or bare little-endian numbers with x fastest.
struct ArrayFile {
  /// Its ending tells the two kinds apart: only a .npy file has a header.
  std::string path;
  /// The array's extents, x first. A .npy file has its own, which these may confirm.
  std::vector<std::int64_t> extents = {};
  /// 4 for floats or 8 for doubles; by default what the header or the path's ending says, .f32 or
  /// .f64.
  int value_bytes = 0;
};

/// The result of `brick_file_kind`.
enum class BrickFile {
  no,      ///< anything else, or no regular file
  stream,  ///< a compressed array
  model    ///< a pretrained model
};

}  // namespace latkit::io
