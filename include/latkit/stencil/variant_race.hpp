// A released path; see stencil/variant.hpp.
#pragma once
#include <latkit/stencil/detail/variant_race.hpp>
