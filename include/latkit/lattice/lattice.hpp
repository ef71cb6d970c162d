// A lattice's extents, checkerboard and distribution over ranks.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <latkit/core/communicator.hpp>
#include <latkit/core/coordinates.hpp>
#include <latkit/core/detail/tiling.hpp>
#include <latkit/lattice/decomposition.hpp>
#include <latkit/lattice/detail/construction.hpp>
#include <latkit/lattice/detail/plan_cache.hpp>
#include <latkit/lattice/options.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <memory>
#include <vector>

namespace latkit {

/// A lattice of 1 to 6 axes, each rank owning a box. Copies are shallow and cheap. Making one
/// throws on all ranks if the arguments make no sense or differ between ranks. Members are local
/// and throw nothing, unless they say otherwise.
template <int N>
class Lattice {
 public:
  /// The number of axes.
  static constexpr int axes = N;

  /// Shares a lattice among the ranks, by default with axis 0 fastest. Collective; blocks.
  /// @param comm The ranks; the lattice duplicates it.
  /// @param extents The global number of sites along each axis, from 1 to `max_extent`.
  /// @param options The checkerboard, the grid of ranks and the periodic axes.
  Lattice(MPI_Comm comm, Coord<N> const& extents, LatticeOptions<N> const& options = {})
      : Lattice(build(Communicator(comm), extents, options, std::nullopt)) {}

  /// A lattice with the rank grid, rank order and periodicity of a solver's Cartesian communicator.
  /// Collective; blocks. Also throws if the communicator is not Cartesian.
  /// @param cartesian The result of MPI_Cart_create; the lattice duplicates it.
  /// @param extents The global number of sites along each axis.
  /// @param options As for the constructor, but the communicator decides `ranks`, `rank_order`, and
  ///   `periodic` on the axes that it splits.
  /// @param split_axes Dimension i of the communicator splits axis `split_axes[i]`. By default
  ///   these are the checkerboard's axes if there are as many, and otherwise the first axes.
  static Lattice from_cartesian(MPI_Comm cartesian, Coord<N> const& extents,
                                LatticeOptions<N> options = {}, std::vector<int> split_axes = {}) {
    Communicator const comm(cartesian);
    Coord<N> strides = Coord<N>::filled(1);
    comm.collectively([&] { read_topology(cartesian, split_axes, options, strides); });
    return build(comm, extents, options, strides);
  }

  /// A lattice on which each rank says where it is, for a solver that places ranks in any order.
  /// Unless that is a RankOrder, `comm()` numbers the ranks anew, with axis 0 fastest. Collective;
  /// blocks. Also throws if the positions repeat or leave holes.
  /// @param comm The ranks; the lattice duplicates it.
  /// @param extents The global number of sites along each axis.
  /// @param position This rank's coordinates in the grid of ranks, from 0.
  /// @param options As for the constructor, but the positions decide `rank_order`, and `ranks`
  ///   where that is 0.
  static Lattice from_position(MPI_Comm comm, Coord<N> const& extents, Coord<N> const& position,
                               LatticeOptions<N> options = {}) {
    Communicator const given(comm);
    options.ranks = detail::spanned_grid(given, position, options.ranks);
    auto const place = static_cast<int>(linear_index(position, options.ranks));
    Communicator const sorted = given.split(0, place);
    given.collectively([&] {
      if (sorted.rank() == place) return;
      detail::fail_usage("the ranks' positions repeat, and so leave holes in the grid ",
                         to_string(options.ranks));
    });
    Coord<N> const strides = detail::last_axis_fastest(options.ranks);
    int rank = 0;
    for (int axis = 0; axis < N; ++axis) rank += position[axis] * strides[axis];
    if (given.all_reduce<std::int64_t>(rank == given.rank(), MPI_MIN) != 0) {
      return build(given, extents, options, strides);
    }
    return build(sorted, extents, options, detail::first_axis_fastest(options.ranks));
  }

