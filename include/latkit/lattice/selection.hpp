// A subset of a lattice's sites.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <latkit/core/detail/exchange.hpp>
#include <latkit/core/detail/memory.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/accessor.hpp>
#include <latkit/lattice/detail/site_picking.hpp>
#include <memory>
#include <span>
#include <vector>

namespace latkit {

/// A fixed subset of a lattice's sites. Each rank holds the selected sites of its box, in ascending
/// order; their numbers in that order are the rows of a SelectedField. Copies are shallow. Making
/// one is collective, blocks, and throws on all ranks or on none. The other members are local.
template <int N>
class Selection {
 public:
  /// The number of axes.
  static constexpr int axes = N;

  /// The sites of `lattice` for which `predicate(global point)` is true. It is called on the host.
  template <std::predicate<Coord<N>> Predicate>
  static Selection where(Lattice<N> const& lattice, Predicate const& predicate) {
    return {lattice, [&](Sites& sites) {
              Box<N> const& box = lattice.local_box();
              for (std::int64_t site = 0; site < box.volume(); ++site) {
                if (predicate(box.point(site))) sites.push_back(site);
              }
            }};
  }

  /// The sites where `mask`, of either or both parities, is not zero. It is read on `exec`. Throws
  /// unless it has one component.
  template <ExecutionSpace Exec, FieldLike F>
    requires(F::axes == N) && std::is_arithmetic_v<typename F::value_type> &&
            Reaches<Exec, typename F::memory_space>
  static Selection from_mask(Exec const& exec, F const& mask) {
    mask.lattice().comm().check_call("Selection::from_mask",
                                     [&] { return detail::field_text(mask); });
    return {mask.lattice(), [&](Sites& sites) {
              if (mask.components() != 1) {
                detail::fail_usage("Selection: a mask has one component, not ", mask.components());
              }
              auto const local = mask.lattice().local_sites(mask.parity());
              auto const flags = detail::allocate<Kokkos::View<bool*, detail::PinnedSpace>>(
                  "latkit::Selection::flags", local.size());
              detail::flag_nonzero(exec, flags.data(), mask.accessor(), local.size());
              for (std::int64_t site = 0; site < local.size(); ++site) {
                if (flags(site)) sites.push_back(local.box().index(local.point(site)));
              }
            }};
  }

  /// The sites of `lattice` that any rank lists in `points`: global coordinates, in any order and
  /// with repeats. Throws if one is outside.
  static Selection from_points(Lattice<N> const& lattice, std::span<Coord<N> const> points) {
    Communicator const& comm = lattice.comm();
    comm.check_call("Selection::from_points", [] { return ""; });
    // If all ranks list the same points, each keeps its own, and no message is needed.
    std::uint64_t const listed = detail::digest(points);
    bool const all_same = comm.all_reduce(listed, MPI_BOR) == comm.all_reduce(listed, MPI_BAND);
    // Otherwise each point goes to its owner, as an index into the owner's box.
    detail::ListsByRank lists;
    comm.collectively([&] {
      for (Coord<N> const& point : points) {
        if (!Box<N>{{}, lattice.extents()}.contains(point)) {
          detail::fail_usage("Selection: ", to_string(point), " is outside the lattice ",
                             to_string(lattice.extents()));
        }
        if (all_same && !lattice.local_box().contains(point)) continue;
        int const owner = lattice.decomposition().owner(point);
        lists[owner].push_back(lattice.decomposition().box(owner).index(point));
      }
    });
    if (!all_same) lists = detail::exchange_lists(comm, lists);
    return {lattice, [&](Sites& sites) {
              for (auto const& list : lists) {
                sites.insert(sites.end(), list.second.begin(), list.second.end());
              }
            }};
  }

