// Which compressed sets the format cannot hold in any layout, and where those can go.
#pragma once

#include <latkit/io/cevec/shape.hpp>
#include <latkit/lattice/block_grid.hpp>
#include <string>
#include <vector>

namespace latkit::detail {

/// A compressed set without its types. The axes are in the files' order, with a fifth one last.
struct SetOutline {
  std::vector<int> extents;
  std::vector<int> block;
  std::vector<int> checkerboard;
  Parity parity = Parity::odd;
  int components = io::cevec_components;
  std::int64_t nbasis = 0;
  std::int64_t vectors = 0;

  /// Whether just x, y, z and t count towards a site's parity.
  bool has_usual_checkerboard() const {
    return checkerboard == std::vector{1, 1, 1, 1} || checkerboard == std::vector{1, 1, 1, 1, 0};
  }
  /// Grid's files say neither which axes count nor which is the fifth.
  bool suits_hadrons() const {
    return parity == Parity::all ? extents.size() == 4 || extents.size() == 5
                                 : has_usual_checkerboard();
  }
};

inline std::string dotted(std::vector<int> const& numbers) {
  std::string text;
  for (int const number : numbers) text += concat(text.empty() ? "" : ".", number);
  return text;
}

/// The lattice's axes in the files' order. Its checkerboard shows a fifth axis that comes first.
template <int N>
Coord<N> axes_in_files(Lattice<N> const& lattice) {
  if constexpr (N == 5) {
    if (lattice.checkerboard() == Coord<5>{0, 1, 1, 1, 1}) return {1, 2, 3, 4, 0};
  }
  return ascending<N>;
}

template <int N>
std::vector<int> in_file_order(Lattice<N> const& lattice, Coord<N> const& point) {
  Coord<N> const ordered = select_axes(point, axes_in_files(lattice));
  return {ordered.values, ordered.values + N};
}

template <int N>
SetOutline outline_of(BlockGrid<N> const& grid, Parity parity, int components, std::int64_t nbasis,
                      std::int64_t vectors) {
  Lattice<N> const& fine = grid.fine();
  return {in_file_order(fine, fine.extents()),
          in_file_order(fine, grid.block()),
          in_file_order(fine, fine.checkerboard()),
          parity,
          components,
          nbasis,
          vectors};
}

namespace cevec {

/// Why the format cannot hold the set; empty if it can.
inline std::string obstacle(SetOutline const& set) {
  if (set.parity != Parity::odd || set.components != io::cevec_components) {
    return concat("the format holds 12 components on odd sites, not ", set.components, " on ",
                  to_string(set.parity), " sites");
  }
  if (set.extents.size() != 5) {
    return concat("the format needs a lattice of five axes, not ", set.extents.size());
  }
  if (!set.has_usual_checkerboard()) {
    return concat("the lattice's checkerboard is ", dotted(set.checkerboard),
                  ", but the format needs 1.1.1.1.0 with the fifth axis last, or 0.1.1.1.1 with it "
                  "first");
  }
  std::int64_t block_sites = 1;
  for (int const extent : set.block) block_sites *= extent;
  if (block_sites > io::cevec_max_block_volume) {
    return concat("blocks of ", dotted(set.block), " exceed the limit of 2^24 sites");
  }
  if (set.nbasis > io::cevec_max_basis) {
    return concat("the number of basis vectors (nkeep) is ", set.nbasis, ", not from 1 to ",
                  io::cevec_max_basis);
  }
  if (set.vectors > io::cevec_max_eigenvectors) {
    return concat("the number of eigenvectors (neig) is ", set.vectors, ", not from 0 to ",
                  io::cevec_max_eigenvectors);
  }
  return "";
}

inline void require_holdable(std::string const& path, SetOutline const& set) {
  if (std::string const cause = obstacle(set); !cause.empty()) {
    fail(ErrorKind::usage, path, cause, "; choose ",
         set.suits_hadrons() ? "hadrons-lc or gpt-lc" : "gpt-lc", " for such a set");
  }
}

}  // namespace cevec
}  // namespace latkit::detail
