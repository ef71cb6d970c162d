// A released path; see replay.hpp and operand.hpp.
#pragma once

#include <latkit/plan/boundary.hpp>
#include <latkit/plan/replay.hpp>
