// From a site's number to its coordinates, without the divisions that are slow on a GPU.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>
#include <latkit/core/detail/divisor.hpp>
#include <latkit/lattice/site_indexer.hpp>

namespace latkit::detail {

/// A SiteIndexer whose `point` does not divide, for kernels that call it for each site.
template <int N>
class SiteLocator : public SiteIndexer<N> {
 public:
  SiteLocator(SiteIndexer<N> const& sites) : SiteIndexer<N>(sites), unravel_(sites.box().extents) {}

  KOKKOS_FORCEINLINE_FUNCTION Coord<N> point(std::int64_t site) const {
    return SiteIndexer<N>::point(site, unravel_);
  }

 private:
  Unravel<N> unravel_;
};

}  // namespace latkit::detail
