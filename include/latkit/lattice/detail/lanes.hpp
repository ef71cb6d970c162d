// Moving all lanes of a field in Grid's layout at once, on a CPU. The lanes of a cache line belong
// to distant sites, so taking one site at a time would fetch each line once for each lane.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/core/detail/complex.hpp>
#include <latkit/core/detail/simd.hpp>
#include <latkit/lattice/grid_layout.hpp>
#include <vector>

namespace latkit::detail {

template <class A>
inline constexpr bool has_lanes = false;
template <class T, int N>
inline constexpr bool has_lanes<GridAccessor<T, N>> = true;

/// Which part of the box a lane holds, along each of the lattice's axes.
template <int N>
Coord<N> lane_position(GridLayout<N> const& layout, int lane) {
  Coord<N> const in_order = point_at(lane, select_axes(layout.lanes, layout.order));
  Coord<N> position;
  for (int i = 0; i < N; ++i) position[layout.order[i]] = in_order[i];
  return position;
}

/// Sets the sites that share the vectors at `offset`. `row(lane)` gives each one's components.
/// After `streaming`, call `simd::finish_streaming`.
template <class T, int N, class Row>
void write_lanes(GridAccessor<T, N> const& field, std::int64_t offset, int components,
                 Row const& row, [[maybe_unused]] bool streaming) {
  int const lanes = field.lanes;
  int const each = field.piece_components.value();
  for (int first = 0; first < components; first += each) {
    T* const out = &field.at(offset, first);
    if constexpr (sizeof(T) == 8 && sizeof(*row(0)) == 8 && simd::register_bytes > 0) {
      // A pair of floats moves as one double.
      using Pairs = simd::Pack<double, simd::width_of<double>>;
      if (streaming && lanes % Pairs::lanes == 0 && simd::can_stream_to(out)) {
        for (int c = 0; c < each; ++c) {
          for (int lane = 0; lane < lanes; lane += Pairs::lanes) {
            Pairs const pairs = Pairs::each(
                [&](int i) { return simd::load_unaligned<double>(row(lane + i) + first + c); });
            simd::stream(out + c * lanes + lane, simd::Vector(pairs.part[0]));
          }
        }
        continue;
      }
    }
    for (int lane = 0; lane < lanes; ++lane) {
      auto const* const in = row(lane) + first;
      for (int c = 0; c < each; ++c) convert_into(out[c * lanes + lane], in[c]);
    }
  }
}

/// The reverse.
template <class T, int N, class Row>
void read_lanes(GridAccessor<T, N> const& field, std::int64_t offset, int components,
                Row const& row) {
  int const lanes = field.lanes;
  int const each = field.piece_components.value();
  for (int first = 0; first < components; first += each) {
    T const* const in = &field.at(offset, first);
    for (int lane = 0; lane < lanes; ++lane) {
      auto* const out = row(lane) + first;
      for (int c = 0; c < each; ++c) convert_into(out[c], in[c * lanes + lane]);
    }
  }
}

/// Copies a field into `plain`, site after site, or with `Out` from there into the field. Blocks.
template <bool Out, HostExecutionSpace Exec, class T, FieldLike F>
void exchange_lanes(Exec const& exec, T* plain, F const& field) {
  constexpr int axes = F::axes;
  constexpr std::int64_t step = 256;
  auto const accessor = field.accessor();
  int const components = field.components();
  Coord<axes> const radices = site_radices("", field.lattice(), field.parity());
  Coord<axes> const part = radices / accessor.layout.lanes;
  // The sites of lane 0, and how far those of the others are from them in `plain`.
  DigitMap<2 * axes> sites;
  std::int64_t stride = 1;
  for (int axis = 0; axis < axes; stride *= radices[axis++]) sites.append(part[axis], stride);
  std::vector<std::int64_t> shifts(accessor.lanes);
  for (int lane = 0; lane < accessor.lanes; ++lane)
    shifts[lane] = components * linear_index(lane_position(accessor.layout, lane) * part, radices);

  std::int64_t const count = volume(part);
  // The plain copy and the basis compete with the field for the cache.
  bool const streaming =
      volume(radices) * components * std::int64_t{sizeof(T)} > simd::streaming_threshold_bytes / 4;
  auto const copy = [&](std::int64_t task) {
    for (std::int64_t i = task * step; i < std::min(count, (task + 1) * step); ++i) {
      std::int64_t const site = sites(i);
      auto const row = [first = plain + site * components, shift = shifts.data()](int lane) {
        return first + shift[lane];
      };
      if constexpr (Out) {
        write_lanes(accessor, accessor.offset(site), components, row, streaming);
      } else {
        read_lanes(accessor, accessor.offset(site), components, row);
      }
    }
    simd::finish_streaming();
  };
  Kokkos::parallel_for("latkit::lanes::exchange", Range<Exec>(exec, 0, divide_up(count, step)),
                       copy);
  exec.fence("latkit::lanes: the threads read tables on this stack");
}

}  // namespace latkit::detail
