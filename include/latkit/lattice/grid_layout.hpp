// Fields in the memory of the QCD libraries Grid and GPT, which interleave sites in SIMD lanes.
#pragma once

#include <Kokkos_Core.hpp>
#include <bit>
#include <cstdint>
#include <latkit/lattice/detail/grid_offsets.hpp>
#include <latkit/lattice/field.hpp>
#include <span>

namespace latkit {

/// How Grid arranges a rank's sites. It cuts the box into equal parts, one for each lane of a SIMD
/// vector, and a vector holds one component of the corresponding site of every part.
template <int N>
struct GridLayout {
  /// The parts along each of the lattice's axes: Grid's "SIMD layout". See `grid_lanes`.
  Coord<N> lanes = detail::ones<N>;
  /// The lattice's axes as Grid orders them, fastest first. Grid has the fifth axis first, so this
  /// is {4, 0, 1, 2, 3} for a lattice that has it last.
  Coord<N> order = detail::ascending<N>;
};

/// The `lanes` that Grid and GPT choose by default: they double the axes in turn, from the last to
/// the first. Local. Throws unless `count` is a power of two and `order` a permutation.
/// @param count The complex numbers in a SIMD vector, such as 4 for single precision with AVX2.
/// @param order As in GridLayout.
template <int N>
Coord<N> grid_lanes(int count, Coord<N> const& order = detail::ascending<N>) {
  detail::check_distinct_axes(order, N);
  if (count < 1 || !std::has_single_bit(static_cast<unsigned>(count))) {
    detail::fail_usage("grid_lanes: ", count, " lanes are not a power of two");
  }
  Coord<N> lanes = detail::ones<N>;
  for (int turn = 0; count > 1; ++turn, count /= 2) lanes[order[N - 1 - turn % N]] *= 2;
  return lanes;
}

/// The accessor of the fields that `wrap_grid` makes: a TwoStepAccessor. Local, and usable in
/// kernels; throws nothing.
template <class T, int N>
struct GridAccessor {
  /// @cond
  T* data;
  // Null if `data` is the only one.
  T* const* pieces;
  detail::Divisor<int> piece_components;
  int lanes;
  GridLayout<N> layout;
  detail::DigitMap<2 * N> offsets;
  /// @endcond

  /// Where the first component of the local site with number `site` lies within a piece.
  KOKKOS_FORCEINLINE_FUNCTION std::int64_t offset(std::int64_t site) const { return offsets(site); }

  /// The element `component` of the site at `site_offset`. Neither is checked.
  KOKKOS_FORCEINLINE_FUNCTION T& at(std::int64_t site_offset, int component) const {
    if (pieces == nullptr) return data[site_offset + std::int64_t{component} * lanes];
    std::int64_t const within = piece_components.split(component);
    return pieces[component][site_offset + within * lanes];
  }

  /// The element `component` of the local site with number `site`. Neither is checked.
  KOKKOS_FUNCTION T& operator()(std::int64_t site, int component) const {
    return at(offset(site), component);
  }
};

/// A field that GPT keeps in several arrays in Grid's layout, without a copy. Local. Throws if the
/// lanes do not fit this rank's box, or the pieces the components.
/// @tparam S The space that the arrays are in.
/// @param lattice The sites, and which rank owns them. One parity needs a box with an even extent
///   on the first checkerboard axis.
/// @param pieces A list on the host, which is copied. Each array holds the next
///   `components / pieces.size()` components of every site, and must outlive the field.
/// @param components The elements on each site, in all.
/// @param parity Which sites the arrays hold.
/// @param layout The lanes, and the order of the axes.
template <Space S, class T, int N>
WrappedField<N, typename S::memory_space, GridAccessor<T, N>> wrap_grid(
    Lattice<N> const& lattice, std::span<T* const> pieces, int components, Parity parity,
    GridLayout<N> const& layout) {
  if (components < 1 || pieces.empty() || components % std::ssize(pieces) != 0) {
    detail::fail_usage("wrap_grid: ", components, " components do not fill ", pieces.size(),
                       " pieces evenly");
  }
  int const each = components / static_cast<int>(pieces.size());
  auto const offsets = detail::grid_offsets(lattice, parity, layout.lanes, layout.order, each);
  for (T* const piece : pieces) detail::require_address("wrap_grid", lattice, piece);
  std::shared_ptr<T* const> table;
  if (pieces.size() > 1) table = detail::address_table<typename S::memory_space>(pieces);
  return {lattice,
          components,
          parity,
          {pieces[0], table.get(), detail::Divisor<int>(each),
           static_cast<int>(volume(layout.lanes)), layout, offsets},
          table};
}

/// An array in Grid's layout as a field, without a copy or an allocation. Local. Throws if the
/// lanes do not fit this rank's box.
/// @tparam S The space that the array is in.
/// @param lattice The sites, and which rank owns them. One parity needs a box with an even extent
///   on the first checkerboard axis.
/// @param data The array, which must outlive the field. It has complex numbers, or twice as many
///   real components if Grid keeps the parts in separate vectors; see `as_reals`.
/// @param components The elements on each site, such as 12 for a spinor.
/// @param parity Which sites the array holds.
/// @param layout The lanes, and the order of the axes.
template <Space S, class T, int N>
WrappedField<N, typename S::memory_space, GridAccessor<T, N>> wrap_grid(
    Lattice<N> const& lattice, T* data, int components, Parity parity,
    GridLayout<N> const& layout) {
  return wrap_grid<S>(lattice, std::span<T* const>(&data, 1), components, parity, layout);
}

}  // namespace latkit
