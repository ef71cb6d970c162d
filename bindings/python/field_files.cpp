// The module's functions on field files. An empty list or None stands for NULL.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "ranks.hpp"

namespace latkit::python {
namespace {

using FieldFileHandle = Owned<latkit_field_file, latkit_field_file_free>;
using FieldFileWriterHandle = Owned<latkit_field_file_writer, latkit_field_file_writer_free>;

/// Python's description of equal fields.
struct RecordFields {
  std::vector<FieldInArrays> fields;
  LatticeHandle const* lattice;
  int parity;
  SelectionHandle const* selection;
  int type;

  void pass_to(std::function<latkit_status(latkit_record_fields const*)> const& call) const {
    std::vector<latkit_field> described(fields.size());
    std::ranges::transform(fields, described.begin(), &FieldInArrays::described);
    latkit_record_fields const given{described.data(),
                                     static_cast<int>(described.size()),
                                     lattice->get(),
                                     static_cast<latkit_sites>(parity),
                                     selection != nullptr ? selection->get() : nullptr,
                                     static_cast<latkit_number_type>(type)};
    checked([&] { return call(&given); });
  }
};

nb::tuple record_tuple(latkit_record const& record) {
  auto const list = [&](int const* entries) {
    return entries != nullptr ? std::vector(entries, entries + record.axes) : std::vector<int>();
  };
  return nb::make_tuple(
      static_cast<int>(record.kind), nb::bytes(record.name), list(record.extents),
      static_cast<int>(record.parity), record.parity_is_assumed != 0, list(record.checkerboard),
      list(record.box_origin), list(record.box_extents), static_cast<int>(record.type),
      record.sites, record.site_bytes, record.items, nb::bytes(record.datatype),
      nb::bytes(record.text),
      record.eigenvalue != nullptr ? std::optional(*record.eigenvalue) : std::nullopt, record.spin,
      record.colour);
}

nb::tuple describe_field_file(FieldFileHandle const& file) {
  latkit_field_file_info info{};
  checked([&] { return latkit_field_file_describe(file.get(), &info); });
  nb::list records;
  for (int number = 0; number < info.records; ++number) {
    latkit_record record{};
    checked([&] { return latkit_field_file_record(file.get(), number, &record); });
    records.append(record_tuple(record));
  }
  return nb::make_tuple(info.format, records, info.vectors, record_tuple(info.vector),
                        std::vector(info.eigenvalues, info.eigenvalues + info.eigenvalue_count),
                        nb::bytes(info.text));
}

void define_field_file_reading(nb::module_& module) {
  nb::class_<FieldFileHandle> const file_class(module, "FieldFile");
  module.def("field_file_open",
             [](Ranks const& ranks, nb::bytes const& path, int type, bool little_endian, int parity,
                int ls, bool fifth_axis_first, int flags) {
               latkit_field_file_options const options{
                   static_cast<latkit_number_type>(type), little_endian ? 1 : 0,
                   static_cast<latkit_sites>(parity), ls, fifth_axis_first ? 1 : 0};
               return FieldFileHandle([&](latkit_field_file** made) {
                 return latkit_field_file_open(ranks.comm, path.c_str(), &options, flags, made);
               });
             });
  module.def("field_file_describe", describe_field_file);
  module.def("field_file_read", [](FieldFileHandle const& file, int number,
                                   RecordFields const& fields, bool as_vectors) {
    auto const read = as_vectors ? latkit_field_file_read_vectors : latkit_field_file_read;
    fields.pass_to(
        [&](latkit_record_fields const* given) { return read(file.get(), number, given); });
  });
  module.def(
      "field_file_read_array", [](FieldFileHandle const& file, int number, Array const& out) {
        checked([&] {
          return latkit_field_file_read_array(file.get(), number, out.data(), out.held.nbytes());
        });
      });
}

void define_field_file_writing(nb::module_& module) {
  using Entries = std::vector<int>;
  nb::class_<FieldFileWriterHandle> const writer_class(module, "FieldFileWriter");
  module.def("field_file_create", [](Ranks const& ranks, nb::bytes const& path, char const* format,
                                     bool has_eigenvalues, std::vector<double> eigenvalues,
                                     Entries const& layout, bool file_per_vector,
                                     nb::bytes const& text, int flags) {
    eigenvalues.reserve(1);  // so that an empty list is not NULL
    latkit_field_file_writer_options const options{has_eigenvalues ? eigenvalues.data() : nullptr,
                                                   static_cast<int>(eigenvalues.size()),
                                                   layout.data(),
                                                   static_cast<int>(layout.size()),
                                                   file_per_vector ? 1 : 0,
                                                   text.c_str()};
    return FieldFileWriterHandle([&](latkit_field_file_writer** made) {
      return latkit_field_file_create(ranks.comm, path.c_str(), format, &options, flags, made);
    });
  });
  module.def(
      "field_file_write", [](FieldFileWriterHandle const& writer, RecordFields const& fields,
                             std::tuple<int, int, int> const& sizes, nb::bytes const& datatype,
                             std::vector<nb::bytes> const& name, nb::bytes const& text,
                             Entries const& source, Entries const& box) {
        auto const [bits, items, axes] = sizes;
        latkit_record_options options{bits, items, datatype.c_str(),
                                      name.empty() ? nullptr : name[0].c_str(), text.c_str()};
        options.axes = axes;
        if (source.size() == 2) {
          options.is_solution = 1;
          options.spin = source[0];
          options.colour = source[1];
        }
        options.box_axes = static_cast<int>(box.size() / 2);
        options.box_origin = box.data();
        options.box_extents = box.data() + options.box_axes;
        fields.pass_to([&](latkit_record_fields const* given) {
          return latkit_field_file_write(writer.get(), given, &options);
        });
      });
  module.def("field_file_commit", [](FieldFileWriterHandle const& writer) {
    checked([&] { return latkit_field_file_commit(writer.get()); });
  });
}

}  // namespace

void define_field_files(nb::module_& module) {
  nb::class_<RecordFields>(module, "RecordFields")
      .def(nb::init<std::vector<FieldInArrays>, LatticeHandle const*, int, SelectionHandle const*,
                    int>(),
           nb::arg("fields"), nb::arg("lattice"), nb::arg("parity"), nb::arg("selection").none(),
           nb::arg("type"), nb::keep_alive<1, 3>(), nb::keep_alive<1, 5>());
  define_field_file_reading(module);
  define_field_file_writing(module);
}

}  // namespace latkit::python
