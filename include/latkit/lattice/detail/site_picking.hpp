// Picking the sites of a Selection: at random, or by a mask.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/accessor.hpp>
#include <unordered_set>

namespace latkit::detail {

/// `count` distinct numbers below `total`, by Floyd's method. XXH3 is the generator, since the
/// standard library's distributions differ between implementations.
inline std::unordered_set<std::int64_t> draw_distinct(std::int64_t count, std::int64_t total,
                                                      std::uint64_t seed) {
  std::unordered_set<std::int64_t> drawn(count);
  for (std::int64_t last = total - count; last < total; ++last) {
    auto const pick = static_cast<std::int64_t>(digest(seed, last) % (last + 1));
    if (!drawn.insert(pick).second) drawn.insert(last);
  }
  return drawn;
}

template <ExecutionSpace Exec, Accessor A>
void flag_nonzero(Exec const& exec, bool* flags, A const& mask, std::int64_t sites) {
  Kokkos::parallel_for(
      "latkit::Selection::mask", Range<Exec>(exec, 0, sites),
      KOKKOS_LAMBDA(std::int64_t site) { flags[site] = mask(site, 0) != 0; });
  exec.fence("latkit::Selection: the host reads the flags");
}

}  // namespace latkit::detail
