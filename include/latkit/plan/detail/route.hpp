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

  /// The first source row, if all that this rank does is to copy consecutive rows to row 0 and up.
  std::optional<std::int64_t> unmoved_rows() const
    requires std::same_as<M, Patch>
  {
    if (local.size() != 1 || !sent.empty() || !received.empty()) return std::nullopt;
    Patch const run = collapsed(local[0]);
    if (run.extents[0] != run.sites() || run.to.first != 0) return std::nullopt;
    return run.from.first;
  }
};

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
  comm.collectively([&] {
    for (auto const& [peer, list] : requests) {
      for (std::size_t at = 0; at < list.size(); at += words) {
        M& move = route.sent.emplace_back();
        std::memcpy(static_cast<void*>(&move), list.data() + at, sizeof(M));
        move.peer = peer;
      }
    }
  });
  return route;
}

}  // namespace latkit::detail
