// Lattices, fields, other solvers' layouts, selections and reductions.
#pragma once

#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/as_reals.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <latkit/lattice/concepts.hpp>
#include <latkit/lattice/conventions.hpp>
#include <latkit/lattice/decomposition.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/lattice/gamma.hpp>
#include <latkit/lattice/grid_layout.hpp>
#include <latkit/lattice/lattice.hpp>
#include <latkit/lattice/linear.hpp>
#include <latkit/lattice/options.hpp>
#include <latkit/lattice/quda_layout.hpp>
#include <latkit/lattice/reductions.hpp>
#include <latkit/lattice/selected_field.hpp>
#include <latkit/lattice/selection.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <latkit/lattice/spin.hpp>
#include <latkit/lattice/walls.hpp>
