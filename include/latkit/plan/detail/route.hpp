// A plan's movement as one rank sees it, and the negotiation in which the ranks work it out.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstring>
#include <functional>
#include <latkit/core/detail/exchange.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/plan/detail/patch.hpp>
#include <latkit/plan/detail/transport_choice.hpp>
#include <latkit/plan/route.hpp>
#include <optional>
#include <vector>

namespace latkit::detail {

/// Regular movement is a few patches. Listed sites are runs, which are much smaller.
template <class T>
concept Move = std::same_as<T, Patch> || std::same_as<T, CopyRun>;

/// Both ends of a message have the same moves in the same order. Peers ascend.
template <Move M>
struct Route {
  std::vector<M> local;
  std::vector<M> sent;
  std::vector<M> received;
  /// Of `local` and `sent` together.
  std::int64_t source_sites = 0;
  /// Each peer's moves are in the order of their destination rows, so a window can bisect them.
  bool ascends = false;
  /// How many other ranks this one sends to.
  std::int64_t receivers = 0;
};

/// Rows of a plan's destination, the same on all ranks. A replay of the window moves only those,
/// and numbers them from 0.
struct RowWindow {
  std::int64_t first = 0;
  std::int64_t rows = 0;

  std::int64_t end() const { return first + rows; }
};

inline std::int64_t sites_of(Patch const& move) { return move.sites(); }
inline std::int64_t sites_of(CopyRun const& move) { return move.length; }

/// The move as one run, if its rows are consecutive at both ends.
inline std::optional<CopyRun> as_run(CopyRun const& move) { return move; }
inline std::optional<CopyRun> as_run(Patch const& move) {
  if (collapsed(move).extents[0] != move.sites()) return std::nullopt;
  return CopyRun{move.peer, move.from.first, move.to.first, move.sites()};
}

/// Lengthens the last of `runs` if `next` continues it.
inline void append_run(std::vector<CopyRun>& runs, CopyRun const& next) {
  if (!runs.empty() && runs.back().peer == next.peer &&
      runs.back().source + runs.back().length == next.source &&
      runs.back().destination + runs.back().length == next.destination) {
    runs.back().length += next.length;
  } else {
    runs.push_back(next);
  }
}

/// From a move's first destination row to its last.
inline RowWindow extent_of(CopyRun const& move) { return {move.destination, move.length}; }
inline RowWindow extent_of(Patch const& move) {
  std::int64_t rows = 1;
  for (int axis = 0; axis < max_axes; ++axis) rows += (move.extents[axis] - 1) * move.to.step[axis];
  return {move.to.first, rows};
}

template <Move M>
bool moves_ascend(std::vector<M> const& moves) {
  auto const descends = [](M const& a, M const& b) {
    return a.peer == b.peer &&
           (extent_of(a).first > extent_of(b).first || extent_of(a).end() > extent_of(b).end());
  };
  return std::adjacent_find(moves.begin(), moves.end(), descends) == moves.end();
}

/// Calls `visit` in order for the moves that may have rows in `window`. If they ascend, the time
/// grows with the window and not with the route.
template <Move M, std::invocable<M const&> Visit>
void for_each_move(std::vector<M> const& moves, bool ascend, std::optional<RowWindow> const& window,
                   Visit const& visit) {
  for (auto move = moves.begin(); move != moves.end();) {
    auto const next_peer = std::partition_point(
        move, moves.end(), [peer = move->peer](M const& m) { return m.peer == peer; });
    auto stop = next_peer;
    if (window && ascend) {
      move = std::partition_point(move, stop,
                                  [&](M const& m) { return extent_of(m).end() <= window->first; });
      stop = std::partition_point(move, stop,
                                  [&](M const& m) { return extent_of(m).first < window->end(); });
    }
    for (; move != stop; ++move) visit(*move);
    move = next_peer;
  }
}

/// Collective. Throws on all ranks unless they have the same valid options, and the same `request`,
/// which digests the other arguments of the plan called `name`.
inline void agree_on_plan(Communicator const& comm, std::string_view name, std::uint64_t request,
                          PlanOptions const& options) {
  comm.collectively([&] { check_options(name, options); });
  comm.require_same(digest(request, options.max_message_bytes),
                    concat("the arguments of a ", name));
}

/// Collective. `find` gives the moves that this rank receives, and may throw.
template <Move M>
[[gnu::cold]] Route<M> negotiate(Communicator const& comm, PlanOptions const& options,
                                 std::function<std::vector<M>()> const& find) {
  constexpr std::size_t words = sizeof(M) / sizeof(std::int64_t);
  static_assert(sizeof(M) % sizeof(std::int64_t) == 0);
  Route<M> route;
  // Each rank sorts what it wants by the rank that has it.
  ListsByRank requests;
  comm.collectively([&] {
    std::vector<M> wanted = find();
    std::stable_sort(wanted.begin(), wanted.end(),
                     [](M const& a, M const& b) { return a.peer < b.peer; });
    for (M const& move : wanted) {
      if (move.peer == comm.rank()) {
        route.local.push_back(move);
        route.source_sites += sites_of(move);
        continue;
      }
      route.received.push_back(move);
      auto& list = requests[move.peer];
      list.resize(list.size() + words);
      std::memcpy(list.data() + list.size() - words, &move, sizeof(M));
    }
  });
  // Only ranks that share sites exchange these lists.
  requests = exchange_lists(comm, requests, options.max_message_bytes);
  // What the others want is what this rank sends.
  route.receivers = std::ssize(requests);
  comm.collectively([&] {
    for (auto const& [peer, list] : requests) {
      for (std::size_t at = 0; at < list.size(); at += words) {
        M& move = route.sent.emplace_back();
        std::memcpy(static_cast<void*>(&move), list.data() + at, sizeof(M));
        move.peer = peer;
        route.source_sites += sites_of(move);
      }
    }
  });
  route.ascends =
      moves_ascend(route.local) && moves_ascend(route.sent) && moves_ascend(route.received);
  return route;
}

}  // namespace latkit::detail
