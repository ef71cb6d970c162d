// The steps of `project` and `promote`: between the caller's fields and the workspace.
#pragma once

#include <latkit/eigen/detail/block_kernels.hpp>
#include <latkit/eigen/detail/block_products.hpp>
#include <latkit/lattice/detail/lanes.hpp>
#include <latkit/plan/redistribute.hpp>
#include <span>

namespace latkit::detail {

template <ExecutionSpace Exec, FieldLike F>
AccessorTable<AccessorOf<F>> accessors_of(Exec const& exec,
                                          AccessorStore<typename Exec::memory_space>& store,
                                          std::span<F const> fields) {
  return store.template table<AccessorOf<F>>(exec, fields.size(),
                                             [&](std::size_t i) { return fields[i].accessor(); });
}

/// Calls `use(operands)` with site-major copies of fields in Grid's layout, a few at a time.
template <bool Out, HostExecutionSpace Exec, class T, int N, MemorySpace Memory, FieldLike F,
          class Use>
void without_lanes(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                   std::span<F const> fields, Use const& use) {
  using Plain = StridedAccessor<T>;
  Exec const& exec = *work.exec;
  std::int64_t const blocks = basis.grid().local_blocks();
  std::int64_t const size = blocks * basis.block_dimension();
  std::int64_t const batch =
      std::min<std::int64_t>(std::ssize(fields), FieldTile<T, Plain>::max_fields);
  reserve(work.arranged, "latkit::blocks::arranged", batch * size);
  auto const copy = [&](std::int64_t i) { return work.arranged.data() + i * size; };
  for (std::int64_t first = 0; first < std::ssize(fields); first += batch) {
    auto const count = static_cast<int>(std::min(batch, std::ssize(fields) - first));
    BlockOperands<T, Plain> const operands{
        work.inputs.template table<Plain>(
            exec, count, [&](std::int64_t i) { return Plain{copy(i), basis.components(), 1, {}}; }),
        count,
        work.sites.data(),
        work.coefficients.data() + first * blocks * basis.width(),
        blocks,
        basis.width(),
        static_cast<int>(first)};
    if (Out) use(operands);
    for (int i = 0; i < count; ++i) exchange_lanes<Out>(exec, copy(i), fields[first + i]);
    if (!Out) use(operands);
  }
}

/// Calls `use(operands)` with the fields on whole blocks. `Out` says that it writes them.
template <bool Out, ExecutionSpace Exec, class T, int N, MemorySpace Memory, FieldLike F, class Use>
void with_whole_blocks(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                       std::span<F const> fields, Use const& use) {
  if (fields.empty()) return;
  Exec const& exec = *work.exec;
  BlockGrid<N> const& grid = basis.grid();
  auto const run = [&](auto const aligned) {
    using A = AccessorOf<typename decltype(aligned)::value_type>;
    use(BlockOperands<T, A>{accessors_of(exec, Out ? work.outputs : work.inputs, aligned),
                            static_cast<int>(aligned.size()), work.sites.data(),
                            work.coefficients.data(), grid.local_blocks(), basis.width()});
  };
  if (fields[0].lattice() == grid.aligned()) {
    if constexpr (CpuForms<Exec> && has_lanes<AccessorOf<F>>) {
      return without_lanes<Out>(work, basis, fields, use);
    } else {
      return run(fields);
    }
  }
  using Copy = Field<std::remove_const_t<typename F::value_type>, N, Exec>;
  auto const copies = basis.workspaces().template get<std::shared_ptr<std::vector<Copy>>>(
      0, nullptr, [] { return share_new<std::vector<Copy>>(); });
  while (copies->size() < fields.size()) {
    copies->emplace_back("latkit::blocks::aligned", grid.aligned(), basis.components(),
                         basis.parity());
  }
  std::span<Copy const> const aligned(copies->data(), fields.size());
  if constexpr (!Out) redistribute(exec, aligned, fields);
  run(aligned);
  if constexpr (Out) redistribute(exec, fields, aligned);
}

template <ExecutionSpace Exec, class T, int N, MemorySpace Memory>
void reserve_coefficients(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                          std::int64_t fields) {
  reserve(work.coefficients, "latkit::blocks::coefficients",
          fields * basis.grid().local_blocks() * basis.width());
}

/// Leaves the fields' coefficients in the workspace; those beyond the basis's size are zero.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, FieldLike F>
void project_fields(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                    std::span<F const> fields) {
  reserve_coefficients(work, basis, std::ssize(fields));
  with_whole_blocks<false>(work, basis, fields, [&](auto const& operands) {
    for_each_panel(work, basis, false, [&](BasisPanel<T> const& panel) {
      if constexpr (CpuForms<Exec>) {
        project_by_tile(work, panel, operands);
      } else {
        project_by_warp(work, panel, operands);
      }
    });
  });
}

/// Takes the fields' coefficients from the workspace.
template <ExecutionSpace Exec, class T, int N, MemorySpace Memory, FieldLike F>
void promote_fields(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                    std::span<F const> fields) {
  with_whole_blocks<true>(work, basis, fields, [&](auto const& operands) {
    for_each_panel(work, basis, false, [&](BasisPanel<T> const& panel) {
      if constexpr (CpuForms<Exec>) {
        promote_by_tile(work, panel, operands);
      } else {
        promote_by_thread(work, panel, operands);
      }
    });
  });
}

/// Copies coarse fields into the workspace's coefficients, or with `Out` those into the fields.
template <bool Out, Accessor A, class T>
struct ExchangeCoarse {
  using Bounds = LightBounds;

  AccessorTable<A> fields;
  T* coefficients;
  int width;
  /// An item is `run` components of one block of one field.
  int run;
  Divisor<std::int64_t> runs;
  Divisor<std::int64_t> blocks;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    int const first = run * runs.split(item);
    T* const row = coefficients + item * width;
    int const block = blocks.split(item);
    SiteRef<A> const site(fields[item], block);
    for (int i = first; i < first + run; ++i) {
      if constexpr (Out) {
        convert_into(site[i], row[i]);
      } else {
        convert_into(row[i], site[i]);
      }
    }
  }
};

template <bool Out, ExecutionSpace Exec, class T, int N, MemorySpace Memory, FieldLike F>
void exchange_coarse(AlgebraWorkspace<Exec, T>& work, BlockBasis<T, N, Memory> const& basis,
                     std::span<F const> fields) {
  if (fields.empty()) return;
  reserve_coefficients(work, basis, std::ssize(fields));
  std::int64_t const blocks = basis.grid().local_blocks();
  int const components = fields[0].components();
  int const run = CpuForms<Exec> ? components : 1;
  for_each_item("latkit::blocks::exchange_coarse", *work.exec,
                std::ssize(fields) * blocks * (components / run),
                ExchangeCoarse<Out, AccessorOf<F>, T>{
                    accessors_of(*work.exec, Out ? work.outputs : work.inputs, fields),
                    work.coefficients.data(), basis.width(), run,
                    Divisor<std::int64_t>(components / run), Divisor<std::int64_t>(blocks)});
}

}  // namespace latkit::detail
