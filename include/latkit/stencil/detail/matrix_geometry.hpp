// What products and solves along an axis share: the matrices' shape, their entries as the caller
// gives them, and the checks of operands. All of it has six axes, so that it compiles only once.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/stencil/detail/axis_group.hpp>
#include <latkit/stencil/detail/operands.hpp>
#include <latkit/stencil/detail/split_number.hpp>
#include <latkit/stencil/matrix_form.hpp>
#include <latkit/stencil/window.hpp>
#include <string_view>
#include <type_traits>

namespace latkit::detail {

/// A Window of any number of axes.
template <class T>
struct WideArray {
  T* data;
  WindowShape shape;

  WideArray<T const> read_only() const { return {data, shape}; }
};

/// The shape of an array that has just the sites of `box`, one after another. It is constant along
/// the axes where `has` is 0.
inline WindowShape packed_shape(WideBox const& box, WideCoord const& has, int components) {
  WindowShape shape;
  shape.box = shape.owned = box;
  shape.components = components;
  shape.addressing.has = has;
  std::int64_t strides[max_axes] = {};
  std::int64_t stride = components;
  for (int axis = 0; axis < max_axes; ++axis) {
    strides[axis] = has[axis] * stride;
    stride *= box.extents[axis];
  }
  shape.set_strides(strides, 1);
  return shape;
}

/// `box`, with the single point 0 along the axes where `has` is 0.
inline WideBox collapsed(WideBox const& box, WideCoord const& has) {
  return {box.origin * has, box.extents * has + ones<max_axes> - has};
}

/// `box`, but from `first` up to `end` along `axis`.
inline WideBox with_range(WideBox box, int axis, int first, int end) {
  box.origin[axis] = first;
  box.extents[axis] = end - first;
  return box;
}

template <StencilOperand F>
WideArray<typename F::value_type const> read_array(F const& field) {
  auto const own = window(field);
  return {own.data(), own.shape()};
}

/// Axis i of `field` becomes axis `axes[i]` of `N`.
template <int N, StencilOperand F>
WideArray<typename F::value_type> spread_array(F const& field, Coord<F::axes> const& axes) {
  check_distinct_axes(axes, N);
  auto const own = window(field);
  return {own.data(), spread_axes(own.shape(), resized<max_axes>(axes), F::axes)};
}

/// Collective.
template <ExecutionSpace Exec, int N, StencilOperand F>
WideArray<typename F::value_type const> entries_on(Lattice<N> const& lattice, F const& entries,
                                                   Coord<F::axes> const& axes) {
  static_assert(Reaches<Exec, typename F::memory_space>,
                "latkit: the execution space cannot reach the matrices' entries");
  lattice.comm().require_same(digest(axes), "the axes of the matrices' entries");
  return spread_array<N>(entries, axes).read_only();
}

template <ExecutionSpace Exec, class Entry, class Out, class In>
constexpr void require_matrix_operands() {
  using T = typename Out::value_type;
  static_assert(std::is_same_v<T, std::remove_const_t<typename In::value_type>>,
                "latkit: the output of matrices must be writable, and of the input's type");
  static_assert(std::is_same_v<RealPartOf<T>, RealPartOf<Entry>>,
                "latkit: fields must be real or complex, in the precision of the matrices");
  static_assert(parts_of<Entry> <= parts_of<T>, "latkit: complex matrices need complex fields");
  static_assert(
      Reaches<Exec, typename Out::memory_space> && Reaches<Exec, typename In::memory_space>,
      "latkit: the matrices' execution space cannot reach a field");
}

/// The coordinates along the axis that an array holds. Those outside it are a period away.
struct HeldRange {
  int first = 0;
  int end = 0;
  int period = 0;

  KOKKOS_FORCEINLINE_FUNCTION int wrapped(int at) const {
    if (at < first) return at + period;
    return at < end ? at : at - period;
  }
};

/// The matrices that are applied or inverted, and so after taking any adjoint.
struct MatrixGeometry {
  std::string_view caller;
  WideLattice lattice;
  WindowShape sites;
  int axis;
  MatrixForm form;
  /// 1 along the other axes that the entries have.
  WideCoord varies;
  int size = 0;
  /// A dense matrix has all bands.
  Bands bands;

