// Moving boxes of sites among the ranks that cut one axis, through cached plans.
#pragma once

#include <Kokkos_Core.hpp>
#include <algorithm>
#include <cstdint>
#include <latkit/lattice/detail/plan_cache.hpp>
#include <latkit/plan/detail/box_patches.hpp>
#include <latkit/plan/detail/plan.hpp>
#include <latkit/stencil/detail/matrix_geometry.hpp>
#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace latkit::detail {

/// The site map from the points of a box to the elements of a strided array.
class BoxRows {
 public:
  BoxRows(WideBox const& box, WindowShape const& array) : unravel_(box.extents) {
    std::int64_t packed_stride = array.components;
    for (int axis = 0; axis < max_axes; ++axis) {
      strides_[axis] = array.addressing.strides[axis];
      is_packed_ &= box.extents[axis] == 1 || strides_[axis] == packed_stride;
      packed_stride *= box.extents[axis];
    }
  }

  /// If so, rows count sites, and otherwise elements.
  KOKKOS_FUNCTION bool is_identity() const { return is_packed_ != 0; }

  KOKKOS_FUNCTION std::int64_t operator()(std::int64_t site) const {
    if (is_identity()) return site;
    WideCoord const point = unravel_(site);
    std::int64_t row = 0;
    for (int axis = 0; axis < max_axes; ++axis) row += point[axis] * strides_[axis];
    return row;
  }

 private:
  Unravel<max_axes> unravel_;
  std::int64_t strides_[max_axes] = {};
  /// No bool, which a GPU would load as a single byte.
  std::int64_t is_packed_ = 1;
};

/// What the ranks along the axis exchange.
struct LineTraffic {
  /// The sites that this rank offers. The others' differ only along the axis.
  WideBox held;
  /// The sites that it wants, which may run on past the ends of the axis.
  WideBox wanted;
  /// The same on all ranks along the axis. With the extents of `held`, it decides what they want.
  int key = 0;
  /// Whether its own sites are left out. Those above them then move down to close the gap.
  bool skips_own = false;
};

