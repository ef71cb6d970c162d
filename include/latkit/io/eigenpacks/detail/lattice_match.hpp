// Whether a caller's lattice is the one that stored vectors are on.
#pragma once

#include <latkit/io/cevec/detail/limits.hpp>

namespace latkit::detail::eigenpacks {

/// Whether `stored` are the lattice's `extents`, but for further axes of extent 1.
inline bool are_same_extents(std::vector<int> stored, std::vector<int> const& extents) {
  if (stored.size() < extents.size()) stored.resize(extents.size(), 1);
  return stored == extents;
}

/// Throws unless the caller's lattice is that of the files' `extents` and `checkerboard`.
template <int N>
void require_lattice(std::string const& path, std::vector<int> const& extents,
                     std::vector<int> checkerboard, Lattice<N> const& lattice) {
  if (auto const own = in_file_order(lattice, lattice.extents()); !are_same_extents(extents, own)) {
    fail(ErrorKind::usage, path, "its lattice is ", dotted(extents), ", not ", dotted(own));
  }
  if (checkerboard.empty()) return;
  checkerboard.resize(N);
  if (auto const own = in_file_order(lattice, lattice.checkerboard()); own != checkerboard) {
    fail(ErrorKind::usage, path, "its checkerboard is ", dotted(checkerboard), ", not ",
         dotted(own));
  }
}

}  // namespace latkit::detail::eigenpacks
