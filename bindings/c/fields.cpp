// Field sets and selections of sites, in the C interface.
#include <latkit/io/fields/reader.hpp>
#include <latkit/io/fields/writer.hpp>

#include "memory.hpp"
#include "selection_handle.hpp"

namespace latkit::c {

/// At most one of the reader and the writer is there, and neither once the set is closed.
struct OpenSet {
  std::string path;
  std::unique_ptr<io::FieldReader<>> reader = {};
  std::unique_ptr<io::FieldWriter<>> writer = {};
  /// A reader gives its list only as a copy.
  std::vector<std::string> names_to_read = {};

  [[noreturn]] void refuse_use(char const* needed) const {
    detail::fail(ErrorKind::usage, path, reader || writer ? needed : "is closed");
  }
  io::FieldReader<>& reading() const {
    if (!reader) refuse_use("is not open for reading");
    return *reader;
  }
  io::FieldWriter<>& writing() const {
    if (!writer) refuse_use("is not open for writing");
    return *writer;
  }
  std::vector<std::string> const& names() const {
    return reader ? names_to_read : writing().list();
  }
};

}  // namespace latkit::c

struct latkit_fields : latkit::c::Handle<latkit::c::OpenSet> {
  using Handle::Handle;
};

namespace latkit::c {
namespace {

std::string name_of(char const* name, std::size_t length) {
  return length == 0 ? required_text(name, "name") : std::string(&required(name, "name"), length);
}

OpenSet& set_of(latkit_fields const* handle) {
  return required(handle, "the field set's handle").contents();
}

/// `field` as rows of `Word`, dense or on a selection. A set stores bytes, so few types serve all.
template <class Word, ExecutionSpace Exec, class Work>
void with_words(Exec const& exec, Lattice<4> const& lattice, latkit_selection const* selection,
                latkit_field field, Work const& work) {
  field.components *= static_cast<int>(element_bytes(field.type) / sizeof(Word));
  if (selection == nullptr) return work(exec, wrap_field<Word, Exec>(lattice, Parity::all, field));
  using Sparse = SelectedField<Word, 4, Exec, SiteMajor>;
  typename Sparse::View const rows(static_cast<Word*>(field.data), field.sites, field.components);
  work(exec, Sparse(selection->contents(), rows));
}

/// Collective. Calls `work` with an execution space and the field.
template <class Work>
void with_rows(latkit_lattice const* lattice_handle, latkit_selection const* selection,
               latkit_field const* field, Work const& work) {
  auto const& lattice = lattice_of<4>(lattice_handle);
  if (selection != nullptr && selection->contents().lattice() != lattice) {
    refuse("the selection is on another lattice than the field");
  }
  std::int64_t const sites =
      selection != nullptr ? selection->contents().local_size() : lattice.local_box().volume();
  checked_fields(lattice.comm(), field, 1,
                 {.name = "the field", .sites = sites, .complex = false, .allows_grid = false});
  if (field->components * element_bytes(field->type) > std::numeric_limits<int>::max()) {
    refuse("a site has more than ", io::fields_max_site_bytes, " bytes");
  }
  on_space_of(field->memory, [&](auto const& exec) {
    if (field->type == LATKIT_FLOAT64 || field->type == LATKIT_COMPLEX128) {
      with_words<double>(exec, lattice, selection, *field, work);
    } else {
      with_words<unsigned char>(exec, lattice, selection, *field, work);
    }
  });
}

io::FieldForm form_of(int flags) { return {Flags(flags, LATKIT_AS_FLOAT).has(LATKIT_AS_FLOAT)}; }

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_fields_open(MPI_Comm comm, char const* path, latkit_mode mode,
                                 int const* layout, int flags, latkit_fields** fields) {
  return make_handle(fields, [&] {
    OpenSet set{required_text(path, "path")};
    Flags const chosen(flags, LATKIT_NO_SYNC);
    if (mode == LATKIT_READ) {
      set.reader = std::make_unique<latkit::io::FieldReader<>>(comm, set.path);
      set.names_to_read = set.reader->list();
      keep_notices(set.reader->notices());
      return set;
    }
    if (mode != LATKIT_CREATE && mode != LATKIT_REPLACE && mode != LATKIT_APPEND) {
      refuse("there is no mode ", static_cast<int>(mode));
    }
    latkit::io::FieldWriterOptions options{.append = mode == LATKIT_APPEND,
                                           .overwrite = mode == LATKIT_REPLACE,
                                           .sync = !chosen.has(LATKIT_NO_SYNC)};
    if (layout != nullptr) options.layout = coord_of<4>(layout);
    set.writer = std::make_unique<latkit::io::FieldWriter<>>(comm, set.path, options);
    keep_notices(set.writer->notices());
    return set;
  });
}

latkit_status latkit_fields_describe(latkit_fields const* fields, latkit_fields_info* info) {
  return host_call([&] {
    OpenSet const& set = set_of(fields);
    required(info, "info").count = std::ssize(set.names());
    copy_coord(set.reader ? set.reader->layout() : set.writing().layout(), info->layout);
  });
}

latkit_status latkit_fields_name(latkit_fields const* fields, int64_t number, char const** name,
                                 size_t* length) {
  return host_call([&] {
    auto const& names = set_of(fields).names();
    if (number < 0 || number >= std::ssize(names)) {
      refuse("there is no field ", number, " among ", names.size());
    }
    required(name, "name") = names[number].c_str();
    if (length != nullptr) *length = names[number].size();
  });
}

latkit_status latkit_fields_contains(latkit_fields const* fields, char const* name, size_t length,
                                     int* found) {
  return host_call([&] {
    OpenSet const& set = set_of(fields);
    std::string const wanted = name_of(name, length);
    bool const is_there =
        set.reader ? set.reader->contains(wanted) : set.writing().contains(wanted);
    required(found, "found") = is_there ? 1 : 0;
  });
}

latkit_status latkit_fields_inspect(latkit_fields* fields, char const* name, size_t length,
                                    latkit_stored_field* stored) {
  return call([&] {
    auto const info = set_of(fields).reading().info(name_of(name, length));
    required(stored, "stored") = {
        .is_sparse = info.sparse ? 1 : 0, .sites = info.sites, .site_bytes = info.site_bytes};
    copy_coord(info.dims, stored->extents);
  });
}

latkit_status latkit_fields_selection(latkit_fields* fields, char const* name, size_t length,
                                      latkit_lattice const* lattice, int flags,
                                      latkit_selection** selection) {
  return make_handle(selection, [&] {
    using latkit::io::Verify;
    bool const trusts = Flags(flags, LATKIT_NO_VERIFY).has(LATKIT_NO_VERIFY);
    return set_of(fields).reading().read_selection(name_of(name, length), lattice_of<4>(lattice),
                                                   trusts ? Verify::none : Verify::crc);
  });
}

latkit_status latkit_fields_read(latkit_fields* fields, char const* name, size_t length,
                                 latkit_lattice const* lattice, latkit_selection const* selection,
                                 latkit_field const* field, int flags) {
  return call([&] {
    auto& reader = set_of(fields).reading();
    with_rows(lattice, selection, field, [&](auto const& exec, auto const& rows) {
      keep_notices(reader.read(exec, name_of(name, length), rows, form_of(flags)).notices);
    });
  });
}

latkit_status latkit_fields_write(latkit_fields* fields, char const* name, size_t length,
                                  latkit_lattice const* lattice, latkit_selection const* selection,
                                  latkit_field const* field, int flags) {
  return call([&] {
    auto& writer = set_of(fields).writing();
    with_rows(lattice, selection, field, [&](auto const& exec, auto const& rows) {
      keep_notices(writer.write(exec, name_of(name, length), rows, form_of(flags)).notices);
    });
  });
}

latkit_status latkit_fields_flush(latkit_fields* fields) {
  return call([&] { set_of(fields).writing().flush(); });
}

latkit_status latkit_fields_close(latkit_fields* fields) {
  return host_call([&] {
    if (required(fields, "the field set's handle").is_empty()) return;
    OpenSet& set = fields->contents();
    set.reader.reset();
    if (auto const writer = std::move(set.writer)) writer->close();
  });
}

void latkit_fields_abandon(latkit_fields* fields) {
  std::scoped_lock const lock(call_lock());
  if (fields == nullptr || fields->is_empty()) return;
  OpenSet& set = fields->contents();
  set.reader.reset();
  // A writer that is dropped while an exception unwinds does just what this function promises.
  latkit::detail::error_of([&] {
    auto const writer = std::move(set.writer);
    refuse("abandoned");
  });
}

void latkit_fields_free(latkit_fields* fields) { free_handle(fields); }

latkit_status latkit_selection_create(latkit_lattice const* lattice, int64_t const* sites,
                                      int64_t count, latkit_selection** selection) {
  return make_handle(selection, [&] {
    auto const& whole = lattice_of<4>(lattice);
    auto const& box = whole.local_box();
    std::span<int64_t const> listed;
    whole.comm().collectively([&] {
      if (count < 0) refuse("a selection cannot have ", count, " sites");
      if (count == 0) return;
      listed = {&required(sites, "sites"), static_cast<std::size_t>(count)};
      bool const ascends = std::ranges::adjacent_find(listed, std::greater_equal()) == listed.end();
      if (!ascends || listed.front() < 0 || listed.back() >= box.volume()) {
        refuse("selected sites must ascend without repeats, from 0 to below ", box.volume());
      }
    });
    return latkit::Selection<4>::where(whole, [&](latkit::Coord<4> const& point) {
      return std::ranges::binary_search(listed, box.index(point));
    });
  });
}

latkit_status latkit_selection_sites(latkit_selection const* selection, int64_t const** sites,
                                     int64_t* count) {
  return host_call([&] {
    auto const& listed = required(selection, "the selection").contents().local_sites();
    required(sites, "sites") = listed.data();
    required(count, "count") = std::ssize(listed);
  });
}

void latkit_selection_free(latkit_selection* selection) { free_handle(selection); }
