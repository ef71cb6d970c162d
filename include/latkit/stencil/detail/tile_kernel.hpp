// A linear stencil on a GPU, for fields of both parities.
//
// A team takes a tile that spreads along axis 0 and along the stencil's offsets, so that neighbours
// meet in the L1 cache. Each thread keeps its weights in registers, and marches along an axis on
// which they do not depend.
#pragma once

#include <Kokkos_Core.hpp>
#include <bit>
#include <latkit/core/detail/teams.hpp>
#include <latkit/core/detail/wide.hpp>
#include <latkit/stencil/detail/linear_terms.hpp>
#include <limits>
#include <optional>
#include <span>

namespace latkit::detail {

using StencilBounds = Kokkos::LaunchBounds<512, 1>;

/// How a box is cut into tiles.
struct StencilTiles {
  using Bounds = StencilBounds;

  WideBox box;
  /// A tile has 2^bits threads along each axis. Along `march_axis` each of them takes `march`
  /// sites.
  WideCoord bits = {};
  int march_axis = 0;
  int march = 1;
  Divisor<int> counts[max_axes] = {};
  std::int64_t teams = 1;
  int threads = 1;

  /// Nothing if the kernel's wide loads or 32-bit distances do not fit the operands.
  template <class Terms>
  static std::optional<StencilTiles> of(Terms const& terms, LinearAddressing const& at,
                                        WideBox const& box, std::span<WideCoord const> offsets,
                                        LaunchShape const& shape) {
    constexpr std::size_t real_bytes = sizeof(typename Terms::Real);
    constexpr std::int64_t most = std::numeric_limits<int>::max();
    bool fits = !at.out.is_halved() && !at.in.is_halved() && !at.coefficients.is_halved() &&
                is_aligned(terms.out, real_bytes * Terms::value_parts) &&
                is_aligned(terms.in, real_bytes * Terms::value_parts) &&
                is_aligned(terms.coefficients, real_bytes * Terms::weight_parts);
    for (int i = 0; i < terms.count(); ++i) fits &= std::abs(terms.distances[i]) <= most;
    StencilTiles tiles{box};
    tiles.spread_threads(offsets, shape);
    tiles.choose_march(at.coefficients);
    for (int axis = 0; axis < max_axes; ++axis) {
      tiles.counts[axis] = Divisor<int>(divide_up(box.extents[axis], tiles.extent(axis)));
      tiles.teams *= tiles.counts[axis].value();
    }
    if (!fits || tiles.teams > most) return std::nullopt;
    return tiles;
  }

  KOKKOS_FORCEINLINE_FUNCTION int extent(int axis) const {
    return (axis == march_axis ? march : 1) << bits[axis];
  }

 private:
  void spread_threads(std::span<WideCoord const> offsets, LaunchShape const& shape) {
    int const wanted = team_threads<StencilTiles>(shape);
    // Doubles the tile along an axis, if the box and the team have room.
    auto const grow = [&](int axis) {
      if (threads == wanted || 1 << bits[axis] >= box.extents[axis]) return false;
      ++bits[axis];
      threads *= 2;
      return true;
    };
    // 16 complex floats are a cache line.
    constexpr int usual_row_threads = 16;
    int const row_threads = shape.row_threads > 0 ? shape.row_threads : usual_row_threads;
    while (2 * threads <= row_threads && grow(0)) continue;
    for (bool grown = true; grown;) {
      grown = false;
      for (int axis = 1; axis < max_axes; ++axis) {
        auto const reaches = [axis](WideCoord const& offset) { return offset[axis] != 0; };
        if (std::ranges::any_of(offsets, reaches)) grown |= grow(axis);
      }
    }
    for (int axis = 0; axis < max_axes; ++axis) {
      while (grow(axis)) continue;
    }
  }

  void choose_march(Addressing const& coefficients) {
    // Several times the threads that a large GPU holds.
    constexpr std::int64_t enough_threads = 1 << 20;
    constexpr std::int64_t longest_march = 32;
    std::int64_t longest = 1;
    for (int axis = 1; axis < max_axes; ++axis) {
      std::int64_t const length = divide_up(box.extents[axis], 1 << bits[axis]);
      if (coefficients.strides[axis] != 0 || length <= longest) continue;
      longest = length;
      march_axis = axis;
    }
    // At least a few steps, to pay for finding the sites and loading the weights.
    auto const allowed = std::clamp<std::int64_t>(box.volume() / enough_threads, 4, longest_march);
    march = static_cast<int>(divide_up(longest, divide_up(longest, allowed)));
  }
};

template <class Terms>
class LinearTileKernel {
 public:
  using Bounds = StencilBounds;

