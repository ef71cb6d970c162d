// Who is writing to which sets: in this process, and by the notes that writers leave in their sets.
#pragma once

#include <latkit/io/fields/detail/entry_points.hpp>
#include <latkit/io/fields/results.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// This process's open writers, oldest first. Local. Throws nothing.
inline std::vector<FieldWriterInfo> open_field_writers() {
  return detail::fieldset::writers_in_process();
}

/// The writers, of any job, that have not closed their sets. Local; writes nothing. Throws if the
/// folder cannot be listed.
/// @tparam S the storage policy
/// @param folder a set, or a folder that is searched to any depth without following links
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
std::vector<FieldWriterInfo> find_field_writers(std::string const& folder, S const& storage = S()) {
  return detail::fieldset::find_writers(*detail::erase_storage(storage), folder);
}

}  // namespace latkit::io
