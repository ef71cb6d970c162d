// The calls on field sets, once their types are erased.
#pragma once

#include <latkit/io/fields/detail/dump.hpp>
#include <latkit/io/fields/detail/repartition.hpp>
#include <latkit/io/fields/detail/set_writer.hpp>
#include <latkit/io/fields/detail/upkeep.hpp>

namespace latkit::detail::fieldset {

LATKIT_ENTRY_POINT std::unique_ptr<AnyReader> open_reader(MPI_Comm comm,
                                                          StoragePointer const& storage,
                                                          CrcFunction crc, std::string const& path,
                                                          io::FieldReaderOptions const& options) {
  Location const location(Communicator(comm), storage, path, options.io_ranks);
  return std::make_unique<SetReader>(location, crc, options);
}

LATKIT_ENTRY_POINT std::unique_ptr<AnyWriter> open_writer(MPI_Comm comm,
                                                          StoragePointer const& storage,
                                                          CrcFunction crc, std::string const& path,
                                                          io::FieldWriterOptions const& options) {
  return std::make_unique<SetWriter>(Communicator(comm), storage, crc, path, options);
}

LATKIT_ENTRY_POINT bool is_set(Communicator const& comm, StoragePointer const& storage,
                               std::string const& path) {
  comm.require_same(digest(path), "the path of a field set");
  return Ranks(comm).from_root(
      [&] { return holds_set(*through_archives(storage), folder_to_read(*storage, path)); });
}

LATKIT_ENTRY_POINT io::FieldSetInfo read_set_info(MPI_Comm comm, StoragePointer const& storage,
                                                  CrcFunction crc, std::string const& path) {
  return describe_set(SetReader({Communicator(comm), storage, path}, crc, {}));
}

LATKIT_ENTRY_POINT io::FieldVerdict verify_path(MPI_Comm comm, StoragePointer const& storage,
                                                CrcFunction crc, HostWorkers const& workers,
                                                std::string const& path,
                                                io::FieldVerifyOptions const& options) {
  return verify_set({Communicator(comm), storage, path}, crc, workers, options);
}

/// `set` is from `open_reader`.
LATKIT_ENTRY_POINT Report dump_from(AnyReader& set, HostWorkers const& workers,
                                    io::FieldId const& id, StoragePointer const& storage,
                                    std::string const& stem, io::FieldDumpOptions const& options) {
  return dump(dynamic_cast<SetReader&>(set), workers, id, storage, stem, options);
}

LATKIT_ENTRY_POINT std::vector<io::FieldWriterInfo> writers_in_process() {
  auto& registry = *WriterRegistry::get();
  std::scoped_lock const guard(registry.mutex);
  return {registry.writers.begin(), registry.writers.end()};
}

LATKIT_ENTRY_POINT std::vector<io::FieldWriterInfo> find_writers(AnyStorage const& storage,
                                                                 std::string const& folder) {
  std::vector<std::string> folders{set_folder(storage, folder)};
  if (storage.kind(folders[0]) != PathKind::directory) {
    fail(ErrorKind::usage, folder, "is not a folder");
  }
  std::vector<io::FieldWriterInfo> writers;
  for (std::size_t next = 0; next < folders.size(); ++next) {
    std::string const here = folders[next];
    for (DirectoryEntry const& entry : storage.list(here)) {
      if (entry.kind == PathKind::directory && !entry.is_link) {
        folders.push_back(join_path(here, entry.name));
      } else if (entry.name == writer_note_name) {
        if (auto const writer = read_writer_note(storage, here)) writers.push_back(*writer);
      }
    }
  }
  return writers;
}

}  // namespace latkit::detail::fieldset