  /// The lattice's own duplicate of the communicator.
  Communicator const& comm() const { return state_->comm; }
  /// The global number of sites along each axis.
  Coord<N> const& extents() const { return state_->extents; }
  /// 1 on the axes that count towards a site's parity, and 0 on the others.
  Coord<N> const& checkerboard() const { return state_->checkerboard; }
  /// 1 on the axes that wrap around, and 0 on the others.
  Coord<N> const& periodic() const { return state_->periodic; }
  /// Which rank owns which box.
  Decomposition<N> const& decomposition() const { return state_->decomposition; }
  /// The number of ranks along each axis.
  Coord<N> const& rank_grid() const { return decomposition().rank_grid(); }
  /// The number of sites on all ranks, of both parities.
  std::int64_t volume() const { return latkit::volume(extents()); }
  /// Whether sites have a parity.
  bool is_checkerboarded() const { return checkerboard() != Coord<N>{}; }

  /// This rank's box, in global coordinates.
  Box<N> const& local_box() const { return state_->local_box; }

  /// The numbering of the sites of `parity` in any `box`. Throws if the parity is even or odd and
  /// the lattice has no checkerboard.
  SiteIndexer<N> sites_in(Box<N> const& box, Parity parity = Parity::all) const {
    if (parity != Parity::all && !is_checkerboarded()) {
      detail::fail_usage("lattice ", to_string(extents()), " has no checkerboard axes, so no ",
                         to_string(parity), " sites");
    }
    return {box, checkerboard(), parity};
  }

  /// This rank's sites of `parity`, numbered as fields number them. Throws as `sites_in` does.
  SiteIndexer<N> local_sites(Parity parity = Parity::all) const {
    return sites_in(local_box(), parity);
  }

  /// The whole lattice's sites of `parity`, with axis 0 fastest. Throws as `sites_in` does.
  SiteIndexer<N> global_sites(Parity parity = Parity::all) const {
    return sites_in({{}, extents()}, parity);
  }

  /// The lattice of the axes `kept`, in that order, cut as this one is. Ranks that differ only
  /// along dropped axes each hold a copy of the same box, in communicators of their own.
  /// Collective. Throws unless the axes are distinct ones of this lattice.
  template <int M>
  Lattice<M> sub_lattice(Coord<M> const& kept) const {
    comm().check_call("sub_lattice", [&] { return to_string(kept); });
    detail::check_distinct_axes(kept, N);
    typename Decomposition<M>::Cuts cuts;
    for (int axis = 0; axis < M; ++axis) cuts[axis] = decomposition().cuts()[kept[axis]];
    Coord<M> const grid = select_axes(rank_grid(), kept);
    Coord<M> strides = select_axes(decomposition().rank_strides(), kept);
    Communicator group = comm();
    if (latkit::volume(grid) != comm().size()) {
      // Ranks at the same place along the dropped axes together hold one copy.
      Coord<N> position = decomposition().position(comm().rank());
      auto const key = static_cast<int>(linear_index(select_axes(position, kept), grid));
      for (int axis = 0; axis < M; ++axis) position[kept[axis]] = 0;
      group = comm().split(decomposition().rank_at(position), key);
      strides = detail::first_axis_fastest(grid);
    }
    return {group, Decomposition<M>(cuts, strides), select_axes(checkerboard(), kept),
            select_axes(periodic(), kept), plan_cache().capacity()};
  }

  /// A lattice on the same ranks with other cuts. Local. Throws unless the grid of ranks has as
  /// many ranks as the communicator.
  /// @param other The new decomposition; the last cut of each axis is the new extent.
  /// @param other_board The new checkerboard.
  Lattice with_decomposition(Decomposition<N> const& other, Coord<N> const& other_board) const {
    if (latkit::volume(other.rank_grid()) != comm().size()) {
      detail::fail_usage("the rank grid ", to_string(other.rank_grid()), " does not fit ",
                         comm().size(), " ranks");
    }
    return {comm(), other, other_board, periodic(), plan_cache().capacity()};
  }

  /// Whether fields on `a` and `b` have the same sites on the same ranks. Local.
  friend bool operator==(Lattice const& a, Lattice const& b) {
    if (a.state_ == b.state_) return true;
    // After MPI_Finalize, only this rank's own place can be compared.
    int relation = a.comm().rank() == b.comm().rank() ? MPI_CONGRUENT : MPI_UNEQUAL;
    if (detail::mpi_is_active()) {
      detail::check_mpi(MPI_Comm_compare(a.comm().handle(), b.comm().handle(), &relation));
    }
    bool same = (relation == MPI_IDENT || relation == MPI_CONGRUENT) &&
                a.checkerboard() == b.checkerboard() &&
                a.decomposition().cuts() == b.decomposition().cuts();
    for (int axis = 0; axis < N; ++axis) {
      same &= a.rank_grid()[axis] == 1 ||
              a.decomposition().rank_strides()[axis] == b.decomposition().rank_strides()[axis];
    }
    return same;
  }