  /// `count` distinct random sites in each slice of `lattice` across `axis`, by default the last.
  /// They depend on the extents, `count`, `seed` and `axis` alone. Throws if a slice has fewer
  /// sites.
  static Selection random_per_slice(Lattice<N> const& lattice, std::int64_t count,
                                    std::uint64_t seed, int axis = N - 1) {
    lattice.comm().require_same(detail::digest(count, seed, axis), "a random selection");
    return {lattice, [&](Sites& sites) {
              if (axis < 0 || axis >= N) detail::fail_usage("Selection: there is no axis ", axis);
              Box<N> const& box = lattice.local_box();
              Box<N> slice{{}, lattice.extents()};
              slice.extents[axis] = 1;
              if (count < 0 || count > slice.volume()) {
                detail::fail_usage("Selection: a slice has ", slice.volume(), " sites, so ", count,
                                   " cannot be drawn");
              }
              for (int step = 0; step < box.extents[axis]; ++step) {
                slice.origin[axis] = box.origin[axis] + step;
                for (std::int64_t const drawn : detail::draw_distinct(
                         count, slice.volume(), detail::digest(seed, slice.origin[axis]))) {
                  Coord<N> const point = slice.point(drawn);
                  if (box.contains(point)) sites.push_back(box.index(point));
                }
              }
            }};
  }

  /// The lattice whose sites are selected.
  Lattice<N> const& lattice() const { return state_->lattice; }

  /// This rank's selected sites, numbered as by `Lattice::local_sites()`.
  std::vector<std::int64_t> const& local_sites() const { return state_->sites; }
  /// The number of selected sites on this rank.
  std::int64_t local_size() const { return std::ssize(state_->sites); }
  /// The number of selected sites on all ranks.
  std::int64_t global_size() const { return state_->global_size; }

  /// The global coordinates of this rank's `row`, from 0 to below `local_size()`.
  Coord<N> point(std::int64_t row) const { return lattice().local_box().point(state_->sites[row]); }

  /// `local_sites()` in the memory of `exec`. The first call uploads them, which blocks, and throws
  /// without memory.
  template <ExecutionSpace Exec>
  Kokkos::View<std::int64_t const*, typename Exec::memory_space> sites_on(Exec const& exec) const {
    return state_->tables->template get<Kokkos::View<std::int64_t*, typename Exec::memory_space>>(
        0, {}, [&] { return detail::upload(exec, "latkit::Selection::sites", state_->sites); });
  }

  /// Whether `a` and `b` have the same sites on the same ranks. Local, and the same on all ranks.
  friend bool operator==(Selection const& a, Selection const& b) {
    return a.state_->hash == b.state_->hash && a.lattice() == b.lattice();
  }

  /// @cond
  // For latkit's own plans. The hash is the same on all ranks.
  std::uint64_t hash() const { return state_->hash; }
  detail::PlanCache& plan_cache() const { return *state_->plans; }
  /// @endcond

 private:
  using Sites = std::vector<std::int64_t>;
  static constexpr int cached_plans = 8;

  struct State {
    Lattice<N> lattice;
    Sites sites = {};
    std::int64_t global_size = 0;
    std::uint64_t hash = 0;
    std::shared_ptr<detail::PlanCache> plans = std::make_shared<detail::PlanCache>(cached_plans);
    /// Apart from the plans, which must be evicted alike on all ranks.
    std::shared_ptr<detail::PlanCache> tables = std::make_shared<detail::PlanCache>(cached_plans);
  };

  Selection(Lattice<N> const& lattice, std::function<void(Sites&)> const& find) {
    State state{lattice};
    Sites& sites = state.sites;
    Communicator const& comm = lattice.comm();
    comm.check_call("Selection", [&] { return detail::cuts_text(lattice.decomposition()); });
    comm.collectively([&] { find(sites); });
    std::sort(sites.begin(), sites.end());
    sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
    state.global_size = comm.all_reduce(std::int64_t{std::ssize(sites)}, MPI_SUM);
    state.hash = comm.all_reduce(detail::digest(comm.rank(), sites), MPI_BXOR);
    state_ = detail::share_new<State const>(std::move(state));
  }

  std::shared_ptr<State const> state_;
};

}  // namespace latkit
