// The bound on each rank's working memory that readers and writers have unless given another.
#pragma once

#include <cstdint>

namespace latkit::io {

/// A rank's working memory for I/O, unless an option says otherwise.
inline constexpr std::int64_t default_buffer_bytes = 64 << 20;

}  // namespace latkit::io
