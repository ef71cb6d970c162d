// The handle of a selection, which field sets and field files share.
#pragma once

#include <latkit/lattice/selection.hpp>

#include "handles.hpp"

struct latkit_selection : latkit::c::Handle<latkit::Selection<4>> {
  using Handle::Handle;
};
