// Translating between the axis orders of a caller's lattice and of the files.
#pragma once

#include <latkit/io/cevec/detail/file_layout.hpp>
#include <latkit/lattice/lattice.hpp>
#include <string>

namespace latkit::detail::cevec {

/// How a caller's lattice orders its axes: x, y, z, t, s as the files do, or with s first.
struct AxisMap {
  Coord<5> file_axes{0, 1, 2, 3, 4};
  Coord<5> lattice_axes{0, 1, 2, 3, 4};

  AxisMap() = default;

  AxisMap(Lattice<5> const& lattice, std::string const& path) {
    if (lattice.checkerboard() == Coord<5>{0, 1, 1, 1, 1}) {
      file_axes = {1, 2, 3, 4, 0};
      lattice_axes = {4, 0, 1, 2, 3};
    } else if (lattice.checkerboard() != file_checkerboard) {
      fail(ErrorKind::usage, path, "the lattice's checkerboard is ",
           to_string(lattice.checkerboard()),
           "; it must be 1.1.1.1.0 with the fifth axis last, or 0.1.1.1.1 with it first");
    }
  }

  bool is_file_order() const { return file_axes[0] == 0; }
  Coord<5> to_file(Coord<5> const& point) const { return select_axes(point, file_axes); }
  Box<5> to_file(Box<5> const& box) const { return {to_file(box.origin), to_file(box.extents)}; }
  KOKKOS_FUNCTION Coord<5> to_lattice(Coord<5> const& point) const {
    return select_axes(point, lattice_axes);
  }
  Box<5> to_lattice(Box<5> const& box) const {
    return {to_lattice(box.origin), to_lattice(box.extents)};
  }
};

}  // namespace latkit::detail::cevec
