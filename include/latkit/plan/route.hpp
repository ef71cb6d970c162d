// A plan's movement as one rank sees it, worked out on the host.
#pragma once

#include <algorithm>
#include <cstdint>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/lattice.hpp>
#include <latkit/plan/detail/site_list.hpp>
#include <latkit/plan/transport.hpp>
#include <vector>

namespace latkit {

/// `length` rows from row `source` of rank `peer` to row `destination` of this rank.
struct CopyRun {
  int peer = 0;
  std::int64_t source = 0;
  std::int64_t destination = 0;
  std::int64_t length = 1;
};

namespace detail {

/// Identifies which sites a rank's rows stand for; never 0.
template <int N>
std::uint64_t site_signature(Lattice<N> const& lattice, Parity parity) {
  return digest(lattice.extents(), lattice.checkerboard(), lattice.local_box(), parity) | 1;
}

/// Collective. Lattices from `with_decomposition` share their ranks, but not their boxes.
template <int N>
void require_same_boxes(Lattice<N> const& lattice) {
  lattice.comm().require_same(digest(cuts_text(lattice.decomposition()), lattice.checkerboard()),
                              "the lattice or its decomposition");
}

/// The source or the destination of a route.
struct RouteEnd {
  std::int64_t rows = 0;
  /// 0 where the rows are a plain buffer's.
  std::uint64_t signature = 0;
  SiteListBuilder local;
  /// The sites that cross ranks, peer by peer; peer i's start at `peer_starts[i]`.
  SiteListBuilder remote;
  std::vector<int> peers;
  std::vector<std::int64_t> peer_starts{0};

  RouteEnd() = default;
  explicit RouteEnd(std::int64_t buffer_rows) : rows(buffer_rows) {}

  template <int N>
  RouteEnd(Lattice<N> const& lattice, Parity parity)
      : rows(lattice.local_sites(parity).size()), signature(site_signature(lattice, parity)) {
    local.home = remote.home = widen_axes(lattice.local_box(), lattice.checkerboard(), parity);
  }

  /// Adds a Run or a box of sites. A peer's must come one after another.
  template <class Sites>
  void add(int peer, int self, Sites const& sites) {
    if (peer == self) return local.add(sites);
    remote.add(sites);
    if (remote.size() == peer_starts.back()) return;
    if (peers.empty() || peers.back() != peer) {
      peers.push_back(peer);
      peer_starts.push_back(0);
    }
    peer_starts.back() = remote.size();
  }
};

struct Route {
  RouteEnd source;
  RouteEnd destination;
  /// On every rank, no source row is read twice.
  bool reversible = true;
};

inline bool any_overlap(std::vector<Run> runs) {
  std::sort(runs.begin(), runs.end(), [](Run const& a, Run const& b) { return a.first < b.first; });
  return std::adjacent_find(runs.begin(), runs.end(), [](Run const& a, Run const& b) {
           return a.first + a.length > b.first;
         }) != runs.end();
}

inline void check_run(Run const& run, std::int64_t rows, std::string_view side, int rank) {
  if (run.first < 0 || run.length < 0 || run.first > rows || run.length > rows - run.first) {
    fail_usage("CopyPlan: ", run.length, " rows from row ", run.first, " leave the ", side,
               " of rank ", rank, ", which has ", rows);
  }
}

/// Collective. Tells each peer which of its rows this rank wants.
inline Route route_from_runs(Communicator const& comm, RouteEnd destination, RouteEnd source,
                             std::vector<CopyRun> runs, PlanOptions const& options) {
  Route route{std::move(source), std::move(destination)};
  std::map<int, std::vector<std::int64_t>> requests;  // (first, length) pairs
  comm.collectively([&] {
    std::stable_sort(runs.begin(), runs.end(),
                     [](CopyRun const& a, CopyRun const& b) { return a.peer < b.peer; });
    std::vector<Run> written;
    for (CopyRun const& run : runs) {
      if (run.peer < 0 || run.peer >= comm.size()) {
        fail_usage("CopyPlan: there is no rank ", run.peer, " among ", comm.size());
      }
      check_run({run.destination, run.length}, route.destination.rows, "destination", comm.rank());
      if (run.length == 0) continue;
      written.push_back({run.destination, run.length});
      route.destination.add(run.peer, comm.rank(), written.back());
      requests[run.peer].insert(requests[run.peer].end(), {run.source, run.length});
    }
    if (any_overlap(written)) {
      fail_usage("CopyPlan: a destination row of rank ", comm.rank(), " is written twice");
    }
  });
  auto const requested = exchange_lists(comm, requests, options.max_message_bytes);
  std::int64_t shared_rows = 0;
  comm.collectively([&] {
    std::vector<Run> read;
    for (auto const& [peer, list] : requested) {
      for (std::size_t i = 0; i < list.size(); i += 2) {
        read.push_back({list[i], list[i + 1]});
        check_run(read.back(), route.source.rows, "source", comm.rank());
        route.source.add(peer, comm.rank(), read.back());
      }
    }
    shared_rows = any_overlap(read);
  });
  route.reversible = comm.all_reduce(shared_rows, MPI_MAX) == 0;
  return route;
}

}  // namespace detail
}  // namespace latkit
