// A released path; see storable.hpp.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/fields/detail/rows.hpp>
#include <latkit/io/index_state.hpp>
#include <latkit/plan/builders.hpp>
