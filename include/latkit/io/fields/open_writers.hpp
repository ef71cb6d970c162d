// Who is writing to which sets: in this process, and by the notes that writers leave in their sets.
#pragma once

#include <latkit/io/fields/detail/writer_note.hpp>
#include <latkit/io/fields/results.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// This process's open writers, oldest first. Local. Throws nothing.
inline std::vector<FieldWriterInfo> open_field_writers() {
  auto& registry = *detail::fieldset::WriterRegistry::get();
  std::scoped_lock const guard(registry.mutex);
  return {registry.writers.begin(), registry.writers.end()};
}

/// The writers, of any job, that have not closed their sets. Local; writes nothing. Throws if the
/// folder cannot be listed.
/// @tparam S the storage policy
/// @param folder a set, or a folder that is searched to any depth without following links
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
std::vector<FieldWriterInfo> find_field_writers(std::string const& folder, S const& storage = S()) {
  using namespace detail::fieldset;
  auto const files = detail::erase_storage(storage);
  std::vector<std::string> folders{set_folder(*files, folder)};
  if (files->kind(folders[0]) != PathKind::directory) {
    detail::fail(ErrorKind::usage, folder, "is not a folder");
  }
  std::vector<FieldWriterInfo> writers;
  for (std::size_t next = 0; next < folders.size(); ++next) {
    std::string const here = folders[next];
    for (DirectoryEntry const& entry : files->list(here)) {
      if (entry.kind == PathKind::directory && !entry.is_link) {
        folders.push_back(detail::join_path(here, entry.name));
      } else if (entry.name == writer_note_name) {
        if (auto const writer = read_writer_note(*files, here)) writers.push_back(*writer);
      }
    }
  }
  return writers;
}

}  // namespace latkit::io
