// Errors, reports, coordinates, communicators and the storage concepts.
#pragma once

#include <latkit/core/communicator.hpp>
#include <latkit/core/concepts.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/error.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/core/launch_shape.hpp>
#include <latkit/core/phase_timer.hpp>
#include <latkit/core/report.hpp>
#include <latkit/core/storage.hpp>
#include <latkit/core/version.hpp>
