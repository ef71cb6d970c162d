// A released path; see stencil/options.hpp.
#pragma once
#include <latkit/stencil/detail/operands.hpp>
