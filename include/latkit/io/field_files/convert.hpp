// Copying a field file into another format.
#pragma once

#include <latkit/io/field_files/detail/conversion_plan.hpp>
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
  using Words = Kokkos::View<std::uint32_t**, SiteMajor, Kokkos::HostSpace>;
  constexpr auto load = detail::Direction::load;
  FieldFileReader<S, C> const reader(comm, from, reading, storage);
  files::ConversionPlan const plan(reader.opened(), writing, options);
  FieldFileWriter<S, C> writer(comm, to, plan.writing, storage);
  Report report{.notices = plan.notices};
  std::optional<Lattice<max_axes>> lattice;
  std::vector<Words> fields;
  for (files::ConversionStep const& step : plan.steps) {
    if (!lattice || lattice->extents() != step.extents ||
        lattice->checkerboard() != step.boxes.checkerboard) {
      lattice.emplace(comm, step.extents, step.boxes);
    }
    files::FieldSites const sites(*lattice, step.parity);
    lattice->comm().collectively([&] {
      fields.resize(step.count);
      for (Words& field : fields) {
        if (field.extent_int(1) == step.words && std::cmp_equal(field.extent(0), sites.rows()))
          continue;
        field = {};
        field = detail::allocate<Words>("latkit::io::convert", sites.rows(), step.words);
      }
    });
    files::VectorList<Words> const list(fields, sites, step.type);
    files::add_step(
        report,
        step.takes_vectors
            ? files::read_vectors(reader.opened(), exec, step.first, list)
            : files::read_record(reader.opened(), step.first,
                                 files::any_field<load>(exec, fields[0], sites, step.type), {}));
    for (Words const& field : fields) step.reorder({field.data(), field.size()});
    files::write_vectors(writer.opened(), exec, list, step.record);
  }
  Verified const verified = report.verified;
  files::add_step(report, writer.commit());
  report.verified = verified;
  return report;
}

}  // namespace latkit::io
