// A released path; see limits.hpp.
#pragma once

#include <latkit/io/fields/detail/part_grid.hpp>
