// Stencils, chains and the autotuner.
#pragma once

#include <latkit/stencil/axis_matrices.hpp>
#include <latkit/stencil/axis_solver.hpp>
#include <latkit/stencil/chain.hpp>
#include <latkit/stencil/for_each_site.hpp>
#include <latkit/stencil/fourier.hpp>
#include <latkit/stencil/fourier_options.hpp>
#include <latkit/stencil/matrix_form.hpp>
#include <latkit/stencil/neighbours.hpp>
#include <latkit/stencil/offsets.hpp>
#include <latkit/stencil/options.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/tune_lattice.hpp>
#include <latkit/stencil/tune_launch.hpp>
#include <latkit/stencil/tuned_data.hpp>
#include <latkit/stencil/tuner.hpp>
#include <latkit/stencil/tuning_cache.hpp>
#include <latkit/stencil/variant.hpp>
#include <latkit/stencil/weighted_sum.hpp>
#include <latkit/stencil/window.hpp>
