// The kernels of weighted sums.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/teams.hpp>
#include <latkit/stencil/window.hpp>
#include <utility>

namespace latkit::detail {

/// How one rank's sum is shared out. A work item owns its partial sums, so there are no atomics
/// and the result is the same in every run. It adds a share of the rows along axis 0 that belong
/// to one row of the output, taking every `lanes`-th site.
struct SumShares {
  SiteIndexer<max_axes> sites;
  /// The extents of the kept axes and of the dropped ones, without axis 0.
  WideCoord kept = ones<max_axes>;
  WideCoord dropped = ones<max_axes>;
  /// Between output sites; 0 on dropped axes.
  std::int64_t strides[max_axes] = {};
  std::int64_t outputs = 1;
  std::int64_t shares = 1;
  int lanes = 1;

  SumShares(SiteIndexer<max_axes> const& local, WideCoord const& axes, int count, bool on_host,
            int concurrency)
      : sites(local), dropped(local.box().extents) {
    for (int i = 0; i < count; ++i) {
      strides[axes[i]] = outputs;
      outputs *= kept[axes[i]] = std::exchange(dropped[axes[i]], 1);
    }
    int const length = std::max(1, local.box().extents[0]);
    kept[0] = dropped[0] = 1;
    if (!on_host) lanes = keeps_rows() ? length : std::min(length, 256);
    std::int64_t const wanted = divide_up(on_host ? 4 * concurrency : concurrency,
                                          std::max<std::int64_t>(1, volume(kept) * lanes));
    // Few enough that adding up the partial sums stays cheap.
    shares = std::max<std::int64_t>(1, std::min({wanted, volume(dropped) / 8, std::int64_t{256}}));
  }

  KOKKOS_FUNCTION bool keeps_rows() const { return strides[0] != 0; }
  std::int64_t items() const {
    return sites.box().volume() > 0 ? lanes * volume(kept) * shares : 0;
  }
  /// How many partial sums each output has.
  KOKKOS_FUNCTION std::int64_t copies() const { return keeps_rows() ? shares : shares * lanes; }
};

/// Reaches any field by global coordinates, as a Window does a regular one.
template <Accessor A, int N>
struct IndexedField {
  A accessor;
  SiteIndexer<N> sites;

  KOKKOS_FUNCTION SiteRef<A> at(Coord<N> const& point) const {
    return {accessor, sites.index(point)};
  }
};

template <FieldLike F>
auto by_coordinates(F const& field) {
  if constexpr (RegularField<F>) {
    return window(field);
  } else {
    return IndexedField<AccessorOf<F>, F::axes>{field.accessor(),
                                                field.lattice().local_sites(field.parity())};
  }
}

struct UnitWeight {
  using value_type = double;
  KOKKOS_FUNCTION static int components() { return 1; }
  template <int N>
  KOKKOS_FUNCTION static Kokkos::Array<double, 1> at(Coord<N> const& /*point*/) {
    return {1.0};
  }
};

template <class T>
KOKKOS_FORCEINLINE_FUNCTION auto in_double(T const& value) {
  if constexpr (is_complex<T>) {
    return widen(value);
  } else {
    return static_cast<double>(value);
  }
}

template <class F>
inline constexpr bool is_window = false;
template <class T, int N, class Memory>
inline constexpr bool is_window<Window<T, N, Memory>> = true;

/// On a CPU, where there is one lane.
template <int N, class Sum, class In, class Weights>
struct PartialSumKernel {
  SumShares shares;
  Sum* partial;
  In in;
  Weights weights;
  int components;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    WideBox const& box = shares.sites.box();
    std::int64_t const share = item / volume(shares.kept);
    WideCoord const place = point_at(item % volume(shares.kept), shares.kept);
    std::int64_t first = share * shares.outputs;
    for (int axis = 1; axis < N; ++axis) first += place[axis] * shares.strides[axis];
    int const width = components * weights.components();
    std::int64_t const rows = volume(shares.dropped);
    std::int64_t const end = share_start(rows, share + 1, shares.shares);
    for (std::int64_t row = share_start(rows, share, shares.shares); row < end; ++row) {
      WideCoord point = box.origin + place + point_at(row, shares.dropped);
      if (add_row(partial + first * width, resized<N>(point))) continue;
      for (int x = 0; x < box.extents[0]; ++x) {
        point[0] = box.origin[0] + x;
        if (shares.sites.selects(point)) {
          add(partial + (first + x * shares.strides[0]) * width, resized<N>(point));
        }
      }
    }
  }

