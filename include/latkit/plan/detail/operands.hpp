// One way to reach fields, plain buffers, and ranges of either.
#pragma once

#include <latkit/plan/detail/lattice_checks.hpp>
#include <latkit/plan/operand.hpp>
#include <span>

namespace latkit::detail {

template <PlanOperands T>
auto operand_span(T const& operands) {
  if constexpr (PlanOperand<T>) {
    return std::span<T const>(&operands, 1);
  } else {
    return std::span<std::ranges::range_value_t<T> const>(operands);
  }
}

template <PlanOperand T>
auto operand_accessor(T const& operand) {
  if constexpr (FieldLike<T>) {
    return operand.accessor();
  } else {
    return strided_accessor(operand, SameOrder{});
  }
}

template <PlanOperands T>
using OperandOf = typename decltype(operand_span(std::declval<T const&>()))::value_type;

template <PlanOperands T>
using OperandAccessor = decltype(operand_accessor(std::declval<OperandOf<T> const&>()));

template <PlanOperand T>
int operand_components(T const& operand) {
  if constexpr (FieldLike<T>) {
    return operand.components();
  } else {
    return operand.extent_int(1);
  }
}

/// What all ranks must agree on about them, for the checking mode.
template <PlanOperands T>
std::string operands_text(T const& operands) {
  auto const all = operand_span(operands);
  std::string text = concat(all.size(), all.size() == 1 ? " field" : " fields");
  std::string previous;
  for (auto const& operand : all) {
    std::string own;
    if constexpr (FieldLike<OperandOf<T>>) {
      own = field_text(operand);
    } else {
      own = concat(operand.extent(1), " components of ", sizeof(*operand.data()), " bytes");
    }
    if (own != previous) text += concat(": ", own);
    previous = own;
  }
  return text;
}

/// What one end of a CopyPlan was built for.
struct OperandShape {
  std::int64_t rows = 0;
  /// 0 where the rows are a plain buffer's.
  std::uint64_t signature = 0;

  template <int N>
  static OperandShape of(Lattice<N> const& lattice, Parity parity) {
    return {lattice.local_sites(parity).size(), site_signature(lattice, parity)};
  }

  /// Throws unless `operand` has this shape. `side` names it.
  template <PlanOperand T>
  void check(T const& operand, std::string_view side, int components) const {
    std::int64_t actual = 0;
    if constexpr (FieldLike<T>) {
      actual = operand.lattice().local_sites(operand.parity()).size();
      if (signature != 0 && signature != site_signature(operand.lattice(), operand.parity())) {
        fail_usage("CopyPlan: the ", side, " (", describe(operand),
                   ") is not on the lattice and parity that the plan was built for");
      }
    } else {
      actual = static_cast<std::int64_t>(operand.extent(0));
    }
    if (actual != rows) fail_usage("CopyPlan: the ", side, " has ", actual, " rows, not ", rows);
    if (operand_components(operand) != components) {
      fail_usage("CopyPlan: the ", side, " has ", operand_components(operand), " components, not ",
                 components);
    }
  }
};

}  // namespace latkit::detail
