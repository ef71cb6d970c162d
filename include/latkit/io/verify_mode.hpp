// The values of the option `verify`, which all formats share.
#pragma once

namespace latkit::io {

/// How a load checks what it reads.
enum class Verify {
  automatic,  ///< by the side index where it is valid, otherwise by CRC
  crc,        ///< by CRC, which reads every byte of the set even for a partial load
  none        ///< only the sizes of the files
};

}  // namespace latkit::io
