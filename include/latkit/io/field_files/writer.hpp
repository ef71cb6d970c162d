// Writing the field files of Qlattice, GPT, QIO, Grid and Hadrons.
#pragma once

#include <latkit/io/checksum.hpp>
#include <latkit/io/field_files/detail/vector_lists.hpp>
#include <latkit/io/storage/posix.hpp>

namespace latkit::io {

/// Writes fields one after another into a draft, which `commit` publishes. Dropping it before that
/// leaves the path as it was. The bytes depend on neither the ranks nor the fields' layouts.
///
/// Each call is collective, blocks, and throws the same Error on every rank. A field that the
/// format cannot hold is refused before anything is written, and others may follow it. After any
/// other failure the draft is of no use.
/// @tparam S The storage policy.
/// @tparam C The checksum policy.
template <Storage S = PosixStorage, Checksum C = Crc32>
class FieldFileWriter {
 public:
  /// Throws if the options do not suit the format, or the path may not be replaced.
  /// @param comm The ranks that hold the fields.
  /// @param path The file or folder; for QIO's volumes, their name without the number.
  /// @param options The format, the eigenvalues, and how to write.
  /// @param storage The policy's object, if it has a state.
  FieldFileWriter(MPI_Comm comm, std::string const& path, FieldFileWriterOptions const& options,
                  S const& storage = S())
      : writer_(detail::field_files::create_file(Communicator(comm), detail::erase_storage(storage),
                                                 &C::update, path, options)) {}

  /// Appends one record.
  /// @param exec The instance that gathers the sites.
  /// @param field A field, or for an .sfield a SelectedField.
  /// @param options Its precision and its description.
  template <ExecutionSpace Exec, RecordField F>
  void write(Exec const& exec, F const& field, RecordOptions const& options = {}) {
    writer_->write(detail::field_files::any_field<detail::Direction::save>(exec, field), options);
  }

  /// Appends vectors, as the format stores them. QUDA's and GPT's LIME files take all of them in
  /// one call, which needs as much memory again as they have.
  /// @param exec The instance that gathers the sites.
  /// @param fields The vectors, all alike.
  /// @param options As for `write`, for each of them.
  template <ExecutionSpace Exec, FieldRange Fields>
    requires RecordField<std::ranges::range_value_t<Fields>>
  void write_vectors(Exec const& exec, Fields const& fields, RecordOptions const& options = {}) {
    namespace files = detail::field_files;
    files::write_vectors(*writer_, exec, files::VectorList(fields), options);
  }

  /// Publishes the file, and reports on all that was written. Throws if it would be incomplete.
  Report commit() { return writer_->commit(); }

  /// @cond
  detail::field_files::AnyWriter& opened() { return *writer_; }
  /// @endcond

 private:
  std::unique_ptr<detail::field_files::AnyWriter> writer_;
};

/// Saves a file of one field; in GPT's container that is a lone lattice. A stop leaves the old file
/// or the whole new one. Collective; blocks. Throws as FieldFileWriter does.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that gathers the sites.
/// @param path The file or folder.
/// @param field A field, or for an .sfield a SelectedField.
/// @param options The format, and how to write.
/// @param record The field's precision and description.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, ExecutionSpace Exec, RecordField F>
Report save_field(Exec const& exec, std::string const& path, F const& field,
                  FieldFileWriterOptions const& options, RecordOptions record = {},
                  S const& storage = S()) {
  if (options.format == FieldFileFormat::gpt && !options.eigenvalues && !record.name) {
    record.name = "";
  }
  FieldFileWriter<S, C> writer(field.lattice().comm().handle(), path, options, storage);
  writer.write(exec, field, record);
  return writer.commit();
}

}  // namespace latkit::io
