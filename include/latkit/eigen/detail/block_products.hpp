// Between fine fields and the coefficients of a panel of blocks: the form for GPUs.
//
// The fields are first arranged by block, like the basis. The products then read contiguous memory,
// and are compiled once for all kinds of field.
#pragma once

#include <Kokkos_Core.hpp>
#include <latkit/eigen/detail/combinations.hpp>
#include <latkit/eigen/detail/panels.hpp>

namespace latkit::detail {

/// Copies fields into vectors by (block, field), or with `Out` those into the fields. An item is a
/// site.
template <bool Out, Accessor A, class T>
struct ArrangeKernel {
  using Bounds = LightBounds;

  AccessorTable<A> fields;
  VectorBatch<T> arranged;
  std::int64_t const* sites;
  int first_field;
  int components;
  Divisor<std::int64_t> block_sites;
  Divisor<std::int64_t> blocks;

  KOKKOS_FUNCTION void operator()(std::int64_t item) const {
    std::int64_t const index = block_sites.split(item);
    std::int64_t const block = blocks.split(item);
    auto const field = static_cast<int>(item);
    SiteRef<A> const site(fields[first_field + field], sites[block * block_sites.value() + index]);
    T* const elements = arranged.at(block, field) + index * components;
    if constexpr (Out) {
      copy_components(site, elements);
    } else {
      copy_components(elements, site);
    }
  }

  /// A few loads come before their stores, which a compiler must otherwise keep in order.
  template <class To, class From>
  KOKKOS_FORCEINLINE_FUNCTION void copy_components(To const& to, From const& from) const {
    constexpr int burst = 4;
    LATKIT_NO_UNROLL
    for (int first = 0; first < components; first += burst) {
      T held[burst];
      LATKIT_UNROLL
      for (int i = 0; i < burst; ++i) {
        if (first + i < components) convert_into(held[i], from[first + i]);
      }
      LATKIT_UNROLL
      for (int i = 0; i < burst; ++i) {
        if (first + i < components) convert_into(to[first + i], held[i]);
      }
    }
  }
};

template <bool Out, ExecutionSpace Exec, class T, Accessor A>
void arrange(AlgebraWorkspace<Exec, T>& work, VectorBatch<T> const& arranged,
             BasisPanel<T> const& panel, BlockOperands<T, A> const& operands, int first_field,
             int fields) {
  for_each_item("latkit::blocks::arrange", *work.exec, fields * panel.blocks * panel.sites,
                ArrangeKernel<Out, A, T>{
                    operands.fields, arranged, operands.sites + panel.first_block * panel.sites,
                    first_field, panel.components, Divisor<std::int64_t>(panel.sites),
                    Divisor<std::int64_t>(panel.blocks)},
                work.options.launch);
}

/// The first `rows` plain vectors of each block.
template <class T>
MatrixBatch<T> plain_matrices(BasisPanel<T> const& panel, int rows) {
  return {.plain = panel.plain_rows(),
          .batches = panel.blocks,
          .rows = rows,
          .length = panel.dimension()};
}

template <class T>
MatrixBatch<T> packed_matrices(BasisPanel<T> const& panel) {
  return {.packed = panel.packed_rows(),
          .record = {0, 24, 24},
          .batches = panel.blocks,
          .rows = panel.packed_vectors,
          .length = panel.dimension()};
}

/// Calls `body(part, arranged, first_field, fields)` for as many blocks and fields at a time as the
/// buffer of arranged fields holds.
template <ExecutionSpace Exec, class T, class Body>
void for_each_pass(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel, int all_fields,
                   Body const& body) {
  int const most = std::min(all_fields, int{vectors_per_pass});
  std::int64_t const block_size = most * panel.dimension();
  std::int64_t const fitting = work.options.buffer_bytes / (block_size * std::int64_t{sizeof(T)});
  // Parts of equal size, so that the last does not leave the GPU half empty.
  std::int64_t const parts = divide_up(panel.blocks, std::max<std::int64_t>(1, fitting));
  std::int64_t const step = divide_up(panel.blocks, parts);
  reserve(work.arranged, "latkit::blocks::arranged", step * block_size);
  VectorBatch<T> const arranged{work.arranged.data(), block_size, panel.dimension()};
  for (std::int64_t block = 0; block < panel.blocks; block += step) {
    for (int first = 0; first < all_fields; first += most) {
      body(panel.part(block, step), arranged, first, std::min(most, all_fields - first));
    }
  }
}

/// Clears the coefficients for which a partial basis has no vector.
template <ExecutionSpace Exec, class T>
void clear_missing(Exec const& exec, VectorBatch<T> const& missing, std::int64_t blocks, int fields,
                   int count) {
  add_shares(exec, missing, static_cast<T const*>(nullptr), {0, blocks, fields, count},
             Result::assign);
}

template <ExecutionSpace Exec, class T, Accessor A>
void project_by_warp(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel,
                     BlockOperands<T, A> const& operands) {
  auto const project = [&](BasisPanel<T> const& part, VectorBatch<T> const& arranged, int first,
                           int fields) {
    arrange<false>(work, arranged, part, operands, first, fields);
    auto const out = operands.coefficient_rows(part).from(0, first);
    inner_products(work, out, plain_matrices(part, part.plain_vectors), arranged, fields);
    inner_products(work, out.from(0, 0, part.plain_vectors), packed_matrices(part), arranged,
                   fields);
    clear_missing(*work.exec, out.from(0, 0, part.vectors()), part.blocks, fields,
                  operands.width - part.vectors());
  };
  for_each_pass(work, panel, operands.count, project);
}

template <ExecutionSpace Exec, class T, Accessor A>
void promote_by_thread(AlgebraWorkspace<Exec, T>& work, BasisPanel<T> const& panel,
                       BlockOperands<T, A> const& operands) {
  auto const promote = [&](BasisPanel<T> const& part, VectorBatch<T> const& arranged, int first,
                           int fields) {
    auto const factors = operands.coefficient_rows(part).from(0, first);
    combine_rows(work, arranged, fields, plain_matrices(part, part.plain_vectors), factors, false);
    combine_rows(work, arranged, fields, packed_matrices(part),
                 factors.from(0, 0, part.plain_vectors), true);
    arrange<true>(work, arranged, part, operands, first, fields);
  };
  for_each_pass(work, panel, operands.count, promote);
}

}  // namespace latkit::detail