  /// Collective.
  template <int N>
  MatrixGeometry(std::string_view name, Lattice<N> const& on, int along, WindowShape const& entries,
                 MatrixForm const& given)
      : caller(name),
        lattice(on),
        sites(shape_on(on, 1, {})),
        axis(along),
        form(given),
        varies(entries.addressing.has) {
    settle(entries);
  }

  int first_row() const { return sites.owned.origin[axis]; }
  int end_row() const { return first_row() + sites.owned.extents[axis]; }

  /// The columns in which this rank's rows have entries. Cyclic ones run on past the ends.
  HeldRange columns() const {
    HeldRange const range{first_row() - bands.lower, end_row() + bands.upper, size};
    if (bands.cyclic) return range;
    return {std::max(range.first, 0), std::min(range.end, size), size};
  }

  HeldRange held_by(WindowShape const& array) const {
    int const first = array.owned.origin[axis];
    return {first, first + array.owned.extents[axis], size};
  }

  /// Throws unless `array` is on this lattice, and holds `box`.
  void check_operand(std::string_view name, WindowShape const& array, WideBox const& box) const {
    if (array.parity() != Parity::all) {
      fail_usage(caller, ": ", name, " must hold all sites, not the ", to_string(array.parity()),
                 " ones");
    }
    WindowShape visited = sites;
    visited.box = box;
    OperandCheck{caller, lattice.axes, visited}.covers(name, array, {});
  }

  /// The same for both operands of a call that visits `box`.
  void check_operands(WindowShape const& out, WindowShape const& in, WideBox const& box) const {
    check_operand("the output", out, box);
    check_operand("the input", in, with_range(box, axis, first_row(), end_row()));
    WindowShape matrices = sites;
    matrices.addressing.has = varies;
    matrices.addressing.has[axis] = 1;
    check_operand("the field of entries", matrices, box);
    if (in.components != out.components) {
      fail_usage(caller, ": the input has ", in.components, " components and the output ",
                 out.components);
    }
  }

  void require_whole_rows(WideBox const& box) const {
    if (box.volume() == 0 || box.extents[axis] == sites.owned.extents[axis]) return;
    fail_usage(caller, ": the output has only a part of this rank's sites along axis ", axis,
               "; in a chain, make it an inner axis");
  }

 private:
  [[gnu::cold]] void settle(WindowShape const& entries) {
    Bands const given = form.bands.value_or(Bands{-1, -1});
    lattice.comm.require_same(digest(axis, given.lower, given.upper, given.cyclic, form.adjoint),
                              "the axis or the form of the matrices");
    lattice.comm.collectively([&] { check_entries(entries); });
    varies[axis] = 0;
    size = lattice.extents[axis];
    bands = form.bands.value_or(Bands{size, size});
    bands.lower = std::min(bands.lower, size - 1);
    bands.upper = std::min(bands.upper, size - 1);
    if (form.adjoint) std::swap(bands.lower, bands.upper);
  }

  [[gnu::cold]] void check_entries(WindowShape const& entries) const {
    if (axis < 0 || axis >= lattice.axes) {
      fail_usage(caller, ": a lattice of ", lattice.axes, " axes has no axis ", axis);
    }
    if (entries.addressing.has[axis] == 0) {
      fail_usage(caller, ": the entries lack axis ", axis, ", which numbers the rows");
    }
    check_operand("the field of entries", entries, collapsed(sites.owned, entries.addressing.has));
    std::int64_t wanted = lattice.extents[axis];
    if (form.bands) {
      auto const [lower, upper, cyclic] = *form.bands;
      if (lower < 0 || upper < 0) fail_usage(caller, ": a number of bands is negative");
      wanted = std::int64_t{lower} + upper + 1;
      if (cyclic && wanted > lattice.extents[axis]) {
        fail_usage(caller, ": ", wanted, " cyclic bands overlap on an axis of ",
                   lattice.extents[axis], " sites; use dense matrices");
      }
    }
    if (entries.components != wanted) {
      fail_usage(caller, ": the entries need ", wanted, " components, one for each ",
                 form.bands ? "band" : "column", ", but have ", entries.components);
    }
  }
};

/// Reads the caller's entries by the number of a matrix, its row and its column.
template <class Entry>
class EntryReader {
 public:
  /// The matrices are numbered as the points of `matrices`.
  EntryReader(MatrixGeometry const& geometry, WideArray<Entry const> const& entries,
              WideBox const& matrices)
      : data_(entries.data),
        first_(entries.shape.addressing.position(matrices.origin)),
        row_stride_(entries.shape.addressing.strides[geometry.axis]),
        component_stride_(entries.shape.addressing.component_stride),
        rows_(geometry.held_by(entries.shape)),
        components_(entries.shape.components),
        diagonal_(geometry.form.bands ? geometry.form.bands->lower : -1),
        adjoint_(geometry.form.adjoint) {
    for (int axis = 0; axis < max_axes; ++axis) {
      matrices_.add(matrices.extents[axis], {.in = entries.shape.addressing.strides[axis]});
    }
  }

