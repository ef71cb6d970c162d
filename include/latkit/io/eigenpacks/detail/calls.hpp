// The definitions of the entry points for compressed eigenvectors in any format.
#pragma once

#include <latkit/io/eigenpacks/detail/eigenvalue_list.hpp>
#include <latkit/io/eigenpacks/detail/finding.hpp>
#include <latkit/io/eigenpacks/detail/pack_output.hpp>
#include <latkit/io/eigenpacks/detail/save_plan.hpp>
