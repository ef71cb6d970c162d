// Loading compressed eigenvectors, whatever their format.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/eigenpacks/detail/loader.hpp>
#include <latkit/io/eigenpacks/find.hpp>
#include <latkit/io/eigenpacks/options.hpp>

namespace latkit::io {

/// An EigenSystem, with the report of the load that made it.
template <class T, int N, MemorySpace BasisMemory, MemorySpace CoarseMemory>
struct LoadedEigenvectors : EigenSystem<T, N, BasisMemory, CoarseMemory> {
  /// The load's rates and notices, and how it was verified.
  Report report;
};

/// Loads a compressed set of any format into new memory. The basis of Hadrons' packs is then made
/// orthonormal in each block, as Hadrons does. Collective; blocks. Throws on all ranks if the set
/// is damaged or does not fit the lattice.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that does the work.
/// @param path As for `read_eigenvectors_info`.
/// @param lattice The set's extents and checkerboard, and each rank's box. Further axes have extent
///   1. A fifth axis is last, or first with the checkerboard {0, 1, 1, 1, 1}.
/// @param options How much to load, in which precision and memory, and how to check it.
/// @param storage The policy's object, if it has a state.
/// @return An EigenSystem with a `report`. Its data is on `grid().aligned()`.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, int N,
          class Real = float, class BasisSpace = void, class CoarseSpace = BasisSpace>
LoadedEigenvectors<Kokkos::complex<Real>, N, detail::cevec::MemoryOr<BasisSpace, Exec>,
                   detail::cevec::MemoryOr<CoarseSpace, Exec>>
load_eigenvectors(Exec const& exec, std::string const& path, Lattice<N> const& lattice,
                  EigenLoadOptions<Real, BasisSpace, CoarseSpace> const& options = {},
                  S const& storage = S()) {
  namespace packs = detail::eigenpacks;
  using detail::cevec::MemoryOr;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_eigenvectors");
  packs::Access const access = packs::access_to<C>(lattice.comm(), storage);
  packs::Series const series;
  FieldFileOptions const reading{.parity = options.parity,
                                 .verify = options.verify,
                                 .buffer_bytes = options.buffer_bytes,
                                 .io_ranks = options.io_ranks,
                                 .transport = options.transport,
                                 .progress = series.telling(options.progress)};
  packs::StoredSet const set = packs::find_set(access, path, reading);
  packs::LoadRequest const request{{.nmax = options.nmax,
                                    .verify = options.verify,
                                    .buffer_bytes = options.buffer_bytes,
                                    .transport = options.transport,
                                    .progress = options.progress,
                                    .keep_16bit = options.keep_16bit,
                                    .legacy_order = options.legacy_order,
                                    .io_ranks = options.io_ranks}};
  Report report;
  auto system = packs::load<Real, MemoryOr<BasisSpace, Exec>, MemoryOr<CoarseSpace, Exec>>(
      exec, access, set, lattice, request, series, report);
  return {std::move(system), std::move(report)};
}

}  // namespace latkit::io
