// The plan that maps a field's rows, on the ranks that hold them, to the streams of the ranks that
// own the part files. Unlike a CopyPlan, whose site lists it shares, it is replayed one window of
// the streams at a time, so that its buffers are bounded and stay in cache.
//
// A row is the stored bytes of one site. A rank's stream is the rows of the files that it owns,
// file after file. A holder is a rank that has some of those rows in the caller's field.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/index_file.hpp>
#include <latkit/io/fields/detail/site_bits.hpp>
#include <latkit/lattice/selection.hpp>
#include <latkit/plan/builders.hpp>
#include <numeric>

namespace latkit::detail::fieldset {

/// Which sites the rows of a caller's field stand for.
struct Placement {
  Lattice<4> lattice;
  std::optional<Selection<4>> selection = {};
  /// The field has a row for every site, of which only the selected ones move.
  bool rows_are_sites = true;
};

/// The rank in `comm` of each of the lattice's ranks.
inline std::vector<int> ranks_in(Communicator const& comm, Lattice<4> const& lattice) {
  std::vector<int> ranks(comm.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return translate_ranks(comm, lattice.comm(), ranks);
}

/// Equal on ranks that agree about which of them holds each site.
inline std::uint64_t boxes_digest(Communicator const& comm, Lattice<4> const& lattice) {
  return digest(lattice.extents(), cuts_text(lattice.decomposition()), ranks_in(comm, lattice));
}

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

/// The rows that one rank holds of one rank's stream, in the stream's order.
struct PeerLink {
  int peer = 0;
  std::int64_t stream_rows = 0;
  /// The owner starts at the window with this row, so that not all turn to one holder at once.
  std::int64_t opening_row = 0;
  /// Runs of rows of the stream.
  SiteListBuilder runs = {};
  /// On the holder: where the link's rows start in its list.
  std::int64_t list_start = 0;

  /// How many of the link's rows precede a row of the stream.
  std::int64_t rows_before(std::int64_t row) const {
    auto const next =
        std::upper_bound(runs.firsts.begin(), runs.firsts.end(), row) - runs.firsts.begin();
    if (next == 0) return 0;
    return std::min(runs.starts[next], runs.starts[next - 1] + row - runs.firsts[next - 1]);
  }
};

/// Consecutive rows of a file that one rank holds.
struct FileSpan {
  int file = 0;
  std::int64_t first_row = 0;
  std::int64_t rows = 0;
  /// In the holder's list.
  std::int64_t position = 0;
};

struct Shuffle {
  std::shared_ptr<Stream const> stream;
  /// The rows in each file of the set.
  Offsets file_rows;
  std::vector<PeerLink> to_owners;
  std::vector<PeerLink> from_holders;
  std::int64_t opening_row = 0;
  /// The most owners that any rank has a link to.
  std::int64_t most_links = 0;
  /// This rank's rows of the field, link by link.
  SiteListBuilder rows;

  /// The same rows by file, starting with this rank's own files.
  std::vector<FileSpan> spans;
  /// Over all ranks.
  std::int64_t mean_span_rows = 0;

  /// `rows` in the memory of `exec`, uploaded on first use.
  template <ExecutionSpace Exec>
  SiteListRef rows_on(Exec const& exec) const {
    using List = SiteList<typename Exec::memory_space>;
    std::shared_ptr<void>& table = tables[typeid(List)];
    if (!table) table = std::make_shared<List>(exec, rows);
    return static_cast<List const*>(table.get())->ref();
  }

  mutable std::map<std::type_index, std::shared_ptr<void>> tables;
};

/// Holders tell owners which sites they have; owners answer with where those lie in their stream.
class ShuffleBuilder {
 public:
  ShuffleBuilder(Communicator const& comm, PartGrid const& parts, std::vector<int> const& owners,
                 Placement const& placement)
      : comm_(comm),
        parts_(parts),
        owners_(owners),
        placement_(placement),
        dims_(placement.lattice.extents()),
        file_sites_(volume(dims_ / parts.layout)) {}

  /// Collective. `stored` is what a record to be read has; without it, the stream has just the
  /// placement's sites. Throws a usage error, without a path, for a site that is not stored.
  std::shared_ptr<Shuffle const> build(Stream const* stored) {
    // Each holder tells the owners which sites of their files it has.
    ListsByRank lists;
    comm_.collectively([&] { lists = list_held_sites(); });
    lists = exchange_lists(comm_, lists);
    // Each owner finds those sites in its stream, and answers with their rows.
    comm_.collectively([&] {
      plan_->stream = std::make_shared<Stream>(stored != nullptr ? *stored : stream_for(lists));
      for (auto const& [holder, sites] : lists) link_holder(holder, sites);
      lists = answers();
    });
    lists = exchange_lists(comm_, lists);
    // Each holder now knows in which window an owner needs each of its rows.
    comm_.collectively([&] {
      for (auto const& [owner, answer] : lists) link_owner(owner, answer);
    });
    // All ranks learn the sizes of the files, and the most messages that a round can have.
    plan_->file_rows.resize(parts_.files());
    Stream const& stream = *plan_->stream;
    for (std::size_t slot = 0; slot < stream.files.size(); ++slot) {
      plan_->file_rows[stream.files[slot]] = stream.bits[slot].rows();
    }
    comm_.all_reduce(std::span(plan_->file_rows), MPI_SUM);
    plan_->most_links = comm_.all_reduce(std::int64_t{std::ssize(lists)}, MPI_MAX);
    list_spans();
    return plan_;
  }

 private:
  /// This rank's share of one file: runs of the file's sites, and the field's rows for them.
  struct Share {
    SiteListBuilder sites;
    SiteListBuilder rows;
  };

  static Run run_of(SiteListBuilder const& list, std::size_t i) {
    return {list.firsts[i], list.starts[i + 1] - list.starts[i]};
  }

  /// For each owner, (file, first site, length) triples.
  ListsByRank list_held_sites() {
    Box<4> const& box = placement_.lattice.local_box();
    std::map<int, Share> shares;
    auto const add = [&](std::int64_t site, std::int64_t row, std::int64_t most) {
      Coord<4> const point = box.point(site);
      int const file = parts_.file_at(dims_, point);
      Box<4> const part = parts_.box(dims_, file);
      Box<4> const common = intersect(box, part);
      std::int64_t const length =
          std::min<std::int64_t>(most, common.origin[0] + common.extents[0] - point[0]);
      Share& share = shares[file];
      share.sites.add(Run{part.index(point), length});
      share.rows.add(Run{row, length});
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
    ListsByRank lists;
    for (auto& [file, share] : shares) {
      auto& list = lists[owners_[file]];
      for (std::size_t i = 0; i < share.sites.firsts.size(); ++i) {
        list.insert(list.end(), {file, share.sites.firsts[i], run_of(share.sites, i).length});
      }
      rows_by_owner_[owners_[file]].push_back(std::move(share.rows));
    }
    return lists;
  }

  static std::size_t slot_of(std::vector<int> const& files, std::int64_t file) {
    return std::lower_bound(files.begin(), files.end(), file) - files.begin();
  }

  Stream stream_for(ListsByRank const& lists) const {
    auto const files = files_of(owners_, comm_.rank());
    bool const sparse = placement_.selection.has_value();
    std::vector<SiteBits> bits(files.size(), SiteBits(file_sites_, sparse));
    for (auto const& [holder, sites] : lists) {
      for (std::size_t i = 0; sparse && i < sites.size(); i += 3) {
        SiteBits& of_file = bits[slot_of(files, sites[i])];
        for (std::int64_t step = 0; step < sites[i + 2]; ++step) of_file.set(sites[i + 1] + step);
      }
    }
    Stream stream;
    for (std::size_t slot = 0; slot < files.size(); ++slot) {
      stream.add(files[slot], std::move(bits[slot]));
    }
    return stream;
  }

  void link_holder(int holder, std::vector<std::int64_t> const& sites) {
    Stream const& stream = *plan_->stream;
    PeerLink& link = plan_->from_holders.emplace_back(PeerLink{holder});
    for (std::size_t i = 0; i < sites.size(); i += 3) {
      std::size_t const slot = slot_of(stream.files, sites[i]);
      SiteBits const& bits = stream.bits[slot];
      std::int64_t site = sites[i + 1];
      std::int64_t const row = bits.rows_before(site);
      if (bits.rows_before(site + sites[i + 2]) != row + sites[i + 2]) {
        while (bits.has(site)) ++site;
        fail_usage("does not store the site ",
                   to_string(parts_.box(dims_, stream.files[slot]).point(site)));
      }
      link.runs.add(Run{stream.first_rows[slot] + row, sites[i + 2]});
    }
  }

  /// For each holder: the stream's rows, the opening row, then (first row, length) pairs.
  ListsByRank answers() {
    auto const& links = plan_->from_holders;
    auto const own = std::find_if(links.begin(), links.end(), [this](PeerLink const& link) {
      return link.peer == comm_.rank();
    });
    plan_->opening_row = own != links.end()
                             ? own->runs.firsts[0]
                             : share_start(plan_->stream->rows(), comm_.rank(), comm_.size());
    ListsByRank lists;
    for (PeerLink const& link : links) {
      auto& list = lists[link.peer] = {plan_->stream->rows(), plan_->opening_row};
      for (std::size_t i = 0; i < link.runs.firsts.size(); ++i) {
        list.insert(list.end(), {link.runs.firsts[i], run_of(link.runs, i).length});
      }
    }
    return lists;
  }

  void link_owner(int owner, std::vector<std::int64_t> const& answer) {
    PeerLink& link = plan_->to_owners.emplace_back(PeerLink{owner, answer[0], answer[1]});
    for (std::size_t i = 2; i < answer.size(); i += 2) link.runs.add(Run{answer[i], answer[i + 1]});
    link.list_start = plan_->rows.size();
    for (SiteListBuilder const& rows : rows_by_owner_[owner]) {
      for (std::size_t i = 0; i < rows.firsts.size(); ++i) plan_->rows.add(run_of(rows, i));
    }
  }

  void list_spans() {
    auto const& links = plan_->to_owners;
    auto const own = std::count_if(links.begin(), links.end(), [this](PeerLink const& link) {
      return link.peer < comm_.rank();
    });
    for (std::size_t i = 0; i < links.size(); ++i) add_spans(links[(own + i) % links.size()]);
    std::array<std::int64_t, 2> sums{plan_->rows.size(), std::ssize(plan_->spans)};
    comm_.all_reduce(std::span<std::int64_t>(sums), MPI_SUM);
    plan_->mean_span_rows = sums[0] / std::max<std::int64_t>(1, sums[1]);
  }

  void add_spans(PeerLink const& link) {
    auto const files = files_of(owners_, link.peer);
    auto file = files.begin();
    std::int64_t file_start = 0;
    std::int64_t position = link.list_start;
    for (std::size_t i = 0; i < link.runs.firsts.size(); ++i) {
      for (Run run = run_of(link.runs, i); run.length > 0;) {
        while (run.first >= file_start + plan_->file_rows[*file]) {
          file_start += plan_->file_rows[*file];
          ++file;
        }
        std::int64_t const rows =
            std::min(run.length, file_start + plan_->file_rows[*file] - run.first);
        plan_->spans.push_back({*file, run.first - file_start, rows, position});
        position += rows;
        run = {run.first + rows, run.length - rows};
      }
    }
  }

  Communicator const& comm_;
  PartGrid const& parts_;
  std::vector<int> const& owners_;
  Placement const& placement_;
  Coord<4> dims_;
  std::int64_t file_sites_;
  std::map<int, std::vector<SiteListBuilder>> rows_by_owner_;
  std::shared_ptr<Shuffle> plan_ = std::make_shared<Shuffle>();
};

/// Collective. The plan from the cache of the placement's selection, or else of its lattice.
/// `stored_hash` identifies the sites of `stored` over all ranks.
inline std::shared_ptr<Shuffle const> find_shuffle(Communicator const& comm, PartGrid const& parts,
                                                   std::vector<int> const& owners,
                                                   Placement const& placement,
                                                   Stream const* stored = nullptr,
                                                   std::uint64_t stored_hash = 0) {
  PlanCache& cache =
      placement.selection ? placement.selection->plan_cache() : placement.lattice.plan_cache();
  if (!placement.selection) stored = nullptr;
  std::uint64_t const key = digest(parts.layout, owners, ranks_in(comm, placement.lattice),
                                   placement.rows_are_sites, stored != nullptr, stored_hash);
  using Plan = std::shared_ptr<Shuffle const>;
  // Ranks may pass lattices that are equal, but have caches of their own.
  if (comm.all_reduce(std::int64_t{cache.has<Plan>(key) ? 0 : 1}, MPI_MAX) == 0) {
    return cache.get<Plan>(key, {}, [] { return Plan(); });
  }
  Plan built = ShuffleBuilder(comm, parts, owners, placement).build(stored);
  cache.get<Plan>(key, {}, [&] { return built; });
  return built;
}

}  // namespace latkit::detail::fieldset
