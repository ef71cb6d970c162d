// Gauge fields and their kernels.
#pragma once

#include <latkit/gauge/covariant_shift.hpp>
#include <latkit/gauge/group.hpp>
#include <latkit/gauge/links.hpp>
#include <latkit/gauge/plaquette.hpp>
#include <latkit/gauge/staple.hpp>
