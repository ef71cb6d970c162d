// A released path; see names.hpp and results.hpp.
#pragma once

#include <latkit/io/fields/detail/entry_points.hpp>
