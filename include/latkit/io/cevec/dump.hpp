// Writing a set out as NumPy arrays.
#pragma once

#include <latkit/io/cevec/detail/entry_points.hpp>
#include <latkit/io/cevec/info.hpp>
#include <latkit/io/cevec/options.hpp>

namespace latkit::io {

/// Writes three arrays into `folder`, in bounded memory: basis.npy as complex64 [vector, odd site,
/// 12], coarse.npy as complex64 [vector, block, nbasis] and evals.npy. Sites and blocks are in
/// global order, x fastest. They appear only once the set has been verified. Collective; blocks.
/// Throws on all ranks if the set is damaged, or its lattice is unknown.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @tparam Output the storage policy of the new files
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, or its qar archive
/// @param folder where the arrays go
/// @param options the lattice, if the set lacks it, and how many vectors to write
/// @param storage the policy's state, if it has any
/// @param output the state of the new files' policy, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, Storage Output = PosixStorage,
          ExecutionSpace Exec>
Report dump_cevec(Exec const& exec, MPI_Comm comm, std::string const& path,
                  std::string const& folder, CevecDumpOptions const& options = {},
                  S const& storage = S(), Output const& output = Output()) {
  using namespace detail::cevec;
  // It only lists rows; `exec` gives the threads that read and decode.
  Kokkos::DefaultHostExecutionSpace host;
  if constexpr (std::same_as<Exec, decltype(host)>) host = exec;
  return dump_set(host, whole_set<C>(exec, comm, storage, path, options.buffer_bytes),
                  detail::erase_storage(output), folder, options);
}

}  // namespace latkit::io
