// Summing over some axes: each rank's share first, then over the ranks that split those axes.
#pragma once

#include <Kokkos_Core.hpp>
#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/core/detail/forms.hpp>
#include <latkit/core/hash.hpp>
#include <latkit/stencil/detail/operands.hpp>
#include <latkit/stencil/detail/sum_kernels.hpp>
#include <memory>

namespace latkit::detail {

/// What a lattice keeps for sums onto one choice of axes.
template <MemorySpace Memory, class Sum>
struct SumWorkspace {
  /// The ranks that differ only along dropped axes.
  Communicator group;
  Kokkos::View<Sum*, Memory> partial = {};
  Kokkos::View<Sum*, PinnedSpace> totals = {};
};

template <int N, int M>
Communicator summing_group(Lattice<N> const& lattice, Coord<M> const& kept) {
  Coord<N> const position = lattice.decomposition().position(lattice.comm().rank());
  auto const colour =
      linear_index(select_axes(position, kept), select_axes(lattice.rank_grid(), kept));
  return lattice.comm().split(static_cast<int>(colour), lattice.comm().rank());
}

template <FieldLike Out, FieldLike In>
void check_sum(Out const& out, In const& in, Coord<Out::axes> const& kept, int weights) {
  check_distinct_axes(kept, In::axes);
  bool fits = out.parity() == Parity::all && out.lattice().local_box().origin ==
                                                 select_axes(in.lattice().local_box().origin, kept);
  for (int axis = 0; axis < Out::axes; ++axis) {
    fits &= out.lattice().decomposition().cuts()[axis] ==
            in.lattice().decomposition().cuts()[kept[axis]];
  }
  if (!fits || out.components() != std::int64_t{weights} * in.components()) {
    fail_usage("weighted_sum: the output needs ", std::int64_t{weights} * in.components(),
               " components on all sites of sub_lattice(", to_string(kept), "), but has ",
               describe(out));
  }
}

template <FieldLike In>
void check_weights(In const& in, WindowShape const& weights) {
  auto sites = shape_on(in.lattice(), 1, {});
  sites.set_rows(in.parity(), 1, 1);
  OperandCheck{"weighted_sum", In::axes, sites}.pointwise("the weight field", weights);
}

template <ExecutionSpace Exec, FieldLike Out, FieldLike In, class Weights>
constexpr void require_summable() {
  constexpr bool complex =
      ComplexField<In> || is_complex<std::remove_const_t<typename Weights::value_type>>;
  static_assert(ComplexField<Out> || !complex, "latkit::weighted_sum: the output must be complex");
  static_assert(
      Reaches<Exec, typename Out::memory_space> && Reaches<Exec, typename In::memory_space>,
      "latkit::weighted_sum: the execution space cannot reach a field");
}

template <ExecutionSpace Exec, FieldLike Out, FieldLike In, class Weights>
void sum_onto_axes(Exec const& exec, Out const& out, In const& in, Coord<Out::axes> const& kept,
                   Weights const& weights, Update update, LaunchShape const& launch) {
  require_summable<Exec, Out, In, Weights>();
  using Sum = std::conditional_t<ComplexField<Out>, Kokkos::complex<double>, double>;
  using Workspace = SumWorkspace<typename Exec::memory_space, Sum>;
  Kokkos::Profiling::ScopedRegion const region("latkit::weighted_sum");
  in.lattice().comm().check_call("weighted_sum", [&] {
    return concat(field_text(in), " onto axes ", to_string(kept), ", ", out.components(),
                  " components", update == Update::accumulate ? ", accumulating" : "");
  });
  check_sum(out, in, kept, weights.components());
  auto const& lattice = in.lattice();
  SumShares const shares({resized<max_axes>(lattice.local_box()),
                          resized<max_axes>(lattice.checkerboard()), in.parity()},
                         resized<max_axes>(kept), Out::axes, CpuForms<Exec>, exec.concurrency());
  std::int64_t const size = shares.outputs * out.components();
  // The first call for these axes makes the communicator and the buffers.
  auto const work = lattice.plan_cache().template get<std::shared_ptr<Workspace>>(
      digest(kept, out.components(), exec.concurrency()), {}, [&] {
        auto fresh = std::make_shared<Workspace>(Workspace{summing_group(lattice, kept)});
        lattice.comm().collectively([&] {
          reserve(fresh->partial, "latkit::weighted_sum::partial", size * shares.copies());
          reserve(fresh->totals, "latkit::weighted_sum::totals", size);
        });
        return fresh;
      });
  // Sum this rank's sites, into pinned host memory.
  Kokkos::deep_copy(exec, work->partial, Sum(0));
  sum_locally<In::axes>(exec, work->totals.data(), work->partial.data(), shares, by_coordinates(in),
                        weights, in.components(), launch);
  exec.fence("latkit::weighted_sum: MPI reads the totals");
  // Add the totals of the ranks that hold the same box of the output, and store them.
  work->group.all_reduce(
      std::span(reinterpret_cast<double*>(work->totals.data()), size * (ComplexField<Out> ? 2 : 1)),
      MPI_SUM);
  Kokkos::parallel_for(
      "latkit::weighted_sum::store", Range<Exec>(exec, 0, shares.outputs),
      StoreSumKernel<AccessorOf<Out>, Sum>{out.accessor(), work->totals.data(), out.components(),
                                           update == Update::accumulate});
  exec.fence("latkit::weighted_sum: another instance may use the buffers next");
}

}  // namespace latkit::detail
