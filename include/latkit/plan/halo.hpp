// Filling the ghost sites of fields.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <array>
#include <latkit/core/hash.hpp>
#include <latkit/plan/detail/boundary_plan.hpp>
#include <latkit/plan/replay.hpp>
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

/// For a halo exchange. All ranks pass the same ones.
template <int N>
struct HaloOptions {
  /// How many layers of ghosts to fill on each axis; by default all.
  std::optional<Coord<N>> widths = {};
  /// Also fill the ghosts that lie outside the box on several axes. Otherwise they are left alone.
  bool corners = true;
  /// The rule of each axis.
  std::array<Boundary, N> boundaries = {};
  /// How the messages travel.
  PlanOptions plan = {};
};

/// The ghost widths of `field`. Local; throws nothing.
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
  /// Collective; blocks. Throws on all ranks if a width exceeds the ghosts, a boundary map fails,
  /// or the ranks' arguments differ.
  /// @param exec The instance that uploads the tables.
  /// @param lattice, parity, ghosts The lattice, parity and ghost widths of the fields.
  /// @param options Which ghosts are filled, and by what rules.
  template <int N>
  HaloPlan(Exec const& exec, Lattice<N> const& lattice, Parity parity,
           std::type_identity_t<Coord<N>> const& ghosts,
           std::type_identity_t<HaloOptions<N>> const& options = {})
      : ghosts_(detail::widen_coord(ghosts)),
        widths_(detail::widen_coord(options.widths.value_or(ghosts))),
        corners_(options.corners) {
    detail::PatchFinder::Boundaries boundaries;
    std::copy_n(options.boundaries.begin(), N, boundaries.begin());
    plan_ = detail::BoundaryPlan<Exec>::make(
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

  /// The same, with `exec` and `options`, for fields shaped like `field`.
  template <GhostedField F>
  HaloPlan(Exec const& exec, F const& field, HaloOptions<F::axes> const& options = {})
      : HaloPlan(exec, field.lattice(), field.parity(), ghosts_of(field), options) {}

  /// How many layers of ghosts it fills along `axis`.
  int width(int axis) const { return axis >= 0 && axis < max_axes ? widths_[axis] : 0; }
  /// Whether it fills the ghosts that lie outside the box on several axes.
  bool fills_corners() const { return corners_; }

  /// The path that messages take: direct or staged.
  Transport transport() const { return plan_->transport(); }

  /// The size of this rank's tables, which grows with the volume only under a boundary map.
  std::int64_t table_bytes() const { return plan_->table_bytes(); }

  /// Local. Whether `begin` takes `field`.
  template <GhostedField F>
  bool fits(F const& field) const {
    return signature_ == detail::digest(detail::site_signature(field.lattice(), field.parity()),
                                        ghosts_of(field));
  }

  /// Starts an exchange for `fields`: one, or many in one message for each peer, which may differ
  /// in components. All ranks call it, in the same order for one plan. It launches at most three
  /// kernels, and after the first allocates nothing. Work queued on `exec` before the wait may read
  /// and write the fields' own sites, but not their ghosts. Throws, locally, if a field does not
  /// fit the plan or cannot take a boundary's phase.
  template <GhostedFields Fields>
  PendingExchange<Exec, StridedAccessor<typename detail::OperandOf<Fields>::value_type>> begin(
      Exec const& exec, Fields const& fields) const {
    using F = detail::OperandOf<Fields>;
    static_assert(!std::is_const_v<typename F::value_type>,
                  "latkit::HaloPlan: the fields must be writable");
    Kokkos::Profiling::ScopedRegion const region("latkit::HaloPlan::begin");
    plan_->check_replay("HaloPlan", fields);
    auto const all = detail::operand_span(fields);
    for (F const& field : all) {
      if (!fits(field)) {
        detail::fail_usage("HaloPlan: the field (", detail::describe(field), ", ghosts ",
                           to_string(ghosts_of(field)),
                           ") lacks the lattice, parity or ghosts that the plan was built for");
      }
    }
    plan_->template require_scalable<typename F::value_type>("HaloPlan");
    auto& replay = plan_->idle_replay(exec);
    // The plan numbers all rows, ghosts included, so the fields' site maps do not apply.
    auto const rows = replay.incoming.fields(
        exec, all, [](F const& field) { return detail::unmapped(field.accessor()); });
    return {plan_, replay, rows, rows};
  }

  /// A whole exchange for `fields`, as by `begin`. The ghosts are ready for later work on `exec`.
  template <GhostedFields Fields>
  void operator()(Exec const& exec, Fields const& fields) const {
    begin(exec, fields).wait();
  }

 private:
  detail::WideCoord ghosts_;
  detail::WideCoord widths_;
  bool corners_;
  std::uint64_t signature_ = 0;
  std::shared_ptr<detail::BoundaryPlan<Exec>> plan_;
};

/// The plan for fields shaped like `field`, from its lattice's cache. Collective; blocks and throws
/// as HaloPlan's constructor does when the plan is not there, which then gets `exec` and `options`.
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

/// Fills ghosts, with a plan that the fields' lattice keeps. Collective. Throws as HaloPlan does.
/// @param exec The instance on which it is queued. The ghosts are ready for later work there.
/// @param fields A field, or a range of fields with one lattice, parity and ghost widths.
/// @param options Which ghosts are filled, and by what rules.
template <ExecutionSpace Exec, GhostedFields Fields>
void exchange_halo(Exec const& exec, Fields const& fields,
                   HaloOptions<detail::OperandOf<Fields>::axes> const& options = {}) {
  auto const all = detail::operand_span(fields);
  if (!all.empty()) cached_halo_plan(exec, all[0], options)(exec, fields);
}

}  // namespace latkit
