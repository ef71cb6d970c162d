// The entry points for field files; see core/detail/compiled.hpp.
#pragma once

#include <latkit/io/field_files/detail/handles.hpp>

namespace latkit::detail::field_files {

bool is_field_file(Communicator const& comm, StoragePointer const& policy, std::string const& path,
                   io::WithGauge with_gauge);
std::shared_ptr<OpenFile const> open_file(Communicator const& comm, StoragePointer const& policy,
                                          CrcFunction crc, std::string const& path,
                                          io::FieldFileOptions const& options);
Report read_record(OpenFile const& file, int number, AnyField const& field,
                   std::optional<int> first_item);
std::vector<std::byte> read_array(OpenFile const& file, int number);
io::FieldFileVerdict verify(OpenFile const& file, HostWorkers const& workers);
Report dump(OpenFile const& file, HostWorkers const& workers, int number,
            StoragePointer const& storage, std::string path, bool overwrite);
std::unique_ptr<AnyWriter> create_file(Communicator const& comm, StoragePointer const& storage,
                                       CrcFunction crc, std::string const& path,
                                       io::FieldFileWriterOptions const& options);

}  // namespace latkit::detail::field_files

#ifndef LATKIT_SEPARATE_COMPILATION
#include <latkit/io/field_files/detail/calls.hpp>
#endif
