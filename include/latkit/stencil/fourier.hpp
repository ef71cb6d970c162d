// Fourier transforms along axes, real and complex, by FFTW, cuFFT or hipFFT.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <array>
#include <latkit/stencil/detail/fourier_core.hpp>
#include <latkit/stencil/detail/fourier_functor.hpp>
#include <latkit/stencil/fourier_options.hpp>
#include <latkit/stencil/stencil.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <vector>

namespace latkit {

/// Whether this program was built with the FFT library that `Exec` needs.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
inline constexpr bool has_fourier_library = detail::BatchedFft<double, Exec>::is_available;

/// The wave number of the mode at `index` of `modes`, on any transformed axis but the real one: 0,
/// 1, 2 and so on, and then the negative ones up to -1. Local, and usable in kernels; throws
/// nothing.
KOKKOS_INLINE_FUNCTION constexpr int wave_number(int index, int modes) {
  return 2 * index < modes ? index : index - modes;
}

/// A field or Window of `N` axes that holds complex numbers in the precision of `T`.
template <class F, class T, int N>
concept ModeOperand =
    StencilOperand<F> && F::axes == N && detail::parts_of<typename F::value_type> == 2 &&
    std::same_as<detail::RealPartOf<typename F::value_type>, detail::RealPartOf<T>>;

/// A field or Window of `N` axes that holds `T`, where either complex type stands for the other.
template <class F, class T, int N>
concept GridOperand =
    StencilOperand<F> && F::axes == N &&
    detail::parts_of<typename F::value_type> == detail::parts_of<T> &&
    std::same_as<detail::RealPartOf<typename F::value_type>, detail::RealPartOf<T>>;

/// Transforms along some axes, between values on a grid and their modes, for each component. The
/// forward transform has the factor exp(-2 pi i k x / n). There may be fewer modes than the grid
/// resolves: the others are dropped going forward, and are zero going backward.
///
/// For real values, the first of the axes is the real one, and has only the wave numbers from 0 up.
/// The others are in the order of `wave_number`.
///
/// Making a plan is collective and blocks. It throws on all ranks without the FFT library, or if
/// the axes or lattices do not fit. Transforms are local if `is_local()`, and otherwise collective.
/// They are queued on `exec`, and allocate only for more sites or components than before. They
/// throw if an operand has another lattice or one parity, or overlaps the output without being it.
/// Copies are shallow and share their buffers, so they serve one instance at a time.
/// @tparam T The type of a value on the grid.
/// @tparam N The number of axes.
/// @tparam Exec Where the transforms run.
template <StencilScalar T, int N, ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class FourierPlan {
 public:
  /// A plan between two lattices on the same ranks.
  /// @param exec The instance that uploads the tables.
  /// @param grid The lattice of the values.
  /// @param modes That of the modes. It has the same extents on the other axes.
  /// @param axes The axes that are transformed.
  /// @param options The scaling, and how the plan is made.
  FourierPlan(Exec const& exec, Lattice<N> const& grid, Lattice<N> const& modes,
              std::vector<int> const& axes, FourierOptions const& options = {})
      : grid_(grid),
        modes_(modes),
        core_(std::make_shared<Core const>(exec, grid, modes, axes, is_real, options)) {}

  /// A plan for all modes of `grid`, with `exec`, `axes` and `options` as for the constructor. A
  /// real axis of n points has n / 2 + 1.
  static FourierPlan complete(Exec const& exec, Lattice<N> const& grid,
                              std::vector<int> const& axes, FourierOptions const& options = {}) {
    auto const modes = detail::with_extents(grid, axes, [&](int axis) {
      return is_real && axis == axes[0] ? grid.extents()[axis] / 2 + 1 : grid.extents()[axis];
    });
    return {exec, grid, modes, axes, options};
  }

  /// A plan whose grid is fine enough for products of two fields on `modes`, by the 3/2 rule, with
  /// `exec`, `axes` and `options` as for the constructor. An axis of m modes gets 3 m / 2 points,
  /// or 3 m if it is the real one, rounded up to a product of 2, 3, 5 and 7.
  static FourierPlan dealiased(Exec const& exec, Lattice<N> const& modes,
                               std::vector<int> const& axes, FourierOptions const& options = {}) {
    auto const grid = detail::with_extents(modes, axes, [&](int axis) {
      std::int64_t const thrice = std::int64_t{3} * modes.extents()[axis];
      return detail::smooth_length(is_real && axis == axes[0] ? thrice : (thrice + 1) / 2);
    });
    return {exec, grid, modes, axes, options};
  }

  /// The lattice of the values. Local; throws nothing.
  Lattice<N> const& grid() const { return grid_; }
  /// The lattice of the modes. Local; throws nothing.
  Lattice<N> const& modes() const { return modes_; }

  /// Whether the ranks cut no transformed axis, and both lattices alike. A transform then sends
  /// nothing, and its output may be a block that spans the transformed axes, as in a Chain. Local;
  /// throws nothing.
  bool is_local() const { return core_->is_local(); }

  /// Sets `out` to the modes of the values `in`, on `exec`.
  template <ModeOperand<T, N> Out, GridOperand<T, N> In>
  void forward(Exec const& exec, Out const& out, In const& in) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::FourierPlan::forward");
    core_->transform(exec, output(out), operand(in), true);
  }

