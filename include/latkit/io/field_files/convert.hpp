// Copying a field file into another format.
#pragma once

#include <latkit/io/field_files/detail/converter.hpp>
#include <latkit/io/field_files/reader.hpp>
#include <latkit/io/field_files/writer.hpp>

namespace latkit::io {

/// Copies the fields of a file into a new one of any format. It holds one field at a time, shared
/// among the ranks; all of them, for a format that interleaves vectors. A notice names what the new
/// format has no place for. Collective; blocks. Throws as FieldFileReader and FieldFileWriter do.
/// @tparam S, C The storage and checksum policies.
/// @param exec The instance that moves the sites, in the host's memory.
/// @param comm The ranks that share the work.
/// @param from The field file.
/// @param to The new one. It may not be `from`.
/// @param writing The format, and how to write. By default the eigenvalues are those of `from`.
/// @param options Which records, and their precision.
/// @param reading What `from` does not say of itself.
/// @param storage The policy's object, if it has a state.
template <Storage S = PosixStorage, Checksum C = Crc32, HostExecutionSpace Host>
Report convert_field_file(Host const& exec, MPI_Comm comm, std::string const& from,
                          std::string const& to, FieldFileWriterOptions const& writing,
                          FieldConversionOptions const& options = {},
                          FieldFileOptions const& reading = {}, S const& storage = S()) {
  namespace files = detail::field_files;
  FieldFileReader<S, C> const reader(comm, from, reading, storage);
  files::ConversionPlan plan(reader.opened(), writing, options);
  std::optional<FieldFileReader<S, C>> selection;
  if (!options.selection.empty()) {
    selection.emplace(comm, options.selection, FieldFileOptions(), storage);
    for (std::string const& input : selection->opened().inputs())
      plan.writing.sources.push_back(input);
  }
  FieldFileWriter<S, C> writer(comm, to, plan.writing, storage);
  files::Converter converter(exec, reader.opened(), selection ? &selection->opened() : nullptr,
                             writer.opened());
  converter.report.notices = plan.notices;
  for (files::ConversionStep const& step : plan.steps) converter.run(step);
  Report published = writer.commit();
  published.verified = converter.report.verified;
  files::add_step(converter.report, published);
  return converter.report;
}

}  // namespace latkit::io
