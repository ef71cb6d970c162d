// Patches: rows at regular strides, the unit in which shifts and halos move.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <tuple>
#include <vector>

namespace latkit::detail {

/// Rows at `first` plus multiples of the strides.
struct Strides {
  std::int64_t first = 0;
  std::int64_t step[max_axes] = {1};
};

/// `to` rows become `phase` times `from` rows; a phase of zero reads nothing. Axis 0 is a run of
/// consecutive rows on both sides.
struct Patch {
  Strides to;
  Strides from;
  std::int64_t extents[max_axes] = {1, 1, 1, 1, 1, 1};
  double phase[2] = {1, 0};
  /// The rank at the other end, and where its message lies among all, in sites.
  std::int64_t peer = 0;
  std::int64_t message_start = 0;
  std::int64_t message_sites = 0;

  KOKKOS_FUNCTION std::int64_t sites() const {
    std::int64_t product = 1;
    for (std::int64_t const extent : extents) product *= extent;
    return product;
  }
  KOKKOS_FUNCTION bool copies() const { return phase[0] == 1 && phase[1] == 0; }
  KOKKOS_FUNCTION bool clears() const { return phase[0] == 0 && phase[1] == 0; }
};

/// The same rows in the same order, with as few and as long axes as possible.
inline Patch collapsed(Patch const& patch) {
  Patch result = patch;
  std::fill(result.extents + 1, result.extents + max_axes, 1);
  std::fill(result.to.step + 1, result.to.step + max_axes, 0);
  std::fill(result.from.step + 1, result.from.step + max_axes, 0);
  for (int axis = 1, last = 0; axis < max_axes; ++axis) {
    if (patch.extents[axis] == 1) continue;
    if (patch.to.step[axis] != result.to.step[last] * result.extents[last] ||
        patch.from.step[axis] != result.from.step[last] * result.extents[last]) {
      ++last;
      result.to.step[last] = patch.to.step[axis];
      result.from.step[last] = patch.from.step[axis];
    }
    result.extents[last] *= patch.extents[axis];
  }
  return result;
}

/// The patch's sites, one after another from row `first` of a message.
inline Strides message_rows(Patch const& patch, std::int64_t first) {
  Strides rows{first};
  for (int axis = 1; axis < max_axes; ++axis) {
    rows.step[axis] = rows.step[axis - 1] * patch.extents[axis - 1];
  }
  return rows;
}

/// Adds a patch of one site to a list of runs.
inline void append_site(std::vector<Patch>& runs, Patch const& site) {
  if (!runs.empty()) {
    Patch& last = runs.back();
    if (last.peer == site.peer && std::equal(last.phase, last.phase + 2, site.phase) &&
        last.to.first + last.extents[0] == site.to.first &&
        last.from.first + last.extents[0] == site.from.first) {
      ++last.extents[0];
      return;
    }
  }
  runs.push_back(site);
}

/// Joins single runs into patches wherever they repeat at regular strides.
[[gnu::cold]] inline std::vector<Patch> fold_runs(std::vector<Patch> patches) {
  auto const key = [](Patch const& patch) {
    return std::tie(patch.peer, patch.phase[0], patch.phase[1], patch.extents[0]);
  };
  std::stable_sort(patches.begin(), patches.end(),
                   [&](Patch const& a, Patch const& b) { return key(a) < key(b); });
  for (int axis = 1; axis < max_axes; ++axis) {
    auto const extends = [&](Patch& group, Patch const& next) {
      if (key(group) != key(next) ||
          !std::equal(next.extents, next.extents + axis, group.extents) ||
          !std::equal(next.to.step, next.to.step + axis, group.to.step) ||
          !std::equal(next.from.step, next.from.step + axis, group.from.step)) {
        return false;
      }
      std::int64_t const count = group.extents[axis];
      if (count == 1) {
        group.to.step[axis] = next.to.first - group.to.first;
        group.from.step[axis] = next.from.first - group.from.first;
      }
      return next.to.first == group.to.first + count * group.to.step[axis] &&
             next.from.first == group.from.first + count * group.from.step[axis];
    };
    std::vector<Patch> groups;
    for (Patch const& patch : patches) {
      if (!groups.empty() && extends(groups.back(), patch)) {
        ++groups.back().extents[axis];
      } else {
        groups.push_back(patch);
      }
    }
    patches = std::move(groups);
  }
  return patches;
}

}  // namespace latkit::detail
