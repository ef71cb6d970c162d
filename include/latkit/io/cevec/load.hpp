// Loading compressed eigenvectors.
#pragma once

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <latkit/io/cevec/containers.hpp>
#include <latkit/io/cevec/detail/loader.hpp>
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::io {

/// An EigenSystem, with the report of the load that made it.
template <MemorySpace BasisMemory, MemorySpace CoarseMemory>
struct LoadedCevec : CevecSystem<BasisMemory, CoarseMemory> {
  /// The load's rates and notices, and how it was verified.
  Report report;
};

/// Loads a set into new memory. Where the lattice's boxes cut blocks, the result is on the
/// decomposition `grid().aligned()`. Collective; blocks. Throws on all ranks if the set is damaged
/// or does not fit.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the instance that the work is queued on
/// @param path the set's folder, or its qar archive
/// @param lattice the global lattice and each rank's box. Its checkerboard is on x, y, z and t, and
///     its fifth axis last or first. Where the set does not record the extents, wrong ones may go
///     unnoticed.
/// @param options how much to load, into which memory, and how to check it
/// @param storage the policy's state, if it has any
/// @return an EigenSystem with a `report`, in the memory of `exec` unless the type of `options`
///     says otherwise
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec,
          class BasisSpace = void, class CoarseSpace = BasisSpace>
LoadedCevec<detail::cevec::MemoryOr<BasisSpace, Exec>, detail::cevec::MemoryOr<CoarseSpace, Exec>>
load_cevec(Exec const& exec, std::string const& path, Lattice<5> const& lattice,
           CevecLoadOptions<BasisSpace, CoarseSpace> const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_cevec");
  Loader loader(lattice.comm(),
                make_context<C>(exec, lattice.comm(), options.buffer_bytes, options.transport),
                detail::erase_storage(storage), path, lattice, options);
  auto system = loader.template allocate<MemoryOr<BasisSpace, Exec>, MemoryOr<CoarseSpace, Exec>>();
  loader.aim_at(exec, system);
  Report report = loader.run(system.eigenvalues);
  return {std::move(system), std::move(report)};
}

/// Loads the first vectors of a set into an EigenSystem, as many as that has. Collective; blocks.
/// Throws on all ranks if the set is damaged or does not fit; `system` then holds nothing usable.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the instance that the work is queued on
/// @param path the set's folder, or its qar archive
/// @param system the destination, which has the set's blocks; it gets all the eigenvalues
/// @param options as for `load_cevec`; `nmax`, if given, must select just the vectors that `system`
///     has
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
Report load_cevec_into(Exec const& exec, std::string const& path,
                       EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory>& system,
                       CevecLoadOptions<> const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_cevec");
  Lattice<5> const& lattice = system.grid().fine();
  Loader loader(lattice.comm(),
                make_context<C>(exec, lattice.comm(), options.buffer_bytes, options.transport),
                detail::erase_storage(storage), path, lattice, options);
  loader.aim_at(exec, system);
  Report report = loader.run(system.eigenvalues);
  system.basis.describe_set(loader.info().shape.kind, loader.info().shape.nbasis);
  return report;
}

/// Loads the first vectors of a set into the caller's fields, one for each. Collective; blocks.
/// Throws on all ranks if the set is damaged or does not fit, or if two fields share memory; the
/// fields then hold nothing usable.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the instance that the work is queued on
/// @param path the set's folder, or its qar archive
/// @param grid the set's blocks, as `CevecInfo::block_grid` gives them
/// @param basis fields of 12 components on the odd sites of `grid.fine()`, whose boxes may cut
///     blocks
/// @param coarse fields on any decomposition of the coarse lattice, with a component for each basis
///     vector of the set
/// @param eigenvalues is replaced by all of the set's
/// @param options as for `load_cevec`; `nmax`, if given, must select just as many vectors as there
///     are fields
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec,
          CevecFields Basis, CevecFields Coarse>
Report load_cevec_into(Exec const& exec, std::string const& path, BlockGrid<5> const& grid,
                       Basis const& basis, Coarse const& coarse, std::vector<double>& eigenvalues,
                       CevecLoadOptions<> const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Kokkos::Profiling::ScopedRegion const region("latkit::load_cevec");
  Loader loader(grid.fine().comm(),
                make_context<C>(exec, grid.fine().comm(), options.buffer_bytes, options.transport),
                detail::erase_storage(storage), path, grid.fine(), options);
  loader.aim_at(exec, grid, detail::operand_span(basis), detail::operand_span(coarse));
  return loader.run(eigenvalues);
}

/// One rank's memory, in bytes. Its members are local, and throw nothing.
struct CevecMemory {
  /// For the basis vectors.
  std::int64_t basis = 0;
  /// For the coarse vectors.
  std::int64_t coarse = 0;
  /// An upper bound on what is used only during the load.
  std::int64_t working = 0;

  /// The most that is in use at once.
  std::int64_t total() const { return basis + coarse + working; }
};

/// What `load_cevec` will need on this rank. Local; it reads and allocates nothing. Throws if the
/// lattice does not match the set.
/// @param info from `read_cevec_info`
/// @param lattice, options as they will be passed to the load
template <class BasisSpace = void, class CoarseSpace = BasisSpace>
CevecMemory cevec_load_memory(CevecInfo const& info, Lattice<5> const& lattice,
                              CevecLoadOptions<BasisSpace, CoarseSpace> const& options = {}) {
  using detail::cevec::first_vectors;
  CevecShape const& shape = info.shape;
  std::int64_t const blocks = info.block_grid(lattice).local_blocks();
  std::int64_t const unit = 96 * shape.block_sites();
  std::int64_t const record = std::int64_t{8} * shape.nbasis;
  std::int64_t const lists =
      64 * (std::int64_t{info.files()} + shape.nbasis + shape.neig + std::ssize(info.eigenvalues));
  int const nbasis = detail::cevec::first_basis_vectors(info, options.nmax);
  return {blocks *
              (options.keep_16bit ? detail::cevec::block_bytes(shape, {0, nbasis}) : unit * nbasis),
          blocks * (options.keep_16bit ? shape.record().bytes() : record) *
              first_vectors(info.path, options.nmax, shape.neig),
          std::max(options.buffer_bytes, 4 * std::max(unit, record)) + lists};
}

}  // namespace latkit::io
