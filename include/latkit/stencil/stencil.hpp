// Linear stencils: out(x) = sum over s of weight_s(x) * in(x + offset_s), for each component.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/stencil/detail/linear_stencil.hpp>
#include <latkit/stencil/offsets.hpp>
#include <latkit/stencil/options.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <span>
#include <vector>

namespace latkit {

/// float or double, or a Kokkos::complex or std::complex of them.
template <class T>
concept StencilScalar =
    std::same_as<detail::RealPartOf<T>, float> || std::same_as<detail::RealPartOf<T>, double>;

/// A linear stencil: out(x) is the sum over s of weight_s(x) in(x + offset_s), for each component.
/// Copies are shallow. Construction is local, and throws unless there are offsets and one
/// coefficient for each.
/// @tparam Weight The type of the coefficients.
/// @tparam N The number of axes.
/// @tparam Points The number of offsets, if the kernel is to be compiled for it. It is deduced from
///   offsets in a std::array.
template <StencilScalar Weight, int N, std::size_t Points = std::dynamic_extent>
class Stencil {
 public:
  /// A std::array, std::vector or braced list of offsets.
  struct Offsets {
    /// The offsets, in the order of their coefficients.
    std::vector<Coord<N>> list;

    ///@{
    /// Copies `offsets`.
    Offsets(std::initializer_list<Coord<N>> offsets) : list(offsets) {}
    Offsets(std::vector<Coord<N>> offsets) : list(std::move(offsets)) {}
    template <std::size_t Count>
    Offsets(std::array<Coord<N>, Count> const& offsets) : list(offsets.begin(), offsets.end()) {}
    ///@}
  };

  /// A stencil with constant `weights`, one for each of the `offsets`. They are rounded to the
  /// precision of the fields.
  Stencil(Offsets const& offsets, std::vector<Weight> const& weights) {
    auto const data = start(offsets, weights.size());
    for (Weight const& weight : weights) {
      data->constants.push_back(detail::widen(weight).real());
      if (detail::is_complex<Weight>) data->constants.push_back(detail::widen(weight).imag());
    }
  }

  /// A stencil whose coefficients vary from site to site.
  /// @param offsets The points that are read, relative to the one that is written.
  /// @param coefficients Its component s, at the output's site, is the weight of offset s. The
  ///   stencil keeps a field alive, though not a Window, and sees later changes to its values.
  template <StencilOperand F>
    requires(F::axes == N)
  Stencil(Offsets const& offsets, F const& coefficients) {
    adopt(offsets, window(coefficients), std::make_shared<F const>(coefficients));
  }

  /// A stencil of these `offsets` whose `coefficients` vary only along `axes`: they are a field on
  /// `sub_lattice(axes)`.
  template <StencilOperand F>
  Stencil(Offsets const& offsets, F const& coefficients, Coord<F::axes> const& axes) {
    adopt(offsets, broadcast<N>(coefficients, axes), std::make_shared<F const>(coefficients));
  }

  /// The ghost widths that the input needs.
  Coord<N> reach() const { return detail::resized<N>(data_->reach); }
  /// Whether an offset moves along several axes, so that the input's halo needs its corners.
  bool needs_corners() const { return latkit::needs_corners(data_->offsets); }

