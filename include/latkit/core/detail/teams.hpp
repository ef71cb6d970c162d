// Launching the GPU forms of kernels, as Kokkos teams. A CPU runs them with smaller teams.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <bit>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/launch_shape.hpp>
#include <string>

// Arrays stay in a GPU's registers only if the loops over them are unrolled.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define LATKIT_UNROLL _Pragma("unroll")
#define LATKIT_NO_UNROLL _Pragma("unroll 1")
#else
#define LATKIT_UNROLL
#define LATKIT_NO_UNROLL
#endif

namespace latkit::detail {

/// The lanes that share a sum. It is fixed, so that the order of the additions is too.
inline constexpr int warp_lanes = 32;

/// A kernel with launch bounds, which tell the compiler how many registers it may use.
template <class K>
concept BoundedKernel = requires { K::Bounds::maxTperB; };

/// For kernels that need few registers.
using LightBounds = Kokkos::LaunchBounds<512, 2>;

template <BoundedKernel Kernel>
int team_threads(LaunchShape const& shape, int usual = 256) {
  constexpr int most = Kernel::Bounds::maxTperB;
  int const wanted = std::clamp(shape.threads > 0 ? shape.threads : usual, int{warp_lanes}, most);
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(wanted)));
}

struct TeamGrid {
  std::int64_t teams;
  /// Of each team, lanes included.
  int threads;
  /// 1, or `warp_lanes` if each member of a team is a whole warp.
  int lanes = 1;
  std::int64_t scratch_bytes = 0;
};

inline constexpr int scratch_alignment = 16;

/// Kernels loop over their team's items, so they are right for a team of any size.
template <BoundedKernel Kernel, ExecutionSpace Exec>
auto team_policy(Exec const& exec, TeamGrid const& grid) {
  int members = grid.threads / grid.lanes;
  int lanes = grid.lanes;
  if constexpr (HostExecutionSpace<Exec>) {
    constexpr int largest_cpu_team = 8;
    members = std::min({members, exec.concurrency(), largest_cpu_team});
    lanes = 1;
  }
  Kokkos::TeamPolicy<Exec, typename Kernel::Bounds> policy(exec, static_cast<int>(grid.teams),
                                                           members, lanes);
  if (grid.scratch_bytes > 0) {
    policy.set_scratch_size(0, Kokkos::PerTeam(grid.scratch_bytes + scratch_alignment));
  }
  // Otherwise a large kernel goes through constant memory, for which all instances take turns.
  return Kokkos::Experimental::require(policy,
                                       Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

template <ExecutionSpace Exec, BoundedKernel Kernel>
void launch_teams(std::string const& label, Exec const& exec, TeamGrid const& grid,
                  Kernel const& kernel) {
  if (grid.teams > 0) Kokkos::parallel_for(label, team_policy<Kernel>(exec, grid), kernel);
}

/// The next `count` elements of the team's scratch memory.
template <class T, class Team>
KOKKOS_FORCEINLINE_FUNCTION T* team_scratch(Team const& team, int count) {
  return static_cast<T*>(
      team.team_scratch(0).get_shmem_aligned(sizeof(T) * count, int{scratch_alignment}));
}

/// Shares `body(0) .. body(count - 1)` out among the members of a team, without a barrier.
template <class Team, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_out(Team const& team, int count, Body const& body) {
  Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), body);
}

/// The sum that `add(i, sum)` builds for i from `first` up to `end`, in every lane of a warp. Lane
/// l takes every 32nd term, and the lanes' sums are added as a tree.
template <class Sum, class Team, class Add>
KOKKOS_FORCEINLINE_FUNCTION Sum warp_sum([[maybe_unused]] Team const& team, int first, int end,
                                         Add const& add) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  Sum total;
  Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, first, end), add, total);
  return total;
#else
  // The portable twin: one thread plays all lanes, in the same order.
  Sum lanes[warp_lanes] = {};
  for (int i = first; i < end; ++i) add(i, lanes[(i - first) % warp_lanes]);
  for (int half = warp_lanes / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) lanes[lane] += lanes[lane + half];
  }
  return lanes[0];
#endif
}

/// Gives each team the next `team_items` items of a range.
struct ItemRange {
  std::int64_t items;
  int team_items;

  std::int64_t teams() const { return divide_up(items, team_items); }

  /// Neighbouring members take neighbouring items.
  template <class Team, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION void for_own(Team const& team, Visit const& visit) const {
    std::int64_t const first = std::int64_t{team.league_rank()} * team_items;
    auto const count = static_cast<int>(Kokkos::min<std::int64_t>(team_items, items - first));
    LATKIT_NO_UNROLL
    for (int i = team.team_rank(); i < count; i += team.team_size()) visit(first + i);
  }
};

template <BoundedKernel Body, bool PassesTeam = false>
struct ItemKernel {
  using Bounds = typename Body::Bounds;

  Body body;
  ItemRange range;

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team) const {
    range.for_own(team, [&](std::int64_t item) {
      if constexpr (PassesTeam) {
        body(team, item);
      } else {
        body(item);
      }
    });
  }
};

template <BoundedKernel Body, class Sum>
struct ItemSumKernel {
  using value_type = Sum;

  Body body;
  ItemRange range;

  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& team, Sum& sum) const {
    range.for_own(team, [&](std::int64_t item) { body(item, sum); });
  }
};

/// Queues `body(item)` for each item.
template <ExecutionSpace Exec, BoundedKernel Body>
void for_each_item(std::string const& label, Exec const& exec, std::int64_t items, Body const& body,
                   [[maybe_unused]] LaunchShape const& shape = {}) {
  if constexpr (CpuForms<Exec>) {
    Kokkos::parallel_for(label, Range<Exec>(exec, 0, items), body);
  } else {
    int const threads = team_threads<Body>(shape);
    ItemRange const range{items, threads};
    launch_teams(label, exec, {range.teams(), threads}, ItemKernel<Body>{body, range});
  }
}

/// Queues `body(team, item)` for each item, on all lanes of a warp.
template <ExecutionSpace Exec, BoundedKernel Body>
void for_each_item_by_warp(std::string const& label, Exec const& exec, std::int64_t items,
                           Body const& body, LaunchShape const& shape = {}) {
  int const threads = team_threads<Body>(shape);
  ItemRange const range{items, threads / warp_lanes};
  launch_teams(label, exec, {range.teams(), threads, warp_lanes},
               ItemKernel<Body, true>{body, range});
}

/// The sum that `body(item, sum)` builds. Blocks. The order of the additions depends on the shape.
template <class Sum, ExecutionSpace Exec, BoundedKernel Body>
Sum sum_items(std::string const& label, Exec const& exec, std::int64_t items, Body const& body,
              [[maybe_unused]] LaunchShape const& shape = {}) {
  Sum total{};
  if constexpr (CpuForms<Exec>) {
    Kokkos::parallel_reduce(label, Range<Exec>(exec, 0, items), body, total);
  } else if (items > 0) {
    int const threads = team_threads<Body>(shape);
    // Each thread takes a few items, since a team pays for its share of the reduction.
    constexpr std::int64_t enough_teams = 4096;
    constexpr std::int64_t longest_turn = 1024;
    auto const turns = std::clamp<std::int64_t>(items / threads / enough_teams, 1, longest_turn);
    ItemRange const range{items, static_cast<int>(turns) * threads};
    Kokkos::parallel_reduce(label, team_policy<Body>(exec, {range.teams(), threads}),
                            ItemSumKernel<Body, Sum>{body, range}, Kokkos::Sum<Sum>(total));
  }
  return total;
}

}  // namespace latkit::detail
