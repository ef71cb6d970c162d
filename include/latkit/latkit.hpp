// All of latkit. Each area, and each header, also stands alone.
#pragma once

#include <latkit/codec.hpp>
#include <latkit/core.hpp>
#include <latkit/eigen.hpp>
#include <latkit/gauge.hpp>
#include <latkit/io.hpp>
#include <latkit/lattice.hpp>
#include <latkit/plan.hpp>
#include <latkit/stencil.hpp>
