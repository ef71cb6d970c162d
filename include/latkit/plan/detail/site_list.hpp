// An ordered list of local sites: one side of a copy, resident on the device.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/memory.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <vector>

namespace latkit::detail {

/// Consecutive local sites.
struct Run {
  std::int64_t first;
  std::int64_t length;
};

/// The piece that holds `position`, given where each of `pieces` non-empty pieces starts.
KOKKOS_INLINE_FUNCTION std::int64_t find_piece(std::int64_t const* starts, std::int64_t pieces,
                                               std::int64_t position) {
  std::int64_t low = 0;
  for (std::int64_t high = pieces; high - low > 1;) {
    std::int64_t const middle = low + (high - low) / 2;
    (starts[middle] <= position ? low : high) = middle;
  }
  return low;
}

/// A box of sites. Its runs are computed, so it needs no table.
struct Region {
  SiteIndexer<max_axes> sites;
  /// The sites that differ only in this many leading axes are consecutive in the rank's box.
  int run_axes = 1;
};

/// What kernels see of a list: pieces that are either all runs or all regions.
struct SiteListRef {
  std::int64_t const* starts;
  std::int64_t const* firsts;
  Region const* regions;
  std::int64_t pieces;
  SiteIndexer<max_axes> home;

  /// The run from `position`, which lies in `piece`.
  KOKKOS_FUNCTION Run run_at(std::int64_t piece, std::int64_t position) const {
    std::int64_t const within = position - starts[piece];
    if (regions == nullptr) return {firsts[piece] + within, starts[piece + 1] - position};
    Region const& region = regions[piece];
    auto const point = region.sites.point(within);
    return {home.index(point), region.sites.sites_left_in_slab(point, within, region.run_axes)};
  }
};

/// The same sites in a box with further axes of extent 1.
template <int N>
SiteIndexer<max_axes> widen_axes(Box<N> const& box, Coord<N> const& checkerboard, Parity parity) {
  Box<max_axes> wide{{}, Coord<max_axes>::filled(1)};
  Coord<max_axes> wide_board;
  for (int axis = 0; axis < N; ++axis) {
    wide.origin[axis] = box.origin[axis];
    wide.extents[axis] = box.extents[axis];
    wide_board[axis] = checkerboard[axis];
  }
  return {wide, wide_board, parity};
}

/// A list under construction, on the host.
struct SiteListBuilder {
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> firsts;
  std::vector<Region> regions;
  SiteIndexer<max_axes> home;

  std::int64_t size() const { return starts.back(); }

  void add(Run const& run) {
    if (run.length == 0) return;
    bool const continues =
        !firsts.empty() && firsts.back() + size() - starts[firsts.size() - 1] == run.first;
    if (!continues) {
      firsts.push_back(run.first);
      starts.push_back(size());
    }
    starts.back() += run.length;
  }

  /// `sites` lies within `home`.
  void add(SiteIndexer<max_axes> const& sites) {
    if (sites.size() == 0) return;
    int axes = 1;
    while (axes < max_axes && sites.box().extents[axes - 1] == home.box().extents[axes - 1]) ++axes;
    regions.push_back({sites, axes});
    starts.push_back(size() + sites.size());
  }
};

template <MemorySpace Memory>
class SiteList {
 public:
  SiteList() = default;

  template <ExecutionSpace Exec>
  SiteList(Exec const& exec, SiteListBuilder const& list)
      : starts_(upload(exec, "latkit::plan::starts", list.starts)),
        firsts_(upload(exec, "latkit::plan::runs", list.firsts)),
        regions_(upload(exec, "latkit::plan::regions", list.regions)),
        home_(list.home),
        size_(list.size()) {}

  std::int64_t size() const { return size_; }

  std::int64_t table_bytes() const {
    return static_cast<std::int64_t>((starts_.size() + firsts_.size()) * sizeof(std::int64_t) +
                                     regions_.size() * sizeof(Region));
  }

  SiteListRef ref() const {
    return {starts_.data(), firsts_.data(), regions_.size() > 0 ? regions_.data() : nullptr,
            static_cast<std::int64_t>(starts_.size()) - 1, home_};
  }

 private:
  Kokkos::View<std::int64_t*, Memory> starts_;
  Kokkos::View<std::int64_t*, Memory> firsts_;
  Kokkos::View<Region*, Memory> regions_;
  SiteIndexer<max_axes> home_;
  std::int64_t size_ = 0;
};

}  // namespace latkit::detail
