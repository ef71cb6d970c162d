// Patches sorted into those that stay on a rank, those it packs and those it unpacks.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <latkit/plan/detail/patch.hpp>
#include <latkit/plan/route.hpp>
#include <map>
#include <vector>

namespace latkit::detail {

/// What the phases of a plan, on any rank, ask of the element type.
enum class PhaseKind { none, real, complex };

struct PatchRoute {
  std::vector<Patch> local;
  std::vector<Patch> packed;
  std::vector<Patch> unpacked;
  /// Only their peers and the starts of the peers' messages.
  RouteEnd source;
  RouteEnd destination;
  PhaseKind phases = PhaseKind::none;
};

/// Appends the patches of one peer's message, whose rows become their `side`.
[[gnu::cold]] inline void add_message(int peer, std::vector<Patch> const& patches,
                                      Strides Patch::* side, std::vector<Patch>& list,
                                      RouteEnd& end) {
  std::int64_t sites = 0;
  for (Patch const& patch : patches) sites += patch.sites();
  std::int64_t row = 0;
  for (Patch patch : patches) {
    patch.*side = message_rows(patch, row);
    patch.message_start = end.peer_starts.back();
    patch.message_sites = sites;
    row += patch.sites();
    list.push_back(collapsed(patch));
  }
  end.peers.push_back(peer);
  end.peer_starts.push_back(end.peer_starts.back() + sites);
}

/// Collective. `find` gives the patches that this rank receives; their peers are told of them.
[[gnu::cold]] inline PatchRoute route_patches(Communicator const& comm, PlanOptions const& options,
                                              std::function<std::vector<Patch>()> const& find) {
  constexpr std::size_t words = sizeof(Patch) / sizeof(std::int64_t);
  PatchRoute route;
  std::map<int, std::vector<std::int64_t>> requests;
  std::int64_t phases = 0;
  comm.collectively([&] {
    std::map<int, std::vector<Patch>> by_peer;
    for (Patch const& patch : find()) {
      if (!patch.copies() && !patch.clears()) {
        auto const kind = patch.phase[1] != 0 ? PhaseKind::complex : PhaseKind::real;
        phases = std::max(phases, static_cast<std::int64_t>(kind));
      }
      (patch.peer == comm.rank() ? route.local : by_peer[static_cast<int>(patch.peer)])
          .push_back(collapsed(patch));
    }
    for (auto const& [peer, patches] : by_peer) {
      add_message(peer, patches, &Patch::from, route.unpacked, route.destination);
      requests[peer].resize(patches.size() * words);
      std::memcpy(requests[peer].data(), patches.data(), patches.size() * sizeof(Patch));
    }
  });
  auto const requested = exchange_lists(comm, requests, options.max_message_bytes);
  comm.collectively([&] {
    for (auto const& [peer, list] : requested) {
      std::vector<Patch> patches(list.size() / words);
      std::memcpy(static_cast<void*>(patches.data()), list.data(), patches.size() * sizeof(Patch));
      for (Patch& patch : patches) {  // the receiver applies the phase
        patch.phase[0] = 1;
        patch.phase[1] = 0;
      }
      add_message(peer, patches, &Patch::to, route.packed, route.source);
    }
  });
  route.phases = static_cast<PhaseKind>(comm.all_reduce(phases, MPI_MAX));
  return route;
}

}  // namespace latkit::detail
