// Solving along an axis: sharing out whole lines among the ranks, factorising, and launching
// solves.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <latkit/stencil/detail/band_solves.hpp>
#include <latkit/stencil/detail/line_exchange.hpp>
#include <latkit/stencil/detail/thread_buffers.hpp>
#include <limits>
#include <string>

namespace latkit::detail {

/// Ranks that cut the matrices' axis cut another one instead while they solve, so that each has
/// whole lines.
struct LineShare {
  /// That other axis.
  int axis = -1;
  /// The lines of this rank.
  WideBox box;

  LineShare(MatrixGeometry const& geometry, int rank, int ranks) {
    WideBox const& own = geometry.sites.owned;
    // Best is an axis with lines for all ranks, along which the factors are shared out too.
    auto const merit = [&](int other) {
      return std::tuple(std::min(own.extents[other], ranks), geometry.varies[other],
                        own.extents[other]);
    };
    for (int other = 0; other < max_axes; ++other) {
      if (other != geometry.axis && (axis < 0 || merit(other) >= merit(axis))) axis = other;
    }
    auto const start = [&](int part) {
      return own.origin[axis] + static_cast<int>(share_start(own.extents[axis], part, ranks));
    };
    box = with_range(own, axis, start(rank), start(rank + 1));
    box = with_range(box, geometry.axis, 0, geometry.size);
  }
};

template <class Entry, ExecutionSpace Exec>
class MatrixSystems {
 public:
  /// Collective; blocks.
  MatrixSystems(Exec const& exec, MatrixGeometry const& geometry,
                WideArray<Entry const> const& entries)
      : geometry_(geometry),
        exchange_(geometry.lattice, geometry.axis),
        share_(geometry, exchange_.rank(), exchange_.ranks()),
        systems_(packed_shape(collapsed(share_.box, geometry.varies), geometry.varies, 1)),
        layout_{BandOrder(geometry)} {
    geometry.lattice.comm.throw_if_any(error_of([&] { factorise(exec, entries); }));
  }

  template <class T>
  void solve(Exec const& exec, WideArray<T> const& x, WideArray<T const> const& b,
             LaunchShape const& launch) {
    check(x.shape, b.shape);
    WideBox const& box = x.shape.box;
    if (box.volume() == 0) return;
    if (!exchange_.is_cut()) return solve_lines(exec, x, b, box, launch);
    WideBox const own = intersect(with_range(box, geometry_.axis, 0, geometry_.size), share_.box);
    LineTraffic const traffic{box, own, box.origin[share_.axis]};
    WideArray<T> const lines = exchange_.fetch(exec, traffic, b, ones<max_axes>);
    if (own.volume() > 0) solve_lines(exec, lines, lines.read_only(), own, launch);
    exchange_.put_back(exec, traffic, x, lines);
  }

 private:
  using Real = RealPartOf<Entry>;
  using Memory = typename Exec::memory_space;
  using Factors = BandFactors<Real, parts_of<Entry>>;
  template <class T>
  using Table = Kokkos::View<T**, Kokkos::LayoutRight, Memory>;

  /// Whether a GPU gives each line a team: the bands occupy one, and the line fits its scratch.
  bool suits_teams() const {
    constexpr int fewest_bands = 8;
    constexpr int longest_line = 1536;
    BandOrder const& order = layout_.order;
    return order.lower + order.upper >= fewest_bands && order.size <= longest_line;
  }

  /// The systems that a kernel's neighbouring lanes solve together.
  int interleave(std::int64_t systems) const {
    int const lanes = CpuForms<Exec> ? simd::WidestPack<Real>::lanes : int{warp_lanes};
    return 2 * systems <= lanes || (!CpuForms<Exec> && suits_teams()) ? 1 : lanes;
  }

  Factors factors() const { return {numbers_.data(), exchanges_.data(), layout_}; }

  [[gnu::cold]] void factorise(Exec const& exec, WideArray<Entry const> entries) {
    if (entries.shape.owned.volume() == 0) return;
    if (exchange_.is_cut()) {
      WideCoord const has = entries.shape.addressing.has;
      entries =
          exchange_.fetch(exec, {entries.shape.owned, collapsed(share_.box, has)}, entries, has)
              .read_only();
    }
    std::int64_t const systems = systems_.owned.volume();
    if (systems > std::numeric_limits<int>::max()) {
      fail_usage("AxisSolver: a rank has ", systems, " systems, but the limit is 2^31 - 1");
    }
    int const size = geometry_.size;
    EliminatedRows<Entry> rows{nullptr, nullptr, layout_.order};
    auto const numbers =
        allocate<Table<NumberOf<Entry>>>("latkit::AxisSolver::rows", systems * size, rows.width());
    auto const exchanges = allocate<Table<int>>("latkit::AxisSolver::pivots", systems, size);
    rows.numbers = numbers.data();
    rows.exchanges = exchanges.data();
    layout_.upper = eliminate(exec, rows, entries);

    layout_.interleave = interleave(systems);
    std::int64_t const padded = divide_up(systems, layout_.interleave) * layout_.interleave;
    numbers_ = allocate_zeroed<Table<Real>>("latkit::AxisSolver::factors", padded,
                                            layout_.entries() * parts_of<Entry>);
    exchanges_ = allocate_zeroed<Table<int>>("latkit::AxisSolver::exchanges", padded, size);
    for_each_item("latkit::AxisSolver::pack", exec, systems * size,
                  FactorPackKernel<Entry>{factors(), rows});
    exec.fence("latkit::AxisSolver: the eliminated rows go away");
    exchange_.clear();
  }

