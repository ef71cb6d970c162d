// Which rows of a record each rank reads or writes, and the route between those and the field.
//
// A row is the stored bytes of one site. Each part file has one owner, which handles its headers.
// A holder is a rank that has some of the file's sites in the caller's field.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/detail/share_pipeline.hpp>
#include <latkit/io/fields/detail/index_file.hpp>
#include <latkit/io/fields/detail/placement.hpp>
#include <latkit/io/fields/detail/site_bits.hpp>
#include <latkit/plan/builders.hpp>
#include <numeric>

namespace latkit::detail::fieldset {

/// The rank for each file, a multiple of `stride`: the one nearest to a holder of some of its
/// sites, while that keeps the load even.
inline std::vector<int> choose_owners(Communicator const& comm, PartGrid const& parts,
                                      Lattice<4> const& lattice, int stride) {
  auto const ranks = ranks_in(comm, lattice);
  auto const most = static_cast<int>(divide_up(parts.files(), divide_up(comm.size(), stride)));
  std::vector<int> loads(comm.size());
  std::vector<int> owners(parts.files(), -1);
  auto const offer = [&](int file, int rank) {
    if (loads[rank] >= most) return;
    owners[file] = rank;
    ++loads[rank];
  };
  // Each file is first offered to the rank at or before the holder of its first site.
  for (int file = 0; file < parts.files(); ++file) {
    Coord<4> const first_site = parts.box(lattice.extents(), file).origin;
    int const holder = ranks[lattice.decomposition().owner(first_site)];
    offer(file, holder / stride * stride);
  }
  // The rest go round the ranks that still have room.
  int next = 0;
  for (int file = 0; file < parts.files(); ++file) {
    while (owners[file] < 0) {
      offer(file, next);
      next = next + stride < comm.size() ? next + stride : 0;
    }
  }
  return owners;
}

inline std::vector<int> files_of(std::vector<int> const& owners, int rank) {
  std::vector<int> files;
  for (int file = 0; file < std::ssize(owners); ++file) {
    if (owners[file] == rank) files.push_back(file);
  }
  return files;
}

/// The rows that one rank reads or writes.
struct Share {
  /// Their `first` is a row of the file, and their offsets are left to each record.
  std::vector<StoredSites> spans;
  /// From the field to the spans' rows, numbered through.
  Route<CopyRun> route;
};

/// Two ways to share out the rows of a record.
struct Shares {
  /// This rank's own files.
  std::shared_ptr<Stream const> stream;
  /// The rows in each file of the set.
  Offsets file_rows;
  /// Each rank takes its own files, and the sites travel.
  Share of_owner;
  /// Each rank takes the sites that it holds, in whatever file, and nothing travels.
  Share of_holder;
  /// Of all holders' spans; 0 if they leave out some stored row.
  std::int64_t mean_span_rows = 0;

  /// The same on all ranks. Parallel file systems lock in stripes of about this size.
  bool has_long_spans(std::int64_t site_bytes) const {
    return mean_span_rows >= divide_up(1 << 20, site_bytes);
  }
};

class ShareBuilder {
 public:
  ShareBuilder(Communicator const& comm, PartGrid const& parts, std::vector<int> const& owners,
               Placement const& placement)
      : comm_(comm),
        parts_(parts),
        owners_(owners),
        placement_(placement),
        dims_(placement.lattice.extents()),
        file_sites_(volume(dims_ / parts.layout)) {}

  /// Collective. `stored` is what a record to be read has; without it, the record has just the
  /// placement's sites. Throws a usage error, without a path, for a site that is not stored.
  std::shared_ptr<Shares const> build(Stream const* stored) {
    // Each holder tells the owners which sites of their files it has.
    auto const sites = negotiate<CopyRun>(comm_, {}, [&] { return held_sites(); });
    // Each owner finds the rows of those sites, and tells the holders.
    std::vector<CopyRun> owned;
    auto const rows = negotiate<CopyRun>(comm_, {}, [&] {
      owned = asked_of_this_rank(sites);
      std::ranges::sort(owned, {}, &CopyRun::source);
      shares_->stream = share_new<Stream>(stored != nullptr ? *stored : stream_for(owned));
      owned = rows_of_sites(owned);
      return owned;
    });
    shares_->of_owner.route = negotiate<CopyRun>(comm_, {}, [&] {
      share_as_holder(asked_of_this_rank(rows));
      return share_as_owner(std::move(owned));
    });
    count_rows();
    return shares_;
  }

