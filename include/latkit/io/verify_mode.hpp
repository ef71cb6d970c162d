// The values of the option `verify`, which all formats share.
#pragma once

namespace latkit::io {

/// How a load checks what it reads. Field sets and brick streams have no such option, and are
/// always checked.
enum class Verify {
  automatic,  ///< in the cheapest sound way: eigenvectors by their side index where it is valid
  crc,        ///< by the format's own checksums, which reads every byte even for a partial load
  none        ///< no checksum stops the load; the sizes of the files are still checked
};

}  // namespace latkit::io