  /// Returns the most bands that any system's U has above its diagonal.
  int eliminate(Exec const& exec, EliminatedRows<Entry> const& rows,
                WideArray<Entry const> const& entries) const {
    std::int64_t const systems = systems_.owned.volume();
    auto const scales =
        allocate<Table<Real>>("latkit::AxisSolver::scales", 2 * systems, geometry_.size);
    auto const outcomes = allocate<Kokkos::View<EliminationOutcome*, PinnedSpace>>(
        "latkit::AxisSolver::outcomes", systems);
    constexpr Real epsilon = std::numeric_limits<Real>::epsilon();
    Real const noise = static_cast<Real>(std::max(geometry_.size, 8)) * epsilon;
    EliminationKernel<Entry> const kernel{rows,
                                          scales.data(),
                                          outcomes.data(),
                                          EntryReader<Entry>(geometry_, entries, systems_.owned),
                                          geometry_.bands,
                                          std::min(noise, std::sqrt(epsilon))};
    int const warps = CpuForms<Exec> ? 1 : std::clamp(layout_.order.lower, 1, 8);
    launch_teams("latkit::AxisSolver::eliminate", exec, {systems, warps * warp_lanes, warp_lanes},
                 kernel);
    exec.fence("latkit::AxisSolver: the host reads the outcomes");
    int upper = 0;
    for (std::int64_t system = 0; system < systems; ++system) {
      check_outcome(outcomes(system), system);
      upper = std::max(upper, outcomes(system).upper_bands);
    }
    return upper;
  }

  void check_outcome(EliminationOutcome const& outcome, std::int64_t system) const {
    if (outcome.row_not_finite < 0 && outcome.column_without_pivot < 0) return;
    WideCoord const point = systems_.owned.point(system);
    std::string place;
    for (int axis = 0; axis < geometry_.lattice.axes; ++axis) {
      if (axis > 0) place += ".";
      place += geometry_.varies[axis] != 0 ? concat(point[axis]) : "*";
    }
    if (outcome.row_not_finite >= 0) {
      fail_usage("AxisSolver: the matrix at ", place, " has an entry that is not finite, in row ",
                 outcome.row_not_finite);
    }
    fail_usage("AxisSolver: the matrix at ", place, " is singular to working precision: column ",
               outcome.column_without_pivot, " has no pivot");
  }

  void check(WindowShape const& x, WindowShape const& b) const {
    geometry_.check_operands(x, b, x.box);
    geometry_.require_whole_rows(x.box);
    Addressing const& to = x.addressing;
    Addressing const& from = b.addressing;
    bool const in_place = x.memory == b.memory && x.first_component == b.first_component &&
                          to.origin == from.origin &&
                          to.component_stride == from.component_stride &&
                          std::equal(to.strides, to.strides + geometry_.lattice.axes, from.strides);
    if (in_place) return;
    OperandCheck{geometry_.caller, geometry_.lattice.axes, x}.apart("a part of the input", b, x);
  }

  template <class T>
  void solve_lines(Exec const& exec, WideArray<T> const& x, WideArray<T const> const& b,
                   WideBox const& box, [[maybe_unused]] LaunchShape const& launch) {
    MatrixLines const lines(geometry_.axis, box, x.shape, b.shape.addressing, systems_.addressing,
                            {}, false);
    if constexpr (CpuForms<Exec>) {
      LaneSolve<Real, parts_of<T>, parts_of<Entry>> const work(
          reinterpret_cast<Real*>(x.data), reinterpret_cast<Real const*>(b.data), factors(), lines);
      buffers_.run("latkit::AxisSolver::lanes", exec, work.buffer_size(), work);
    } else {
      std::int64_t const count = lines.matrices.count() * lines.columns.count();
      if (suits_teams() && count <= std::numeric_limits<int>::max()) {
        using Kernel = TeamSolveKernel<T, parts_of<Entry>>;
        int const threads =
            team_threads<Kernel>(launch, std::max(layout_.upper, layout_.order.lower));
        launch_teams("latkit::AxisSolver::teams", exec,
                     {count, threads, 1, geometry_.size * std::int64_t{sizeof(T)}},
                     Kernel{x.data, b.data, factors(), lines});
      } else {
        for_each_item("latkit::AxisSolver::threads", exec, count,
                      ThreadSolveKernel<T, parts_of<Entry>>{x.data, b.data, factors(), lines},
                      launch);
      }
    }
  }

  MatrixGeometry geometry_;
  LineExchange<Exec> exchange_;
  LineShare share_;
  /// Numbers this rank's systems.
  WindowShape systems_;
  FactorLayout layout_;
  Table<Real> numbers_;
  Table<int> exchanges_;
  ThreadBuffers<Real> buffers_;
};

}  // namespace latkit::detail
