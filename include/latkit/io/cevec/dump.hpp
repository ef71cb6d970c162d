// Writing a set out as NumPy arrays.
#pragma once

#include <latkit/io/cevec/detail/dump.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::io {

/// Writes three arrays into `folder`, in bounded memory: basis.npy as complex64 [vector, odd site,
/// 12], coarse.npy as complex64 [vector, block, nbasis] and evals.npy. Sites and blocks are in
/// global order, x fastest. They appear only once the set has been verified. Collective; blocks.
/// Throws on all ranks if the set is damaged, or its lattice is unknown.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, Storage Output = PosixStorage,
          ExecutionSpace Exec>
Report dump_cevec(Exec const& exec, MPI_Comm comm, std::string const& path,
                  std::string const& folder, CevecDumpOptions const& options = {},
                  S const& storage = S(), Output const& output = Output()) {
  using namespace detail::cevec;
  OpenSet const set(Communicator(comm), detail::erase_storage(storage), path);
  return dump(detail::space_reaching<Kokkos::HostSpace>(exec), set,
              make_context<C>(exec, set.comm(), options.buffer_bytes),
              detail::erase_storage(output), folder, options);
}

}  // namespace latkit::io
