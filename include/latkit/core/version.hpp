// The library's version.
#pragma once

#include <string_view>

namespace latkit {

/// The library's version, as "major.minor.patch". A test keeps it equal to the build's.
inline constexpr std::string_view version = "0.1.0";

}  // namespace latkit
