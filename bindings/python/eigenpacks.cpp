// The module's functions on eigenvectors of any kind and format: one for each of the C interface's.
#include <nanobind/stl/vector.h>

#include "lists.hpp"

namespace latkit::python {
namespace {

/// Owns what a latkit_eigen_files points to.
struct EigenFiles {
  int format;
  Ints layout;
  int fp32_vectors;
  int bits;
  bool file_per_vector;

  latkit_eigen_files described() const {
    return {static_cast<latkit_eigen_format>(format), first_or_null(layout),
            fp32_vectors == LATKIT_ALL ? nullptr : &fp32_vectors, bits, file_per_vector ? 1 : 0};
  }
};

/// A negative number stands for NULL.
struct OptionalSites {
  latkit_sites sites;
  bool is_given;

  explicit OptionalSites(int number)
      : sites(static_cast<latkit_sites>(std::max(number, 0))), is_given(number >= 0) {}
  latkit_sites const* get() const { return is_given ? &sites : nullptr; }
};

void define_any_format(nb::module_& module) {
  nb::class_<EigenFiles>(module, "EigenFiles").def(nb::init<int, Ints, int, int, bool>());
  module.def("eigen_load",
             [](Text const& path, LatticeHandle const& lattice, int nmax, int sites, int flags) {
               return EigenHandle([&](latkit_eigen** made) {
                 return latkit_eigen_load(path.c_str(), lattice.get(), nmax,
                                          OptionalSites(sites).get(), flags, made);
               });
             });
  module.def("eigen_save", [](Text const& path, EigenHandle const& eigen, EigenFiles const& how,
                              int flags) {
    latkit_eigen_files const files = how.described();
    latkit_eigen_format format{};
    checked([&] { return latkit_eigen_save(path.c_str(), eigen.get(), &files, flags, &format); });
    return static_cast<int>(format);
  });
  module.def("eigen_check_savable", [](LatticeHandle const& lattice, Ints const& block, int sites,
                                       Ints const& sizes, EigenFiles const& how) {
    latkit_eigen_files const files = how.described();
    latkit_eigen_format format{};
    checked([&] {
      return latkit_eigen_check_savable(lattice.get(), block.data(),
                                        static_cast<latkit_sites>(sites), sizes.at(0), sizes.at(1),
                                        sizes.at(2), &files, &format);
    });
    return static_cast<int>(format);
  });
}

void define_any_kind(nb::module_& module) {
  module.def("eigen_compress_sites", [](LatticeHandle const& lattice, Ints const& block, int sites,
                                        int nbasis, FieldList const& vectors, Doubles const& values,
                                        int flags) {
    auto const fields = described(vectors);
    return EigenHandle([&](latkit_eigen** made) {
      return latkit_eigen_compress_sites(lattice.get(), block.data(),
                                         static_cast<latkit_sites>(sites), fields.data(),
                                         values.data(), count_of(vectors), nbasis, flags, made);
    });
  });
  module.def("eigen_compress_file",
             [](Text const& path, LatticeHandle const& lattice, Ints const& block, int sites,
                int nbasis, int nmax, Doubles const& values, std::int64_t buffer_bytes, int flags) {
               OptionalSites const chosen(sites);
               latkit_vector_stream const stream{chosen.get(), nmax,
                                                 values.empty() ? nullptr : values.data(),
                                                 static_cast<int>(values.size()), buffer_bytes};
               return EigenHandle([&](latkit_eigen** made) {
                 return latkit_eigen_compress_file(path.c_str(), lattice.get(), block.data(),
                                                   &stream, nbasis, flags, made);
               });
             });
  module.def("eigen_describe_vectors", [](EigenHandle const& eigen) {
    latkit_eigen_info set{};
    latkit_vectors_info info{};
    checked([&] { return latkit_eigen_describe(eigen.get(), &set); });
    checked([&] { return latkit_eigen_describe_vectors(eigen.get(), &info); });
    Doubles errors;
    if (info.errors != nullptr) errors.assign(info.errors, info.errors + set.vectors);
    return nb::make_tuple(static_cast<int>(info.sites), info.local_sites, info.components, errors);
  });
}

}  // namespace

void define_eigenpacks(nb::module_& module) {
  define_any_format(module);
  define_any_kind(module);
}

}  // namespace latkit::python
