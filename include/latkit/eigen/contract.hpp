// Sums over time slices: meson fields between two lists of fields, and the sums of fields.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/eigen/contraction_options.hpp>
#include <latkit/eigen/detail/contraction.hpp>
#include <latkit/eigen/project.hpp>
#include <latkit/eigen/vector_source.hpp>
#include <latkit/lattice/reductions.hpp>

namespace latkit {

/// Complex fields in memory, or a VectorSource of them, such as `modes_of` gives.
template <class List, int N, class Exec>
concept FieldsOrSource = ComplexFields<List, N, Exec> ||
                         std::same_as<List, VectorSource<Kokkos::complex<float>, N, Exec>> ||
                         std::same_as<List, VectorSource<Kokkos::complex<double>, N, Exec>>;

/// For each momentum p, gamma matrix G, time t and pair of fields, the sum over the sites x of that
/// time of exp(-i p x) left(x)^dagger G right(x).
///
/// Collective, with one reduction of the whole result; blocks. For a VectorSource it first makes a
/// batch of Fields, which is collective too. Products are in single precision if both lists are,
/// but at most a few hundred are added before their sum moves to double. Five or more gamma
/// matrices cost as much as four. Throws, locally, if a list is empty, the fields differ in
/// lattice, parity or components, or the options make no sense.
///
/// @param exec The execution space instance that runs the kernels.
/// @param lattice That of all fields.
/// @param left,right Each is one field, several of any precision and layout, or a VectorSource, of
///   which only a batch is held at a time.
/// @param options The gamma matrices and the momenta.
/// @return The same on all ranks. Its last bits may depend on the numbers of ranks and threads.
template <ExecutionSpace Exec, int N, FieldsOrSource<N, Exec> Left, FieldsOrSource<N, Exec> Right>
MesonFields meson_fields(Exec const& exec, Lattice<N> const& lattice, Left const& left,
                         Right const& right, MesonOptions<N> const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::meson_fields");
  using T = detail::ProductType<Left, Right>;
  auto const rows = detail::meson_operand<T>(exec, lattice, left, options.batch);
  auto const columns =
      detail::meson_operand<T>(exec, lattice, right, detail::right_batch(options.batch));
  return detail::contract_mesons(exec, lattice, rows, columns, options);
}

/// For each field, momentum p, time t and component, the sum over the sites x of that time of
/// exp(-i p x) field(x), computed in double.
///
/// Collective, with one reduction; blocks. Throws, locally, if there is no field, the fields differ
/// in lattice, parity or components, or the options make no sense.
///
/// @param exec The execution space instance that runs the kernels.
/// @param fields One real or complex field, or a std::vector, std::array or std::span of them.
/// @param options The momenta.
/// @return The same on all ranks. Its last bits may depend on the numbers of ranks and threads.
template <ExecutionSpace Exec, FieldOrFields Fields>
  requires NumericField<detail::OperandOf<Fields>> &&
           Reaches<Exec, typename detail::OperandOf<Fields>::memory_space>
SliceSums slice_sums(Exec const& exec, Fields const& fields,
                     SliceOptions<detail::OperandOf<Fields>::axes> const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::slice_sums");
  auto const all = detail::operand_span(fields);
  auto const& lattice = detail::lattice_of_list("slice_sums", all);
  detail::check_list("slice_sums", lattice, all);
  return detail::sum_slices(exec, lattice, detail::operand_of_fields<detail::host::Sum>(exec, all),
                            options);
}

}  // namespace latkit