  /// Applies the stencil. Local; queued on `exec`; allocates and uploads nothing. Throws, alike on
  /// all ranks, if the stencil is wider than the ghosts, if `out` aliases what is read, or if
  /// lattices, parities or components do not fit.
  /// @param exec The execution space instance that runs the kernels.
  /// @param out The result. Of a Window, only the sites in its `box()` are written.
  /// @param in The input, of the same element type. Its ghosts are read as they are, so fill them
  ///   first.
  /// @param options Which sites are computed, whether the result is added to `out`, and the tiles.
  template <ExecutionSpace Exec, StencilOperand Out, StencilOperand In>
    requires(Out::axes == N && In::axes == N)
  void apply(Exec const& exec, Out const& out, In const& in,
             StencilOptions const& options = {}) const {
    using T = typename Out::value_type;
    using Real = detail::RealPartOf<T>;
    static_assert(
        StencilScalar<T> && std::is_same_v<T, std::remove_const_t<typename In::value_type>>,
        "latkit::Stencil: the output must be writable, and both fields of one real or "
        "complex type");
    static_assert(detail::parts_of<Weight> <= detail::parts_of<T>,
                  "latkit::Stencil: complex coefficients need complex fields");
    static_assert(
        Reaches<Exec, typename Out::memory_space> && Reaches<Exec, typename In::memory_space>,
        "latkit::Stencil: the execution space cannot reach a field");
    Kokkos::Profiling::ScopedRegion const region("latkit::Stencil::apply");
    auto const to = window(out);
    auto const from = window(in);
    constexpr int count = Points <= detail::terms_per_pass ? static_cast<int>(Points) : 0;
    // A GPU's kernels are compiled for the number of terms, but only one loop of a CPU's.
    using Terms = detail::LinearTerms<Real, detail::parts_of<T>, detail::parts_of<Weight>,
                                      detail::CpuForms<Exec> ? 0 : count>;
    detail::SweepFunction<Terms> counted = nullptr;
    if constexpr (detail::CpuForms<Exec>) counted = detail::counted_sweep<Terms, count>;
    Terms terms{};
    terms.out = reinterpret_cast<Real*>(to.data());
    terms.in = reinterpret_cast<Real const*>(from.data());
    detail::apply_linear(exec, *data_, terms, to.shape(), from.shape(), options, counted);
  }

 private:
  std::shared_ptr<detail::StencilData> start(Offsets const& offsets, std::size_t weights) {
    auto data = std::make_shared<detail::StencilData>();
    data->axes = N;
    for (auto const& offset : offsets.list) {
      data->offsets.push_back(detail::resized<max_axes>(offset));
    }
    data->check_count(weights, Points);
    data->reach = detail::resized<max_axes>(reach_of(offsets.list));
    data_ = data;
    return data;
  }

  template <class T, class Memory>
  void adopt(Offsets const& offsets, Window<T, N, Memory> const& field,
             std::shared_ptr<void const> owner) {
    static_assert(std::is_same_v<std::remove_const_t<T>, Weight>,
                  "latkit::Stencil: the coefficient field is not of the stencil's Weight type");
    auto const data = start(offsets, field.components());
    data->coefficients = field.shape();
    data->coefficient_data = field.data();
    data->coefficient_precision = sizeof(detail::RealPartOf<Weight>);
    data->host_reaches_coefficients = Reaches<Kokkos::DefaultHostExecutionSpace, Memory>;
    data->device_reaches_coefficients = Reaches<Kokkos::DefaultExecutionSpace, Memory>;
    data->owner = std::move(owner);
  }

  std::shared_ptr<detail::StencilData const> data_;
};

///@{
/// Deduces the weights' type and the axes from the arguments, and the number of offsets from a
/// std::array of them.
template <class Weight, int N, std::size_t Points>
Stencil(std::array<Coord<N>, Points>, std::vector<Weight>) -> Stencil<Weight, N, Points>;
template <class Weight, int N, std::size_t Points>
Stencil(std::array<Coord<N>, Points>, std::initializer_list<Weight>) -> Stencil<Weight, N, Points>;
template <class Weight, int N>
Stencil(std::vector<Coord<N>>, std::vector<Weight>) -> Stencil<Weight, N>;
template <class Weight, int N>
Stencil(std::vector<Coord<N>>, std::initializer_list<Weight>) -> Stencil<Weight, N>;
template <StencilOperand F, int N, std::size_t Points>
Stencil(std::array<Coord<N>, Points>, F, Coord<F::axes> = {})
    -> Stencil<std::remove_const_t<typename F::value_type>, N, Points>;
template <StencilOperand F, int N>
Stencil(std::vector<Coord<N>>, F, Coord<F::axes> = {})
    -> Stencil<std::remove_const_t<typename F::value_type>, N>;
///@}

}  // namespace latkit
