// A released path; see storable.hpp.
#pragma once

#include <latkit/io/fields/detail/rows.hpp>
