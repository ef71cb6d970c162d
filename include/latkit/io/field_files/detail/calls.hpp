// The definitions of the entry points for field files.
#pragma once

#include <latkit/io/field_files/detail/opening.hpp>
#include <latkit/io/field_files/detail/scanning.hpp>
#include <latkit/io/field_files/detail/writing.hpp>
