// Whether fields and coarse vectors fit a basis. Each check throws if they do not.
#pragma once

#include <latkit/eigen/eigen_system.hpp>
#include <latkit/plan/redistribute.hpp>
#include <span>
#include <string_view>

namespace latkit::detail {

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

template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
void check_modes(std::string_view caller, EigenSystem<T, N, BasisMemory, CoarseMemory> const& eigen,
                 std::int64_t first, std::int64_t count) {
  if (eigen.coarse.width() != eigen.basis.width() ||
      eigen.coarse.lattice() != eigen.grid().coarse()) {
    fail_usage(caller, ": the coarse vectors, with ", eigen.coarse.width(), " coefficients on ",
               to_string(eigen.coarse.lattice().extents()), ", do not belong to the basis, with ",
               eigen.basis.width(), " vectors on ", to_string(eigen.grid().coarse().extents()));
  }
  if (first < 0 || count < 0 || first + count > eigen.coarse.size()) {
    fail_usage(caller, ": ", count, " eigenvectors from number ", first, " are not among the ",
               eigen.coarse.size());
  }
}

}  // namespace latkit::detail
