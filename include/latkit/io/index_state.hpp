// What an open found of a set's index.
#pragma once

#include <array>
#include <string_view>

namespace latkit::io {

/// Whether a set's index can be used.
enum class IndexState {
  absent,  ///< the set has none
  valid,   ///< it matches the set
  stale,   ///< it was made for other data, or by a later version of latkit
  damaged  ///< it cannot be read, or fails its own hash
};

/// The name of `state`. Local; throws nothing.
constexpr std::string_view to_string(IndexState state) {
  constexpr std::array<std::string_view, 4> names{"absent", "valid", "stale", "damaged"};
  return names[static_cast<std::size_t>(state)];
}

}  // namespace latkit::io
