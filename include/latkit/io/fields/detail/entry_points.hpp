// The entry points for field sets; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/fields/detail/handles.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::detail::fieldset {

std::unique_ptr<AnyReader> open_reader(MPI_Comm comm, StoragePointer const& storage,
                                       CrcFunction crc, std::string const& path,
                                       io::FieldReaderOptions const& options);
std::unique_ptr<AnyWriter> open_writer(MPI_Comm comm, StoragePointer const& storage,
                                       CrcFunction crc, std::string const& path,
                                       io::FieldWriterOptions const& options);
bool is_set(Communicator const& comm, StoragePointer const& storage, std::string const& path);
io::FieldSetInfo read_set_info(MPI_Comm comm, StoragePointer const& storage, CrcFunction crc,
                               std::string const& path);
io::FieldVerdict verify_path(MPI_Comm comm, StoragePointer const& storage, CrcFunction crc,
                             HostWorkers const& workers, std::string const& path,
                             io::FieldVerifyOptions const& options);
Report dump_from(AnyReader& set, HostWorkers const& workers, io::FieldId const& id,
                 StoragePointer const& storage, std::string const& stem,
                 io::FieldDumpOptions const& options);
std::vector<io::FieldWriterInfo> writers_in_process();
std::vector<io::FieldWriterInfo> find_writers(AnyStorage const& storage, std::string const& folder);
io::FieldCut repair_set(Communicator const& comm, StoragePointer const& storage, CrcFunction crc,
                        HostWorkers const& workers, std::string const& path,
                        io::FieldRepairOptions const& options);
io::FieldCut truncate_set(Communicator const& comm, StoragePointer const& storage, CrcFunction crc,
                          std::string const& path, std::vector<std::string> const& keep,
                          io::FieldTailOptions const& tail);
std::vector<std::string> index_set(Communicator const& comm, StoragePointer const& policy,
                                   CrcFunction crc, std::string const& path);
Report repartition(Communicator const& comm, StoragePointer const& storage, CrcFunction crc,
                   HostWorkers const& workers, std::string const& from, std::string const& to,
                   Coord<4> const& layout, io::FieldRepartitionOptions const& options);

}  // namespace latkit::detail::fieldset

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/fields/detail/calls.hpp>
#endif
