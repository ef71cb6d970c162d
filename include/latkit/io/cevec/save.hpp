// Saving compressed eigenvectors.
#pragma once

#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/detail/entry_points.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::io {

/// Saves an EigenSystem. What it keeps in 16 bits is written unchanged. Collective; blocks. Throws
/// on all ranks if the vectors or options do not suit the format, or the storage fails.
///
/// A save is atomic: whenever it fails or is killed, the path holds the old set or the whole new
/// one. It needs room for both.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the instance that the work is queued on
/// @param path the set's folder; a set that is there is replaced unless `options.overwrite` is off
/// @param system has 12 components on odd sites, and a whole basis; rank 0's eigenvalues are used
/// @param options the layout of the files, and their precision
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
Report save_cevec(Exec const& exec, std::string const& path,
                  EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory> const& system,
                  CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  SaveRequest request = system_request(exec, path, system);
  request.pass = [&system, local = request.pass](Mover& mover, FileGrid const& files) {
    system.grid().fine().comm().in_turns(mover.context().io_ranks, [&] { local(mover, files); });
  };
  return save(
      make_context<C>(exec, request.grid.fine().comm(), options.buffer_bytes, options.transport),
      detail::erase_storage(storage), path, request, options);
}

/// Saves the caller's fields, atomically too. Collective; blocks. Throws on all ranks if the
/// vectors or options do not suit the format, or the storage fails.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the instance that the work is queued on
/// @param path the set's folder; a set that is there is replaced unless `options.overwrite` is off
/// @param grid the blocks, on a lattice whose boxes may cut them
/// @param basis fields of 12 components on the odd sites of `grid.fine()`
/// @param coarse fields on any decomposition of the coarse lattice, with a component for each field
///     of `basis`
/// @param eigenvalues only rank 0's are used
/// @param options the layout of the files, and their precision
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, CevecFields Basis,
          CevecFields Coarse>
Report save_cevec(Exec const& exec, std::string const& path, BlockGrid<5> const& grid,
                  Basis const& basis, Coarse const& coarse, std::span<double const> eigenvalues,
                  CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  auto const fine_fields = detail::operand_span(basis);
  auto const coarse_fields = detail::operand_span(coarse);
  auto const check = [&](FileGrid const&) {
    check_vectors(path, grid, fine_fields, coarse_fields, static_cast<int>(fine_fields.size()));
  };
  auto const pass = [&](Mover& mover, FileGrid const& files) {
    move_fields<detail::Direction::save>(exec, grid.fine().comm(), mover, files, grid, fine_fields,
                                         coarse_fields);
  };
  require_same_coarse_boxes(grid.fine().comm(), coarse_fields);
  return save(make_context<C>(exec, grid.fine().comm(), options.buffer_bytes, options.transport),
              detail::erase_storage(storage), path,
              {grid,
               std::ssize(fine_fields),
               std::ssize(coarse_fields),
               coarse_box({}, coarse_fields).volume(),
               eigenvalues,
               {.nsingle = static_cast<int>(fine_fields.size()), .kind = options.kind},
               check,
               pass},
              options);
}

}  // namespace latkit::io
