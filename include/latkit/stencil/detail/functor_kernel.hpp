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

template <class T, int N, class Memory>
KOKKOS_FORCEINLINE_FUNCTION Site<T, N> argument_at(Window<T, N, Memory> const& field,
                                                   Coord<N> const& point) {
  return field.at(point);
}

template <class T, int N, class Memory>
KOKKOS_FORCEINLINE_FUNCTION Neighbours<T, N> argument_at(Around<T, N, Memory> const& operand,
                                                         Coord<N> const& point) {
  WindowShape const& shape = operand.field.shape();
  return {operand.field.data(), shape, shape.addressing.is_halved(), point};
}

/// An operand along a run of sites of both parities, whose addresses need no multiplications.
template <class T, int N, bool IsAround>
struct OperandRun {
  T* first;
  WindowShape const* shape;
  std::int64_t step;
  std::int64_t component_stride;

  template <class Memory>
  KOKKOS_FUNCTION OperandRun(Window<T, N, Memory> const& field, Coord<N> const& start)
      : first(field.data() + field.shape().addressing.position(start)),
        shape(&field.shape()),
        step(shape->addressing.strides[0]),
        component_stride(shape->addressing.component_stride) {}

  template <bool IsContiguous>
  KOKKOS_FORCEINLINE_FUNCTION auto at(std::int64_t i, Coord<N> const& point) const {
    std::int64_t const stride = IsContiguous ? 1 : step;
    if constexpr (IsAround) {
      return Neighbours<std::remove_const_t<T>, N>(first + i * stride, *shape, point, stride);
    } else {
      return Site<T, N>(first + i * stride, component_stride, point);
    }
  }
};

template <class T, int N, class Memory>
KOKKOS_FUNCTION OperandRun<T, N, false> run_of(Window<T, N, Memory> const& field,
                                               Coord<N> const& start) {
  return {field, start};
}

template <class T, int N, class Memory>
KOKKOS_FUNCTION OperandRun<T const, N, true> run_of(Around<T, N, Memory> const& operand,
                                                    Coord<N> const& start) {
  return {operand.field, start};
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
        functor(argument_at(static_cast<Slots const&>(*this).operand, point)...);
      }
    } else {
      along(point, run.end - point[0], run_of(static_cast<Slots const&>(*this).operand, point)...);
    }
  }

  template <class... Runs>
  KOKKOS_FORCEINLINE_FUNCTION void along(Coord<N> const& start, int sites, Runs... runs) const {
#ifndef LATKIT_DEVICE_PASS
    if (((runs.step == 1) && ...)) return loop<true>(start, sites, runs...);
#endif
    loop<false>(start, sites, runs...);
  }

  template <bool IsContiguous, class... Runs>
  KOKKOS_FORCEINLINE_FUNCTION void loop(Coord<N> const& start, int sites, Runs... runs) const {
    LATKIT_INDEPENDENT_SITES
    for (int i = 0; i < sites; ++i) {
      Coord<N> point = start;
      point[0] += i;
      functor(runs.template at<IsContiguous>(i, point)...);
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