/// The ranks that own a part of the axis, and have this rank's place along the other axes. Ranks
/// without a part are left out, since a chain gives them no blocks.
template <ExecutionSpace Exec>
class LineExchange {
 public:
  /// Collective over the lattice.
  [[gnu::cold]] LineExchange(WideLattice const& lattice, int axis)
      : axis_(axis), cuts_(lattice.decomposition.cuts()[axis]), comm_(lattice.comm) {
    cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());
    if (!is_cut()) return;
    WideCoord position = lattice.decomposition.position(comm_.rank());
    int const place = std::exchange(position[axis], 0);
    bool const has_part = lattice.local_box().extents[axis] > 0;
    int const line = lattice.decomposition.rank_at(position);
    comm_ = comm_.split(has_part ? line : comm_.size() + comm_.rank(), place);
  }

  bool is_cut() const { return cuts_.size() > 2; }
  /// The number of ranks along the axis, and this one's place among them.
  int ranks() const { return static_cast<int>(cuts_.size()) - 1; }
  int rank() const { return is_cut() ? comm_.rank() : 0; }

  /// The wanted sites of `from`, in a buffer that the next fetch overwrites. Collective along the
  /// axis; ready for later work on `exec`.
  template <class T>
  WideArray<T> fetch(Exec const& exec, LineTraffic const& traffic, WideArray<T const> const& from,
                     WideCoord const& has) {
    int const components = from.shape.components;
    Plans const plans = plans_for(exec, traffic, components * std::int64_t{sizeof(T)});
    WideArray<T> const buffer{reinterpret_cast<T*>(buffer_.data()),
                              packed_shape(traffic.wanted, has, components)};
    WideArray<T> const source{const_cast<T*>(from.data), from.shape};
    replay(exec, *plans.fetch, accessor(buffer, traffic.wanted), accessor(source, traffic.held),
           components);
    return buffer;
  }

  /// The opposite of the last fetch, if no site was wanted twice.
  template <class T>
  void put_back(Exec const& exec, LineTraffic const& traffic, WideArray<T> const& to,
                WideArray<T> const& buffer) {
    int const components = to.shape.components;
    Plans const plans = plans_for(exec, traffic, components * std::int64_t{sizeof(T)});
    replay(exec, *plans.put_back, accessor(to, traffic.held), accessor(buffer, traffic.wanted),
           components);
  }

  /// Frees the plans and the buffer, which no queued kernel may still use.
  void clear() {
    cache_ = std::make_shared<PlanCache>(int{cached_plans});
    buffer_ = {};
  }

 private:
  using Memory = typename Exec::memory_space;

  struct Plans {
    std::shared_ptr<Plan<Exec>> fetch;
    std::shared_ptr<Plan<Exec>> put_back;
  };

  /// Enough for the shapes of a chain's blocks.
  static constexpr int cached_plans = 64;

  [[gnu::cold]] std::vector<Patch> patches(LineTraffic const& traffic) const {
    WideBox const& wanted = traffic.wanted;
    int const first = wanted.origin[axis_];
    int const end = first + wanted.extents[axis_];
    int const gap = traffic.skips_own ? traffic.held.origin[axis_] : end;
    int const skipped = traffic.held.extents[axis_];
    std::vector<Patch> found;
    for (int const shift : {-cuts_.back(), 0, cuts_.back()}) {
      // The wanted sites that lie before the gap, and those after it.
      append_patches(found, traffic, with_range(wanted, axis_, first, gap), shift);
      append_patches(found, traffic, with_range(wanted, axis_, gap, end), shift + skipped);
    }
    return found;
  }

  /// Each site of `part` gets the one that lies `shift` further along the axis, if there is one.
  [[gnu::cold]] void append_patches(std::vector<Patch>& found, LineTraffic const& traffic,
                                    WideBox const& part, int shift) const {
    WideCoord offset;
    offset[axis_] = shift;
    for (int peer = 0; peer < ranks(); ++peer) {
      WideBox const owned = with_range(traffic.held, axis_, cuts_[peer], cuts_[peer + 1]);
      WideBox const piece = intersect(part, {owned.origin - offset, owned.extents});
      if (piece.volume() == 0) continue;
      BoxCopy const copy{
          piece, offset, {traffic.wanted, {}, Parity::all}, {owned, {}, Parity::all}, {}};
      copy.append_to(found, {.peer = peer});
    }
  }

  Plans plans_for(Exec const& exec, LineTraffic const& traffic, std::int64_t site_bytes) {
    WideCoord const extents = with_range(traffic.held, axis_, 0, 1).extents;
    return cache_->template get<Plans>(
        digest(extents, traffic.key, traffic.skips_own, site_bytes), {}, [&] {
          PlanOptions const options;
          auto const route = negotiate<Patch>(comm_, options, [&] {
            exec.fence("latkit::LineExchange: the old buffer may go away");
            reserve(buffer_, "latkit::matrices::lines", traffic.wanted.volume() * site_bytes);
            return patches(traffic);
          });
          auto const plan = std::make_shared<Plan<Exec>>(exec, comm_, route, options);
          return Plans{plan, plan->reversed()};
        });
  }

  template <class T>
  static StridedAccessor<T, BoxRows> accessor(WideArray<T> const& array, WideBox const& box) {
    BoxRows const rows(box, array.shape);
    return {array.data + array.shape.addressing.position(box.origin),
            rows.is_identity() ? array.shape.components : 1,
            array.shape.addressing.component_stride, rows};
  }

  template <class T>
  static void replay(Exec const& exec, Plan<Exec>& plan, StridedAccessor<T, BoxRows> const& to,
                     StridedAccessor<T, BoxRows> const& from, int components) {
    // The plan asks its operands only for their components.
    using Operand = Kokkos::View<T**, Kokkos::LayoutRight, Memory, Kokkos::MemoryUnmanaged>;
    Operand const operand(to.data, 0, components);
    auto& state = plan.idle_replay(exec);
    auto const fields = [&](MessageBuffer<Memory>& end, StridedAccessor<T, BoxRows> const& rows) {
      return end.fields(exec, std::span(&operand, 1), [&](Operand const&) { return rows; });
    };
    auto const targets = fields(state.incoming, to);
    plan.start(state, targets, fields(state.outgoing, from), true);
    plan.finish(state, targets);
  }

  int axis_;
  std::vector<int> cuts_;
  Communicator comm_;
  std::shared_ptr<PlanCache> cache_ = std::make_shared<PlanCache>(int{cached_plans});
  Kokkos::View<unsigned char*, Memory> buffer_;
};

}  // namespace latkit::detail
