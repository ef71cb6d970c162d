// Writing a stored field as NumPy files.
#pragma once

#include <latkit/io/fields/detail/dump.hpp>
#include <latkit/io/fields/names.hpp>
#include <latkit/io/fields/options.hpp>

namespace latkit::io {

/// Writes OUT.npy as uint8 [site, byte] in global order, and for a sparse field OUT.sites.npy with
/// the sites' global indices; `out` may end in ".npy". It needs bounded memory, besides two bits a
/// site if sparse. The files appear only once the CRCs have passed. Collective; blocks. Throws on
/// all ranks if the field is absent or damaged.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, Storage Output = PosixStorage,
          ExecutionSpace Exec>
Report dump_field(Exec const& exec, MPI_Comm comm, std::string const& path, FieldId const& id,
                  std::string const& out, FieldDumpOptions const& options = {},
                  S const& storage = S(), Output const& output = Output()) {
  using namespace detail::fieldset;
  SetReader set(Location(Communicator(comm), detail::erase_storage(storage), path), &C::update, {});
  return dump(set, detail::HostWorkers(exec), id, detail::erase_storage(output), out, options);
}

}  // namespace latkit::io
