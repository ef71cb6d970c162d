// The arguments and results of the entry points, with the policies' types erased.
#pragma once

#include <latkit/core/hash.hpp>
#include <latkit/core/report.hpp>
#include <latkit/io/detail/crc_terms.hpp>
#include <latkit/io/storage/detail/any_storage.hpp>
#include <latkit/io/tables/point_list.hpp>

namespace latkit::detail::tables {

struct Call {
  MPI_Comm comm;
  StoragePointer storage;
  CrcFunction crc;
  std::string path;

  /// Collective. Throws unless all ranks mean the same file, and the same table of an archive.
  Communicator start(std::int64_t number = 0) const {
    Communicator own(comm);
    own.require_same(digest(path, number), "the path of a table, a point list or an archive");
    return own;
  }
};

/// See io::TableArchiveWriter.
class AnyArchiveWriter {
 public:
  AnyArchiveWriter() = default;
  AnyArchiveWriter(AnyArchiveWriter const&) = delete;
  AnyArchiveWriter& operator=(AnyArchiveWriter const&) = delete;
  virtual ~AnyArchiveWriter() = default;

  virtual void add_table(std::string const& name, io::Table const& table) = 0;
  virtual void add_points(std::string const& name, io::PointList const& list) = 0;
  virtual void add_text(std::string const& name, std::string_view text) = 0;
  virtual Report close() = 0;
};

}  // namespace latkit::detail::tables
