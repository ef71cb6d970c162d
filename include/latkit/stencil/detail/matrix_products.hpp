// Applying matrices along an axis: fetching what other ranks own, multiplying, and summing.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/stencil/detail/line_exchange.hpp>
#include <latkit/stencil/detail/panel_sweep.hpp>
#include <latkit/stencil/detail/panel_tiles.hpp>
#include <latkit/stencil/detail/thread_buffers.hpp>
#include <map>
#include <vector>

namespace latkit::detail {

/// Stores the totals of all ranks. An item is an element of them.
template <class T>
struct StoreTotalsKernel {
  using Bounds = LightBounds;

  T* out;
  T const* totals;
  BoxRows rows;
  Divisor<std::int64_t> components;
  std::int64_t component_stride;
  bool accumulate;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t site = item;
    int const component = components.split(site);
    std::int64_t const first = rows.is_identity() ? site * components.value() : rows(site);
    update_number(out[first + component * component_stride], load_number(totals[item]), accumulate);
  }
};

/// Each rank keeps its own rows of the matrices, and fetches the input that their columns need.
template <class Entry, ExecutionSpace Exec>
class MatrixProducts {
 public:
  /// Collective; blocks.
  MatrixProducts(Exec const& exec, MatrixGeometry const& geometry,
                 WideArray<Entry const> const& entries)
      : geometry_(geometry),
        exchange_(geometry.lattice, geometry.axis),
        matrices_(
            packed_shape(collapsed(geometry.sites.owned, geometry.varies), geometry.varies, 1)),
        layout_(geometry, CpuForms<Exec> ? cpu_panel_rows<Real> : gpu_panel_rows) {
    geometry.lattice.comm.throw_if_any(error_of([&] { pack(exec, entries); }));
  }

  template <class T>
  void apply(Exec const& exec, WideArray<T> const& out, WideArray<T const> const& in,
             MatrixOptions const& options) {
    WideBox const box = checked_box(out.shape, in.shape);
    WideCoord const summed = summed_across_ranks(out.shape, in.shape);
    bool const accumulate = options.update == Update::accumulate;
    if (summed == WideCoord{}) return multiply(exec, out, in, box, accumulate, options.launch);

    // Each rank's share goes to pinned host memory, where MPI adds it up.
    geometry_.lattice.comm.check_call("AxisMatrices::apply_onto", [&] {
      return concat(to_string(out.shape.addressing.has), ", ", out.shape.components, " components");
    });
    Communicator const& group = summing_ranks(summed);
    std::int64_t const count = out.shape.box.volume() * out.shape.components;
    reserve(totals_, "latkit::AxisMatrices::totals", count * parts_of<T>);
    WideArray<T> const totals{
        reinterpret_cast<T*>(totals_.data()),
        packed_shape(out.shape.box, out.shape.addressing.has, out.shape.components)};
    multiply(exec, totals, in, box, false, options.launch);
    exec.fence("latkit::AxisMatrices: MPI reads the totals");
    wide_totals_.assign(totals_.data(), totals_.data() + count * parts_of<T>);
    group.all_reduce(std::span(wide_totals_), MPI_SUM);
    std::transform(wide_totals_.begin(), wide_totals_.end(), totals_.data(),
                   [](double total) { return static_cast<Real>(total); });
    Addressing const& at = out.shape.addressing;
    for_each_item("latkit::AxisMatrices::store", exec, count,
                  StoreTotalsKernel<T>{out.data + at.position(out.shape.box.origin), totals.data,
                                       BoxRows(out.shape.box, out.shape),
                                       Divisor<std::int64_t>(out.shape.components),
                                       at.component_stride, accumulate});
    exec.fence("latkit::AxisMatrices: the next call may replace the totals");
  }

 private:
  using Real = RealPartOf<Entry>;

  /// The sites of `array` at the columns that this rank's rows reach, along the lines through
  /// `box`.
  template <class T>
  WideArray<T const> fetch_columns(Exec const& exec, WideArray<T const> const& array,
                                   WideBox const& box, bool skips_own) {
    WideCoord const& has = array.shape.addressing.has;
    WideBox const held = collapsed(box, has);
    int const end = layout_.columns.end - (skips_own ? layout_.end_row - layout_.first_row : 0);
    WideBox const wanted = with_range(held, geometry_.axis, layout_.columns.first, end);
    LineTraffic const traffic{.held = held, .wanted = wanted, .skips_own = skips_own};
    return exchange_.fetch(exec, traffic, array, has).read_only();
  }

