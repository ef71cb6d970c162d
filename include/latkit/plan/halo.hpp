// Filling the ghost sites of fields.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <array>
#include <latkit/core/hash.hpp>
#include <latkit/plan/patch_replay.hpp>
#include <memory>
#include <optional>

namespace latkit {

/// A Field, or a View wrapped with PaddedOrder: its rows include ghosts.
template <class F>
concept GhostedField =
    FieldLike<F> &&
    std::same_as<AccessorOf<F>, StridedAccessor<typename F::value_type, PaddedOrder<F::axes>>>;

/// One such field, or a range of them.
template <class T>
concept GhostedFields = FieldOrFields<T> && GhostedField<detail::OperandOf<T>>;

/// All ranks pass the same ones.
template <int N>
struct HaloOptions {
  /// How many layers of ghosts to fill on each axis; by default all.
  std::optional<Coord<N>> widths = {};
  /// Also fill the ghosts that lie outside the box on several axes. Otherwise they are left alone.
  bool corners = true;
  std::array<Boundary, N> boundaries = {};
  PlanOptions plan = {};
};

namespace detail {

template <GhostedField F>
using RowAccessor = StridedAccessor<typename F::value_type>;

inline std::vector<Patch> halo_patches(WideLattice const& lattice, Parity parity,
                                       WideCoord const& ghosts, WideCoord const& widths,
                                       bool corners, PatchFinder::Boundaries const& boundaries) {
  PatchFinder finder(lattice, boundaries, ghosts, parity, parity);
  WideBox inner = lattice.local_box();
  if (inner.volume() == 0) return {};
  for (int axis = 0; axis < lattice.axes; ++axis) {
    WideBox slab = inner;
    slab.extents[axis] = widths[axis];
    for (int const start : {-widths[axis], inner.extents[axis]}) {
      slab.origin[axis] = inner.origin[axis] + start;
      finder.add(slab, {});
    }
    if (corners) {
      inner.origin[axis] -= widths[axis];
      inner.extents[axis] += 2 * widths[axis];
    }
  }
  return finder.take();
}

}  // namespace detail

/// Local. The ghost widths of a field. Throws nothing.
template <GhostedField F>
Coord<F::axes> ghosts_of(F const& field) {
  return field.accessor().map.ghosts();
}

/// Fills ghosts from the ranks that own them, however far away, and by the boundary rules beyond
/// the lattice's edge. It serves any element type and number of components. Copies are shallow.
/// Members are local and throw nothing, unless they say otherwise.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class HaloPlan {
 public:
  /// For fields of this lattice, parity and ghost widths. Collective; blocks. Throws on all ranks
  /// if a width exceeds the ghosts, a boundary map fails, or the ranks' arguments differ.
  template <int N>
  HaloPlan(Exec const& exec, Lattice<N> const& lattice, Parity parity,
           std::type_identity_t<Coord<N>> const& ghosts,
           std::type_identity_t<HaloOptions<N>> const& options = {})
      : ghosts_(detail::widen_coord(ghosts)),
        widths_(detail::widen_coord(options.widths.value_or(ghosts))),
        corners_(options.corners) {
    detail::PatchFinder::Boundaries boundaries;
    std::copy_n(options.boundaries.begin(), N, boundaries.begin());
    plan_ = std::make_shared<detail::PatchPlan<Exec>>(
        exec, "HaloPlan", lattice.comm(), detail::digest(parity, ghosts_, widths_, corners_),
        boundaries, options.plan, [&] {
          signature_ = detail::digest(detail::site_signature(lattice, parity),
                                      PaddedOrder<N>(lattice, parity, ghosts).ghosts());
          for (int axis = 0; axis < N; ++axis) {
            if (widths_[axis] < 0 || widths_[axis] > ghosts[axis]) {
              detail::fail_usage("HaloPlan: the widths ", to_string(*options.widths),
                                 " must be from 0 to the ghost widths ", to_string(ghosts));
            }
          }
          return detail::halo_patches(detail::WideLattice(lattice), parity, ghosts_, widths_,
                                      corners_, boundaries);
        });
  }

  /// The same, for fields shaped like `field`.
  template <GhostedField F>
  HaloPlan(Exec const& exec, F const& field, HaloOptions<F::axes> const& options = {})
      : HaloPlan(exec, field.lattice(), field.parity(), ghosts_of(field), options) {}

  /// How many layers of ghosts it fills along `axis`.
  int width(int axis) const { return axis >= 0 && axis < max_axes ? widths_[axis] : 0; }
  bool fills_corners() const { return corners_; }