 private:
  /// A place numbers a site or a row among those of all files. A gap after each file keeps runs of
  /// places from crossing into the next.
  std::int64_t place(int file, std::int64_t index) const {
    return file * (file_sites_ + 1) + index;
  }
  int file_of(std::int64_t place) const { return static_cast<int>(place / (file_sites_ + 1)); }
  std::int64_t index_of(std::int64_t place) const { return place % (file_sites_ + 1); }

  /// This rank's own come first, and then those of the following ranks, so that not all ranks start
  /// with the same peer.
  std::vector<CopyRun> asked_of_this_rank(Route<CopyRun> const& route) const {
    auto const later = std::ranges::upper_bound(route.sent, comm_.rank(), {}, &CopyRun::peer);
    std::vector<CopyRun> runs = route.local;
    runs.insert(runs.end(), later, route.sent.end());
    runs.insert(runs.end(), route.sent.begin(), later);
    return runs;
  }

  /// Runs from the places of sites, on their owners, to the field's rows.
  std::vector<CopyRun> held_sites() const {
    Box<4> const& box = placement_.lattice.local_box();
    std::vector<CopyRun> runs;
    auto const add = [&](std::int64_t site, std::int64_t row, std::int64_t most) {
      Coord<4> const point = box.point(site);
      int const file = parts_.file_at(dims_, point);
      Box<4> const part = parts_.box(dims_, file);
      Box<4> const common = intersect(box, part);
      std::int64_t const length =
          std::min<std::int64_t>(most, common.origin[0] + common.extents[0] - point[0]);
      append_run(runs, {owners_[file], place(file, part.index(point)), row, length});
      return length;
    };
    if (placement_.selection) {
      std::int64_t row = 0;
      for (std::int64_t const site : placement_.selection->local_sites()) {
        add(site, placement_.rows_are_sites ? site : row, 1);
        ++row;
      }
    } else {
      for (std::int64_t site = 0; site < box.volume();) site += add(site, site, box.volume());
    }
    return runs;
  }

  Stream stream_for(std::vector<CopyRun> const& sites) const {
    bool const sparse = placement_.selection.has_value();
    Stream stream;
    auto run = sites.begin();
    for (int const file : files_of(owners_, comm_.rank())) {
      SiteBits bits(file_sites_, sparse);
      for (; sparse && run != sites.end() && file_of(run->source) == file; ++run) {
        for (std::int64_t i = 0; i < run->length; ++i) bits.set(index_of(run->source) + i);
      }
      stream.add(file, std::move(bits));
    }
    return stream;
  }

  /// Runs from the field's rows, on their holders, to the places of rows.
  std::vector<CopyRun> rows_of_sites(std::vector<CopyRun> const& sites) const {
    Stream const& stream = *shares_->stream;
    std::vector<CopyRun> runs;
    for (CopyRun const& run : sites) {
      int const file = file_of(run.source);
      SiteBits const& bits = stream.bits[stream.slot_of(file)];
      std::int64_t site = index_of(run.source);
      std::int64_t const row = bits.rows_before(site);
      if (bits.rows_before(site + run.length) != row + run.length) {
        while (bits.has(site)) ++site;
        fail_usage("does not store the site ", to_string(parts_.box(dims_, file).point(site)));
      }
      append_run(runs, {run.peer, run.destination, place(file, row), run.length});
    }
    return runs;
  }

  void share_as_holder(std::vector<CopyRun> const& runs) {
    auto& [spans, route] = shares_->of_holder;
    route.ascends = true;
    for (CopyRun const& run : runs) {
      if (spans.empty() ||
          place(spans.back().file, spans.back().first + spans.back().sites) != run.destination) {
        spans.push_back({.file = file_of(run.destination), .first = index_of(run.destination)});
      }
      spans.back().sites += run.length;
      append_run(route.local, {comm_.rank(), run.source, route.source_sites, run.length});
      route.source_sites += run.length;
    }
  }

