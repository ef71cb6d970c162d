// Tables, point lists and their archives, in the C interface.
#include <latkit/io/storage/qar.hpp>
#include <latkit/io/tables/archive_writer.hpp>
#include <latkit/io/tables/detail/point_rows.hpp>
#include <latkit/io/tables/files.hpp>

#include "memory.hpp"

namespace latkit::c {

static_assert(LATKIT_TABLE_FLOAT64 == static_cast<int>(io::TableType::float64) &&
              LATKIT_TABLE_FLOAT32 == static_cast<int>(io::TableType::float32) &&
              LATKIT_TABLE_INT32 == static_cast<int>(io::TableType::int32) &&
              LATKIT_TABLE_INT64 == static_cast<int>(io::TableType::int64));
static_assert(sizeof(Coord<4>) == 4 * sizeof(int));

/// A table, and the arrays that describe it to C. Moving it keeps their pointers valid.
struct LoadedTable {
  io::Table table;
  std::vector<std::vector<char const*>> labels = {};
  std::vector<latkit_table_axis> axes = {};
};

struct OpenArchive {
  Communicator comm;
  io::TableArchiveWriter<> writer;
};

}  // namespace latkit::c

struct latkit_table : latkit::c::Handle<latkit::c::LoadedTable> {
  using Handle::Handle;
};

struct latkit_points : latkit::c::Handle<latkit::io::PointList> {
  using Handle::Handle;
};

struct latkit_archive_cache : latkit::c::Handle<latkit::io::QarStorage> {
  using Handle::Handle;
};

struct latkit_archive : latkit::c::Handle<latkit::c::OpenArchive> {
  using Handle::Handle;
};

namespace latkit::c {
namespace {

io::TableLoadOptions table_load_options(int flags) {
  bool const skips = Flags(flags, LATKIT_NO_VERIFY).has(LATKIT_NO_VERIFY);
  return {.verify = skips ? io::Verify::none : io::Verify::automatic};
}

io::TableSaveOptions table_save_options(int flags) {
  Flags const chosen(flags, LATKIT_NO_SYNC | LATKIT_NO_OVERWRITE);
  return {.sync = !chosen.has(LATKIT_NO_SYNC), .overwrite = !chosen.has(LATKIT_NO_OVERWRITE)};
}

/// The caller's array, which may be NULL if it is empty.
template <class T>
std::span<T> array_at(T* first, std::int64_t count, char const* name) {
  if (count < 0) refuse(name, " has ", count, " entries");
  if (count == 0) return {};
  return {&required(first, name), static_cast<std::size_t>(count)};
}

LoadedTable with_description(io::Table table) {
  LoadedTable loaded{std::move(table)};
  for (io::TableAxis const& axis : loaded.table.axes()) {
    auto& labels = loaded.labels.emplace_back();
    for (std::string const& label : axis.labels) labels.push_back(label.c_str());
    loaded.axes.push_back({axis.name.c_str(), axis.size, labels.data(), std::ssize(labels)});
  }
  return loaded;
}

/// Collective. Only rank 0 gets a copy.
io::Table table_on_root(Communicator const& comm, latkit_table_contents const* given) {
  io::Table table;
  comm.on_root([&] {
    latkit_table_contents const& contents = required(given, "the table");
    int const type = static_cast<int>(contents.type);
    if (type < 0 || type > LATKIT_TABLE_INT64) refuse("there is no table type ", type);
    io::TableLayout layout{static_cast<io::TableType>(type)};
    for (auto const& axis : array_at(contents.axes, contents.axis_count, "the list of axes")) {
      layout.axes.push_back({required_text(axis.name, "an axis's name"), axis.size});
      for (char const* const label : array_at(axis.labels, axis.label_count, "a list of labels")) {
        layout.axes.back().labels.push_back(required_text(label, "a label"));
      }
    }
    table = io::Table(std::move(layout));
    if (table.bytes().size() != contents.bytes) {
      refuse("the table's axes need ", table.bytes().size(), " bytes, not ", contents.bytes);
    }
    auto const* const data = static_cast<std::byte const*>(contents.data);
    std::ranges::copy(array_at(data, std::ssize(table.bytes()), "the table's data"),
                      table.bytes().begin());
  });
  return table;
}

io::PointList copy_of_list(latkit_point_list const* given) {
  latkit_point_list const& list = required(given, "the point list");
  auto const numbers = array_at(list.points, 4 * list.count, "the array of points");
  io::PointList copy;
  for (std::size_t at = 0; at < numbers.size(); at += 4) {
    copy.points.push_back(coord_of<4>(&numbers[at]));
  }
  if (list.extents != nullptr) copy.dims = coord_of<4>(list.extents);
  return copy;
}

/// Collective. Only rank 0 gets a copy.
io::PointList list_on_root(Communicator const& comm, latkit_point_list const* given) {
  io::PointList list;
  comm.on_root([&] { list = copy_of_list(given); });
  return list;
}

/// Collective. Calls `work` with an execution space, the field as bytes, the points and the rows.
template <class Byte, class Work>
void with_point_rows(latkit_lattice const* lattice_handle, latkit_field const* field,
                     latkit_point_list const* list, Byte* rows, Work const& work) {
  auto const& lattice = lattice_of<4>(lattice_handle);
  checked_fields(lattice.comm(), field, 1,
                 {.name = "the field",
                  .sites = lattice.local_box().volume(),
                  .complex = false,
                  .allows_grid = false});
  std::int64_t const site_bytes = field->components * element_bytes(field->type);
  if (site_bytes >= std::numeric_limits<int>::max()) refuse("a site has 2 GiB or more");
  latkit_field as_bytes = *field;
  as_bytes.components = static_cast<int>(site_bytes);
  std::vector<Coord<4>> points;
  std::span<Byte> all;
  lattice.comm().collectively([&] {
    points = copy_of_list(list).points;
    all = array_at(rows, std::ssize(points) * site_bytes, "the array of rows");
  });
  on_space_of(field->memory, [&]<class Exec>(Exec const& exec) {
    work(exec, wrap_field<unsigned char, Exec>(lattice, Parity::all, as_bytes), points, all);
  });
}

OpenArchive& archive_of(latkit_archive const* handle) {
  return required(handle, "the archive's handle").contents();
}

}  // namespace
}  // namespace latkit::c

