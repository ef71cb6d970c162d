// A released path; see options.hpp.
#pragma once

#include <latkit/io/bricks/detail/stream_file.hpp>
