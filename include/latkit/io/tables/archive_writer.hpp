// Collecting a job's tables in one qar archive.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/storage/posix.hpp>
#include <latkit/io/tables/detail/entry_points.hpp>

namespace latkit::io {

/// Writes tables, point lists and small texts into an archive, as Qlattice's jobs do. Nothing
/// appears at the path until `close`, and dropping it before that discards what was added. All
/// members are collective, block, and throw on all ranks; rank 0's arguments are what is written.
/// A refused member leaves it usable, and a failure of the storage does not.
/// @tparam S, C The storage and checksum policies.
template <Storage S = PosixStorage, Checksum C = Crc32>
class TableArchiveWriter {
 public:
  /// Starts an archive. Throws if the path may not be replaced, or if the storage fails.
  /// @param comm The ranks that call.
  /// @param path Ends in .qar.
  /// @param options Whether to sync, and to overwrite.
  /// @param storage The policy's object, if it has a state.
  TableArchiveWriter(MPI_Comm comm, std::string const& path, TableSaveOptions const& options = {},
                     S const& storage = {})
      : writer_(detail::tables::start_archive(
            {comm, detail::erase_storage(storage), C::update, path}, options)) {}

  /// Adds `table` as the member `name`, such as "TAG.lat". Throws unless that is a new, relative
  /// path other than "checkpoint.txt".
  void add(std::string const& name, Table const& table) { writer_->add_table(name, table); }

  /// Adds `list` as the member `name`, which ends in .lati or .txt. Throws as `add` and
  /// `save_points` do.
  void add_points(std::string const& name, PointList const& list) {
    writer_->add_points(name, list);
  }

  /// Adds the bytes of `text` as the member `name`. Throws as `add` does.
  void add_text(std::string const& name, std::string_view text) { writer_->add_text(name, text); }

  /// Adds an empty "checkpoint.txt", and publishes the archive and its index, PATH.idx. Throws if
  /// it is closed already, or if the storage fails.
  Report close() { return writer_->close(); }

 private:
  std::unique_ptr<detail::tables::AnyArchiveWriter> writer_;
};

}  // namespace latkit::io
