// The released names of io/fields/.
#pragma once

#include <variant>

#include "lattice.hpp"

namespace released {

using Reader = io::FieldReader<io::PosixStorage, io::Crc32>;
using Writer = io::FieldWriter<io::PosixStorage, io::Crc32>;

static_assert(is_constant<int>(io::fields_max_files, 1 << 20));
static_assert(is_constant<int64_t>(io::fields_max_name_bytes, 1 << 20));
static_assert(is_constant<int64_t>(io::fields_max_site_bytes, 1 << 30));
static_assert(io::StorableField<OwnField<int, 4>> && io::StorableField<Selected> &&
              !io::StorableField<Spinors>);

RELEASED_STRUCT(io::FieldForm, (bool, as_float, false));

// Writing.

RELEASED_STRUCT(io::FieldWriterOptions, (std::optional<Coord4>, layout), (bool, append, false),
                (bool, overwrite, false), (bool, sync, true), (bool, asynchronous, false),
                (int64_t, staging_bytes, 256 << 20), (int64_t, buffer_bytes, 64 << 20),
                (int, io_ranks, 0));

static_assert(same_as<io::FieldWriter<>, Writer> && std::movable<Writer>);

static_assert(requires(Writer writer, Writer const fixed, MPI_Comm comm, string const path,
                       io::FieldWriterOptions const options, OwnStorage const storage,
                       Exec const exec, OwnField<double, 4> const field, Selected const selected,
                       Selection4 const selection, io::FieldForm const form) {
  { io::FieldWriter(comm, path, options) } -> same_as<Writer>;
  { io::FieldWriter(comm, path, options, storage) } -> same_as<io::FieldWriter<OwnStorage>>;
  io::FieldWriter<OwnStorage, OwnChecksum>(comm, path, options, storage);
  { writer.write(exec, "name", field) } -> same_as<latkit::Report>;
  { writer.write(exec, "name", selected, form) } -> same_as<latkit::Report>;
  { writer.write("name", selected) } -> same_as<latkit::Report>;
  { writer.write("name", field, form) } -> same_as<latkit::Report>;
  { writer.write_selected(exec, "name", field, selection) } -> same_as<latkit::Report>;
  { writer.write_selected(exec, "name", field, selection, form) } -> same_as<latkit::Report>;
  { writer.flush() } -> same_as<void>;
  { writer.close() } -> same_as<void>;
  { fixed.list() } -> same_as<Strings const&>;
  { fixed.contains("name") } -> same_as<bool>;
  { fixed.path() } -> same_as<string const&>;
  { fixed.layout() } -> same_as<Coord4 const&>;
  { fixed.is_open() } -> same_as<bool>;
  { fixed.notices() } -> same_as<Strings const&>;
});

using Writers = std::vector<io::FieldWriterInfo>;

static_assert(count_from_zero({io::WriterState::running, io::WriterState::gone,
                               io::WriterState::unknown}));

RELEASED_STRUCT(io::FieldWriterInfo, (string, path), (Coord4, layout), (int, ranks, 0),
                (string, host), (int, process, 0),
                (io::WriterState, state, io::WriterState::running));

static_assert(requires(io::FieldWriterInfo const writer, OwnReadableStorage const readable) {
  { io::to_string(writer) } -> same_as<string>;
  { io::to_string(writer.state) } -> same_as<std::string_view>;
  { io::open_field_writers() } -> same_as<Writers>;
  { io::find_field_writers("folder") } -> same_as<Writers>;
  { io::find_field_writers<OwnReadableStorage>("folder", readable) } -> same_as<Writers>;
});

// Reading.

RELEASED_STRUCT(io::FieldReaderOptions, (int64_t, buffer_bytes, 64 << 20), (int, io_ranks, 0));
RELEASED_STRUCT(io::FieldNumber, (int64_t, value, 0));
RELEASED_STRUCT(io::FieldInfo, (string, name), (bool, sparse, false), (Coord4, dims),
                (int64_t, sites, 0), (int64_t, site_bytes, 0));

static_assert(same_as<io::FieldId, std::variant<string, io::FieldNumber>>);
static_assert(same_as<io::FieldReader<>, Reader> && std::movable<Reader>);

static_assert(requires(io::FieldBytes const bytes) {
  io::FieldBytes{bytes.lattice, bytes.selection, bytes.data};
  io::FieldBytes{.lattice = bytes.lattice, .selection = bytes.selection, .data = bytes.data};
  { bytes.lattice } -> same_as<Lattice4 const&>;
  { bytes.selection } -> same_as<std::optional<Selection4> const&>;
  {
    bytes.data
  } -> same_as<Kokkos::View<unsigned char**, Kokkos::LayoutRight, Kokkos::HostSpace> const&>;
});

static_assert(requires(Reader reader, Reader const fixed, MPI_Comm comm, string const path,
                       io::FieldReaderOptions const options, OwnReadableStorage const readable,
                       Exec const exec, io::FieldId const id, OwnField<double, 4> const field,
                       Selected const selected, Lattice4 const lattice, io::FieldForm const form) {
  { io::FieldReader(comm, path) } -> same_as<Reader>;
  {
    io::FieldReader(comm, path, options, readable)
  } -> same_as<io::FieldReader<OwnReadableStorage>>;
  io::FieldReader<OwnReadableStorage, OwnChecksum>(comm, path, options, readable);
  { reader.read(exec, "name", field) } -> same_as<latkit::Report>;
  { reader.read(exec, id, selected, form) } -> same_as<latkit::Report>;
  { reader.read(io::FieldNumber{2}, selected) } -> same_as<latkit::Report>;
  { reader.read(id, field, form) } -> same_as<latkit::Report>;
  { reader.read_sparse<double>(exec, id, lattice) } -> same_as<Selected>;
  { reader.read_sparse<double>(exec, id, lattice, form) } -> same_as<Selected>;
  { reader.read_bytes(id) } -> same_as<io::FieldBytes>;
  { reader.read_bytes<Host>(id, lattice) } -> same_as<io::FieldBytes>;
  { reader.read_selection(id, lattice) } -> same_as<Selection4>;
  { reader.info(id) } -> same_as<io::FieldInfo>;
  { fixed.list() } -> same_as<Strings>;
  { fixed.contains("name") } -> same_as<bool>;
  { fixed.has_duplicates() } -> same_as<bool>;
  { fixed.is_sparse("name") } -> same_as<bool>;
  { fixed.path() } -> same_as<string const&>;
  { fixed.layout() } -> same_as<Coord4 const&>;
  { fixed.notices() } -> same_as<Strings>;
});

// Looking into a set.

RELEASED_STRUCT(io::FieldEntry, (string, name), (bool, sparse, false), (Coord4, dims),
                (int64_t, bytes, 0), (bool, damaged, false));
RELEASED_STRUCT(io::FieldSetInfo, (string, path), (Coord4, layout), (bool, packed, false),
                (io::IndexState, index, io::IndexState::absent),
                (std::vector<io::FieldEntry>, fields), (std::optional<int64_t>, flushed),
                (int64_t, bytes, 0), (int64_t, tail_bytes, 0), (Strings, notices));

static_assert(requires(MPI_Comm comm, string const path, io::FieldWriterOptions const options,
                       Strings const names, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { io::open_fields(comm, path, "r") } -> same_as<std::variant<Reader, Writer>>;
  {
    io::open_fields<OwnStorage, OwnChecksum>(comm, path, "w", options, storage)
  } -> same_as<std::variant<io::FieldReader<OwnStorage, OwnChecksum>,
                            io::FieldWriter<OwnStorage, OwnChecksum>>>;
  { io::is_field_set(comm, path) } -> same_as<bool>;
  { io::is_field_set<OwnReadableStorage>(comm, path, readable) } -> same_as<bool>;
  { io::read_field_set_info(comm, path) } -> same_as<io::FieldSetInfo>;
  {
    io::read_field_set_info<OwnReadableStorage, OwnChecksum>(comm, path, readable)
  } -> same_as<io::FieldSetInfo>;
  { io::list_fields(comm, path) } -> same_as<Strings>;
  { io::list_fields<OwnReadableStorage, OwnChecksum>(comm, path, readable) } -> same_as<Strings>;
  { io::repeated_names(names) } -> same_as<Strings>;
  { io::find_duplicate_fields(comm, path) } -> same_as<Strings>;
  {
    io::find_duplicate_fields<OwnReadableStorage, OwnChecksum>(comm, path, readable)
  } -> same_as<Strings>;
});

// Checking and repairing.

RELEASED_STRUCT(io::FieldCheckOptions, (bool, all, true), (latkit::ProgressCallback, progress));
RELEASED_STRUCT(io::FieldVerdict, (Strings, good), (Strings, damaged), (Errors, damage),
                (latkit::Report, report));
RELEASED_STRUCT(io::FieldRepairOptions, (bool, all, false), (bool, dry_run, false),
                (bool, force, false), (latkit::ProgressCallback, progress));
RELEASED_STRUCT(io::FieldCut, (Strings, kept), (int64_t, bytes, 0), (string, saved_in),
                (Errors, damage), (Strings, notices));

static_assert(requires(Exec const exec, MPI_Comm comm, string const path, Strings const keep,
                       io::FieldVerdict const verdict, io::FieldCheckOptions const checking,
                       io::FieldRepairOptions const repairing, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { verdict.ok() } -> same_as<bool>;
  { io::check_fields(exec, comm, path) } -> same_as<io::FieldVerdict>;
  {
    io::check_fields<OwnReadableStorage, OwnChecksum>(exec, comm, path, checking, readable)
  } -> same_as<io::FieldVerdict>;
  { io::repair_fields(exec, comm, path) } -> same_as<io::FieldCut>;
  {
    io::repair_fields<OwnStorage, OwnChecksum>(exec, comm, path, repairing, storage)
  } -> same_as<io::FieldCut>;
  { io::truncate_fields(comm, path, keep) } -> same_as<io::FieldCut>;
  {
    io::truncate_fields<OwnStorage, OwnChecksum>(comm, path, keep, storage)
  } -> same_as<io::FieldCut>;
  { io::index_fields(comm, path) } -> same_as<void>;
  io::index_fields<OwnStorage, OwnChecksum>(comm, path, storage);
});

// Repartitioning and dumping.

RELEASED_STRUCT(io::FieldRepartitionOptions, (bool, overwrite, false), (bool, sync, true),
                (int64_t, buffer_bytes, 64 << 20), (latkit::ProgressCallback, progress));
RELEASED_STRUCT(io::FieldDumpOptions, (bool, overwrite, false), (int64_t, buffer_bytes, 64 << 20),
                (latkit::ProgressCallback, progress));

static_assert(requires(Exec const exec, MPI_Comm comm, string const path, Coord4 const layout,
                       io::FieldId const id, io::FieldRepartitionOptions const repartitioning,
                       io::FieldDumpOptions const dumping, OwnStorage const storage,
                       OwnReadableStorage const readable) {
  { io::repartition_fields(exec, comm, path, path, {2, 2, 2, 4}) } -> same_as<latkit::Report>;
  {
    io::repartition_fields<OwnStorage, OwnChecksum>(exec, comm, path, path, layout, repartitioning,
                                                    storage)
  } -> same_as<latkit::Report>;
  { io::dump_field(exec, comm, path, "name", path) } -> same_as<latkit::Report>;
  {
    io::dump_field<OwnReadableStorage, OwnChecksum, OwnStorage>(exec, comm, path, id, path, dumping,
                                                                readable, storage)
  } -> same_as<latkit::Report>;
});

}  // namespace released
