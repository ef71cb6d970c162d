// Listing, indexing, checking, repairing and truncating field sets. Each call is collective,
// blocks, and throws the same Error on every rank.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/entry_points.hpp>
#include <latkit/io/fields/reader.hpp>
#include <latkit/io/fields/writer.hpp>
#include <variant>

namespace latkit::io {

/// Opens a reader or a writer, as chosen at run time. Collective, and throws as their constructors
/// do.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param comm the ranks that hold the fields
/// @param path the set's folder
/// @param mode "r" to read, "w" to create or "a" to append
/// @param options `mode` overrides its `append`; a reader takes only `buffer_bytes` and `io_ranks`
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32>
std::variant<FieldReader<S, C>, FieldWriter<S, C>> open_fields(MPI_Comm comm,
                                                               std::string const& path,
                                                               std::string_view mode,
                                                               FieldWriterOptions options = {},
                                                               S const& storage = S()) {
  Communicator(comm).require_same(detail::digest(mode), "the mode of a field set");
  if (mode == "r")
    return FieldReader<S, C>(comm, path, {options.buffer_bytes, options.io_ranks}, storage);
  if (mode != "w" && mode != "a") {
    detail::fail(ErrorKind::usage, path, "the mode is ", detail::quote(mode), ", not r, w or a");
  }
  options.append = mode == "a";
  return FieldWriter<S, C>(comm, path, options, storage);
}

/// Whether `path` leads to a field set, sound or not. Collective. Throws on all ranks if the
/// storage fails.
/// @tparam S the storage policy
/// @param comm the ranks that call; rank 0 reads
/// @param path need not exist
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage>
bool is_field_set(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  return detail::fieldset::is_set(Communicator(comm), detail::erase_storage(storage), path);
}

/// What a set's headers and side files say. It writes nothing. Collective; blocks. Throws on all
/// ranks if there is no field set that can be opened.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, its geon-info.txt or its qar archive
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
FieldSetInfo read_field_set_info(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  return detail::fieldset::read_set_info(comm, detail::erase_storage(storage), &C::update, path);
}

/// The names of a set's fields, as `FieldReader::list` gives them. Collective; blocks. Throws on
/// all ranks if there is no field set that can be opened.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, its geon-info.txt or its qar archive
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> list_fields(MPI_Comm comm, std::string const& path,
                                     S const& storage = S()) {
  return FieldReader<S, C>(comm, path, {}, storage).list();
}

/// The names that occur more than once. Collective; blocks. Throws on all ranks if there is no
/// field set that can be opened.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, its geon-info.txt or its qar archive
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> find_duplicate_fields(MPI_Comm comm, std::string const& path,
                                               S const& storage = S()) {
  return repeated_names(list_fields<S, C>(comm, path, storage));
}

/// Rebuilds index.qar from the headers of all part files. Collective; blocks. Throws on all ranks
/// if a writer has the set, or if flushed fields are lost.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param comm the ranks that share the work; any number
/// @param path the set's folder
/// @param notices is set to what the user should be told
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32>
void index_fields(MPI_Comm comm, std::string const& path, std::vector<std::string>& notices,
                  S const& storage = S()) {
  notices = detail::fieldset::index_set(Communicator(comm), detail::erase_storage(storage),
                                        &C::update, path);
}

/// The same as `index_fields(comm, path, notices, storage)`, without the notices.
template <Storage S = PosixStorage, Checksum C = Crc32>
void index_fields(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  std::vector<std::string> notices;
  index_fields<S, C>(comm, path, notices, storage);
}

/// Checks headers, sizes and CRCs, and writes nothing. Collective; blocks. Damage is returned, not
/// thrown, unless the set's layout is unknown or its files are mixed up.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path the set's folder, its geon-info.txt or its qar archive
/// @param options whether to check all fields, or only the last
/// @param storage the policy's state, if it has any
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldVerdict verify_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                           FieldVerifyOptions const& options = {}, S const& storage = S()) {
  return detail::fieldset::verify_path(comm, detail::erase_storage(storage), &C::update,
                                       detail::HostWorkers(exec), path, options);
}

/// Another name for `verify_fields(exec, comm, path, options, storage)`.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldVerdict check_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                          FieldCheckOptions const& options = {}, S const& storage = S()) {
  return verify_fields<S, C>(exec, comm, path, options, storage);
}

/// Cuts a torn tail of any size, and rebuilds the index. No field that passes its check is cut, nor
/// a damaged one before it. Collective; blocks. Throws on all ranks if a writer has the set, or
/// without `force` if flushed fields are lost.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param exec its threads do the work if it is on the host, and otherwise the default host space's
/// @param comm the ranks that share the work; any number
/// @param path the set's folder
/// @param options its `tail` says where the bytes are copied before they are cut
/// @param storage the policy's state, if it has any
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldCut repair_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                       FieldRepairOptions const& options = {}, S const& storage = S()) {
  return detail::fieldset::repair_set(Communicator(comm), detail::erase_storage(storage),
                                      &C::update, detail::HostWorkers(exec), path, options);
}

/// Keeps the first fields of a set, and moves the rest aside. Collective; blocks. Throws on all
/// ranks, changing nothing, unless the last field to keep is sound.
/// @tparam S the storage policy
/// @tparam C the checksum policy
/// @param comm the ranks that share the work; any number
/// @param path the set's folder
/// @param keep the names to keep, which must be the first of the set's list, in order
/// @param storage the policy's state, if it has any
/// @param tail where the bytes go that are cut
template <Storage S = PosixStorage, Checksum C = Crc32>
FieldCut truncate_fields(MPI_Comm comm, std::string const& path,
                         std::vector<std::string> const& keep, S const& storage = S(),
                         FieldTailOptions const& tail = {}) {
  return detail::fieldset::truncate_set(Communicator(comm), detail::erase_storage(storage),
                                        &C::update, path, keep, tail);
}

}  // namespace latkit::io
