// Between domain-wall fermions on five axes and the quark fields on their two walls.
#pragma once

#include <latkit/lattice/conventions.hpp>
#include <latkit/lattice/detail/wall_steps.hpp>
#include <optional>

namespace latkit {

/// For `to_walls` and `from_walls`. All ranks pass the same ones.
struct WallOptions {
  /// That of both fields. It decides the chiral projectors P+ and P-, (1 +- gamma_5) / 2.
  GammaBasis basis = GammaBasis::degrand_rossi;
  /// Exchanges P+ and P-, which makes each of the two calls the adjoint of the other's default.
  bool swap_chiralities = false;
  /// 0 or 4. By default it is 0 where the checkerboard is {0, 1, 1, 1, 1}, and otherwise 4.
  std::optional<int> fifth_axis = {};
};

/// The lattice of the walls of `lattice`, with the same boxes and checkerboard. If the fifth axis
/// is split, the ranks along it each hold a copy, as with `Lattice::sub_lattice`. Collective.
/// Throws unless `fifth_axis` is as in WallOptions.
inline Lattice<4> wall_lattice(Lattice<5> const& lattice, std::optional<int> fifth_axis = {}) {
  return lattice.sub_lattice(
      detail::axes_besides(detail::checked_fifth_axis("wall_lattice", lattice, fifth_axis)));
}

/// A quark's source on five axes: P+ `in` at s = 0, P- `in` at the last s, and zero between.
///
/// Only the sites that both fields have are written, so either may have one parity. Local; queued
/// on `exec`. Throws if the fields differ in their boxes or components, or have opposite parities.
///
/// @param exec The execution space instance that runs the kernel.
/// @param out Its components are 4 spins times some colours, spin slowest. A propagator whose
///   sink's spin is outermost has that form too.
/// @param in On `wall_lattice(out.lattice())`, or any lattice with those boxes.
/// @param options The gamma basis, and which chirality goes to which wall.
template <ExecutionSpace Exec, ComplexField Out, ComplexField In>
  requires(Out::axes == 5 && In::axes == 4) && Reaches<Exec, typename Out::memory_space> &&
          Reaches<Exec, typename In::memory_space>
void to_walls(Exec const& exec, Out const& out, In const& in, WallOptions const& options = {}) {
  int const axis = detail::checked_fifth_axis("to_walls", out.lattice(), options.fifth_axis);
  auto const geometry = detail::wall_geometry("to_walls", out, in, axis, options.basis,
                                              options.swap_chiralities ? -1 : 1);
  detail::for_each_item(
      "latkit::to_walls::sites", exec, geometry.bulk.size(),
      detail::ToWalls<AccessorOf<Out>, AccessorOf<In>>{out.accessor(), in.accessor(), geometry});
}

/// The quark field of a solution on five axes: P- `in` at s = 0, plus P+ `in` at the last s.
///
/// It takes fields as `to_walls` does, and throws, locally, as that does. All ranks call it. It is
/// local and queued on `exec`, unless the fifth axis is split: it then blocks for one reduction
/// among the ranks along that axis, which all get the result.
///
/// @param exec The execution space instance that runs the kernels.
/// @param out On `wall_lattice(in.lattice())`, or any lattice with those boxes.
/// @param in The field on five axes.
/// @param options The gamma basis, and which chirality comes from which wall.
template <ExecutionSpace Exec, ComplexField Out, ComplexField In>
  requires(Out::axes == 4 && In::axes == 5) && Reaches<Exec, typename Out::memory_space> &&
          Reaches<Exec, typename In::memory_space>
void from_walls(Exec const& exec, Out const& out, In const& in, WallOptions const& options = {}) {
  int const axis = detail::checked_fifth_axis("from_walls", in.lattice(), options.fifth_axis);
  auto const geometry = detail::wall_geometry("from_walls", in, out, axis, options.basis,
                                              options.swap_chiralities ? 1 : -1);
  if (in.lattice().rank_grid()[axis] == 1) return detail::queue_from_walls(exec, out, in, geometry);
  in.lattice().comm().check_call("from_walls", [&] { return detail::field_text(in); });
  detail::sum_from_walls(exec, out, in, geometry, axis);
}

}  // namespace latkit
