// The heavy parts of latkit, compiled once for all of its own programs.
#include <latkit/source.hpp>