  LinearTileKernel(Terms const& terms, LinearAddressing const& at, StencilTiles const& tiles)
      : terms_(terms),
        at_(at),
        tiles_(tiles),
        march_end_(tiles.box.extents[tiles.march_axis]),
        in_step_(at.in.strides[tiles.march_axis] * parts),
        out_step_(at.out.strides[tiles.march_axis] * parts) {
    for (int i = 0; i < terms.count(); ++i) distances_[i] = static_cast<int>(terms.distances[i]);
  }

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team) const {
    share_out(team, tiles_.threads, [&](int thread) {
      int tile = team.league_rank();
      WideCoord point;
      int steps = 1;
      bool is_inside = true;
      LATKIT_UNROLL
      for (int axis = 0; axis < max_axes; ++axis) {
        int const within = thread & ((1 << tiles_.bits[axis]) - 1);
        thread >>= tiles_.bits[axis];
        bool const marches = axis == tiles_.march_axis;
        int const place = tiles_.counts[axis].split(tile) * tiles_.extent(axis) +
                          within * (marches ? tiles_.march : 1);
        if (marches) steps = Kokkos::min(tiles_.march, march_end_ - place);
        is_inside &= place < tiles_.box.extents[axis];
        point[axis] = tiles_.box.origin[axis] + place;
      }
      if (is_inside) march(point, steps);
    });
  }

 private:
  using Real = typename Terms::Real;
  static constexpr int parts = Terms::value_parts;
  using Value = Wide<Real, parts>;
  using Weight = Wide<Real, Terms::weight_parts>;
  /// Weights stay in registers if their number is known, and they take at most 32.
  static constexpr bool holds_weights = Terms::known_count > 0 &&
                                        Terms::known_count * sizeof(Weight) <= 128;

  KOKKOS_FORCEINLINE_FUNCTION Weight weight(std::int64_t site, int term) const {
    if (terms_.coefficients != nullptr) {
      return load_wide<Terms::weight_parts>(terms_.coefficients + site * Terms::weight_parts +
                                            term * terms_.coefficient_stride);
    }
    Weight constant;
    for (int part = 0; part < Terms::weight_parts; ++part) {
      constant.at[part] = terms_.constants[term * Terms::weight_parts + part];
    }
    return constant;
  }

  KOKKOS_FORCEINLINE_FUNCTION void march(WideCoord const& point, int steps) const {
    std::int64_t const site = at_.coefficients.position(point);
    if constexpr (holds_weights) {
      Weight held[Terms::capacity];
      LATKIT_UNROLL
      for (int term = 0; term < Terms::capacity; ++term) held[term] = weight(site, term);
      march_with(point, steps, [&](int term) { return held[term]; });
    } else {
      march_with(point, steps, [&](int term) { return weight(site, term); });
    }
  }

  template <class Weights>
  KOKKOS_FORCEINLINE_FUNCTION void march_with(WideCoord const& point, int steps,
                                              Weights const& weights) const {
    std::int64_t first_in = at_.in.position(point) * parts;
    std::int64_t first_out = at_.out.position(point) * parts;
    LATKIT_NO_UNROLL
    for (int component = 0; component < at_.components; ++component) {
      LATKIT_NO_UNROLL
      for (int step = 0; step < steps; ++step) {
        update(terms_.out + (first_out + step * out_step_),
               terms_.in + (first_in + step * in_step_), weights);
      }
      first_in += at_.in.component_stride * parts;
      first_out += at_.out.component_stride * parts;
    }
  }

  /// The operations of `Terms::update`, in its order.
  template <class Weights>
  KOKKOS_FORCEINLINE_FUNCTION void update(Real* out, Real const* in, Weights const& weights) const {
    Value sum = {};
    if (terms_.accumulate) sum = load_wide<parts>(out);
    auto const add = [&](int term) {
      Terms::add_term(sum.at, weights(term).at, load_wide<parts>(in + distances_[term]).at);
    };
    if constexpr (holds_weights) {
      LATKIT_UNROLL
      for (int term = 0; term < Terms::capacity; ++term) add(term);
    } else {
      for (int term = 0; term < terms_.count(); ++term) add(term);
    }
    store_wide(out, sum);
  }

  Terms terms_;
  LinearAddressing at_;
  StencilTiles tiles_;
  int march_end_;
  std::int64_t in_step_;
  std::int64_t out_step_;
  int distances_[Terms::capacity] = {};
};

}  // namespace latkit::detail
