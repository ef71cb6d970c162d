// Running the caller's functor on the grid values between two transforms.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/forms.hpp>
#include <latkit/stencil/detail/fourier_batches.hpp>
#include <latkit/stencil/detail/site_walk.hpp>
#include <latkit/stencil/window.hpp>
#include <utility>

namespace latkit::detail {

template <class T, int N, class Functor, std::size_t... Input>
struct GridFunctor {
  Functor functor;
  /// Where each input's components start among those of all inputs, and then their number.
  Kokkos::Array<int, sizeof...(Input) + 1> first;
  int written;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(T* out, T const* in, std::int64_t stride,
                                              Coord<N> const& point) const {
    functor(Site<T, N>(out, stride, point),
            Site<T const, N>(in + first[Input] * stride, stride, point)...);
  }

  KOKKOS_FUNCTION int read() const { return first[sizeof...(Input)]; }
};

/// The CPU form. The loop has unit stride, so that the compiler can vectorise the functor.
template <class T, int N, class Functor, std::size_t... Input>
__attribute__((flatten)) void apply_on_line(GridFunctor<T, N, Functor, Input...> const& functor,
                                            T* __restrict out, T const* __restrict in,
                                            std::int64_t stride, WideBox const& line, int axis) {
  int const points = line.extents[axis];
  Coord<N> const start = resized<N>(line.origin);
  LATKIT_INDEPENDENT_SITES
  for (int j = 0; j < points; ++j) {
    Coord<N> point;
    LATKIT_UNROLL_ON_HOST
    for (int i = 0; i < N; ++i) point[i] = i == axis ? j : start[i];
    functor(out + j, in + j, stride, point);
  }
}

template <class T, int N, class Functor>
struct GridKernel {
  Functor functor;
  T* out;
  T const* in;
  BatchWalk walk;
  WideCoord origin;

  KOKKOS_FUNCTION void operator()(std::int64_t index) const {
    auto const place = walk[index];
    functor(out + walk.position(index, place.element, functor.written),
            in + walk.position(index, place.element, functor.read()), walk.component_stride(),
            resized<N>(walk.point(place, origin)));
  }
};

template <ExecutionSpace Exec, class Real, class T, int N, class Functor, std::size_t... Input>
void apply_on_grid(Exec const& exec, GridFunctor<T, N, Functor, Input...> const& functor,
                   GridLines<Real> const& grid) {
  auto* const out = reinterpret_cast<T*>(grid.out);
  auto const* const in = reinterpret_cast<T const*>(grid.in);
  if constexpr (CpuForms<Exec>) {
    apply_on_line(functor, out, in, grid.component_stride, grid.box, grid.axis);
  } else {
    WideCoord lines = grid.box.extents;
    lines[grid.axis] = 1;
    BatchWalk const walk(lines, grid.axis, grid.box.extents[grid.axis], grid.is_interleaved);
    Kokkos::parallel_for("latkit::FourierPlan::functor", Range<Exec>(exec, 0, walk.size()),
                         GridKernel<T, N, GridFunctor<T, N, Functor, Input...>>{
                             functor, out, in, walk, grid.box.origin});
  }
}

template <class T, int N, class Functor, class Operand, std::size_t... Input>
GridFunctor<T, N, Functor, Input...> grid_functor(Functor const& functor, int written,
                                                  Operand const* inputs,
                                                  std::index_sequence<Input...> /*indices*/) {
  GridFunctor<T, N, Functor, Input...> made{functor, {}, written};
  for (std::size_t i = 0; i < sizeof...(Input); ++i) {
    made.first[i + 1] = made.first[i] + inputs[i].shape.components;
  }
  return made;
}

}  // namespace latkit::detail
