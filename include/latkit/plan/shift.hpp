// Shifting fields along an axis.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/lattice/detail/overlap.hpp>
#include <latkit/plan/detail/boundary_plan.hpp>
#include <latkit/plan/replay.hpp>
#include <memory>

namespace latkit {

/// For a shift. All ranks pass the same ones.
struct ShiftOptions {
  /// The rule of the axis that is shifted.
  Boundary boundary = {};
  /// How the messages travel.
  PlanOptions plan = {};
};

/// The parity of a field after a shift: an odd one along a checkerboard axis changes it. Local.
/// Throws if there is no such axis.
/// @param lattice, parity Those of the input.
/// @param axis, distance The shift.
template <int N>
Parity shifted_parity(Lattice<N> const& lattice, Parity parity, int axis, int distance) {
  if (axis < 0 || axis >= N) {
    detail::fail_usage("shift: the lattice ", to_string(lattice.extents()), " has no axis ", axis);
  }
  if (parity == Parity::all || lattice.checkerboard()[axis] == 0 || distance % 2 == 0) {
    return parity;
  }
  return parity == Parity::even ? Parity::odd : Parity::even;
}

/// out(x) = in(x + distance along axis), for any distance, element type and number of components.
/// Copies are shallow. Members are local and throw nothing, unless they say otherwise.
template <ExecutionSpace Exec = Kokkos::DefaultExecutionSpace>
class ShiftPlan {
 public:
  /// Collective; blocks. Throws on all ranks if the lattice has no such axis or parity, a boundary
  /// map fails, or the ranks' arguments differ.
  /// @param exec The instance that uploads the tables.
  /// @param lattice, parity Those of the input.
  /// @param axis The axis that is shifted, from 0.
  /// @param distance In sites, of either sign. It may exceed a box, or the lattice.
  /// @param options The boundary's rule, and how the messages travel.
  template <int N>
  ShiftPlan(Exec const& exec, Lattice<N> const& lattice, int axis, int distance,
            Parity parity = Parity::all, ShiftOptions const& options = {}) {
    detail::PatchFinder::Boundaries boundaries;
    if (axis >= 0 && axis < N) boundaries[axis] = options.boundary;
    plan_ = detail::BoundaryPlan<Exec>::make(
        exec, "ShiftPlan", lattice.comm(), detail::digest(axis, distance, parity), boundaries,
        options.plan, [&] {
          lattice.local_sites(parity);  // throws if there is no such parity
          out_parity_ = shifted_parity(lattice, parity, axis, distance);
          in_signature_ = detail::site_signature(lattice, parity);
          out_signature_ = detail::site_signature(lattice, out_parity_);
          detail::WideLattice const wide(lattice);
          detail::WideCoord displacement;
          displacement[axis] = distance;
          detail::PatchFinder finder(wide, boundaries, {}, out_parity_, parity);
          finder.add(wide.local_box(), displacement);
          return finder.take();
        });
  }

  /// The parity that the output must have.
  Parity output_parity() const { return out_parity_; }

  /// The path that messages take: direct or staged.
  Transport transport() const { return plan_->transport(); }

  /// The size of this rank's tables, which grows with the volume only under a boundary map.
  std::int64_t table_bytes() const { return plan_->table_bytes(); }

  /// Starts a shift of one field, or of many in one message for each peer. All ranks call it, in
  /// the same order for one plan. It launches at most three kernels, and after the first allocates
  /// nothing. Throws, locally, if a field does not fit the plan or cannot take the boundary's
  /// phase, or if an output aliases an input or another output.
  /// @param exec The instance on which the kernels are queued.
  /// @param out The outputs, of `output_parity()`, which must live until the wait.
  /// @param in As many inputs. Work queued on `exec` afterwards may change them.
  template <FieldOrFields Out, FieldOrFields In>
  PendingExchange<Exec, detail::OperandAccessor<Out>, detail::OperandAccessor<In>> begin(
      Exec const& exec, Out const& out, In const& in) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::ShiftPlan::begin");
    check_all(out, in);
    auto& replay = plan_->idle_replay(exec);
    return {plan_, replay, replay.incoming.fields(exec, out), replay.outgoing.fields(exec, in)};
  }