  /// Sets `out` to the values of the modes `in`, on `exec`.
  template <GridOperand<T, N> Out, ModeOperand<T, N> In>
  void backward(Exec const& exec, Out const& out, In const& in) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::FourierPlan::backward");
    core_->transform(exec, output(out), operand(in), false);
  }

  /// Transforms the inputs backward, calls a functor at each point of the grid, and transforms its
  /// results forward. This is faster than those three steps, since no field on the grid is stored.
  /// @param exec The execution space instance that runs the kernels.
  /// @param functor A device functor. It gets a `Site<T, N>` whose components it must all set, and
  ///   then a `Site<T const, N>` for each input.
  /// @param out The modes of the results.
  /// @param inputs Modes, with any numbers of components. They may lack axes; see `broadcast`.
  template <class Functor, ModeOperand<T, N> Out, ModeOperand<T, N>... Inputs>
    requires(sizeof...(Inputs) > 0)
  void pointwise(Exec const& exec, Functor const& functor, Out const& out,
                 Inputs const&... inputs) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::FourierPlan::pointwise");
    std::array<Operand, sizeof...(Inputs)> const read{operand(inputs)...};
    std::array<detail::FourierArray<Real>, sizeof...(Inputs)> arrays;
    auto const on_point = detail::grid_functor<T, N>(functor, out.components(), read.data(),
                                                     std::index_sequence_for<Inputs...>());
    core_->pointwise(exec, output(out), read, arrays, [&](detail::GridLines<Real> const& lines) {
      detail::apply_on_grid(exec, on_point, lines);
    });
  }

  /// @cond
  // The plan of the one-line calls.
  static FourierPlan cached(Exec const& exec, Lattice<N> const& grid, Lattice<N> const& modes,
                            std::vector<int> const& axes, FourierOptions const& options) {
    std::uint64_t const key =
        detail::digest(axes, is_real, options.scaling, options.measure, options.plan.transport,
                       options.plan.max_message_bytes);
    auto const core = grid.plan_cache().template get<std::shared_ptr<Core const>>(
        key, modes.identity(), [&] { return FourierPlan(exec, grid, modes, axes, options).core_; });
    return {grid, modes, core};
  }
  /// @endcond

 private:
  using Real = detail::RealPartOf<T>;
  using Core = detail::FourierCore<Real, Exec>;
  using Operand = detail::FourierOperand<Real>;
  static constexpr bool is_real = detail::parts_of<T> == 1;

  FourierPlan(Lattice<N> const& grid, Lattice<N> const& modes, std::shared_ptr<Core const> core)
      : grid_(grid), modes_(modes), core_(std::move(core)) {}

  template <class F>
  static Operand operand(F const& field) {
    static_assert(Reaches<Exec, typename F::memory_space>,
                  "latkit::FourierPlan: the execution space cannot reach a field");
    return Operand(window(field));
  }

  template <class F>
  static Operand output(F const& field) {
    static_assert(!std::is_const_v<typename F::value_type>,
                  "latkit::FourierPlan: the output must be writable");
    return operand(field);
  }

  Lattice<N> grid_;
  Lattice<N> modes_;
  std::shared_ptr<Core const> core_;
};

/// Transforms values to their modes, with a FourierPlan that the values' lattice keeps. Collective.
/// Throws as the plan does.
/// @param exec The instance on which it is queued.
/// @param modes The result. It may be `values` itself.
/// @param values Real or complex numbers.
/// @param axes The axes that are transformed.
/// @param options The scaling, and how the plan is made.
template <ExecutionSpace Exec, RegularField Modes, RegularField Values>
void fourier_forward(Exec const& exec, Modes const& modes, Values const& values,
                     std::vector<int> const& axes, FourierOptions const& options = {}) {
  using Plan = FourierPlan<std::remove_const_t<typename Values::value_type>, Values::axes, Exec>;
  Plan::cached(exec, values.lattice(), modes.lattice(), axes, options).forward(exec, modes, values);
}

/// Sets `values` from their `modes`, with `exec`, `axes` and `options` and the same plan as
/// `fourier_forward`. Collective. Throws as the plan does.
template <ExecutionSpace Exec, RegularField Values, RegularField Modes>
void fourier_backward(Exec const& exec, Values const& values, Modes const& modes,
                      std::vector<int> const& axes, FourierOptions const& options = {}) {
  using Plan = FourierPlan<typename Values::value_type, Values::axes, Exec>;
  Plan::cached(exec, values.lattice(), modes.lattice(), axes, options)
      .backward(exec, values, modes);
}

}  // namespace latkit