  /// Lists the spans, and returns `runs` with the share's rows as their destinations.
  std::vector<CopyRun> share_as_owner(std::vector<CopyRun> runs) {
    Stream const& stream = *shares_->stream;
    for (CopyRun& run : runs) {
      run.destination =
          stream.first_rows[stream.slot_of(file_of(run.destination))] + index_of(run.destination);
    }
    // So that not all owners turn to one holder at once, each opens its share with rows that it
    // holds itself, or else with a part that depends on its rank, and goes round from there.
    auto first = std::ranges::find(runs, comm_.rank(), &CopyRun::peer);
    if (first == runs.end())
      first = runs.begin() + share_start(std::ssize(runs), comm_.rank(), comm_.size());
    std::int64_t const opening = first != runs.end() ? first->destination : 0;
    std::rotate(runs.begin(), first, runs.end());
    for (CopyRun& run : runs)
      run.destination += (run.destination < opening ? stream.rows() : 0) - opening;
    add_owner_spans(opening, stream.rows());
    add_owner_spans(0, opening);
    return runs;
  }

  /// For the stream's rows from `first` up to `end`.
  void add_owner_spans(std::int64_t first, std::int64_t end) {
    Stream const& stream = *shares_->stream;
    for (std::size_t slot = 0; slot < stream.files.size(); ++slot) {
      std::int64_t const start = std::max(first, stream.first_rows[slot]);
      std::int64_t const rows = std::min(end, stream.first_rows[slot + 1]) - start;
      if (rows <= 0) continue;
      shares_->of_owner.spans.push_back(
          {.file = stream.files[slot], .first = start - stream.first_rows[slot], .sites = rows});
    }
  }

  /// Collective.
  void count_rows() {
    Stream const& stream = *shares_->stream;
    shares_->file_rows.resize(parts_.files());
    for (std::size_t slot = 0; slot < stream.files.size(); ++slot) {
      shares_->file_rows[stream.files[slot]] = stream.bits[slot].rows();
    }
    comm_.all_reduce(std::span(shares_->file_rows), MPI_SUM);
    Share const& held = shares_->of_holder;
    std::array<std::int64_t, 3> sums{stream.rows(), held.route.source_sites,
                                     std::ssize(held.spans)};
    comm_.all_reduce(std::span<std::int64_t>(sums), MPI_SUM);
    auto const [stored_rows, held_rows, spans] = sums;
    if (spans > 0 && held_rows == stored_rows) shares_->mean_span_rows = held_rows / spans;
  }

  Communicator const& comm_;
  PartGrid const& parts_;
  std::vector<int> const& owners_;
  Placement const& placement_;
  Coord<4> dims_;
  std::int64_t file_sites_;
  std::shared_ptr<Shares> shares_ = share_new<Shares>();
};

/// Collective. The shares from the cache of the placement's selection, or else of its lattice.
/// `stored_hash` identifies the sites of `stored` over all ranks.
inline std::shared_ptr<Shares const> find_shares(Communicator const& comm, PartGrid const& parts,
                                                 std::vector<int> const& owners,
                                                 Placement const& placement,
                                                 Stream const* stored = nullptr,
                                                 std::uint64_t stored_hash = 0) {
  PlanCache& cache =
      placement.selection ? placement.selection->plan_cache() : placement.lattice.plan_cache();
  if (!placement.selection) stored = nullptr;
  std::uint64_t const key = digest(parts.layout, owners, ranks_in(comm, placement.lattice),
                                   placement.rows_are_sites, stored != nullptr, stored_hash);
  using Plan = std::shared_ptr<Shares const>;
  // Ranks may pass lattices that are equal, but have caches of their own.
  if (comm.all_reduce(std::int64_t{cache.has<Plan>(key) ? 0 : 1}, MPI_MAX) == 0) {
    return cache.get<Plan>(key, {}, [] { return Plan(); });
  }
  Plan built = ShareBuilder(comm, parts, owners, placement).build(stored);
  cache.get<Plan>(key, {}, [&] { return built; });
  return built;
}

}  // namespace latkit::detail::fieldset
