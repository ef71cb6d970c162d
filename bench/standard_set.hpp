// The set that the targets are stated for: 0.78 GB on disk and 1.15 GB in memory.
#pragma once

#include <common/formula.hpp>

namespace latkit::bench {

inline constexpr tools::FormulaSet standard_set{
    {8, 16, 16, 16, 12}, {4, 4, 4, 4, 12}, {1, 1, 1, 2}, 60, 20, 200};

}  // namespace latkit::bench
