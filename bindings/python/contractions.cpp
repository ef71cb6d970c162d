// The module's all-to-all calls: one for each of the C interface's. Python has sized the results.
#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "arrays.hpp"
#include "ranks.hpp"

namespace latkit::python {
namespace {

/// Keeps alive what a latkit_vectors refers to.
class Vectors {
 public:
  Vectors(std::vector<FieldInArrays> fields, int columns, int sites)
      : fields_(std::move(fields)),
        described_(fields_.size()),
        list_{.fields = described_.data(),
              .count = static_cast<int>(fields_.size()),
              .columns = static_cast<latkit_columns>(columns),
              .sites = static_cast<latkit_sites>(sites)} {
    std::ranges::transform(fields_, described_.begin(), &FieldInArrays::described);
  }
  Vectors(EigenHandle const& eigen, int first, int count)
      : list_{.count = count, .eigen = eigen.get(), .first = first} {}
  Vectors(Vectors const&) = delete;
  Vectors& operator=(Vectors const&) = delete;

  latkit_vectors const* get() const { return &list_; }

 private:
  std::vector<FieldInArrays> fields_;
  std::vector<latkit_field> described_;
  latkit_vectors list_;
};

double* doubles_of(Array const& array) { return static_cast<double*>(array.data()); }

int length_of(Array const& array) { return static_cast<int>(array.held.shape(0)); }

/// `momenta` are by (momentum, 5 axes).
latkit_slicing slicing_of(Array const& momenta, int time_axis) {
  return {doubles_of(momenta), length_of(momenta), time_axis};
}

void define_mode_sums(nb::module_& module) {
  module.def("eigen_amplitudes", [](EigenHandle const& eigen, Vectors const& b, int first,
                                    int modes, Array const& out) {
    checked([&] {
      return latkit_eigen_amplitudes(eigen.get(), b.get(), first, modes, doubles_of(out));
    });
  });
  module.def("eigen_combine", [](EigenHandle const& eigen, Vectors const& x, int first, int modes,
                                 Array const& coefficients) {
    checked([&] {
      return latkit_eigen_combine(eigen.get(), x.get(), first, modes, doubles_of(coefficients));
    });
  });
  module.def("eigen_precondition", [](EigenHandle const& eigen, Vectors const& z, Vectors const& r,
                                      int modes, double ceiling) {
    checked(
        [&] { return latkit_eigen_precondition(eigen.get(), z.get(), r.get(), modes, ceiling); });
  });
}

void define_slice_products(nb::module_& module) {
  module.def("gamma_matrix", [](nb::bytes const& name, int basis) {
    std::array<double, 32> entries{};
    checked([&] {
      return latkit_gamma_matrix(name.c_str(), static_cast<latkit_gamma_basis>(basis),
                                 entries.data());
    });
    return entries;
  });
  module.def("meson_fields", [](LatticeHandle const& lattice, Vectors const& left,
                                Vectors const& right, Array const& gammas, Array const& momenta,
                                int time_axis, int batch, Array const& out) {
    latkit_slicing const slicing = slicing_of(momenta, time_axis);
    checked([&] {
      return latkit_meson_fields(lattice.get(), left.get(), right.get(), doubles_of(gammas),
                                 length_of(gammas), &slicing, batch, doubles_of(out));
    });
  });
  module.def("slice_sums", [](LatticeHandle const& lattice, Vectors const& fields,
                              Array const& momenta, int time_axis, Array const& out) {
    latkit_slicing const slicing = slicing_of(momenta, time_axis);
    checked(
        [&] { return latkit_slice_sums(lattice.get(), fields.get(), &slicing, doubles_of(out)); });
  });
}

void define_walls(nb::module_& module) {
  module.def("wall_lattice", [](LatticeHandle const& lattice, int fifth_axis) {
    MPI_Comm comm = MPI_COMM_NULL;
    LatticeHandle walls([&](latkit_lattice** made) {
      return latkit_wall_lattice(lattice.get(), fifth_axis, made, &comm);
    });
    Ranks ranks;
    checked([&] { return make_ranks(MPI_Comm_c2f(comm), std::nullopt, ranks); });
    return nb::make_tuple(std::move(walls), ranks);
  });
  auto const define = [&](char const* name, decltype(&latkit_to_walls) cross) {
    module.def(name, [cross](LatticeHandle const& lattice, Vectors const& out, Vectors const& in,
                             int basis, bool swap_chiralities, int fifth_axis) {
      latkit_wall_options const options{static_cast<latkit_gamma_basis>(basis),
                                        swap_chiralities ? 1 : 0, fifth_axis};
      checked([&] { return cross(lattice.get(), out.get(), in.get(), &options); });
    });
  };
  define("to_walls", latkit_to_walls);
  define("from_walls", latkit_from_walls);
}

}  // namespace

void define_contractions(nb::module_& module) {
  nb::class_<Vectors>(module, "Vectors")
      .def(nb::init<std::vector<FieldInArrays>, int, int>())
      .def(nb::init<EigenHandle const&, int, int>(), nb::keep_alive<1, 2>());
  define_mode_sums(module);
  define_slice_products(module);
  define_walls(module);
}

}  // namespace latkit::python
