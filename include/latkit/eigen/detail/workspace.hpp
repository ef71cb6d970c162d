// What block algebra keeps between calls.
#pragma once

#include <Kokkos_Core.hpp>
#include <atomic>
#include <latkit/eigen/detail/host_products.hpp>
#include <latkit/eigen/detail/panel_stream.hpp>
#include <latkit/eigen/eigen_system.hpp>
#include <latkit/eigen/options.hpp>
#include <latkit/plan/detail/accessor_table.hpp>
#include <optional>

namespace latkit::detail {

template <ExecutionSpace Exec, int N>
void list_block_sites(Exec const& exec, std::int64_t* table, BlockGrid<N> const& grid,
                      Parity parity) {
  auto const local = grid.aligned().local_sites(parity);
  Box<N> const blocks = grid.coarse().local_box();
  Coord<N> const block = grid.block();
  Coord<N> const checkerboard = grid.fine().checkerboard();
  std::int64_t const sites = grid.sites_per_block(parity);
  Kokkos::parallel_for(
      "latkit::blocks::list_sites", Range<Exec>(exec, 0, local.size()),
      KOKKOS_LAMBDA(std::int64_t i) {
        SiteIndexer<N> const in_block({blocks.point(i / sites) * block, block}, checkerboard,
                                      parity);
        table[i] = local.index(in_block.point(i % sites));
      });
}

template <ExecutionSpace Exec, class T>
struct AlgebraWorkspace {
  using Memory = typename Exec::memory_space;
  template <class Element>
  using Buffer = Kokkos::View<Element*, Memory>;

  std::optional<Exec> exec;
  AlgebraOptions options;
  /// The local site of each (block, site within it).
  Buffer<std::int64_t> sites;
  /// (vector, block, coefficient).
  Buffer<T> coefficients;
  /// (vector, eigenvector).
  Buffer<host::Sum> amplitudes;
  Kokkos::View<host::Sum*, PinnedSpace> host_amplitudes;
  std::vector<host::Sum> weights;
  /// For the host's threads.
  Buffer<T> tiles;
  Buffer<host::Sum> sums;
  /// Copies of fields: arranged by block for a GPU, and without lanes for a CPU.
  Buffer<T> arranged;
  /// For a GPU: sums over shares of a product, and a product's factors.
  Buffer<T> partial;
  Buffer<T> factors;
  /// For orthonormalising.
  Buffer<std::int64_t> counts;
  Buffer<unsigned char> groups;
  Buffer<double> lengths;
  Buffer<int> active;
  Kokkos::View<int*, PinnedSpace> any_active;
  PanelStream<Exec, T> stream;
  AccessorStore<Memory> inputs;
  AccessorStore<Memory> outputs;
};

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
AlgebraWorkspace<Exec, T>& workspace_of(Exec const& exec, BlockBasis<T, N, Memory> const& basis,
                                        AlgebraOptions const& options) {
  using Work = AlgebraWorkspace<Exec, T>;
  Work& work = *basis.workspaces().template get<std::shared_ptr<Work>>(0, nullptr, [&] {
    auto made = share_new<Work>();
    reserve(made->sites, "latkit::blocks::sites",
            basis.grid().aligned().local_sites(basis.parity()).size());
    list_block_sites(exec, made->sites.data(), basis.grid(), basis.parity());
    return made;
  });
  if (work.exec && *work.exec != exec)
    work.exec->fence("latkit::blocks: another instance takes over the buffers");
  work.exec = exec;
  work.options = options;
  return work;
}

/// Runs `body(thread, task)` for each task, handing them out as threads become free. Blocks.
template <HostExecutionSpace Exec, class Body>
void for_each_task(std::string const& label, Exec const& exec, std::int64_t tasks,
                   Body const& body) {
  std::atomic<std::int64_t> next = 0;
  Kokkos::parallel_for(label, Range<Exec>(exec, 0, exec.concurrency()), [&](std::int64_t thread) {
    for (std::int64_t task = next++; task < tasks; task = next++) body(thread, task);
  });
  exec.fence("latkit::blocks: the threads share a counter on this stack");
}

template <class T>
host::Rows<typename T::value_type> real_rows(T* data, std::int64_t stride) {
  return {reinterpret_cast<typename T::value_type*>(data), 2 * stride};
}

}  // namespace latkit::detail