  /// A whole shift from `in` to `out`, as by `begin`. The result is ready for later work on `exec`.
  template <FieldOrFields Out, FieldOrFields In>
  void operator()(Exec const& exec, Out const& out, In const& in) const {
    Kokkos::Profiling::ScopedRegion const region("latkit::ShiftPlan");
    check_all(out, in);
    plan_->run(plan_->idle_replay(exec), out, in);
  }

 private:
  template <FieldOrFields Out, FieldOrFields In>
  void check_all(Out const& out, In const& in) const {
    using To = detail::OperandAccessor<Out>;
    using From = detail::OperandAccessor<In>;
    static_assert(std::is_same_v<ElementOf<To>, std::remove_const_t<ElementOf<From>>>,
                  "latkit::ShiftPlan: the output must be writable and of the input's type");
    plan_->check_replay("ShiftPlan", in);
    auto const outputs = detail::operand_span(out);
    auto const inputs = detail::operand_span(in);
    if (outputs.size() != inputs.size()) {
      detail::fail_usage("shift: ", outputs.size(), " outputs for ", inputs.size(), " inputs");
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      for (auto const& input : inputs) detail::require_no_overlap("shift", outputs[i], input);
      check(outputs[i], inputs[i]);
    }
    detail::require_distinct_outputs("shift", outputs);
    plan_->template require_scalable<ElementOf<To>>("shift");
  }

  template <FieldLike Out, FieldLike In>
  void check(Out const& out, In const& in) const {
    if (detail::site_signature(in.lattice(), in.parity()) != in_signature_) {
      detail::fail_usage("shift: the input (", detail::describe(in),
                         ") is not on the lattice and parity that the plan was built for");
    }
    if (detail::site_signature(out.lattice(), out.parity()) != out_signature_ ||
        out.components() != in.components()) {
      detail::fail_usage("shift: the output has ", detail::describe(out), ", but needs ",
                         in.components(), " components on ", to_string(out_parity_),
                         " sites of the input's lattice");
    }
  }

  Parity out_parity_ = Parity::all;
  std::uint64_t in_signature_ = 0;
  std::uint64_t out_signature_ = 0;
  std::shared_ptr<detail::BoundaryPlan<Exec>> plan_;
};

/// out(x) = in(x + distance along axis), with a plan that the input's lattice keeps. Collective.
/// Throws as ShiftPlan does.
/// @param exec The instance on which it is queued. The result is ready for later work there.
/// @param out A field or a range of fields, of the parity that `shifted_parity` gives.
/// @param in As many fields, of one lattice and parity.
/// @param axis The axis that is shifted, from 0.
/// @param distance In sites, of either sign.
/// @param options The boundary's rule, and how the messages travel.
template <ExecutionSpace Exec, FieldOrFields Out, FieldOrFields In>
void cshift(Exec const& exec, Out const& out, In const& in, int axis, int distance,
            ShiftOptions const& options = {}) {
  auto const inputs = detail::operand_span(in);
  if (inputs.empty()) {
    if (detail::operand_span(out).empty()) return;
    detail::fail_usage("shift: there are outputs, but no inputs");
  }
  auto const& lattice = inputs[0].lattice();
  Parity const parity = inputs[0].parity();
  lattice.comm().check_call("cshift", [&] {
    return detail::concat("axis ", axis, ", distance ", distance, ", boundary ",
                          options.boundary.digest(), ", ", detail::options_text(options.plan), ", ",
                          detail::operands_text(in));
  });
  auto const plan = lattice.plan_cache().template get<ShiftPlan<Exec>>(
      detail::digest(axis, distance, parity, options.boundary.cache_key(), options.plan.transport,
                     options.plan.max_message_bytes),
      {}, [&] { return ShiftPlan<Exec>(exec, lattice, axis, distance, parity, options); });
  plan(exec, out, in);
}

}  // namespace latkit
