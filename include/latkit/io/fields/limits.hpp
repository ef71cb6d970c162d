// The largest sizes in a field set.
#pragma once

#include <cstdint>

namespace latkit::io {

/// The most part files of a set.
inline constexpr int fields_max_files = 1 << 20;
/// The longest name of a field, in bytes.
inline constexpr std::int64_t fields_max_name_bytes = 1 << 20;
/// The most bytes of a site.
inline constexpr std::int64_t fields_max_site_bytes = 1 << 30;

}  // namespace latkit::io
