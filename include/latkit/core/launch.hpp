// A released path; see core/launch_shape.hpp.
#pragma once
#include <latkit/core/detail/teams.hpp>