using namespace latkit::c;

latkit_status latkit_table_load(MPI_Comm comm, char const* path, int flags, latkit_table** table) {
  return make_handle(table, [&] {
    return with_description(
        latkit::io::load_table(comm, required_text(path, "path"), table_load_options(flags)));
  });
}

latkit_status latkit_archive_cache_create(latkit_archive_cache** cache) {
  return make_handle(cache, [] { return latkit::io::QarStorage(); });
}

latkit_status latkit_table_load_cached(MPI_Comm comm, char const* path,
                                       latkit_archive_cache const* cache, int flags,
                                       latkit_table** table) {
  return make_handle(table, [&] {
    return with_description(latkit::io::load_table(comm, required_text(path, "path"),
                                                   table_load_options(flags),
                                                   required(cache, "the cache").contents()));
  });
}

void latkit_archive_cache_free(latkit_archive_cache* cache) { free_handle(cache); }

latkit_status latkit_table_describe(latkit_table const* table, latkit_table_contents* contents) {
  return host_call([&] {
    LoadedTable const& loaded = required(table, "the table's handle").contents();
    required(contents, "contents") = {.type = static_cast<latkit_table_type>(loaded.table.type()),
                                      .axes = loaded.axes.data(),
                                      .axis_count = static_cast<int>(loaded.axes.size()),
                                      .data = loaded.table.bytes().data(),
                                      .bytes = loaded.table.bytes().size()};
  });
}

latkit_status latkit_table_save(MPI_Comm comm, char const* path,
                                latkit_table_contents const* contents, int flags) {
  return host_call([&] {
    auto const table = table_on_root(latkit::Communicator(comm), contents);
    auto const options = table_save_options(flags);
    keep_notices(latkit::io::save_table(comm, required_text(path, "path"), table, options).notices);
  });
}

void latkit_table_free(latkit_table* table) { free_handle(table); }

latkit_status latkit_points_load(MPI_Comm comm, char const* path, int flags,
                                 latkit_points** points) {
  return make_handle(points, [&] {
    auto list =
        latkit::io::load_points(comm, required_text(path, "path"), table_load_options(flags));
    keep_notices(list.notices);
    return list;
  });
}

latkit_status latkit_points_describe(latkit_points const* points, latkit_point_list* list) {
  return host_call([&] {
    latkit::io::PointList const& loaded = required(points, "the points' handle").contents();
    required(list, "list") = {.points = reinterpret_cast<int const*>(loaded.points.data()),
                              .count = std::ssize(loaded.points),
                              .extents = loaded.dims ? loaded.dims->values : nullptr};
  });
}

latkit_status latkit_points_save(MPI_Comm comm, char const* path, latkit_point_list const* list,
                                 int flags) {
  return host_call([&] {
    auto const copy = list_on_root(latkit::Communicator(comm), list);
    auto const options = table_save_options(flags);
    keep_notices(latkit::io::save_points(comm, required_text(path, "path"), copy, options).notices);
  });
}

void latkit_points_free(latkit_points* points) { free_handle(points); }

latkit_status latkit_points_gather(latkit_lattice const* lattice, latkit_field const* field,
                                   latkit_point_list const* list, void* rows) {
  return call([&] {
    with_point_rows(lattice, field, list, static_cast<std::byte*>(rows),
                    [](auto const&... given) { latkit::detail::tables::gather_rows(given...); });
  });
}

latkit_status latkit_points_scatter(latkit_lattice const* lattice, latkit_field const* field,
                                    latkit_point_list const* list, void const* rows) {
  return call([&] {
    with_point_rows(lattice, field, list, static_cast<std::byte const*>(rows),
                    [](auto const&... given) { latkit::detail::tables::scatter_rows(given...); });
  });
}

latkit_status latkit_archive_create(MPI_Comm comm, char const* path, int flags,
                                    latkit_archive** archive) {
  return make_handle(archive, [&] {
    return OpenArchive{latkit::Communicator(comm),
                       {comm, required_text(path, "path"), table_save_options(flags)}};
  });
}

latkit_status latkit_archive_add_table(latkit_archive* archive, char const* name,
                                       latkit_table_contents const* contents) {
  return host_call([&] {
    OpenArchive& open = archive_of(archive);
    open.writer.add(required_text(name, "name"), table_on_root(open.comm, contents));
  });
}

latkit_status latkit_archive_add_points(latkit_archive* archive, char const* name,
                                        latkit_point_list const* list) {
  return host_call([&] {
    OpenArchive& open = archive_of(archive);
    open.writer.add_points(required_text(name, "name"), list_on_root(open.comm, list));
  });
}

latkit_status latkit_archive_add_text(latkit_archive* archive, char const* name, char const* text,
                                      size_t length) {
  return host_call([&] {
    auto const letters = array_at(text, static_cast<std::int64_t>(length), "text");
    archive_of(archive).writer.add_text(required_text(name, "name"),
                                        {letters.data(), letters.size()});
  });
}

latkit_status latkit_archive_close(latkit_archive* archive) {
  return host_call([&] { keep_notices(archive_of(archive).writer.close().notices); });
}

void latkit_archive_free(latkit_archive* archive) { free_handle(archive); }
