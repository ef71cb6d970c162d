// Which way data moves between a file and memory.
#pragma once

namespace latkit::detail {

enum class Direction { load, save };

}  // namespace latkit::detail
