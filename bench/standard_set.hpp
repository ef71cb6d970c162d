// The sets that the targets are stated for.
#pragma once

#include <common/formula.hpp>

#include "harness.hpp"

namespace latkit::bench {

/// 0.78 GB on disk and 1.15 GB in memory.
inline constexpr tools::FormulaSet cpu_set{
    {8, 16, 16, 16, 12}, {4, 4, 4, 4, 12}, {1, 1, 1, 2}, 60, 20, 200};

/// 512 blocks of 100 vectors: 5.2 GB on disk and 8.4 GB in memory.
inline constexpr tools::FormulaSet gpu_set{
    {16, 16, 16, 32, 12}, {4, 4, 4, 4, 12}, {1, 1, 2, 4}, 100, 20, 2000};

/// For a rehearsal of the GPU forms, which are slow on a CPU.
inline constexpr tools::FormulaSet emulated_set{
    {8, 8, 8, 8, 4}, {4, 4, 4, 4, 4}, {1, 1, 1, 2}, 30, 10, 40};

inline constexpr tools::FormulaSet standard_set = on_gpu    ? gpu_set
                                                  : on_host ? cpu_set
                                                            : emulated_set;

}  // namespace latkit::bench
