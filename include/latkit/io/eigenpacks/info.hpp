// The forms in which compressed eigenvectors are stored, and what a stored set says of itself.
#pragma once

#include <array>
#include <latkit/core/report.hpp>
#include <latkit/lattice/site_indexer.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace latkit::io {

/// The formats of compressed eigenvectors.
enum class EigenFormat {
  cevec,       ///< GPT's own: odd sites, 12 components, five axes, and 32 or 16 bits
  hadrons_lc,  ///< Hadrons' two local-coherence packs, STEM_fine and STEM_coarse
  gpt_lc       ///< GPT's container, holding the list [basis, coarse vectors, eigenvalues]
};

/// The names of the formats, in the order of their enumerators, as the command line spells them.
inline constexpr std::array<std::string_view, 3> eigen_format_names{"cevec", "hadrons-lc",
                                                                    "gpt-lc"};

/// The name of `format`. Local; throws nothing.
constexpr std::string_view to_string(EigenFormat format) {
  return eigen_format_names[static_cast<std::size_t>(format)];
}

/// The vectors of a compressed set, apart from their lattice and its blocks.
struct EigenShape {
  /// The sites on which they live.
  Parity parity = Parity::odd;
  /// The complex numbers at each site.
  int components = 12;
  /// The number of basis vectors.
  int nbasis = 0;
  /// The number of eigenvectors.
  int vectors = 0;
  /// Of each real number: 32 or 64. The 16-bit code counts as 32.
  int bits = 32;
};

/// What a stored set says without its data being read. Axes are x, y, z, t, and then a fifth one.
struct EigenSetInfo {
  /// The kind of set.
  EigenFormat format = EigenFormat::cevec;
  /// Its folder, or the fine pack and the coarse one.
  std::vector<std::string> paths = {};
  /// Those of the fine lattice; empty for a cevec set that does not record them.
  std::vector<int> extents = {};
  /// The extents of a block.
  std::vector<int> block = {};
  /// 1 on the axes that count towards the parity; empty if the vectors have all sites.
  std::vector<int> checkerboard = {};
  /// The kind and number of its vectors.
  EigenShape shape = {};
  /// All that are stored.
  std::vector<double> eigenvalues = {};
  /// Those of Hadrons' fine pack.
  std::vector<double> basis_eigenvalues = {};
  /// The XML in the head of Hadrons' coarse pack.
  std::string text = {};
  /// What is untidy about it, but harmless.
  std::vector<std::string> notices = {};
};

/// The report of a save, with where the set went.
struct SavedEigenvectors : Report {
  /// The format that was written.
  EigenFormat format = EigenFormat::cevec;
  /// The set's folder, or the fine pack and the coarse one.
  std::vector<std::string> paths;
};

}  // namespace latkit::io
