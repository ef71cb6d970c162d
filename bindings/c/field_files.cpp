// Field files, in the C interface.
#include <latkit/io/field_files/reader.hpp>
#include <latkit/io/field_files/writer.hpp>

#include "memory.hpp"
#include "selection_handle.hpp"

struct latkit_field_file : latkit::c::Handle<latkit::io::FieldFileReader<>> {
  using Handle::Handle;
};

struct latkit_field_file_writer : latkit::c::Handle<latkit::io::FieldFileWriter<>> {
  using Handle::Handle;
};

namespace latkit::c {
namespace {

namespace files = detail::field_files;

static_assert(LATKIT_NUMBER_COMPLEX128 == static_cast<int>(io::NumberType::complex128) &&
              LATKIT_RECORD_ARRAY == static_cast<int>(io::RecordKind::array));

io::NumberType number_type_of(latkit_number_type type) {
  if (type < LATKIT_NUMBER_UNKNOWN || type > LATKIT_NUMBER_COMPLEX128)
    refuse("no such number type");
  return static_cast<io::NumberType>(type);
}

std::string text_or_empty(char const* text) { return text != nullptr ? text : ""; }

std::vector<int> list_of(int const* entries, int count) {
  if (entries == nullptr) return {};
  if (count < 0 || count > max_axes) refuse("a list has ", count, " axes");
  return {entries, entries + count};
}

std::optional<int> unless_negative(int number) {
  return number < 0 ? std::nullopt : std::optional(number);
}

io::FieldFileReader<> const& reader_of(latkit_field_file const* handle) {
  return required(handle, "the field file's handle").contents();
}

io::FieldFileWriter<>& writer_of(latkit_field_file_writer const* handle) {
  return required(handle, "the field file writer's handle").contents();
}

latkit_record describe_record(io::FieldRecord const& record) {
  latkit_record result{.kind = static_cast<latkit_record_kind>(record.kind),
                       .name = record.name.c_str(),
                       .axes = static_cast<int>(record.extents.size()),
                       .extents = record.extents.data(),
                       .parity = record.parity == Parity::all    ? LATKIT_ALL_SITES
                                 : record.parity == Parity::even ? LATKIT_EVEN_SITES
                                                                 : LATKIT_ODD_SITES,
                       .parity_is_assumed = record.parity_is_assumed ? 1 : 0,
                       .type = static_cast<latkit_number_type>(record.type),
                       .sites = record.sites,
                       .site_bytes = record.site_bytes,
                       .items = record.items,
                       .datatype = record.datatype.c_str(),
                       .text = record.text.c_str(),
                       .spin = record.spin.value_or(-1),
                       .colour = record.colour.value_or(-1)};
  if (!record.checkerboard.empty()) result.checkerboard = record.checkerboard.data();
  if (record.kind == io::RecordKind::box) {
    result.box_origin = record.box_origin.data();
    result.box_extents = record.box_extents.data();
  }
  if (record.eigenvalue) result.eigenvalue = &*record.eigenvalue;
  return result;
}

files::FieldSites sites_of(latkit_record_fields const& given) {
  if (given.selection != nullptr) return files::FieldSites(given.selection->contents());
  return std::visit(
      [&](auto const& lattice) {
        lattice.local_sites(parity_of_sites(given.parity));  // refuses a parity that it lacks
        return files::FieldSites(lattice, parity_of_sites(given.parity));
      },
      required(given.lattice, "a lattice").contents());
}

/// Collective. Calls `work` with an execution space and a list of the fields. They move as words,
/// so that one type serves all.
template <class Work>
void with_words_of(latkit_record_fields const* pointer, Work const& work) {
  latkit_record_fields const& given = required(pointer, "fields");
  files::FieldSites const sites = sites_of(given);
  Communicator const& comm = sites.lattice.comm;
  Fields const fields = checked_fields(
      comm, given.fields, given.count,
      {.name = "a field", .sites = sites.rows(), .complex = false, .allows_grid = false});
  if (fields.empty()) return;
  std::int64_t const site_bytes = fields[0].components * element_bytes(fields[0].type);
  constexpr std::array own_types{io::NumberType::float32, io::NumberType::float64,
                                 io::NumberType::complex64, io::NumberType::complex128,
                                 io::NumberType::bytes};
  io::NumberType type = number_type_of(given.type);
  if (type == io::NumberType::unknown) type = own_types[fields[0].type - LATKIT_FLOAT32];
  comm.collectively([&] {
    for (latkit_field const& field : fields) {
      if (field.components != fields[0].components) refuse("the fields differ in their components");
      if (reinterpret_cast<std::uintptr_t>(field.data) % 4 != 0 ||
          site_bytes % std::max(4, io::bytes_of(type)) != 0 ||
          site_bytes > io::field_file_max_site_bytes) {
        refuse("a site must be aligned words of 4 bytes, whole numbers, and within the limit");
      }
    }
  });
  on_space_of(fields[0].memory, [&]<class Exec>(Exec const& exec) {
    using Words = Kokkos::View<std::uint32_t**, SiteMajor, typename Exec::memory_space>;
    std::vector<Words> words;
    for (latkit_field const& field : fields) {
      words.emplace_back(static_cast<std::uint32_t*>(field.data), field.sites, site_bytes / 4);
    }
    work(exec, files::VectorList<Words>(words, sites, type));
  });
}

void require_one(latkit_record_fields const* fields) {
  if (required(fields, "fields").count != 1) refuse("a record is one field");
}

io::RecordOptions record_options_of(latkit_record_options const* given) {
  if (given == nullptr) return {};
  io::RecordOptions options{.bits = given->bits,
                            .items = given->items,
                            .datatype = text_or_empty(given->datatype),
                            .text = text_or_empty(given->text),
                            .box_origin = list_of(given->box_origin, given->box_axes),
                            .box_extents = list_of(given->box_extents, given->box_axes),
                            .axes = given->axes};
  if (given->name != nullptr) options.name = given->name;
  if (given->is_solution != 0) {
    options.spin = unless_negative(given->spin);
    options.colour = given->colour;
  }
  return options;
}

/// A handle outlives the call that made it, so it asks for the callback of each later one.
void report_to_current_callback(Progress const& progress) {
  if (ProgressCallback const callback = progress_callback()) callback(progress);
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_field_file_open(MPI_Comm comm, char const* path,
                                     latkit_field_file_options const* options, int flags,
                                     latkit_field_file** file) {
  return make_handle(file, [&] {
    latkit_field_file_options const given =
        options != nullptr ? *options : latkit_field_file_options{};
    bool const verifies = !Flags(flags, LATKIT_NO_VERIFY).has(LATKIT_NO_VERIFY);
    latkit::io::FieldFileReader<> reader(
        comm, required_text(path, "path"),
        {.type = number_type_of(given.type),
         .little_endian = given.little_endian != 0,
         .parity = given.parity == LATKIT_EVEN_SITES ? latkit::Parity::even : latkit::Parity::odd,
         .ls = given.ls != 0 ? given.ls : 1,
         .fifth_axis_first = given.fifth_axis_first != 0,
         .verify = verifies ? latkit::io::Verify::automatic : latkit::io::Verify::none,
         .progress = report_to_current_callback});
    keep_notices(reader.info().notices);
    return reader;
  });
}

latkit_status latkit_field_file_describe(latkit_field_file const* file,
                                         latkit_field_file_info* info) {
  return host_call([&] {
    latkit::io::FieldFileInfo const& found = reader_of(file).info();
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
    required(info, "info") = {.format = to_string(found.format).data(),
                              .records = static_cast<int>(found.records.size()),
                              .vectors = found.vectors.count,
                              .vector = describe_record(found.vectors.each),
                              .eigenvalues = found.eigenvalues.data(),
                              .eigenvalue_count = static_cast<int>(found.eigenvalues.size()),
                              .text = found.text.c_str()};
  });
}

latkit_status latkit_field_file_record(latkit_field_file const* file, int number,
                                       latkit_record* record) {
  return host_call([&] {
    auto const& records = reader_of(file).info().records;
    if (number < 0 || number >= std::ssize(records)) refuse("there is no record ", number);
    required(record, "record") = describe_record(records[number]);
  });
}

latkit_status latkit_field_file_read(latkit_field_file const* file, int number,
                                     latkit_record_fields const* field) {
  return call([&] {
    require_one(field);
    with_words_of(field, [&](auto const& exec, auto const& list) {
      auto const target = files::any_field<latkit::detail::Direction::load>(exec, list.vectors[0],
                                                                            *list.sites, list.type);
      keep_notices(files::read_record(reader_of(file).opened(), number, target, {}).notices);
    });
  });
}

latkit_status latkit_field_file_read_vectors(latkit_field_file const* file, int first,
                                             latkit_record_fields const* fields) {
  return call([&] {
    with_words_of(fields, [&](auto const& exec, auto const& list) {
      keep_notices(files::read_vectors(reader_of(file).opened(), exec, first, list).notices);
    });
  });
}

latkit_status latkit_field_file_read_array(latkit_field_file const* file, int number, void* values,
                                           size_t bytes) {
  return host_call([&] {
    std::vector<std::byte> const found = reader_of(file).read_array(number);
    if (found.size() != bytes) refuse("the array has ", found.size(), " bytes, not ", bytes);
    if (bytes > 0) std::ranges::copy(found, &required(static_cast<std::byte*>(values), "values"));
  });
}

void latkit_field_file_free(latkit_field_file* file) { free_handle(file); }

latkit_status latkit_field_file_create(MPI_Comm comm, char const* path, char const* format,
                                       latkit_field_file_writer_options const* options, int flags,
                                       latkit_field_file_writer** writer) {
  return make_handle(writer, [&] {
    auto const& names = latkit::io::field_file_format_names;
    auto const* const name = std::ranges::find(names, required_text(format, "format"));
    if (name == names.end()) {
      refuse("the format must be one of ", latkit::detail::comma_separated(names));
    }
    Flags const given(flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE);
    latkit::io::FieldFileWriterOptions chosen{
        .format = static_cast<latkit::io::FieldFileFormat>(name - names.begin()),
        .sync = !given.has(LATKIT_NO_SYNC),
        .overwrite = !given.has(LATKIT_NO_OVERWRITE),
        .progress = report_to_current_callback};
    if (options != nullptr) {
      if (options->eigenvalue_count < 0) refuse("eigenvalue_count is negative");
      if (double const* const values = options->eigenvalues) {
        chosen.eigenvalues.emplace(values, values + options->eigenvalue_count);
      }
      chosen.layout = list_of(options->layout, options->layout_axes);
      chosen.file_per_vector = options->file_per_vector != 0;
      chosen.text = text_or_empty(options->text);
    }
    return latkit::io::FieldFileWriter<>(comm, required_text(path, "path"), chosen);
  });
}

latkit_status latkit_field_file_write(latkit_field_file_writer* writer,
                                      latkit_record_fields const* fields,
                                      latkit_record_options const* options) {
  return call([&] {
    with_words_of(fields, [&](auto const& exec, auto const& list) {
      files::write_vectors(writer_of(writer).opened(), exec, list, record_options_of(options));
    });
  });
}

latkit_status latkit_field_file_commit(latkit_field_file_writer* writer) {
  return call([&] { keep_notices(writer_of(writer).commit().notices); });
}

void latkit_field_file_writer_free(latkit_field_file_writer* writer) { free_handle(writer); }
