// What a plan can read and write: fields, plain buffers, and ranges of either.
#pragma once

#include <latkit/lattice/accessor.hpp>
#include <latkit/plan/route.hpp>
#include <ranges>

namespace latkit {

/// A field, or a View of (row, component).
template <class T>
concept PlanOperand = FieldLike<T> || ViewOfRank<T, 2>;

/// One operand, or a std::vector, std::array or std::span of them.
template <class T>
concept PlanOperands = PlanOperand<T> || (std::ranges::contiguous_range<T> &&
                                          PlanOperand<std::ranges::range_value_t<T>>);

/// One field, or a std::vector, std::array or std::span of fields.
template <class T>
concept FieldOrFields = FieldLike<T> || FieldRange<T>;

}  // namespace latkit
