// What the tests of field files share. All fields have five axes, so that few kernels are compiled.
#pragma once

#include <common/scratch.hpp>
#include <latkit/io/field_files/convert.hpp>
#include <latkit/io/field_files/selections.hpp>

#include "fields.hpp"

namespace latkit::test {

using FileFormat = io::FieldFileFormat;
using FileField = Field<Complex, 5>;
using DoubleFileField = Field<Kokkos::complex<double>, 5>;

/// With random boxes. They leave the fifth axis whole unless `may_cut_fifth`.
inline Lattice<5> file_lattice(Random& random, std::vector<int> extents, bool may_cut_fifth = true,
                               Coord<5> checkerboard = {1, 1, 1, 1, 0}) {
  extents.resize(5, 1);
  Coord<5> wide;
  std::ranges::copy(extents, wide.values);
  if (!divides({2, 2, 2, 2, 1}, wide)) checkerboard = {};
  LatticeOptions<5> options = random_boxes(random, wide, checkerboard);
  while (!may_cut_fifth && options.ranks[4] > 1) options = random_boxes(random, wide, checkerboard);
  // Only boxes that are even in x take the regular routes.
  if (random.between(0, 2) != 0) {
    for (int& cut : options.cuts[0]) cut -= cut < wide[0] ? cut % 2 : 0;
  }
  return {MPI_COMM_WORLD, wide, options};
}

/// The values of the fixtures: the site's number, and the field's and the component's.
inline auto coded_values(Coord<5> const& extents, int field) {
  return [=](Coord<5> const& point, int component) {
    return Complex(static_cast<float>(linear_index(point, extents) + 1),
                   static_cast<float>(1000 * field + component));
  };
}

inline std::vector<FileField> coded_vectors(Lattice<5> const& lattice, int count, int components,
                                            Parity parity) {
  std::vector<FileField> vectors;
  for (int k = 0; k < count; ++k) {
    assign(vectors.emplace_back("vector", lattice, components, parity),
           coded_values(lattice.extents(), k));
  }
  return vectors;
}

/// The bytes of a file, or of each file below a folder.
inline std::map<std::string, std::string> contents_of(std::string const& path) {
  if (!std::filesystem::is_directory(path)) return {{"", read_all(path)}};
  std::map<std::string, std::string> files;
  for (auto const& entry : std::filesystem::recursive_directory_iterator(path)) {
    if (entry.is_regular_file())
      files[entry.path().string().substr(path.size())] = read_all(entry.path());
  }
  return files;
}

inline Report convert_to(FileFormat format, std::string const& from, std::string const& to,
                         io::FieldFileOptions const& reading = {},
                         std::vector<int> const& layout = {},
                         io::FieldConversionOptions const& options = {}) {
  return io::convert_field_file(Kokkos::DefaultHostExecutionSpace(), MPI_COMM_WORLD, from, to,
                                {.format = format, .layout = layout, .sync = false}, options,
                                reading);
}

}  // namespace latkit::test
