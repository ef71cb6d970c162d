// Compressed eigenvectors in memory: block algebra, deflation, contractions and compression.
#pragma once

#include <latkit/eigen/amplitudes.hpp>
#include <latkit/eigen/block_basis.hpp>
#include <latkit/eigen/compress.hpp>
#include <latkit/eigen/contract.hpp>
#include <latkit/eigen/contraction_options.hpp>
#include <latkit/eigen/deflate.hpp>
#include <latkit/eigen/eigen_system.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/eigen/orthonormalize.hpp>
#include <latkit/eigen/project.hpp>
#include <latkit/eigen/reports.hpp>
#include <latkit/eigen/vector_source.hpp>
