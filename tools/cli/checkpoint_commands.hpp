// The commands on checkpoints, and on other .npy files. Both functions are collective.
#pragma once

#include "commands.hpp"

namespace latkit::cli {

bool is_checkpoint(Arguments const& arguments);
/// `info` or `verify`.
Outcome run_checkpoint_command(Arguments const& arguments);

}  // namespace latkit::cli
