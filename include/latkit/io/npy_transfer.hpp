// A released path; see npy_options.hpp.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/npy_options.hpp>
#include <latkit/io/storage/detail/output.hpp>
#include <latkit/lattice/site_indexer.hpp>
