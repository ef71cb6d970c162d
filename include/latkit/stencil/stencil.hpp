// Linear stencils: out(x) = sum over s of weight_s(x) * in(x + offset_s), for each component.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/stencil/detail/row_kernel.hpp>
#include <latkit/stencil/detail/tile_kernel.hpp>
#include <latkit/stencil/offsets.hpp>
#include <latkit/stencil/operands.hpp>
#include <latkit/stencil/window.hpp>
#include <memory>
#include <span>
#include <vector>

namespace latkit {

/// For `Stencil::apply`.
struct StencilOptions {
  Update update = Update::assign;
  Part part = Part::all;
  /// On a CPU, a tile of about this much output is swept along the axes that the stencil reaches
  /// along, before the next one starts. It changes no result.
  std::int64_t tile_bytes = 4096;
  LaunchShape launch = {};
};

namespace detail {

/// All of a Stencil that does not depend on its template arguments.
struct StencilData {
  int axes = 0;
  std::vector<WideCoord> offsets;
  WideCoord reach;
  /// Real and imaginary parts in turn, for complex weights.
  std::vector<double> constants;

  std::optional<WindowShape> coefficients;
  void const* coefficient_data = nullptr;
  std::size_t coefficient_precision = 0;
  bool host_reaches_coefficients = true;
  bool device_reaches_coefficients = true;
  std::shared_ptr<void const> owner;

  void check_count(std::size_t weights, std::size_t expected) const {
    if (offsets.empty()) fail_usage("Stencil: there are no offsets");
    if (weights != offsets.size() || (expected != std::dynamic_extent && weights != expected)) {
      fail_usage("Stencil: ", offsets.size(), " offsets, but ", weights, " coefficients",
                 expected != std::dynamic_extent ? concat(", in a stencil of ", expected) : "");
    }
  }

  void check(WindowShape const& out, WindowShape const& in, StencilOptions const& options,
             std::size_t precision, bool on_host) const {
    OperandCheck const operands{"Stencil", axes, out};
    operands.output();
    operands.covers("the input", in, reach);
    operands.apart("the input", in, out);
    if (in.components != out.components) {
      fail_usage("Stencil: the input has ", in.components, " components and the output ",
                 out.components);
    }
    for (std::size_t i = 0; i < offsets.size() && in.parity() != Parity::all; ++i) {
      int flip = 0;
      for (int axis = 0; axis < axes; ++axis) flip ^= offsets[i][axis] & in.checkerboard[axis];
      operands.parity(concat("the input at offset ", first_axes(offsets[i], axes)), in, flip);
    }
    if (options.tile_bytes < 1) fail_usage("Stencil: tile_bytes must be positive");
    if (!coefficients) return;
    operands.pointwise("the coefficient field", *coefficients);
    operands.apart("the coefficient field", *coefficients, out);
    if (coefficient_precision != precision) {
      fail_usage("Stencil: the coefficient field and the input differ in precision");
    }
    if (!(on_host ? host_reaches_coefficients : device_reaches_coefficients)) {
      fail_usage("Stencil: the execution space cannot reach the coefficient field");
    }
  }
};

/// The terms of the pass that starts at term `first`.
template <class Terms>
void fill_terms(Terms& terms, StencilData const& stencil, LinearAddressing const& at, int first) {
  using Real = typename Terms::Real;
  constexpr int parts = Terms::weight_parts;
  terms.run_time_count =
      std::min(int{Terms::capacity}, static_cast<int>(stencil.offsets.size()) - first);
  for (int i = 0; i < terms.count(); ++i) {
    terms.distances[i] = at.in.distance(stencil.offsets[first + i]) * Terms::value_parts;
  }
  if (stencil.coefficients) {
    terms.coefficient_stride = at.coefficients.component_stride * parts;
    terms.coefficients =
        static_cast<Real const*>(stencil.coefficient_data) + first * terms.coefficient_stride;
  } else {
    for (int i = 0; i < terms.count() * parts; ++i) {
      terms.constants[i] = static_cast<Real>(stencil.constants[first * parts + i]);
    }
  }
}

template <class Terms, ExecutionSpace Exec>
void apply_linear(Exec const& exec, StencilData const& stencil, Terms terms, WindowShape const& out,
                  WindowShape const& in, StencilOptions const& options) {
  constexpr bool on_host = HostExecutionSpace<Exec>;
  constexpr std::int64_t real_bytes = sizeof(typename Terms::Real);
  stencil.check(out, in, options, real_bytes, on_host);
  LinearAddressing const at{out.addressing, in.addressing,
                            stencil.coefficients ? stencil.coefficients->addressing : Addressing(),
                            out.components};
  WideBox const interior = without_ghost_readers(out.box, in, stencil.reach);
  for (WideBox const& box : PartBoxes(options.part, out.box, interior)) {
    for (int first = 0; first < std::ssize(stencil.offsets); first += Terms::capacity) {
      fill_terms(terms, stencil, at, first);
      terms.accumulate = first > 0 || options.update == Update::accumulate;
      auto const offsets = std::span(stencil.offsets).subspan(first, terms.count());
      if constexpr (CpuForms<Exec>) {
        if (auto const nest = RowNest::of(at, box, offsets,
                                          options.tile_bytes / (real_bytes * Terms::value_parts))) {
          int const shares = exec.concurrency();
          Kokkos::parallel_for("latkit::Stencil::rows", Range<Exec>(exec, 0, shares),
                               LinearRowKernel<Terms>{terms, *nest, shares});
          continue;
        }
      } else if (auto const tiles = StencilTiles::of(terms, at, box, offsets, options.launch)) {
        launch_teams("latkit::Stencil::tiles", exec, {tiles->teams, tiles->threads},
                     LinearTileKernel<Terms>(terms, at, *tiles));
        continue;
      }
      LinearSiteKernel<Terms> kernel{terms, at, {box, out, CpuForms<Exec>}, {}};
      std::copy(offsets.begin(), offsets.end(), kernel.offsets);
      for_each_item("latkit::Stencil::sites", exec, kernel.walk.size(), kernel, options.launch);
    }
  }
}

}  // namespace detail

/// float or double, or a Kokkos::complex or std::complex of them.
template <class T>
concept StencilScalar =
    std::same_as<detail::RealPartOf<T>, float> || std::same_as<detail::RealPartOf<T>, double>;

/// `Weight` is the type of the coefficients. With offsets in a std::array, `Points` is their number
/// and the kernel is compiled for it. Copies are shallow. Construction is local, and throws unless
/// there is one coefficient for each offset.
template <StencilScalar Weight, int N, std::size_t Points = std::dynamic_extent>
class Stencil {
 public:
  /// A std::array, std::vector or braced list of offsets.
  struct Offsets {
    std::vector<Coord<N>> list;

