// The module's functions on tables, point lists and their archives.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "ranks.hpp"

namespace latkit::python {
namespace {

using ArchiveHandle = Owned<latkit_archive, latkit_archive_free>;
using CacheHandle = Owned<latkit_archive_cache, latkit_archive_cache_free>;
using PointsHandle = Owned<latkit_points, latkit_points_free>;
/// The name, the size and the labels.
using AxisTuple = std::tuple<nb::bytes, std::int64_t, std::vector<nb::bytes>>;
using PointArray = nb::ndarray<int const, nb::shape<-1, 4>, nb::c_contig, nb::device::cpu>;
/// The points, and the lattice's four extents or none.
using PointTuple = std::tuple<PointArray, std::vector<int>>;
/// The type, the axes and the numbers.
using TableTuple = std::tuple<int, std::vector<AxisTuple>, Array>;

/// Calls the C interface with a description of `table`.
void with_table(TableTuple const& table,
                std::function<latkit_status(latkit_table_contents const*)> const& call) {
  auto const& [type, axis_tuples, numbers] = table;
  std::vector<std::vector<char const*>> labels;
  std::vector<latkit_table_axis> axes;
  for (auto const& [name, size, given_labels] : axis_tuples) {
    auto& own = labels.emplace_back();
    for (nb::bytes const& label : given_labels) own.push_back(label.c_str());
    axes.push_back({name.c_str(), size, own.data(), std::ssize(own)});
  }
  latkit_table_contents const contents{static_cast<latkit_table_type>(type), axes.data(),
                                       static_cast<int>(axes.size()), numbers.data(),
                                       numbers.held.nbytes()};
  checked([&] { return call(&contents); });
}

/// Calls the C interface with a description of `points`.
void with_points(PointTuple const& points,
                 std::function<latkit_status(latkit_point_list const*)> const& call) {
  auto const& [array, extents] = points;
  latkit_point_list const list{array.data(), static_cast<std::int64_t>(array.shape(0)),
                               extents.size() == 4 ? extents.data() : nullptr};
  checked([&] { return call(&list); });
}

nb::tuple load_table(Ranks const& ranks, nb::bytes const& path, CacheHandle const* cache,
                     int flags) {
  Owned<latkit_table, latkit_table_free> const table([&](latkit_table** made) {
    if (cache == nullptr) return latkit_table_load(ranks.comm, path.c_str(), flags, made);
    return latkit_table_load_cached(ranks.comm, path.c_str(), cache->get(), flags, made);
  });
  latkit_table_contents contents{};
  checked([&] { return latkit_table_describe(table.get(), &contents); });
  nb::list axes;
  for (int i = 0; i < contents.axis_count; ++i) {
    latkit_table_axis const& axis = contents.axes[i];
    nb::list labels;
    for (std::int64_t k = 0; k < axis.label_count; ++k) labels.append(nb::bytes(axis.labels[k]));
    axes.append(nb::make_tuple(nb::bytes(axis.name), axis.size, labels));
  }
  return nb::make_tuple(static_cast<int>(contents.type), axes,
                        nb::bytearray(contents.data, contents.bytes));
}

nb::tuple describe_points(PointsHandle const& points) {
  latkit_point_list list{};
  checked([&] { return latkit_points_describe(points.get(), &list); });
  std::vector<int> extents;
  if (list.extents != nullptr) extents.assign(list.extents, list.extents + 4);
  return nb::make_tuple(nb::bytearray(list.points, list.count * 4 * sizeof(int)), extents);
}

/// `transfer` is latkit_points_gather or latkit_points_scatter. Python has checked the sizes.
template <class Transfer>
void define_point_transfer(nb::module_& module, char const* function, Transfer transfer) {
  module.def(function, [transfer](LatticeHandle const& lattice, FieldInArrays const& field,
                                  PointTuple const& points, Array const& rows) {
    latkit_field const sites = field.described();
    with_points(points,
                [&](auto list) { return transfer(lattice.get(), &sites, list, rows.data()); });
  });
}

void define_archives(nb::module_& module) {
  nb::class_<ArchiveHandle> const archive_class(module, "Archive");
  module.def("archive_create", [](Ranks const& ranks, nb::bytes const& path, int flags) {
    return ArchiveHandle([&](latkit_archive** made) {
      return latkit_archive_create(ranks.comm, path.c_str(), flags, made);
    });
  });
  module.def("archive_add_table",
             [](ArchiveHandle const& archive, nb::bytes const& name, TableTuple const& table) {
               with_table(table, [&](auto contents) {
                 return latkit_archive_add_table(archive.get(), name.c_str(), contents);
               });
             });
  module.def("archive_add_points",
             [](ArchiveHandle const& archive, nb::bytes const& name, PointTuple const& points) {
               with_points(points, [&](auto list) {
                 return latkit_archive_add_points(archive.get(), name.c_str(), list);
               });
             });
  module.def("archive_add_text", [](ArchiveHandle const& archive, nb::bytes const& name,
                                    nb::bytes const& text) {
    checked([&] {
      return latkit_archive_add_text(archive.get(), name.c_str(), text.c_str(), text.size());
    });
  });
  module.def("archive_close", [](ArchiveHandle const& archive) {
    checked([&] { return latkit_archive_close(archive.get()); });
  });
}

}  // namespace

void define_tables(nb::module_& module) {
  nb::class_<CacheHandle> const cache_class(module, "ArchiveCache");
  module.def("archive_cache_create", [] {
    return CacheHandle(
        [](latkit_archive_cache** made) { return latkit_archive_cache_create(made); });
  });
  module.def("table_load", load_table, nb::arg("ranks"), nb::arg("path"), nb::arg("cache").none(),
             nb::arg("flags"));
  module.def("table_save",
             [](Ranks const& ranks, nb::bytes const& path, TableTuple const& table, int flags) {
               with_table(table, [&](auto contents) {
                 return latkit_table_save(ranks.comm, path.c_str(), contents, flags);
               });
             });
  nb::class_<PointsHandle> const points_class(module, "Points");
  module.def("points_load", [](Ranks const& ranks, nb::bytes const& path, int flags) {
    return PointsHandle([&](latkit_points** made) {
      return latkit_points_load(ranks.comm, path.c_str(), flags, made);
    });
  });
  module.def("points_describe", describe_points);
  module.def("points_save",
             [](Ranks const& ranks, nb::bytes const& path, PointTuple const& points, int flags) {
               with_points(points, [&](auto list) {
                 return latkit_points_save(ranks.comm, path.c_str(), list, flags);
               });
             });
  define_point_transfer(module, "points_gather", latkit_points_gather);
  define_point_transfer(module, "points_scatter", latkit_points_scatter);
  define_archives(module);
}

}  // namespace latkit::python
