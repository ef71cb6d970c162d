// Running the caller's functor on each site: checking its operands, and making its arguments.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <latkit/core/detail/forms.hpp>
#include <latkit/stencil/detail/operands.hpp>
#include <latkit/stencil/detail/site_walk.hpp>
#include <latkit/stencil/neighbours.hpp>
#include <span>
#include <utility>

namespace latkit::detail {

template <StencilOperand F>
auto site_operand(F const& field) {
  return window(field);
}

template <class T, int N, class Memory>
auto site_operand(Around<T, N, Memory> const& field) {
  return field;
}

template <bool Halved, class T, int N, class Memory>
KOKKOS_FORCEINLINE_FUNCTION Site<T, N> argument_at(Window<T, N, Memory> const& field,
                                                   Coord<N> const& point) {
  Addressing const& addressing = field.shape().addressing;
  return {field.data() + (Halved ? addressing.index(point) : addressing.position(point)),
          addressing.component_stride, point};
}

template <bool Halved, class T, int N, class Memory>
KOKKOS_FORCEINLINE_FUNCTION Neighbours<T, N> argument_at(Around<T, N, Memory> const& operand,
                                                         Coord<N> const& point) {
  WindowShape const& shape = operand.field.shape();
  return {operand.field.data(), shape, Halved && shape.addressing.is_halved(), point};
}

/// How a functor uses one operand.
struct OperandUse {
  WindowShape const* shape;
  WideCoord reach;
  bool is_around;
  bool is_writable;
};

template <class T, int N, class Memory>
OperandUse use_of(Window<T, N, Memory> const& field) {
  return {&field.shape(), {}, false, !std::is_const_v<T>};
}

template <class T, int N, class Memory>
OperandUse use_of(Around<T, N, Memory> const& operand) {
  return {&operand.field.shape(), resized<max_axes>(operand.reach), true, false};
}

inline PartBoxes checked_boxes(Part part, int axes, std::initializer_list<OperandUse> uses) {
  WindowShape const& out = *uses.begin()->shape;
  OperandCheck const check{"for_each_site", axes, out};
  check.output();
  WideBox interior = out.box;
  for (OperandUse const& use : std::span(uses.begin() + 1, uses.end())) {
    if (!use.is_around) {
      check.pointwise("an operand", *use.shape);
      continue;
    }
    if (*std::min_element(use.reach.values, use.reach.values + max_axes) < 0) {
      fail_usage("for_each_site: the reach ", first_axes(use.reach, axes), " is negative");
    }
    check.covers("an input", *use.shape, use.reach);
    check.parity("an input", *use.shape, use.shape->parity() != out.parity());
    for (OperandUse const& other : uses) {
      if (other.is_writable) check.apart("an input", *use.shape, *other.shape);
    }
    interior = without_ghost_readers(interior, *use.shape, use.reach);
  }
  return {part, out.box, interior};
}

template <std::size_t Index, class Operand>
struct OperandSlot {
  Operand operand;
};

template <int N, class Functor, class... Slots>
struct FunctorKernel : Slots... {
  Functor functor;
  SiteWalk<N> walk;
  bool halved;

  // Flattened, so that the functor's offsets fold and fields of both parities pay for no branch.
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    auto const run = walk[item];
    Coord<N> point = run.first;
    if (halved) {
      for (; point[0] < run.end; point[0] += run.step) {
        functor(argument_at<true>(static_cast<Slots const&>(*this).operand, point)...);
      }
    } else {
      for (; point[0] < run.end; ++point[0]) {
        functor(argument_at<false>(static_cast<Slots const&>(*this).operand, point)...);
      }
    }
  }
};

template <int N, ExecutionSpace Exec, class Functor, std::size_t... Index, class... Operands>
void launch_functor(Exec const& exec, Part part, Functor const& functor,
                    std::index_sequence<Index...> /*indices*/, Operands const&... operands) {
  std::initializer_list<OperandUse> const uses{use_of(operands)...};
  WindowShape const& out = *uses.begin()->shape;
  for (WideBox const& box : checked_boxes(part, N, uses)) {
    SiteWalk<N> const walk(box, out, CpuForms<Exec>);
    Kokkos::parallel_for("latkit::for_each_site::functor", Range<Exec>(exec, 0, walk.size()),
                         FunctorKernel<N, Functor, OperandSlot<Index, Operands>...>{
                             {operands}..., functor, walk, out.addressing.is_halved()});
  }
}

}  // namespace latkit::detail
