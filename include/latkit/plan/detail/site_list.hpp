// An ordered list of local sites, as runs, on the host and on the device.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/memory.hpp>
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
    if (starts[middle] <= position) {
      low = middle;
    } else {
      high = middle;
    }
  }
  return low;
}

/// What kernels see of a list.
struct SiteListRef {
  std::int64_t const* starts;
  std::int64_t const* firsts;
  std::int64_t pieces;

  /// The run from `position`, which lies in `piece`.
  KOKKOS_FUNCTION Run run_at(std::int64_t piece, std::int64_t position) const {
    return {firsts[piece] + position - starts[piece], starts[piece + 1] - position};
  }
};

/// A list under construction, on the host.
struct SiteListBuilder {
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> firsts;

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
};

template <MemorySpace Memory>
class SiteList {
 public:
  SiteList() = default;

  template <ExecutionSpace Exec>
  SiteList(Exec const& exec, SiteListBuilder const& list)
      : starts_(upload(exec, "latkit::plan::starts", list.starts)),
        firsts_(upload(exec, "latkit::plan::runs", list.firsts)) {}

  SiteListRef ref() const {
    return {starts_.data(), firsts_.data(), static_cast<std::int64_t>(firsts_.size())};
  }

 private:
  Kokkos::View<std::int64_t*, Memory> starts_;
  Kokkos::View<std::int64_t*, Memory> firsts_;
};

}  // namespace latkit::detail
