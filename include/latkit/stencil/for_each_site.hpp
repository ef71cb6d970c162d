// Stencils that are the caller's own device functor.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/detail/forms.hpp>
#include <latkit/stencil/detail/site_walk.hpp>
#include <latkit/stencil/operands.hpp>
#include <latkit/stencil/window.hpp>
#include <span>
#include <utility>

namespace latkit {

/// Read access to a field around one site. Offsets that are literals cost nothing at run time. They
/// must stay within the reach given to `around`, and lead to sites of the field's parity; only a
/// debug build of Kokkos checks that. Local, and usable in kernels; throws nothing.
template <class T, int N>
class Neighbours {
 public:
  /// For latkit's own use.
  KOKKOS_FUNCTION Neighbours(T const* data, detail::WindowShape const& shape, bool halved,
                             Coord<N> const& point)
      : data_(data),
        shape_(&shape),
        halved_(halved),
        point_(point),
        position_(shape.addressing.position(point)) {}

  /// In global coordinates.
  KOKKOS_FUNCTION Coord<N> const& point() const { return point_; }

  KOKKOS_FORCEINLINE_FUNCTION Site<T const, N> at(Coord<N> const& offset) const {
    detail::Addressing const& addressing = shape_->addressing;
    KOKKOS_ASSERT(holds(point_ + offset));
    std::int64_t const there = position_ + addressing.distance(offset);
    return {data_ + (halved_ ? addressing.halved_index(there, point_ + offset) : there),
            addressing.component_stride, point_ + offset};
  }

  KOKKOS_FORCEINLINE_FUNCTION T const& operator()(Coord<N> const& offset, int component = 0) const {
    return at(offset)[component];
  }

  /// The site `distance` along one axis.
  KOKKOS_FORCEINLINE_FUNCTION Site<T const, N> along(int axis, int distance) const {
    Coord<N> offset;
    for (int i = 0; i < N; ++i) offset[i] = i == axis ? distance : 0;
    return at(offset);
  }

  /// A component of the site itself.
  KOKKOS_FORCEINLINE_FUNCTION T const& operator[](int component) const { return at({})[component]; }

 private:
  KOKKOS_FUNCTION bool holds(Coord<N> const& there) const {
    auto const full = detail::resized<max_axes>(there) * shape_->addressing.has;
    return shape_->padded().contains(full) && shape_->addressing.rows.selects(full);
  }

  T const* data_;
  detail::WindowShape const* shape_;
  bool halved_;
  Coord<N> point_;
  std::int64_t position_;
};

/// The result of `around`.
template <class T, int N, MemorySpace Memory>
struct Around {
  static constexpr int axes = N;
  using memory_space = Memory;

  Window<T const, N, Memory> field;
  Coord<N> reach;
};

/// Local. Marks a field as one that a functor reads up to `reach` sites away along each axis.
/// Throws nothing.
template <StencilOperand F>
Around<std::remove_const_t<typename F::value_type>, F::axes, typename F::memory_space> around(
    F const& field, Coord<F::axes> const& reach) {
  auto const whole = window(field);
  return {{whole.data(), whole.shape()}, reach};
}

namespace detail {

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

}  // namespace detail

/// A StencilOperand, or the result of `around`, with `N` axes.
template <class F, int N>
concept SiteOperand = requires(F const& field) { detail::site_operand(field); } && F::axes == N;

/// Calls the device functor for each of `out`'s sites in `part`, with one argument for each
/// operand: a `Site` for a plain one, and `Neighbours` for one that `around` marks. Local; queued
/// on `exec`. Throws, alike on all ranks, if an operand has another lattice or parity, if a reach
/// exceeds the ghosts, or if a marked operand aliases a writable one.
template <ExecutionSpace Exec, class Functor, StencilOperand Out, SiteOperand<Out::axes>... Others>
void for_each_site(Exec const& exec, Part part, Functor const& functor, Out const& out,
                   Others const&... others) {
  static_assert(Reaches<Exec, typename Out::memory_space> &&
                    (Reaches<Exec, typename Others::memory_space> && ...),
                "latkit::for_each_site: the execution space cannot reach an operand");
  Kokkos::Profiling::ScopedRegion const region("latkit::for_each_site");
  detail::launch_functor<Out::axes>(exec, part, functor, std::index_sequence_for<Out, Others...>(),
                                    window(out), detail::site_operand(others)...);
}

/// The same for all of `out`'s sites. Local, and throws as that does.
template <ExecutionSpace Exec, class Functor, StencilOperand Out, SiteOperand<Out::axes>... Others>
  requires(!std::same_as<Functor, Part>)
void for_each_site(Exec const& exec, Functor const& functor, Out const& out,
                   Others const&... others) {
  for_each_site(exec, Part::all, functor, out, others...);
}

}  // namespace latkit
