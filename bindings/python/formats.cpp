// The module's functions on lattices, eigenvectors, field sets and gauge files: one for each of the
// C interface's. An empty list stands for NULL.
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "lists.hpp"
#include "ranks.hpp"

namespace latkit::python {
namespace {

using SetHandle = Owned<latkit_fields, latkit_fields_free>;

void define_lattices(nb::module_& module) {
  nb::class_<LatticeHandle> const lattice_class(module, "Lattice");
  module.def("lattice_create", [](Ranks const& ranks, Ints const& extents, Ints checkerboard,
                                  Ints rank_grid, Ints granularity, Ints const& position) {
    latkit_lattice_options options{.position = first_or_null(position)};
    auto const copy = [](Ints& from, auto& to) {
      from.resize(std::size(to));
      std::ranges::copy(from, to);
    };
    copy(checkerboard, options.checkerboard);
    copy(rank_grid, options.ranks);
    copy(granularity, options.granularity);
    return LatticeHandle([&](latkit_lattice** made) {
      return latkit_lattice_create(ranks.comm, static_cast<int>(extents.size()), extents.data(),
                                   &options, made);
    });
  });
  module.def("lattice_describe", [](LatticeHandle const& lattice) {
    latkit_lattice_info info{};
    checked([&] { return latkit_lattice_describe(lattice.get(), &info); });
    return nb::make_tuple(leading(info.checkerboard, info.axes), leading(info.ranks, info.axes),
                          leading(info.origin, info.axes), leading(info.local_extents, info.axes),
                          info.sites, info.odd_sites);
  });
}

void define_eigenvector_files(nb::module_& module) {
  module.def("cevec_describe", [](Ranks const& ranks, Text const& path) {
    latkit_cevec_info info{};
    checked([&] { return latkit_cevec_describe(ranks.comm, path.c_str(), &info); });
    return nb::make_tuple(leading(info.block, 5), info.basis_size, info.vectors, info.eigenvalues,
                          info.has_optimal_basis != 0);
  });
  module.def("cevec_load", [](Text const& path, LatticeHandle const& lattice, int nmax, int flags) {
    return EigenHandle([&](latkit_eigen** made) {
      return latkit_cevec_load(path.c_str(), lattice.get(), nmax, flags, made);
    });
  });
  module.def("cevec_save", [](Text const& path, EigenHandle const& eigen, Ints const& layout,
                              int nsingle, int flags) {
    checked([&] {
      return latkit_cevec_save(path.c_str(), eigen.get(), first_or_null(layout), nsingle, flags);
    });
  });
  module.def("cevec_load_fields", [](Text const& path, LatticeHandle const& fine,
                                     LatticeHandle const& blocks, FieldList const& basis,
                                     FieldList const& coarse, int eigenvalue_count, int flags) {
    auto const basis_fields = described(basis);
    auto const coarse_fields = described(coarse);
    Doubles values(eigenvalue_count);
    latkit_cevec_fields const set{fine.get(),      blocks.get(),         basis_fields.data(),
                                  count_of(basis), coarse_fields.data(), count_of(coarse),
                                  values.data(),   eigenvalue_count};
    checked([&] { return latkit_cevec_load_fields(path.c_str(), &set, flags); });
    return values;
  });
  module.def("cevec_save_fields", [](Text const& path, LatticeHandle const& fine,
                                     LatticeHandle const& blocks, FieldList const& basis,
                                     FieldList const& coarse, Doubles values, Ints const& layout,
                                     int nsingle, int flags) {
    auto const basis_fields = described(basis);
    auto const coarse_fields = described(coarse);
    latkit_cevec_fields const set{fine.get(),           blocks.get(),
                                  basis_fields.data(),  count_of(basis),
                                  coarse_fields.data(), count_of(coarse),
                                  values.data(),        static_cast<int>(values.size())};
    checked([&] {
      return latkit_cevec_save_fields(path.c_str(), &set, first_or_null(layout), nsingle, flags);
    });
  });
}

void define_eigenvectors(nb::module_& module) {
  nb::class_<EigenHandle> const eigen_class(module, "Eigen");
  module.def("eigen_describe", [](EigenHandle const& eigen) {
    latkit_eigen_info info{};
    checked([&] { return latkit_eigen_describe(eigen.get(), &info); });
    return nb::make_tuple(leading(info.block, 5), info.basis_size, info.vectors,
                          Doubles(info.eigenvalues, info.eigenvalues + info.eigenvalue_count));
  });
  module.def("eigen_deflate", [](EigenHandle const& eigen, FieldList const& x, FieldList const& b,
                                 int modes) {
    auto const results = described(x);
    auto const sources = described(b);
    checked([&] {
      return latkit_eigen_deflate(eigen.get(), results.data(), sources.data(), count_of(b), modes);
    });
  });
  module.def(
      "eigen_reconstruct", [](EigenHandle const& eigen, FieldList const& vectors, int first) {
        auto const results = described(vectors);
        checked([&] {
          return latkit_eigen_reconstruct(eigen.get(), results.data(), count_of(vectors), first);
        });
      });
}

void define_selections(nb::module_& module) {
  using Sites = nb::ndarray<std::int64_t const, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  nb::class_<SelectionHandle> const selection_class(module, "Selection");
  module.def("selection_create", [](LatticeHandle const& lattice, Sites const& sites) {
    return SelectionHandle([&](latkit_selection** made) {
      return latkit_selection_create(lattice.get(), sites.data(),
                                     static_cast<std::int64_t>(sites.size()), made);
    });
  });
  module.def("selection_sites", [](SelectionHandle const& selection) {
    std::int64_t const* sites = nullptr;
    std::int64_t count = 0;
    checked([&] { return latkit_selection_sites(selection.get(), &sites, &count); });
    return nb::bytes(sites, count * sizeof(*sites));
  });
}

/// `transfer` is latkit_fields_read or latkit_fields_write.
void define_transfer(nb::module_& module, char const* function,
                     decltype(&latkit_fields_read) transfer) {
  module.def(
      function,
      [transfer](SetHandle const& set, Text const& name, LatticeHandle const& lattice,
                 SelectionHandle const* selection, FieldInArrays const& field, int flags) {
        latkit_field const rows = field.described();
        checked([&] {
          return transfer(set.get(), name.c_str(), name.size(), lattice.get(),
                          selection != nullptr ? selection->get() : nullptr, &rows, flags);
        });
      },
      nb::arg("fields"), nb::arg("name"), nb::arg("lattice"), nb::arg("selection").none(),
      nb::arg("field"), nb::arg("flags"));
}

void define_field_sets(nb::module_& module) {
  nb::class_<SetHandle> const set_class(module, "Fields");
  module.def("fields_open",
             [](Ranks const& ranks, Text const& path, int mode, Ints const& layout, int flags) {
               return SetHandle([&](latkit_fields** made) {
                 return latkit_fields_open(ranks.comm, path.c_str(), static_cast<latkit_mode>(mode),
                                           first_or_null(layout), flags, made);
               });
             });
  module.def("fields_describe", [](SetHandle const& set) {
    latkit_fields_info info{};
    checked([&] { return latkit_fields_describe(set.get(), &info); });
    return nb::make_tuple(info.count, leading(info.layout, 4));
  });
  module.def("fields_name", [](SetHandle const& set, std::int64_t number) {
    char const* name = nullptr;
    std::size_t length = 0;
    checked([&] { return latkit_fields_name(set.get(), number, &name, &length); });
    return Text(name, length);
  });
  module.def("fields_contains", [](SetHandle const& set, Text const& name) {
    int found = 0;
    checked([&] { return latkit_fields_contains(set.get(), name.c_str(), name.size(), &found); });
    return found != 0;
  });
  module.def("fields_inspect", [](SetHandle const& set, Text const& name) {
    latkit_stored_field stored{};
    checked([&] { return latkit_fields_inspect(set.get(), name.c_str(), name.size(), &stored); });
    return nb::make_tuple(leading(stored.extents, 4), stored.is_sparse != 0, stored.sites,
                          stored.site_bytes);
  });
  module.def("fields_selection",
             [](SetHandle const& set, Text const& name, LatticeHandle const& lattice, int flags) {
               return SelectionHandle([&](latkit_selection** made) {
                 return latkit_fields_selection(set.get(), name.c_str(), name.size(), lattice.get(),
                                                flags, made);
               });
             });
  define_transfer(module, "fields_read", latkit_fields_read);
  define_transfer(module, "fields_write", latkit_fields_write);
  module.def("fields_flush",
             [](SetHandle const& set) { checked([&] { return latkit_fields_flush(set.get()); }); });
  module.def("fields_close",
             [](SetHandle const& set) { checked([&] { return latkit_fields_close(set.get()); }); });
  module.def("fields_abandon",
             [](SetHandle const& set) { without_gil([&] { latkit_fields_abandon(set.get()); }); });
}

void define_gauge_files(nb::module_& module) {
  module.def("gauge_extents", [](Ranks const& ranks, Text const& path, int configuration) {
    latkit_gauge_info info{};
    checked([&] { return latkit_gauge_describe(ranks.comm, path.c_str(), configuration, &info); });
    return leading(info.extents, 4);
  });
  module.def("gauge_load", [](Text const& path, LatticeHandle const& lattice,
                              FieldInArrays const& field, int configuration, int flags) {
    latkit_field const links = field.described();
    checked([&] {
      return latkit_gauge_load(path.c_str(), lattice.get(), &links, configuration, flags);
    });
  });
  module.def(
      "gauge_save", [](Text const& path, LatticeHandle const& lattice, FieldInArrays const& field,
                       int format, int bits, int rows, int flags) {
        latkit_field const links = field.described();
        checked([&] {
          return latkit_gauge_save(path.c_str(), lattice.get(), &links,
                                   static_cast<latkit_gauge_format>(format), bits, rows, flags);
        });
      });
  module.def("plaquette", [](LatticeHandle const& lattice, FieldInArrays const& field) {
    latkit_field const links = field.described();
    double mean = 0;
    checked([&] { return latkit_plaquette(lattice.get(), &links, &mean); });
    return mean;
  });
}

}  // namespace

void define_formats(nb::module_& module) {
  define_lattices(module);
  define_eigenvectors(module);
  define_eigenvector_files(module);
  define_selections(module);
  define_field_sets(module);
  define_gauge_files(module);
}

}  // namespace latkit::python
