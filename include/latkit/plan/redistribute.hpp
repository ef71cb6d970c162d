// Changing the rank layout of fields.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/lattice/detail/overlap.hpp>
#include <latkit/plan/builders.hpp>

namespace latkit {

/// A plan that moves a whole field between two decompositions of one lattice. Collective; blocks.
/// Throws on all ranks if the extents or the processes differ.
/// @param exec The instance that uploads the tables.
/// @param to, from The lattices of the destination and of the source.
/// @param parity That of both.
/// @param options How the messages travel.
template <ExecutionSpace Exec, int N>
CopyPlan<Exec> redistribution_plan(Exec const& exec, Lattice<N> const& to, Lattice<N> const& from,
                                   Parity parity = Parity::all, PlanOptions const& options = {}) {
  from.comm().check_call("redistribution_plan",
                         [&] { return detail::cuts_text(to.decomposition()); });
  if (to.extents() != from.extents()) {
    detail::fail_usage("redistribute: the lattices ", to_string(to.extents()), " and ",
                       to_string(from.extents()), " differ");
  }
  return box_plan(exec, to, {}, from, {{}, from.extents()}, parity, options);
}

/// Copies `from`, a field or a range of fields, to `to`, which has another decomposition. The
/// source's lattice keeps the plan. Collective. The result is ready for later work on `exec`.
/// Throws, locally, if the fields do not fit each other, or a destination aliases a source or
/// another destination.
template <ExecutionSpace Exec, PlanOperands To, PlanOperands From>
  requires FieldLike<detail::OperandOf<To>> && FieldLike<detail::OperandOf<From>>
void redistribute(Exec const& exec, To const& to, From const& from) {
  auto const targets = detail::operand_span(to);
  auto const sources = detail::operand_span(from);
  if (targets.size() != sources.size()) {
    detail::fail_usage("redistribute: ", targets.size(), " destinations for ", sources.size(),
                       " sources");
  }
  if (sources.empty()) return;
  auto const& target = targets[0].lattice();
  auto const& source = sources[0].lattice();
  Parity const parity = sources[0].parity();
  source.comm().check_call("redistribute", [&] {
    return detail::concat(detail::operands_text(to), " from ", detail::operands_text(from));
  });
  auto const plan = source.plan_cache().template get<CopyPlan<Exec>>(
      detail::digest(std::string_view("redistribute"), parity), target.identity(),
      [&] { return redistribution_plan(exec, target, source, parity); });
  detail::require_distinct_outputs("redistribute", targets);
  for (std::size_t i = 0; i < targets.size() && detail::has_sites(targets[0]); ++i) {
    for (std::size_t j = 0; j < sources.size() && detail::has_sites(sources[0]); ++j) {
      if (i == j && detail::is_same_field(targets[i], sources[j])) continue;
      detail::require_no_overlap("redistribute", targets[i], sources[j]);
    }
  }
  plan(exec, to, from);
}

}  // namespace latkit
