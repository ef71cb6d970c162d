// Listing, indexing, checking, repairing and truncating field sets. Each call is collective,
// blocks, and throws the same Error on every rank.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/io/fields/detail/upkeep.hpp>
#include <latkit/io/fields/reader.hpp>
#include <latkit/io/fields/writer.hpp>
#include <variant>

namespace latkit::io {

/// Opens a reader for the mode "r", and a writer that creates for "w" or appends for "a".
/// Collective, and throws as their constructors do.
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
template <ReadableStorage S = PosixStorage>
bool is_field_set(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  using namespace detail::fieldset;
  Communicator const ranks(comm);
  auto const files = detail::erase_storage(storage);
  ranks.require_same(detail::digest(path), "the path of a field set");
  bool found = false;
  ranks.on_root([&] { found = holds_set(*through_archives(files), folder_to_read(*files, path)); });
  ranks.broadcast(found);
  return found;
}

/// What the headers and side files say. It writes nothing. Collective; blocks. Throws on all ranks
/// if there is no field set that can be opened.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
FieldSetInfo read_field_set_info(MPI_Comm comm, std::string const& path, S const& storage = S()) {
  using namespace detail::fieldset;
  return describe_set(SetReader(locate(comm, path, storage), &C::update, {}));
}

/// As `FieldReader::list`. Collective; blocks. Throws on all ranks if there is no field set that
/// can be opened.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> list_fields(MPI_Comm comm, std::string const& path,
                                     S const& storage = S()) {
  return FieldReader<S, C>(comm, path, {}, storage).list();
}

/// The names that occur more than once. Collective; blocks. Throws on all ranks if there is no
/// field set that can be opened.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> find_duplicate_fields(MPI_Comm comm, std::string const& path,
                                               S const& storage = S()) {
  return repeated_names(list_fields<S, C>(comm, path, storage));
}

/// Rebuilds index.qar from the headers of all part files. Returns any notices. Throws if a writer
/// has the set. Collective.
template <Storage S = PosixStorage, Checksum C = Crc32>
std::vector<std::string> index_fields(MPI_Comm comm, std::string const& path,
                                      S const& storage = S()) {
  return detail::fieldset::index_set(Communicator(comm), detail::erase_storage(storage), &C::update,
                                     path);
}

/// Checks headers, sizes and CRCs, and writes nothing. Damage is returned, not thrown, unless the
/// set's layout is unknown or its files are mixed up. Collective.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldVerdict verify_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                           FieldVerifyOptions const& options = {}, S const& storage = S()) {
  using namespace detail::fieldset;
  return verify_set(locate(comm, path, storage), &C::update, detail::HostWorkers(exec), options);
}

/// Another name for `verify_fields(exec, comm, path, options, storage)`.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldVerdict check_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                          FieldCheckOptions const& options = {}, S const& storage = S()) {
  return verify_fields<S, C>(exec, comm, path, options, storage);
}

/// Cuts a torn tail of any size, after copying it as `options.tail` says, and rebuilds the index.
/// No field that passes its check is cut, nor a damaged one before it. Collective. Throws on all
/// ranks if a writer has the set, or without `force` if flushed fields are lost.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec>
FieldCut repair_fields(Exec const& exec, MPI_Comm comm, std::string const& path,
                       FieldRepairOptions const& options = {}, S const& storage = S()) {
  return detail::fieldset::repair_set(Communicator(comm), detail::erase_storage(storage),
                                      &C::update, detail::HostWorkers(exec), path, options);
}

/// Keeps the fields `keep`, and moves the rest as `tail` says. Throws, changing nothing,
/// unless they are the first of the list and the last of them is sound. Collective.
template <Storage S = PosixStorage, Checksum C = Crc32>
FieldCut truncate_fields(MPI_Comm comm, std::string const& path,
                         std::vector<std::string> const& keep, S const& storage = S(),
                         FieldTailOptions const& tail = {}) {
  return detail::fieldset::truncate_set(Communicator(comm), detail::erase_storage(storage),
                                        &C::update, path, keep, tail);
}

}  // namespace latkit::io
