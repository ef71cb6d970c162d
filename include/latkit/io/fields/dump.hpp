// Writing a stored field as NumPy files.
#pragma once

#include <latkit/io/fields/detail/entry_points.hpp>
#include <latkit/io/fields/names.hpp>
#include <latkit/io/fields/options.hpp>

namespace latkit::io {

/// Writes a stored field as OUT.npy, uint8 [site, byte] in global order, and for a sparse field
/// OUT.sites.npy with the sites' global indices. It needs bounded memory, besides two bits a site
/// if sparse. The files appear only once the CRCs have passed. Collective; blocks. Throws on all
/// ranks if the field is absent or damaged.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @tparam Output the storage policy of the new files
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, its geon-info.txt or its qar archive
/// @param id the field's name or number
/// @param out OUT, which may end in ".npy"
/// @param options whether to replace files that exist, and the bound on memory
/// @param storage the policy's state, if it has any
/// @param output the state of the new files' policy, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, Storage Output = PosixStorage,
          ExecutionSpace Exec>
Report dump_field(Exec const& exec, MPI_Comm comm, std::string const& path, FieldId const& id,
                  std::string const& out, FieldDumpOptions const& options = {},
                  S const& storage = S(), Output const& output = Output()) {
  using namespace detail::fieldset;
  auto const set = open_reader(comm, detail::erase_storage(storage), &C::update, path, {});
  return dump_from(*set, detail::HostWorkers(exec), id, detail::erase_storage(output), out,
                   options);
}

}  // namespace latkit::io