  [[gnu::cold]] void pack(Exec const& exec, WideArray<Entry const> entries) {
    if (geometry_.form.adjoint && exchange_.is_cut() && entries.shape.owned.volume() > 0) {
      entries = fetch_columns(exec, entries, entries.shape.owned, false);
    }
    std::int64_t const columns =
        checked_product({matrices_.owned.volume(), layout_.panels, layout_.depth})
            .value_or(max_size);
    panels_ = allocate<decltype(panels_)>("latkit::AxisMatrices::panels", columns,
                                          layout_.panel_rows * parts_of<Entry>);
    for_each_item("latkit::AxisMatrices::pack", exec, columns,
                  PanelPackKernel<Entry>{reinterpret_cast<Entry*>(panels_.data()), layout_,
                                         EntryReader<Entry>(geometry_, entries, matrices_.owned)});
    exec.fence("latkit::AxisMatrices: the caller may change the entries");
    exchange_.clear();
  }

  /// The sites that a call visits. It has a single one along the axes that nothing has.
  WideBox checked_box(WindowShape const& out, WindowShape const& in) const {
    if (out.addressing.has[geometry_.axis] == 0) {
      fail_usage("AxisMatrices: the output lacks the matrices' axis, ", geometry_.axis);
    }
    WideBox box = out.box;
    for (int axis = 0; axis < max_axes; ++axis) {
      if (out.addressing.has[axis] != 0) continue;
      WideBox const& summed = in.addressing.has[axis] != 0 ? in.box : matrices_.owned;
      box.origin[axis] = summed.origin[axis];
      box.extents[axis] = summed.extents[axis];
    }
    geometry_.check_operands(out, in, box);
    OperandCheck{geometry_.caller, geometry_.lattice.axes, out}.apart("the input", in, out);
    if (exchange_.is_cut()) geometry_.require_whole_rows(box);
    return box;
  }

  /// 1 along the axes that are summed over and cut.
  WideCoord summed_across_ranks(WindowShape const& out, WindowShape const& in) const {
    WideCoord summed;
    for (int axis = 0; axis < max_axes; ++axis) {
      summed[axis] = out.addressing.has[axis] == 0 &&
                     (in.addressing.has[axis] != 0 || geometry_.varies[axis] != 0) &&
                     geometry_.lattice.decomposition.rank_grid()[axis] > 1;
    }
    return summed;
  }

  /// The ranks that differ only along those axes. Collective the first time.
  Communicator const& summing_ranks(WideCoord const& summed) {
    std::int64_t const key = linear_index(summed, WideCoord::filled(2));
    if (!groups_.contains(key)) {
      auto const& [comm, boxes] = std::tie(geometry_.lattice.comm, geometry_.lattice.decomposition);
      WideCoord const first = boxes.position(comm.rank()) * (ones<max_axes> - summed);
      groups_.emplace(key, comm.split(boxes.rank_at(first), comm.rank()));
    }
    return groups_.at(key);
  }

  template <class T>
  void multiply(Exec const& exec, WideArray<T> const& out, WideArray<T const> const& in,
                WideBox const& box, bool accumulate, [[maybe_unused]] LaunchShape const& launch) {
    if (out.shape.box.volume() == 0) return;
    int const axis = geometry_.axis;
    bool const fetches =
        exchange_.is_cut() && in.shape.addressing.has[axis] != 0 && box.volume() > 0;
    WideArray<T const> const beyond = fetches ? fetch_columns(exec, in, box, true) : in;
    int const shift_below = fetches ? 0 : geometry_.size;
    int const shift_above = layout_.first_row - layout_.end_row;
    PanelProduct const product{MatrixLines(axis, box, out.shape, in.shape.addressing,
                                           matrices_.addressing, beyond.shape.addressing, true),
                               layout_, box.origin[axis], box.origin[axis] + box.extents[axis],
                               accumulate};
    if constexpr (CpuForms<Exec>) {
      using Sweep = PanelSweep<Real, parts_of<T>, parts_of<Entry>>;
      PanelInput<Real> const input{reinterpret_cast<Real const*>(in.data),
                                   reinterpret_cast<Real const*>(beyond.data), shift_below,
                                   shift_above};
      buffers_.run("latkit::AxisMatrices::panels", exec, Sweep::buffer_size(layout_),
                   Sweep(reinterpret_cast<Real*>(out.data), input, panels_.data(), product));
    } else {
      multiply_tiles(exec, out.data, PanelInput<T>{in.data, beyond.data, shift_below, shift_above},
                     reinterpret_cast<Entry const*>(panels_.data()), product, launch);
    }
  }

  MatrixGeometry geometry_;
  LineExchange<Exec> exchange_;
  /// Numbers this rank's matrices.
  WindowShape matrices_;
  PanelLayout layout_;
  Kokkos::View<Real**, Kokkos::LayoutRight, typename Exec::memory_space> panels_;
  ThreadBuffers<Real> buffers_;
  std::map<std::int64_t, Communicator> groups_;
  Kokkos::View<Real*, PinnedSpace> totals_;
  std::vector<double> wide_totals_;
};

}  // namespace latkit::detail