  /// Where the matrix with this number starts.
  KOKKOS_FUNCTION std::int64_t start(std::int64_t matrix) const {
    return first_ + matrices_[matrix].in;
  }

  /// Zero outside the bands. The columns of cyclic ones run on past the ends.
  KOKKOS_FUNCTION NumberOf<Entry> operator()(std::int64_t start, int row, int column) const {
    if (adjoint_) Kokkos::kokkos_swap(row, column);
    int const component = diagonal_ < 0 ? column : column - row + diagonal_;
    if (component < 0 || component >= components_) return NumberOf<Entry>{};
    NumberOf<Entry> entry = load_number(
        data_[start + rows_.wrapped(row) * row_stride_ + component * component_stride_]);
    if constexpr (is_complex<Entry>) {
      if (adjoint_) entry.part[1] = -entry.part[1];
    }
    return entry;
  }

 private:
  Entry const* data_;
  std::int64_t first_;
  std::int64_t row_stride_;
  std::int64_t component_stride_;
  AxisGroup matrices_;
  HeldRange rows_;
  int components_;
  /// The component that holds the main diagonal, or -1 for dense matrices.
  int diagonal_;
  bool adjoint_;
};

/// The lines of sites that one call works on, sorted by what their other axes mean to it.
struct MatrixLines {
  /// Each step leads to another matrix and another line of the output.
  AxisGroup matrices;
  /// Lines that share a matrix.
  AxisGroup columns;
  /// Lines of the input whose products are summed.
  AxisGroup terms;
  /// Lines of the output that get the same result.
  AxisGroup copies;
  /// Of the first line, at coordinate 0 of the axis.
  MatrixOffsets first;
  /// From a site of a line to the next.
  MatrixOffsets step;

  /// The lines through `box`. `numbers` has one element for each matrix, and `beyond` the axes of
  /// `in`. Only with `finds_copies` are there any copies.
  MatrixLines(int axis, WideBox const& box, WindowShape const& output, Addressing const& in,
              Addressing const& numbers, Addressing const& beyond, bool finds_copies) {
    Addressing const& out = output.addressing;
    auto const step_along = [&](int along) {
      return MatrixOffsets{out.strides[along], in.strides[along], numbers.strides[along],
                           beyond.strides[along]};
    };
    WideCoord const corner = with_range(box, axis, 0, 1).origin;
    first = {out.position(corner), in.position(corner), numbers.position(corner),
             beyond.position(corner)};
    step = step_along(axis);
    MatrixOffsets const component_step{out.component_stride, in.component_stride, 0,
                                       beyond.component_stride};
    // Neighbouring columns should share cache lines.
    bool const components_first = in.component_stride == 1;
    if (components_first) columns.add(output.components, component_step);
    for (int other = 0; other < max_axes; ++other) {
      if (other == axis) continue;
      AxisGroup* group = &columns;
      if (out.has[other] == 0) {
        group = &terms;
      } else if (numbers.has[other] != 0) {
        group = &matrices;
      } else if (in.has[other] == 0 && finds_copies) {
        group = &copies;
      }
      group->add(box.extents[other], step_along(other));
    }
    if (!components_first) columns.add(output.components, component_step);
  }
};

}  // namespace latkit::detail
