// Loading and saving while the solver computes.
//
// Both calls are collective and return once the set has been opened or created. `options.threads`
// threads then do the rest, and call `options.progress`. On a GPU their copies and kernels use
// streams of their own. They also wait for `exec`, which should be another instance than the
// solver's.
#pragma once

#include <latkit/io/cevec/load.hpp>
#include <latkit/io/cevec/save.hpp>
#include <latkit/io/pending.hpp>

namespace latkit::io {

/// `load_cevec` in the background. Collective; returns once the set is open and the memory
/// allocated. Throws on all ranks if the set cannot be opened, or does not fit. Later errors come
/// from the handle's `wait`.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the background threads wait for it, so on a GPU it should be another instance than
///     the solver's
/// @param path, lattice, storage as for `load_cevec`
/// @param options `threads` threads do the work, and call `progress`; `io_ranks` must be 0
/// @return a handle whose `wait` returns what `load_cevec` does
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec,
          class BasisSpace = void, class CoarseSpace = BasisSpace>
Pending<LoadedCevec<detail::cevec::MemoryOr<BasisSpace, Exec>,
                    detail::cevec::MemoryOr<CoarseSpace, Exec>>>
load_cevec_async(Exec const& exec, std::string const& path, Lattice<5> const& lattice,
                 CevecLoadOptions<BasisSpace, CoarseSpace> const& options = {},
                 S const& storage = S()) {
  using namespace detail::cevec;
  using BasisMemory = MemoryOr<BasisSpace, Exec>;
  using CoarseMemory = MemoryOr<CoarseSpace, Exec>;
  Communicator const comm(lattice.comm().handle());
  auto const files = detail::erase_storage(storage);
  auto const loader =
      detail::share_new<Loader>(comm, background_context<C>(exec, comm, *files, path, options),
                                files, path, lattice, options);
  auto const system = loader->template allocate<BasisMemory, CoarseMemory>();
  loader->aim_at(exec, system);
  SplitReading const* const reading = &loader->start();
  return {[loader, reading] { reading->run_local(); },
          [loader, reading, comm, system](std::optional<Error> const& failure) {
            comm.throw_if_any(failure);
            LoadedCevec<BasisMemory, CoarseMemory> loaded{system, reading->conclude()};
            loaded.eigenvalues = loader->info().eigenvalues;
            return loaded;
          },
          std::make_unique<detail::RollCall>(comm, path)};
}

/// `save_cevec` in the background. Collective; returns once the new set has been created beside the
/// old one. Throws on all ranks if that fails. Later errors come from the handle's `wait`.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec the background threads wait for it, so on a GPU it should be another instance than
///     the solver's
/// @param path, storage as for `save_cevec`
/// @param system may be read meanwhile, but not changed
/// @param options `threads` threads do the work, and call `progress`; `io_ranks` must be 0
/// @return a handle whose `wait` puts the new set in the old one's place
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, class Real,
          MemorySpace BasisMemory, MemorySpace CoarseMemory>
Pending<Report> save_cevec_async(
    Exec const& exec, std::string const& path,
    EigenSystem<Kokkos::complex<Real>, 5, BasisMemory, CoarseMemory> const& system,
    CevecSaveOptions const& options = {}, S const& storage = S()) {
  using namespace detail::cevec;
  Communicator const comm(system.grid().fine().comm().handle());
  auto const files = detail::erase_storage(storage);
  return save_in_background(comm, background_context<C>(exec, comm, *files, path, options), files,
                            path, system_request(exec, path, system), options);
}

}  // namespace latkit::io
