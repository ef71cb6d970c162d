// Between fine fields and their coefficients in a block basis.
//
// Each call takes one field or a std::vector, std::array or std::span of them, in either precision,
// and computes in the basis's. A batch reads the basis once for every 16 fields. All ranks call
// them, but they communicate only if the caller's boxes cut blocks. The result is ready for later
// work on `exec`. They throw, locally, if the operands do not fit the basis, and after the first
// call with as many fields they allocate nothing.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/eigen/detail/block_kernels.hpp>
#include <latkit/eigen/detail/block_products.hpp>
#include <latkit/plan/redistribute.hpp>

namespace latkit {

/// One complex field with N axes that `Exec` can reach, or a range of them.
template <class F, int N, class Exec>
concept ComplexFields =
    PlanOperands<F> && ComplexField<detail::OperandOf<F>> && (detail::OperandOf<F>::axes == N) &&
    Reaches<Exec, typename detail::OperandOf<F>::memory_space>;

namespace detail {

template <class T, int N, MemorySpace Memory, FieldLike F>
void check_fine(std::string_view caller, BlockBasis<T, N, Memory> const& basis,
                std::span<F const> fields) {
  BlockGrid<N> const& grid = basis.grid();
  for (F const& field : fields) {
    if (field.parity() != basis.parity() || field.components() != basis.components() ||
        field.lattice() != fields[0].lattice() ||
        (field.lattice() != grid.fine() && field.lattice() != grid.aligned())) {
      fail_usage(caller, ": a field has ", describe(field), ", but the basis has ",
                 basis.components(), " on ", to_string(basis.parity()), " sites of ",
                 to_string(grid.fine().extents()), " over ranks ",
                 to_string(grid.fine().rank_grid()), "; their boxes must be the same too");
    }
  }
}

/// For the checking mode. `number` is the call's first vector, or its number of modes.
template <class T, int N, MemorySpace Memory, FieldLike F>
void check_algebra_call(std::string_view caller, BlockBasis<T, N, Memory> const& basis,
                        std::span<F const> fields, std::string_view label = "", int number = 0) {
  basis.grid().fine().comm().check_call(caller, [&] {
    return concat(label.empty() ? "" : concat(label, " ", number, ", "), "a basis of ",
                  basis.size(), " vectors, ", operands_text(fields));
  });
}

template <class T, int N, MemorySpace Memory, FieldLike F>
void check_coarse(std::string_view caller, BlockBasis<T, N, Memory> const& basis,
                  std::span<F const> fields, std::size_t count) {
  if (fields.size() != count)
    fail_usage(caller, ": ", fields.size(), " coarse fields for ", count, " fine ones");
  for (F const& field : fields) {
    if (field.parity() != Parity::all || field.lattice() != basis.grid().coarse() ||
        field.components() != fields[0].components() ||
        (field.components() != basis.size() && field.components() != basis.width())) {
      fail_usage(caller, ": a coarse field has ", describe(field), ", but needs ", basis.width(),
                 " on all sites of the block grid's coarse lattice, ",
                 to_string(basis.grid().coarse().extents()));
    }
  }
}

template <ExecutionSpace Exec, FieldLike F>
AccessorTable<AccessorOf<F>> accessors_of(Exec const& exec,
                                          AccessorStore<typename Exec::memory_space>& store,
                                          std::span<F const> fields) {
  return store.template table<AccessorOf<F>>(exec, fields.size(),
                                             [&](std::size_t i) { return fields[i].accessor(); });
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
  if (fields[0].lattice() == grid.aligned()) return run(fields);
  using Copy = Field<std::remove_const_t<typename F::value_type>, N, Exec>;
  auto const copies = basis.workspaces().template get<std::shared_ptr<std::vector<Copy>>>(
      0, nullptr, [] { return std::make_shared<std::vector<Copy>>(); });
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

}  // namespace detail

/// In each block, coefficient i of `coarse` becomes the inner product of basis vector i with
/// `fine`. `coarse` is on `basis.grid().coarse()`, with a component for each basis vector. All
/// ranks call it; throws, locally, if the fields do not fit the basis.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory, ComplexFields<N, Exec> Coarse,
          ComplexFields<N, Exec> Fine>
void project(Exec const& exec, Coarse const& coarse,
             BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis, Fine const& fine,
             AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::project");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("project", basis, fields);
  detail::check_fine("project", basis, fields);
  detail::require_distinct_outputs("project", detail::operand_span(coarse));
  detail::check_coarse("project", basis, detail::operand_span(coarse), fields.size());
  auto& work = detail::workspace_of(exec, basis, options);
  detail::project_fields(work, basis, fields);
  detail::exchange_coarse<true>(work, basis, detail::operand_span(coarse));
}

/// In each block, `fine` becomes the sum of the basis vectors times the coefficients of `coarse`.
/// All ranks call it; throws, locally, if the fields do not fit the basis.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory, ComplexFields<N, Exec> Fine,
          ComplexFields<N, Exec> Coarse>
void promote(Exec const& exec, Fine const& fine,
             BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis, Coarse const& coarse,
             AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::promote");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("promote", basis, fields);
  detail::check_fine("promote", basis, fields);
  detail::require_distinct_outputs("promote", fields);
  detail::check_coarse("promote", basis, detail::operand_span(coarse), fields.size());
  auto& work = detail::workspace_of(exec, basis, options);
  detail::exchange_coarse<false>(work, basis, detail::operand_span(coarse));
  detail::promote_fields(work, basis, fields);
}

/// Copies fine fields into the basis, as its vectors from `first` on. All ranks call it; throws,
/// locally, if the fields do not fit the basis.
template <ExecutionSpace Exec, class Real, int N, MemorySpace Memory, ComplexFields<N, Exec> Fine>
void set_vectors(Exec const& exec, BlockBasis<Kokkos::complex<Real>, N, Memory> const& basis,
                 int first, Fine const& fine, AlgebraOptions const& options = {}) {
  Kokkos::Profiling::ScopedRegion const region("latkit::set_vectors");
  auto const fields = detail::operand_span(fine);
  detail::check_algebra_call("set_vectors", basis, fields, "first", first);
  detail::check_fine("set_vectors", basis, fields);
  int const plain = basis.size() - basis.packed_size();
  if (first < 0 || first + std::ssize(fields) > plain) {
    detail::fail_usage("set_vectors: ", fields.size(), " vectors from number ", first,
                       " do not fit the ", plain, " of the basis that are not in 16 bits");
  }
  auto& work = detail::workspace_of(exec, basis, options);
  detail::with_whole_blocks<false>(work, basis, fields, [&](auto const& operands) {
    detail::for_each_panel(work, basis, true, [&](auto const& panel) {
      detail::arrange<false>(work, panel.plain_rows().from(0, first), panel, operands, 0,
                             operands.count);
    });
  });
}

}  // namespace latkit
