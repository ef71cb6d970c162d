// All of latkit. Each header also stands alone.
#pragma once

#include <latkit/codec/fp16.hpp>
#include <latkit/eigen/compress.hpp>
#include <latkit/io/cevec/background.hpp>
#include <latkit/io/cevec/dump.hpp>
#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/repartition.hpp>
#include <latkit/io/cevec/save.hpp>
#include <latkit/io/cevec/verify.hpp>
#include <latkit/io/fields/dump.hpp>
#include <latkit/io/fields/repartition.hpp>
#include <latkit/io/fields/upkeep.hpp>
#include <latkit/io/storage/faulty.hpp>
#include <latkit/io/storage/memory.hpp>
#include <latkit/io/storage/mpi_io.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <latkit/lattice/field.hpp>
#include <latkit/lattice/fingerprint.hpp>
#include <latkit/lattice/reductions.hpp>
#include <latkit/plan/redistribute.hpp>
