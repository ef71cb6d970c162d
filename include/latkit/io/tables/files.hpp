// Loading, saving and checking tables and point lists. Rank 0 alone uses the storage.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/io/tables/detail/entry_points.hpp>

namespace latkit::io {

/// Gives every rank a table. Collective; blocks. Throws on all ranks if there is no such table, if
/// it is damaged or past a limit, or if the storage fails.
/// @tparam S, C The storage and checksum policies.
/// @param comm The ranks that get it.
/// @param path The file. Member `M` of the archive `A.qar` has the path `A/M`.
/// @param options Which table of an archive, and whether its CRC is checked.
/// @param storage The policy's object. A QarStorage that is kept reads each archive's list once.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
Table load_table(MPI_Comm comm, std::string const& path, TableLoadOptions const& options = {},
                 S const& storage = {}) {
  return detail::tables::load_table({comm, detail::erase_storage(storage), C::update, path},
                                    options);
}

/// Saves a table as Qlattice does. Whenever it stops, the path holds the old file or the whole new
/// one. Collective; blocks. Throws on all ranks if the header is past its limit, if the path may
/// not be replaced, or if the storage fails.
/// @tparam S, C The storage and checksum policies.
/// @param comm The ranks that call.
/// @param path The file, with any ending.
/// @param table Rank 0's is saved, and the others' are not looked at.
/// @param options Whether to sync, and to overwrite.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32>
Report save_table(MPI_Comm comm, std::string const& path, Table const& table,
                  TableSaveOptions const& options = {}, S const& storage = {}) {
  return detail::tables::save_table({comm, detail::erase_storage(storage), C::update, path}, table,
                                    options);
}

/// Saves a table's numbers as a NumPy array, without the names and labels. Complex integers keep
/// their last axis, since NumPy has no such type. Collective; blocks. Throws as `save_table` does.
/// @tparam S The storage policy.
/// @param comm, path, table, options, storage As for `save_table`.
template <Storage S = PosixStorage>
Report dump_table(MPI_Comm comm, std::string const& path, Table const& table,
                  TableSaveOptions const& options = {}, S const& storage = {}) {
  return detail::tables::dump_table({comm, detail::erase_storage(storage), Crc32::update, path},
                                    table, options);
}

/// Gives every rank a point list of either form, which is told by its contents. Collective; blocks.
/// Throws as `load_table` does, and for a table that is no point list.
/// @tparam S, C The storage and checksum policies.
/// @param comm, path, options, storage As for `load_table`.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
PointList load_points(MPI_Comm comm, std::string const& path, TableLoadOptions const& options = {},
                      S const& storage = {}) {
  return detail::tables::load_points({comm, detail::erase_storage(storage), C::update, path},
                                     options);
}

/// Saves a point list as Qlattice does. Collective; blocks. Throws as `save_table` does, if neither
/// the path nor the options give the form, or if a .lati lacks its `dims`.
/// @tparam S, C The storage and checksum policies.
/// @param comm, options, storage As for `save_table`.
/// @param path Ends in .lati or .txt.
/// @param list Rank 0's is saved.
template <Storage S = PosixStorage, Checksum C = Crc32>
Report save_points(MPI_Comm comm, std::string const& path, PointList const& list,
                   TableSaveOptions const& options = {}, S const& storage = {}) {
  return detail::tables::save_points({comm, detail::erase_storage(storage), C::update, path}, list,
                                     options);
}

/// Whether `path` is meant to be a table, a point list, or an archive of them that holds no field
/// set or eigenvectors. It may be damaged. Collective; blocks. Throws on all ranks if the storage
/// fails.
/// @tparam S The storage policy.
/// @param comm, path, storage As for `load_table`.
template <ReadableStorage S = PosixStorage>
bool is_table_file(MPI_Comm comm, std::string const& path, S const& storage = {}) {
  return detail::tables::is_table_file({comm, detail::erase_storage(storage), Crc32::update, path});
}

/// Describes a table, a point list or an archive, from the headers and sizes alone. Collective;
/// blocks. Damage is in the result; it throws on all ranks for a missing file or one of another
/// kind, or if the storage fails.
/// @tparam S The storage policy.
/// @param comm, path, storage As for `load_table`.
template <ReadableStorage S = PosixStorage>
TableSurvey read_table_info(MPI_Comm comm, std::string const& path, S const& storage = {}) {
  return detail::tables::survey({comm, detail::erase_storage(storage), Crc32::update, path},
                                Verify::none);
}

/// Like `read_table_info`, but it also checks every table's CRC, in bounded memory, and an
/// archive's index. Collective; blocks. Throws as that does.
/// @tparam S, C The storage and checksum policies.
/// @param comm, path, storage As for `load_table`.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
TableSurvey verify_tables(MPI_Comm comm, std::string const& path, S const& storage = {}) {
  return detail::tables::survey({comm, detail::erase_storage(storage), C::update, path},
                                Verify::crc);
}

}  // namespace latkit::io