    Offsets(std::initializer_list<Coord<N>> offsets) : list(offsets) {}
    Offsets(std::vector<Coord<N>> offsets) : list(std::move(offsets)) {}
    template <std::size_t Count>
    Offsets(std::array<Coord<N>, Count> const& offsets) : list(offsets.begin(), offsets.end()) {}
  };

  /// Constant coefficients. They are rounded to the precision of the fields.
  Stencil(Offsets const& offsets, std::vector<Weight> const& weights) {
    auto const data = start(offsets, weights.size());
    for (Weight const& weight : weights) {
      data->constants.push_back(detail::widen(weight).real());
      if (detail::is_complex<Weight>) data->constants.push_back(detail::widen(weight).imag());
    }
  }

  /// Coefficient s is component s of a field, at the output's site. The stencil keeps a field
  /// alive, though not a Window, and sees later changes to its values.
  template <StencilOperand F>
    requires(F::axes == N)
  Stencil(Offsets const& offsets, F const& coefficients) {
    adopt(offsets, window(coefficients), std::make_shared<F const>(coefficients));
  }

  /// The same with a field that has only the axes `axes`, as from `sub_lattice(axes)`.
  template <StencilOperand F>
  Stencil(Offsets const& offsets, F const& coefficients, Coord<F::axes> const& axes) {
    adopt(offsets, broadcast<N>(coefficients, axes), std::make_shared<F const>(coefficients));
  }

  /// The ghosts that the input needs.
  Coord<N> reach() const { return detail::resized<N>(data_->reach); }
  bool needs_corners() const { return latkit::needs_corners(data_->offsets); }

  /// Reads the ghosts of `in` as they are. Local; queued on `exec`; allocates and uploads nothing.
  /// Throws, alike on all ranks, if the stencil is wider than the ghosts, if `out` aliases what is
  /// read, or if lattices, parities or components do not fit.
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
    detail::LinearTerms<Real, detail::parts_of<T>, detail::parts_of<Weight>, count> terms{};
    terms.out = reinterpret_cast<Real*>(to.data());
    terms.in = reinterpret_cast<Real const*>(from.data());
    detail::apply_linear(exec, *data_, terms, to.shape(), from.shape(), options);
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

}  // namespace latkit
