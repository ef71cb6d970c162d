// Patches: rows at regular strides, the unit in which plans describe regular movement.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/core/coordinates.hpp>
#include <limits>
#include <tuple>
#include <vector>

namespace latkit::detail {

/// The few boxes that the points of `whole` make, from number `first` up to `end`.
inline std::vector<Box<max_axes>> boxes_of_range(Box<max_axes> const& whole, std::int64_t first,
                                                 std::int64_t end) {
  std::vector<Box<max_axes>> boxes;
  for (std::int64_t point = first; point < end; point += boxes.back().volume()) {
    // The largest box from here: whole along the first axes, and as long as fits on the next.
    Box<max_axes> box{whole.point(point), ones<max_axes>};
    for (int axis = 0; axis < max_axes; ++axis) {
      std::int64_t const room = whole.origin[axis] + whole.extents[axis] - box.origin[axis];
      std::int64_t const slices = std::min(room, (end - point) / box.volume());
      box.extents[axis] = static_cast<int>(slices);
      if (slices < whole.extents[axis]) break;
    }
    boxes.push_back(box);
  }
  return boxes;
}

/// Rows at `first` plus multiples of the strides.
struct Strides {
  std::int64_t first = 0;
  std::int64_t step[max_axes] = {1};
};

/// A boundary's factor, or its value.
struct PatchPhase {
  double real = 1;
  double imag = 0;
  /// The rows get the number itself, and nothing is read.
  bool is_value = false;

  KOKKOS_FUNCTION bool copies() const { return real == 1 && imag == 0 && !is_value; }
  KOKKOS_FUNCTION bool clears() const { return real == 0 && imag == 0; }
  bool operator==(PatchPhase const&) const = default;
};

/// `to` rows become `phase` times `from` rows; a phase of zero reads nothing. Axis 0 is a run of
/// consecutive rows on both sides.
struct Patch {
  Strides to;
  Strides from;
  std::int64_t extents[max_axes] = {1, 1, 1, 1, 1, 1};
  PatchPhase phase;
  /// The rank at the other end.
  int peer = 0;

  std::int64_t sites() const {
    std::int64_t product = 1;
    for (std::int64_t const extent : extents) product *= extent;
    return product;
  }

  /// How many of its sites have a `to` row below `row`. Those rows must ascend, as a box's do.
  std::int64_t sites_before(std::int64_t row) const {
    std::int64_t rows_left = row - to.first;
    std::int64_t slice_sites = sites();
    std::int64_t before = 0;
    for (int axis = max_axes - 1; axis >= 0 && rows_left > 0; --axis) {
      if (axis > 0 && extents[axis] == 1) continue;
      slice_sites /= extents[axis];
      std::int64_t const slices = std::min(rows_left / to.step[axis], extents[axis]);
      before += slices * slice_sites;
      if (slices == extents[axis]) break;
      rows_left -= slices * to.step[axis];
    }
    return before;
  }
};

/// The same rows in the same order, with as few and as long axes as possible. Kernels divide by
/// the extents, so these stay below 2^31.
inline Patch collapsed(Patch const& patch) {
  Patch result = patch;
  std::fill(result.extents + 1, result.extents + max_axes, 1);
  std::fill(result.to.step + 1, result.to.step + max_axes, 0);
  std::fill(result.from.step + 1, result.from.step + max_axes, 0);
  for (int axis = 1, last = 0; axis < max_axes; ++axis) {
    if (patch.extents[axis] == 1) continue;
    if (patch.to.step[axis] != result.to.step[last] * result.extents[last] ||
        patch.from.step[axis] != result.from.step[last] * result.extents[last] ||
        result.extents[last] * patch.extents[axis] > std::numeric_limits<int>::max()) {
      ++last;
      result.to.step[last] = patch.to.step[axis];
      result.from.step[last] = patch.from.step[axis];
    }
    result.extents[last] *= patch.extents[axis];
  }
  return result;
}

/// Whether a collapsed patch goes along its `from` rows only on its third axis, as it does between
/// a field and a file with the fifth axis first.
inline bool transposes(Patch const& patch) {
  return patch.extents[0] == 1 && patch.extents[2] > 1 && patch.from.step[2] == 1;
}

/// The sites of such a patch from number `first` up to `end`, as a few whole patches that go along
/// the `from` rows first.
inline std::vector<Patch> transposed_pieces(Patch const& patch, std::int64_t first,
                                            std::int64_t end) {
  Coord<max_axes> extents;
  for (int axis = 0; axis < max_axes; ++axis) extents[axis] = static_cast<int>(patch.extents[axis]);
  std::vector<Patch> pieces;
  for (Box<max_axes> const& box : boxes_of_range({{}, extents}, first, end)) {
    Patch& piece = pieces.emplace_back(patch);
    for (int axis = 0; axis < max_axes; ++axis) {
      piece.extents[axis] = box.extents[axis];
      piece.to.first += box.origin[axis] * patch.to.step[axis];
      piece.from.first += box.origin[axis] * patch.from.step[axis];
    }
    for (auto* const values : {piece.extents, piece.to.step, piece.from.step}) {
      std::swap(values[1], values[2]);
    }
  }
  return pieces;
}

/// Adds a patch of one site to a list of runs.
inline void append_site(std::vector<Patch>& runs, Patch const& site) {
  if (!runs.empty()) {
    Patch& last = runs.back();
    if (last.peer == site.peer && last.phase == site.phase &&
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
    return std::tie(patch.peer, patch.phase.real, patch.phase.imag, patch.phase.is_value,
                    patch.extents[0]);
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
