// The kernels of a fingerprint: one packs sites, and the host's hashes them.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstddef>
#include <cstdint>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/accessor.hpp>

namespace latkit::detail {

template <ExecutionSpace Exec, Accessor A, class T>
void pack_sites(Exec const& exec, T* packed, A const& field, std::int64_t first, std::int64_t sites,
                int components) {
  Kokkos::parallel_for(
      "latkit::fingerprint::pack", Range<Exec>(exec, 0, sites), KOKKOS_LAMBDA(std::int64_t i) {
        SiteRef<A> const site(field, first + i);
        for (int c = 0; c < components; ++c) packed[i * components + c] = site[c];
      });
}

template <HostExecutionSpace Host, int N>
std::uint64_t hash_sites(Host const& host, std::byte const* packed, std::size_t site_bytes,
                         SiteIndexer<N> const& local, Coord<N> const& extents, std::int64_t first,
                         std::int64_t sites) {
  std::uint64_t total = 0;
  Kokkos::parallel_reduce(
      "latkit::fingerprint::hash", Range<Host>(host, 0, sites),
      [=](std::int64_t i, std::uint64_t& sum) {
        sum += xxh3({packed + i * site_bytes, site_bytes},
                    linear_index(local.point(first + i), extents));
      },
      total);
  return total;
}

}  // namespace latkit::detail
