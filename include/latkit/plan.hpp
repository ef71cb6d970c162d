// Copy plans, shifts and halos.
#pragma once

#include <latkit/plan/boundary.hpp>
#include <latkit/plan/builders.hpp>
#include <latkit/plan/copy_plan.hpp>
#include <latkit/plan/halo.hpp>
#include <latkit/plan/operand.hpp>
#include <latkit/plan/redistribute.hpp>
#include <latkit/plan/replay.hpp>
#include <latkit/plan/route.hpp>
#include <latkit/plan/shift.hpp>
#include <latkit/plan/transport.hpp>
