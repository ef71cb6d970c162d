// What block algebra keeps between calls, and how it reaches data that its space cannot.
#pragma once

#include <Kokkos_Core.hpp>
#include <atomic>
#include <latkit/eigen/eigen_system.hpp>
#include <latkit/eigen/host_products.hpp>
#include <latkit/plan/accessor_table.hpp>
#include <latkit/plan/transport.hpp>
#include <optional>

namespace latkit {

/// For block algebra. All ranks pass the same ones.
struct AlgebraOptions {
  /// A basis or coefficients that the execution space cannot reach stream through a buffer of this
  /// size, or of one block or one coarse vector if that is more.
  std::int64_t buffer_bytes = 256 << 20;
  /// `staged` streams them and runs the kernels of GPUs, on any back end.
  Transport transport = Transport::automatic;
};

namespace detail {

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

/// Vectors side by side in one array, in plain floats or in the 16-bit code.
template <class T>
struct Stored {
  T* plain = nullptr;
  std::uint16_t* packed = nullptr;
};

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
  Buffer<std::int64_t> counts;
  Buffer<T> streamed_plain;
  Buffer<std::uint16_t> streamed_packed;
  AccessorStore<Memory> inputs;
  AccessorStore<Memory> outputs;

  bool uses_host_kernels() const {
    return HostExecutionSpace<Exec> && options.transport != Transport::staged;
  }

  /// Calls `visit(data, first, count)` for stretches of `total` slices of two arrays in `From`,
  /// with `data` where the kernels can reach it. With `write_back`, changes to the plain data are
  /// kept.
  template <MemorySpace From, class Visit>
  void stream(Stored<T> const& all, std::int64_t plain_slice, std::int64_t packed_slice,
              std::int64_t total, bool write_back, Visit const& visit) {
    if (total == 0) return;
    if (Reaches<Exec, From> && options.transport != Transport::staged) return visit(all, 0, total);
    std::int64_t const slice_bytes = plain_slice * std::int64_t{sizeof(T)} + 2 * packed_slice;
    std::int64_t const step = std::clamp<std::int64_t>(
        options.buffer_bytes / std::max<std::int64_t>(1, slice_bytes), 1, total);
    reserve(streamed_plain, "latkit::blocks::streamed", step * plain_slice);
    reserve(streamed_packed, "latkit::blocks::streamed_packed", step * packed_slice);
    Stored<T> const here{streamed_plain.data(), streamed_packed.data()};
    for (std::int64_t first = 0; first < total; first += step) {
      std::int64_t const count = std::min(step, total - first);
      T* const home = all.plain + first * plain_slice;
      copy_between<Memory, From>(*exec, here.plain, home, count * plain_slice);
      copy_between<Memory, From>(*exec, here.packed, all.packed + first * packed_slice,
                                 count * packed_slice);
      visit(here, first, count);
      if (write_back) copy_between<From, Memory>(*exec, home, here.plain, count * plain_slice);
    }
  }
};

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
AlgebraWorkspace<Exec, T>& workspace_of(Exec const& exec, BlockBasis<T, N, Memory> const& basis,
                                        AlgebraOptions const& options) {
  using Work = AlgebraWorkspace<Exec, T>;
  Work& work = *basis.workspaces().template get<std::shared_ptr<Work>>(0, nullptr, [&] {
    auto made = std::make_shared<Work>();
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

/// Some blocks of a basis, where kernels can reach them.
template <class T>
struct BasisPanel {
  Stored<T> data;
  int plain_vectors;
  int packed_vectors;
  int components;
  std::int64_t sites;
  std::int64_t first_block;
  std::int64_t blocks;

  KOKKOS_FUNCTION int vectors() const { return plain_vectors + packed_vectors; }
  KOKKOS_FUNCTION std::int64_t dimension() const { return sites * components; }

  /// `block` counts from the panel's first.
  KOKKOS_FUNCTION T* plain(std::int64_t block, int vector) const {
    return data.plain + (block * plain_vectors + vector) * dimension();
  }
  KOKKOS_FUNCTION std::uint16_t const* packed(std::int64_t block, int vector) const {
    return data.packed + (block * packed_vectors + vector - plain_vectors) * sites * 25;
  }
  KOKKOS_FUNCTION T operator()(std::int64_t block, int vector, std::int64_t site,
                               int component) const {
    if (vector < plain_vectors) return plain(block, vector)[site * components + component];
    auto const* const group = reinterpret_cast<std::byte const*>(packed(block, vector) + site * 25);
    return T(fp16::decode_value(group, 2 * component),
             fp16::decode_value(group, 2 * component + 1));
  }
};

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, class Visit>
void for_each_panel(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                    bool write_back, Visit const& visit) {
  int const plain = basis.size() - basis.packed_size();
  std::int64_t const sites = basis.grid().sites_per_block(basis.parity());
  work.template stream<Memory>({basis.view().data(), basis.packed_view().data()},
                               plain * basis.block_dimension(), basis.packed_size() * sites * 25,
                               basis.grid().local_blocks(), write_back,
                               [&](Stored<T> const& data, std::int64_t first, std::int64_t count) {
                                 visit(BasisPanel<T>{data, plain, basis.packed_size(),
                                                     basis.components(), sites, first, count});
                               });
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

}  // namespace detail
}  // namespace latkit