  /// The usual case of a moment, as one loop over reals: a contiguous row with one real weight,
  /// that is added to a contiguous row. Returns false for any other.
  KOKKOS_FUNCTION bool add_row(Sum* sums, Coord<N> const& start) const {
    if constexpr (is_window<In> && parts_of<typename Weights::value_type> == 1) {
      using Value = typename In::value_type;
      Addressing const& from = in.shape().addressing;
      bool is_plain = parts_of<Value> == parts_of<Sum> && !from.is_halved() &&
                      shares.strides[0] == 1 && from.strides[0] == components &&
                      (components == 1 || from.component_stride == 1) && weights.components() == 1;
      if constexpr (is_window<Weights>) is_plain &= weights.shape().addressing.has[0] == 0;
      if (!is_plain) return false;
      double const factor = in_double(weights.at(start)[0]);
      auto const* const values = reinterpret_cast<RealPartOf<Value> const*>(&in(start));
      auto* const reals = reinterpret_cast<double*>(sums);
      std::int64_t const count =
          std::int64_t{shares.sites.box().extents[0]} * components * parts_of<Sum>;
      for (std::int64_t i = 0; i < count; ++i) reals[i] += factor * static_cast<double>(values[i]);
      return true;
    } else {
      return false;
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add(Sum* sums, Coord<N> const& point) const {
    auto const values = in.at(point);
    auto const factors = weights.at(point);
    for (int k = 0; k < weights.components(); ++k) {
      auto const factor = in_double(factors[k]);
      for (int c = 0; c < components; ++c) *sums++ += factor * in_double(values[c]);
    }
  }
};

/// The same on a GPU. An item is one component of a work item, for a few weights at a time, and
/// keeps its sums in registers.
template <int N, class Sum, class In, class Weights>
struct RegisterSumKernel {
  using Bounds = Kokkos::LaunchBounds<256, 2>;
  static constexpr int held_weights = 4;

  SumShares shares;
  Sum* partial;
  In in;
  Weights weights;
  Divisor<std::int64_t> components;
  Divisor<std::int64_t> lanes{shares.lanes};
  Divisor<std::int64_t> share_count{shares.shares};
  Unravel<N> kept{resized<N>(shares.kept)};
  Unravel<N> dropped{resized<N>(shares.dropped)};
  std::int64_t rows = volume(shares.dropped);
  std::int64_t share_rows = divide_up(rows, shares.shares);

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    int const lane = lanes.split(item);
    int const component = components.split(item);
    std::int64_t const share = share_count.split(item);
    Coord<N> const place = kept(item);
    std::int64_t output = shares.keeps_rows() ? share * shares.outputs + lane * shares.strides[0]
                                              : (share * shares.lanes + lane) * shares.outputs;
    for (int axis = 1; axis < N; ++axis) output += place[axis] * shares.strides[axis];
    Sum* const results = partial + output * weights.components() * components.value() + component;
    for (int first = 0; first < weights.components(); first += held_weights) {
      Sum sums[held_weights] = {};
      add_rows(sums, place, lane, share * share_rows, component, first);
      LATKIT_UNROLL
      for (int k = 0; k < held_weights; ++k) {
        if (first + k < weights.components()) results[(first + k) * components.value()] = sums[k];
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_rows(Sum* sums, Coord<N> const& place, int lane,
                                            std::int64_t first_row, int component,
                                            int first_weight) const {
    Box<N> const box = resized<N>(shares.sites.box());
    for (auto row = first_row; row < Kokkos::min(rows, first_row + share_rows); ++row) {
      Coord<N> point = box.origin + place + dropped(row);
      for (int x = lane; x < box.extents[0]; x += shares.lanes) {
        point[0] = box.origin[0] + x;
        if (!shares.sites.selects(resized<max_axes>(point))) continue;
        auto const value = in_double(in.at(point)[component]);
        auto const factors = weights.at(point);
        LATKIT_UNROLL
        for (int k = 0; k < held_weights; ++k) {
          if (first_weight + k < weights.components()) {
            sums[k] += in_double(factors[first_weight + k]) * value;
          }
        }
      }
    }
  }
};

/// Adds up the copies of each sum: a thread for each on a CPU, and a warp on a GPU.
template <class Sum>
struct TotalKernel {
  using Bounds = LightBounds;

  Sum* totals;
  Sum const* partial;
  std::int64_t size;
  int copies;

  void operator()(std::int64_t i) const {
    Sum total = 0;
    for (int copy = 0; copy < copies; ++copy) total += partial[copy * size + i];
    totals[i] = total;
  }

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team, std::int64_t i) const {
    Sum const total = warp_sum<Sum>(team, 0, copies,
                                    [&](int copy, Sum& sum) { sum += partial[copy * size + i]; });
    Kokkos::single(Kokkos::PerThread(team), [&] { totals[i] = total; });
  }
};

/// Queues this rank's sums. `partial` has room for `shares.copies()` copies of `totals`.
template <int N, ExecutionSpace Exec, class Sum, class In, class Weights>
void sum_locally(Exec const& exec, Sum* totals, Sum* partial, SumShares const& shares, In const& in,
                 Weights const& weights, int components, LaunchShape const& launch) {
  std::int64_t const size = shares.outputs * components * weights.components();
  TotalKernel<Sum> const total{totals, partial, size, static_cast<int>(shares.copies())};
  if constexpr (CpuForms<Exec>) {
    Kokkos::parallel_for(
        "latkit::weighted_sum::partial", Range<Exec>(exec, 0, shares.items()),
        PartialSumKernel<N, Sum, In, Weights>{shares, partial, in, weights, components});
    for_each_item("latkit::weighted_sum::total", exec, size, total, launch);
  } else {
    for_each_item("latkit::weighted_sum::partial", exec, shares.items() * components,
                  RegisterSumKernel<N, Sum, In, Weights>{shares, partial, in, weights,
                                                         Divisor<std::int64_t>(components)},
                  launch);
    for_each_item_by_warp("latkit::weighted_sum::total", exec, size, total, launch);
  }
}

template <Accessor A, class Sum>
struct StoreSumKernel {
  A out;
  Sum const* totals;
  int components;
  bool accumulate;

  KOKKOS_FUNCTION void operator()(std::int64_t site) const {
    using T = ElementOf<A>;
    SiteRef<A> const result(out, site);
    for (int c = 0; c < components; ++c) {
      Sum total = totals[site * components + c];
      if (accumulate) total += in_double(result[c]);
      if constexpr (is_complex<T>) {
        part_of(result[c], 0) = static_cast<typename T::value_type>(widen(total).real());
        part_of(result[c], 1) = static_cast<typename T::value_type>(widen(total).imag());
      } else {
        result[c] = static_cast<T>(total);
      }
    }
  }
};

}  // namespace latkit::detail