  /// @cond
  // The plans of the one-line calls, and what tells this lattice from an equal one in their keys.
  detail::PlanCache& plan_cache() const { return *state_->plans; }
  std::shared_ptr<void const> identity() const { return state_; }
  /// @endcond

 private:
  template <int>
  friend class Lattice;

  struct State {
    Communicator comm;
    Decomposition<N> decomposition;
    Coord<N> extents;
    Coord<N> checkerboard;
    Coord<N> periodic;
    Box<N> local_box;
    std::shared_ptr<detail::PlanCache> plans;
  };

  Lattice(Communicator const& comm, Decomposition<N> const& decomposition, Coord<N> checkerboard,
          Coord<N> periodic, int cached_plans) {
    Coord<N> extents;
    for (int axis = 0; axis < N; ++axis) {
      extents[axis] = decomposition.cuts()[axis].back();
      checkerboard[axis] = checkerboard[axis] != 0;
      periodic[axis] = periodic[axis] != 0;
    }
    state_ = detail::share_new<State const>(
        State{comm, decomposition, extents, checkerboard, periodic, decomposition.box(comm.rank()),
              std::make_shared<detail::PlanCache>(cached_plans)});
  }

  static Lattice build(Communicator const& comm, Coord<N> const& extents,
                       LatticeOptions<N> const& options, std::optional<Coord<N>> const& strides) {
    Decomposition<N> boxes;
    comm.collectively([&] { boxes = detail::decompose(extents, options, comm.size()); });
    if (strides) boxes = Decomposition<N>(boxes.cuts(), *strides);
    // Not XXH3, whose header would add much to the compile time of a small program.
    std::string choices = detail::concat(options.cached_plans);
    for (int axis = 0; axis < N; ++axis) {
      choices += detail::concat(";", options.checkerboard[axis], " ", options.periodic[axis], " ",
                                boxes.rank_strides()[axis]);
      for (int const cut : boxes.cuts()[axis]) choices += detail::concat(" ", cut);
    }
    comm.require_same(std::hash<std::string>()(choices), "the lattice's extents or options");
    comm.set_checks_calls(options.check_calls || detail::environment_checks_calls());
    return {comm, boxes, options.checkerboard, options.periodic, options.cached_plans};
  }

  static void read_topology(MPI_Comm cartesian, std::vector<int>& split_axes,
                            LatticeOptions<N>& options, Coord<N>& strides) {
    int topology = MPI_UNDEFINED;
    detail::check_mpi(MPI_Topo_test(cartesian, &topology));
    if (topology != MPI_CART) detail::fail_usage("the communicator is not Cartesian");
    int count = 0;
    detail::check_mpi(MPI_Cartdim_get(cartesian, &count));
    if (split_axes.empty()) {
      for (int axis = 0; axis < N; ++axis) {
        if (options.checkerboard[axis] != 0) split_axes.push_back(axis);
      }
      if (std::ssize(split_axes) != count) {
        split_axes.clear();
        for (int axis = 0; axis < count; ++axis) split_axes.push_back(axis);
      }
    }
    bool valid = std::ssize(split_axes) == count;
    for (int const axis : split_axes) {
      valid &= axis >= 0 && axis < N && std::count(split_axes.begin(), split_axes.end(), axis) == 1;
    }
    if (!valid) {
      detail::fail_usage("each of the communicator's ", count,
                         " dimensions needs an axis of its own among the lattice's ", N);
    }
    Coord<N> parts;
    Coord<N> periods;
    Coord<N> position;
    detail::check_mpi(
        MPI_Cart_get(cartesian, count, parts.values, periods.values, position.values));
    options.ranks = Coord<N>::filled(1);
    // MPI numbers a Cartesian grid with its last dimension fastest.
    int stride = 1;
    for (int i = count - 1; i >= 0; --i) {
      options.ranks[split_axes[i]] = parts[i];
      options.periodic[split_axes[i]] = periods[i];
      strides[split_axes[i]] = stride;
      stride *= parts[i];
    }
  }

  std::shared_ptr<State const> state_;
};

}  // namespace latkit
