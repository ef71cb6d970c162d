// How the calls on brick streams name and write their files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace latkit::io {

/// All ranks pass the same ones.
struct FileSaveOptions {
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// Replace a file that exists.
  bool overwrite = true;
  /// Further files that the output is made from, such as a model, and so must not replace.
  std::vector<std::string> inputs = {};
};

/// A .npy file, or bare little-endian numbers with x fastest.
struct ArrayFile {
  std::string path;
  /// x first. A .npy file has its own, which these may confirm.
  std::vector<std::int64_t> extents = {};
  /// 4 or 8; by default what the path's ending says, .f32 or .f64.
  int value_bytes = 0;
};

}  // namespace latkit::io
