// What every call on a set starts from.
#pragma once

#include <latkit/io/cevec/detail/reader.hpp>

namespace latkit::detail::cevec {

struct SetCall {
  Communicator comm;
  Context context;
  StoragePointer storage;
  std::string path;
};

/// Collective.
template <io::Checksum C, ExecutionSpace Exec, ReadableStorage S>
SetCall whole_set(Exec const& exec, MPI_Comm comm, S const& storage, std::string const& path,
                  std::int64_t buffer_bytes) {
  Communicator const ranks(comm);
  return {ranks, make_context<C>(exec, ranks, buffer_bytes), erase_storage(storage), path};
}

}  // namespace latkit::detail::cevec
