// The limits of field files. Input beyond them is refused before it is allocated.
#pragma once

#include <cstdint>

namespace latkit::io {

/// The bytes of one site of a record.
inline constexpr std::int64_t field_file_max_site_bytes = 64 << 20;
/// The bytes of an array, which is read whole.
inline constexpr std::int64_t field_file_max_array_bytes = 1 << 30;
/// The records of a file or folder, and the files that a field is cut into.
inline constexpr std::int64_t field_file_max_records = 1 << 20;
/// The bytes of the index of a GPT container.
inline constexpr std::int64_t gpt_max_index_bytes = 256 << 20;
/// How deep the lists and dictionaries of that index may nest.
inline constexpr int gpt_max_depth = 64;
/// The volumes of a SciDAC file that is written. Any number can be read.
inline constexpr int scidac_max_written_volumes = 256;

}  // namespace latkit::io
