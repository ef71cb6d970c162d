// MILC's checkpoints, which hold their sites in any order. Entry j of a list is the number of the
// site that is stored at place j.
#pragma once

#include <deque>
#include <latkit/io/detail/file_ranges.hpp>
#include <latkit/io/gauge/detail/payload.hpp>
#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/detail/route.hpp>

namespace latkit::detail::gauge {

/// The links of a file that is read.
struct StoredLinks {
  NumberedFiles file;
  std::string path;
  io::GaugeLayout layout;
  /// Where its list of sites starts; 0 if it has none.
  std::int64_t site_list = 0;

  /// Local. The list's entries from `first` up to `end`.
  std::vector<std::uint32_t> listed_sites(std::int64_t first, std::int64_t end) const {
    std::vector<std::uint32_t> sites(end - first);
    file.open(0)->read(site_list + 4 * first, std::as_writable_bytes(std::span(sites)));
    std::int64_t const count = volume(layout.dims);
    for (std::uint32_t& site : sites) {
      if (layout.big_endian) site = Kokkos::byteswap(site);
      if (site < count) continue;
      fail(ErrorKind::corrupt, path, "its list of sites has the number ", site, ", but ",
           to_string(layout.dims), " has ", count, " sites");
    }
    return sites;
  }

  [[noreturn]] void refuse_list(std::string_view verb, Coord<4> const& site) const {
    fail(ErrorKind::corrupt, path, "its list of sites is no permutation: it ", verb, " the site ",
         to_string(site));
  }
};

/// Collective. The route between a field and rows that hold `sites`. Throws on all ranks unless
/// their lists together name each site once.
[[gnu::cold]] inline Route<CopyRun> route_of_listed(StoredLinks const& stored,
                                                    std::span<std::uint32_t const> sites,
                                                    Lattice<4> const& lattice,
                                                    PlanOptions const& options) {
  Route<CopyRun> route = negotiate<CopyRun>(lattice.comm(), options, [&] {
    std::vector<CopyRun> runs;
    for (std::int64_t row = 0; row < std::ssize(sites); ++row) {
      Coord<4> const site = point_at(sites[row], lattice.extents());
      int const owner = lattice.decomposition().owner(site);
      append_run(runs, {owner, lattice.decomposition().box(owner).index(site), row, 1});
    }
    return runs;
  });
  // There are as many entries as sites, so none is missing unless another is repeated.
  lattice.comm().collectively([&] {
    std::vector<bool> is_listed(lattice.local_box().volume());
    for (auto const* const runs : {&route.local, &route.sent}) {
      for (CopyRun const& run : *runs) {
        for (std::int64_t row = run.source; row < run.source + run.length; ++row) {
          if (is_listed[row]) stored.refuse_list("repeats", lattice.local_box().point(row));
          is_listed[row] = true;
        }
      }
    }
  });
  return route;
}

/// Where each site is stored. It keeps a few pages of that table, and reads the whole list for each
/// new one.
class SitePlaces {
 public:
  /// It refers to `stored`, and takes about `bytes`. A large lattice gets half a byte for each site
  /// instead, so that the list is not read too often.
  SitePlaces(StoredLinks const& stored, std::int64_t bytes)
      : stored_(stored),
        sites_(volume(stored.layout.dims)),
        page_sites_(std::max({bytes / 4 / most_pages, sites_ / 64, std::int64_t{64}})) {}

  /// Local. Throws if the list lacks or repeats a site near this one.
  std::int64_t place_of(std::int64_t site) {
    for (Page const& page : pages_) {
      if (page.has(site)) return page.places[site - page.first];
    }
    if (std::ssize(pages_) == most_pages) pages_.pop_back();
    pages_.push_front(read_page(site - site % page_sites_));
    return place_of(site);
  }

 private:
  /// A box and the faces beside it lie in fewer.
  static constexpr std::int64_t most_pages = 8;
  static constexpr int unlisted = -1;

  struct Page {
    std::int64_t first;
    std::vector<int> places;

    bool has(std::int64_t site) const { return site >= first && site < first + std::ssize(places); }
  };

  Page read_page(std::int64_t first) const {
    Coord<4> const& dims = stored_.layout.dims;
    Page page{first, std::vector<int>(std::min(page_sites_, sites_ - first), unlisted)};
    for (std::int64_t place = 0; place < sites_;) {
      for (std::int64_t const site :
           stored_.listed_sites(place, std::min(sites_, place + page_sites_))) {
        auto const here = static_cast<int>(place++);
        if (page.has(site) && std::exchange(page.places[site - first], here) != unlisted) {
          stored_.refuse_list("repeats", point_at(site, dims));
        }
      }
    }
    if (auto const gap = std::ranges::find(page.places, unlisted); gap != page.places.end()) {
      stored_.refuse_list("lacks", point_at(first + (gap - page.places.begin()), dims));
    }
    return page;
  }

  StoredLinks const& stored_;
  std::int64_t sites_;
  std::int64_t page_sites_;
  std::deque<Page> pages_;
};

}  // namespace latkit::detail::gauge
