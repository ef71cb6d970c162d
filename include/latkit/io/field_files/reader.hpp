// Reading the field files of Qlattice, GPT, QIO, Grid, Hadrons and openQCD, plain or in archives.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/field_files/detail/vector_lists.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Reads the records of a field file of any format, on any ranks and boxes, whatever wrote them.
///
/// Unless marked local, each call is collective, blocks, and throws the same Error on every rank.
/// Each read checks all of its record's checksums; if one fails, the target holds what was read.
/// It never reads from another file that has taken its path. Copies are shallow.
/// @tparam S The storage policy.
/// @tparam C The checksum policy.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32>
class FieldFileReader {
 public:
  /// Finds the format by the contents, and reads the description of every record.
  /// @param comm The ranks that hold the fields to be filled.
  /// @param path A file or a folder; for QIO's volumes, their name without the number. It may lead
  ///   into a zip or qar archive, as if that were unpacked.
  /// @param options What the file does not say of itself, and the resources to use.
  /// @param storage The policy's object, if it has a state.
  FieldFileReader(MPI_Comm comm, std::string const& path, FieldFileOptions const& options = {},
                  S const& storage = S())
      : file_(detail::field_files::open_file(Communicator(comm), detail::erase_storage(storage),
                                             &C::update, path, options)) {}

  /// The format, the records, the vectors and the eigenvalues. Local.
  FieldFileInfo const& info() const { return file_->catalog.info; }

  /// Reads one record. Floats and doubles convert into each other. Throws if there is no such
  /// record, if its lattice, type or size is another, or for damage.
  /// @param exec The instance that scatters the sites.
  /// @param record Its number, from 0.
  /// @param field A field, or for an .sfield a SelectedField. One on all sites gets zeros where the
  ///   record has none; one of a parity takes its half of a whole record.
  /// @param first_item If given, the field takes only as many of each site's items as it has room
  ///   for, from this one on.
  template <ExecutionSpace Exec, RecordField F>
  Report read(Exec const& exec, int record, F const& field,
              std::optional<int> first_item = {}) const {
    namespace files = detail::field_files;
    return files::read_record(*file_, record,
                              files::any_field<detail::Direction::load>(exec, field), first_item);
  }

  /// Reads some of `info().vectors`, and throws as `read` does. Where they are items of one record,
  /// each call reads all of that, and takes as much memory again as `fields` have.
  /// @param exec The instance that scatters the sites.
  /// @param first The number of the first vector, from 0.
  /// @param fields One for each vector, all alike.
  template <ExecutionSpace Exec, FieldRange Fields>
    requires RecordField<std::ranges::range_value_t<Fields>>
  Report read_vectors(Exec const& exec, int first, Fields const& fields) const {
    namespace files = detail::field_files;
    return files::read_vectors(*file_, exec, first, files::VectorList(fields));
  }

  /// The values of the array that is number `record`, little-endian and in C's order, on every
  /// rank. Throws if it is no array, or for damage.
  std::vector<std::byte> read_array(int record) const {
    return detail::field_files::read_array(*file_, record);
  }

  /// Checks every checksum in bounded memory, on the host threads of `exec`. Damage is returned,
  /// and only other failures are thrown.
  template <ExecutionSpace Exec>
  FieldFileVerdict verify(Exec const& exec) const {
    return detail::field_files::verify(*file_, detail::HostWorkers(exec));
  }

  /// Writes a record's stored sites as a .npy file, in bounded memory. Its axes are the lattice's,
  /// the last one first, and then the components. Throws if the type is unknown, or for damage.
  /// @param exec The instance whose host threads do the work.
  /// @param record Its number, from 0.
  /// @param path The file; ".npy" is added if it is missing.
  /// @param overwrite Whether a file that exists is replaced.
  /// @param output The policy to write with.
  template <Storage Output = PosixStorage, ExecutionSpace Exec>
  Report dump(Exec const& exec, int record, std::string const& path, bool overwrite = false,
              Output const& output = Output()) const {
    return detail::field_files::dump(*file_, detail::HostWorkers(exec), record,
                                     detail::erase_storage(output), path, overwrite);
  }

  /// @cond
  detail::field_files::OpenFile const& opened() const { return *file_; }
  /// @endcond

 private:
  std::shared_ptr<detail::field_files::OpenFile const> file_;
};

/// Whether `path` leads to what a FieldFileReader takes, sound or not. Collective; blocks. Throws
/// on all ranks if the storage fails.
/// @tparam S The storage policy.
/// @param comm The ranks that ask.
/// @param path As for FieldFileReader.
/// @param with_gauge Whether a SciDAC file with gauge links counts.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage>
bool is_field_file(MPI_Comm comm, std::string const& path, WithGauge with_gauge = WithGauge::any,
                   S const& storage = S()) {
  return detail::field_files::is_field_file(Communicator(comm), detail::erase_storage(storage),
                                            path, with_gauge);
}

/// Fills a field from the first record of a file. Collective; blocks. Throws as FieldFileReader's
/// constructor and its `read` do.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that scatters the sites.
/// @param path A field file of any format.
/// @param field A field, or for an .sfield a SelectedField.
/// @param options What the file does not say of itself, and the resources to use.
/// @param storage The policy's object, if it has a state.
template <ReadableStorage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, RecordField F>
Report load_field(Exec const& exec, std::string const& path, F const& field,
                  FieldFileOptions const& options = {}, S const& storage = S()) {
  FieldFileReader<S, C> const reader(field.lattice().comm().handle(), path, options, storage);
  Report report = reader.read(exec, 0, field);
  auto const& notices = reader.info().notices;
  report.notices.insert(report.notices.begin(), notices.begin(), notices.end());
  return report;
}

}  // namespace latkit::io
