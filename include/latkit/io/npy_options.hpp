// The options of `save_npy` and `load_npy`.
#pragma once

#include <latkit/core/report.hpp>
#include <latkit/io/buffer_bound.hpp>
#include <latkit/io/verify_mode.hpp>
#include <latkit/plan/transport.hpp>

namespace latkit::io {

/// For saving and loading a checkpoint. All ranks pass the same ones.
struct NpyOptions {
  /// A save appends the parity and a CRC, which NumPy ignores, and a load checks the CRC if it is
  /// there. A file saved without them is exactly NumPy's.
  bool checksum = true;
  /// Without it a save still survives a killed job, but not a failed machine.
  bool sync = true;
  /// A save replaces a file that exists. Without it, that is an error.
  bool overwrite = true;
  /// A rough bound on each rank's working memory.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// How sites travel between ranks.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress after each chunk.
  ProgressCallback progress = {};
  /// At most this many ranks use the storage at once; 0 is all.
  int io_ranks = 0;
  /// A load checks the CRC, unless this is `none` or `checksum` is false.
  Verify verify = Verify::automatic;
};

}  // namespace latkit::io
