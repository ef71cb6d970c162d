// The plan between a field and openQCD's records. Their links come from five sites, so the plan's
// rows are single links.
#pragma once

#include <latkit/io/gauge/detail/openqcd.hpp>
#include <latkit/lattice/detail/element_access.hpp>
#include <latkit/plan/detail/patch.hpp>

namespace latkit::detail {

/// Row 4 * site + mu is that link of the site.
template <Accessor A>
struct LinkRowAccessor {
  A sites;

  KOKKOS_FUNCTION ElementOf<A>& operator()(std::int64_t row, int component) const {
    return SiteRef<LinkRowAccessor>(*this, row)[component];
  }
};

template <Accessor A>
struct SiteRef<LinkRowAccessor<A>> {
  SiteRef<A> site;
  int first;

  KOKKOS_FUNCTION SiteRef(LinkRowAccessor<A> const& links, std::int64_t row)
      : site(links.sites, row >> 2), first(9 * static_cast<int>(row & 3)) {}
  KOKKOS_FUNCTION ElementOf<A>& operator[](int component) const { return site[first + component]; }
  KOKKOS_FUNCTION ElementOf<A>* contiguous() const { return nullptr; }
};

namespace gauge {

/// A field of SU(3) links as an operand with those rows.
template <FieldLike U>
struct LinkRows {
  using value_type = typename U::value_type;
  using memory_space = typename U::memory_space;
  static constexpr int axes = 4;

  U links;

  decltype(auto) lattice() const { return links.lattice(); }
  Parity parity() const { return Parity::all; }
  int components() const { return 9; }
  LinkRowAccessor<AccessorOf<U>> accessor() const { return {links.accessor()}; }
};

/// A rank's share of the records: whole planes of y and z, which follow each other along x, then t.
class RecordShare {
 public:
  explicit RecordShare(Lattice<4> const& lattice)
      : decomposition_(lattice.decomposition()), dims_(lattice.extents()) {
    Communicator const& comm = lattice.comm();
    std::int64_t const planes = std::int64_t{dims_[0]} * dims_[3];
    first_plane_ = share_start(planes, comm.rank(), comm.size());
    end_plane_ = share_start(planes, comm.rank() + 1, comm.size());
  }

  /// Among the file's links.
  std::int64_t first_link() const { return first_plane_ * 4 * dims_[1] * dims_[2]; }
  std::int64_t end_link() const { return end_plane_ * 4 * dims_[1] * dims_[2]; }

  /// They bring its links to rows from 0 on.
  [[gnu::cold]] std::vector<Patch> patches() const {
    std::vector<Patch> found;
    for (std::int64_t plane = first_plane_; plane < end_plane_;) {
      auto const x = static_cast<int>(plane % dims_[0]);
      auto const t = static_cast<int>(plane / dims_[0]);
      auto const width = static_cast<int>(std::min<std::int64_t>(dims_[0] - x, end_plane_ - plane));
      int const slices = width < dims_[0] ? 1 : static_cast<int>((end_plane_ - plane) / width);
      for (int slot = 0; slot < record_links; ++slot)
        add_slot(found, {{x, 0, 0, t}, {width, dims_[1], dims_[2], slices}}, slot);
      plane += std::int64_t{width} * slices;
    }
    return found;
  }

 private:
  /// For one slot of the records in `sites`.
  void add_slot(std::vector<Patch>& found, Box<4> sites, int slot) const {
    RecordSlot const place(slot);
    // Links that wrap around start in another box than the rest.
    if (place.is_behind && sites.origin[place.mu] == 0 && sites.extents[place.mu] > 1) {
      Box<4> edge = sites;
      edge.extents[place.mu] = 1;
      add_slot(found, edge, slot);
      ++sites.origin[place.mu];
      --sites.extents[place.mu];
    }
    Box<4> const starts{place.start(sites.origin, dims_), sites.extents};
    for (int const owner : decomposition_.owners(starts)) {
      Box<4> const part = intersect(starts, decomposition_.box(owner));
      // Odd sites lie at regular strides only among every second site of each axis.
      for (int corner = 0; corner < 16; ++corner) {
        Coord<4> const skip = point_at(corner, Coord<4>::filled(2));
        Coord<4> const site = part.origin + skip + sites.origin - starts.origin;
        Coord<4> const counts = (part.extents - skip + ones<4>) / Coord<4>::filled(2);
        if (is_odd(site) && volume(counts) > 0) found.push_back(patch(site, counts, slot, owner));
      }
    }
  }

  /// For one slot of the records at `site` and at `counts` - 1 double steps from it.
  Patch patch(Coord<4> const& site, Coord<4> const& counts, int slot, int owner) const {
    RecordSlot const place(slot);
    Box<4> const owned = decomposition_.box(owner);
    Patch result{.peer = owner};
    result.to.first = record_links * record_of(site, dims_) + slot - first_link();
    result.from.first = 4 * owned.index(place.start(site, dims_)) + place.mu;
    for (int i = 0; i < 4; ++i) {
      int const axis = z_fastest(ascending<4>)[i];
      Coord<4> step;
      step[axis] = 2;
      result.extents[1 + i] = counts[axis];
      result.to.step[1 + i] = record_links * record_of(step, dims_);
      result.from.step[1 + i] = 4 * linear_index(step, owned.extents);
    }
    return result;
  }

  Decomposition<4> decomposition_;
  Coord<4> dims_;
  std::int64_t first_plane_ = 0;
  std::int64_t end_plane_ = 0;
};

}  // namespace gauge
}  // namespace latkit::detail
