// Saving compressed eigenvectors in a format that holds them.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/eigenpacks/detail/saver.hpp>
#include <latkit/io/eigenpacks/options.hpp>

namespace latkit::io {

/// What `check_savable` found.
struct Savable {
  /// The format that the save will write.
  EigenFormat format = EigenFormat::cevec;
  /// Which programs will not be able to read it, and why.
  std::vector<std::string> notices;
};

/// Checks, before the work of a compression, that its result can be saved. Local; it touches no
/// file. Throws what `save_eigenvectors` would of the set and the options, and names a format that
/// would do.
/// @param path Where the set will go, for the messages.
/// @param grid The fine lattice and its blocks.
/// @param shape The kind and number of the vectors.
/// @param options As they will be passed to the save.
template <int N>
Savable check_savable(std::string const& path, BlockGrid<N> const& grid, EigenShape const& shape,
                      EigenSaveOptions const& options = {}) {
  auto plan =
      detail::eigenpacks::checked_plan(path, grid, shape, {.nsingle = shape.nbasis}, options);
  return {plan.format, std::move(plan.notices)};
}

/// Saves any EigenSystem, so that `load_eigenvectors` gives it back. Collective; blocks. Throws on
/// all ranks if the format cannot hold the set, or the storage fails.
///
/// Whenever it fails or is killed, the path leads to the old set or the whole new one.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that does the work.
/// @param path The set's folder. For Hadrons' packs it is STEM[.TRAJ], or the name of either.
/// @param system For Hadrons' packs its basis must be orthonormal in each block. After a partial
///   load, the basis vectors that it has are saved. Rank 0's eigenvalues are used.
/// @param options The format, and how to write.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real, int N,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
SavedEigenvectors save_eigenvectors(
    Exec const& exec, std::string const& path,
    EigenSystem<Kokkos::complex<Real>, N, BasisMemory, CoarseMemory> const& system,
    EigenSaveOptions const& options = {}, S const& storage = S()) {
  namespace packs = detail::eigenpacks;
  Kokkos::Profiling::ScopedRegion const region("latkit::save_eigenvectors");
  return packs::save(exec, packs::access_to<C>(system.grid().fine().comm(), storage), path,
                     packs::feed_of(exec, path, system), options);
}

}  // namespace latkit::io