  /// The path that messages take: direct or staged.
  Transport transport() const { return plan_->messages.options.transport; }

  /// The size of this rank's tables, which grows with the volume only under a boundary map.
  std::int64_t table_bytes() const { return plan_->table_bytes(); }

  /// Local. Whether `begin` takes this field.
  template <GhostedField F>
  bool fits(F const& field) const {
    return signature_ == detail::digest(detail::site_signature(field.lattice(), field.parity()),
                                        ghosts_of(field));
  }

  /// Starts an exchange for one field, or for many in one message for each peer; they may differ in
  /// components. All ranks call it, in the same order for one plan. It launches at most three
  /// kernels, and after the first allocates nothing. Work queued on `exec` before the wait may read
  /// and write the fields' own sites, but not their ghosts. Throws, locally, if a field does not
  /// fit the plan or cannot take a boundary's phase.
  template <GhostedFields Fields>
  PendingExchange<Exec, detail::RowAccessor<detail::OperandOf<Fields>>> begin(
      Exec const& exec, Fields const& fields) const {
    using F = detail::OperandOf<Fields>;
    using Rows = detail::RowAccessor<F>;
    static_assert(!std::is_const_v<typename F::value_type>,
                  "latkit::HaloPlan: the fields must be writable");
    Kokkos::Profiling::ScopedRegion const region("latkit::HaloPlan::begin");
    plan_->messages.check_replay("HaloPlan", fields);
    auto const all = detail::operand_span(fields);
    for (F const& field : all) {
      if (!fits(field)) {
        detail::fail_usage("HaloPlan: the field (", detail::describe(field), ", ghosts ",
                           to_string(ghosts_of(field)),
                           ") lacks the lattice, parity or ghosts that the plan was built for");
      }
    }
    plan_->template require_scalable<typename F::value_type>("HaloPlan");
    auto& workspace = plan_->messages.idle_workspace(exec);
    auto const table = detail::patch_operands<Rows>(exec, workspace.incoming, all, [](F const& f) {
      auto const sites = f.accessor();
      return Rows{sites.data, sites.row_stride, sites.component_stride, {}};
    });
    return {plan_, workspace, {table, table, std::ssize(all), detail::count_components(all)}};
  }

  /// A whole exchange. The ghosts are ready for later work on `exec`.
  template <GhostedFields Fields>
  void operator()(Exec const& exec, Fields const& fields) const {
    begin(exec, fields).wait();
  }

 private:
  detail::WideCoord ghosts_;
  detail::WideCoord widths_;
  bool corners_;
  std::uint64_t signature_ = 0;
  std::shared_ptr<detail::PatchPlan<Exec>> plan_;
};

/// The plan for fields shaped like `field`, from its lattice's cache. Collective; blocks and throws
/// as HaloPlan's constructor does when the plan is not there.
template <ExecutionSpace Exec, GhostedField F>
HaloPlan<Exec> cached_halo_plan(Exec const& exec, F const& field,
                                HaloOptions<F::axes> const& options = {}) {
  auto const ghosts = ghosts_of(field);
  field.lattice().comm().check_call("exchange_halo", [&] {
    std::uint64_t boundaries = 0;
    for (Boundary const& rule : options.boundaries) {
      boundaries = detail::digest(boundaries, rule.digest());
    }
    return detail::concat(to_string(field.parity()), " sites, ghosts ", to_string(ghosts),
                          ", widths ", to_string(options.widths.value_or(ghosts)),
                          options.corners ? " with corners" : "", ", boundaries ", boundaries, ", ",
                          detail::options_text(options.plan));
  });
  std::uint64_t key =
      detail::digest(field.parity(), ghosts, options.widths.value_or(ghosts), options.corners,
                     options.plan.transport, options.plan.max_message_bytes);
  for (Boundary const& rule : options.boundaries) key = detail::digest(key, rule.cache_key());
  return field.lattice().plan_cache().template get<HaloPlan<Exec>>(
      key, {}, [&] { return HaloPlan<Exec>(exec, field, options); });
}

/// Fills the ghosts of a field, or of a range of fields, with a cached plan. Collective. They are
/// ready for later work on `exec`. Throws as HaloPlan does.
template <ExecutionSpace Exec, GhostedFields Fields>
void exchange_halo(Exec const& exec, Fields const& fields,
                   HaloOptions<detail::OperandOf<Fields>::axes> const& options = {}) {
  auto const all = detail::operand_span(fields);
  if (!all.empty()) cached_halo_plan(exec, all[0], options)(exec, fields);
}

}  // namespace latkit
