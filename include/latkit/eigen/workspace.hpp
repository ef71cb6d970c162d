// A released path; see eigen/options.hpp.
#pragma once

#include <latkit/eigen/detail/workspace.hpp>
