// The options of the calls that take eigenvectors in any format. All ranks pass the same ones.
#pragma once

#include <concepts>
#include <latkit/io/cevec/options.hpp>
#include <latkit/io/eigenpacks/info.hpp>
#include <latkit/io/field_files/options.hpp>
#include <optional>

namespace latkit::io {

/// For `load_eigenvectors`.
/// @tparam Real The precision in memory, whatever the set's is.
/// @tparam BasisSpace Where the basis goes; `void` is the memory of the execution space.
/// @tparam CoarseSpace The same for the coarse vectors.
template <std::floating_point Real = float, class BasisSpace = void, class CoarseSpace = BasisSpace>
struct EigenLoadOptions {
  /// Only the first so many eigenvectors. All eigenvalues are loaded, and the whole basis unless
  /// the set is a cevec one, for which it is as `CevecLoadOptions::nmax`.
  std::optional<int> nmax = {};
  /// That of Hadrons' vectors on half the sites, where the pack does not record it.
  Parity parity = Parity::odd;
  /// `none` skips the checksums.
  Verify verify = Verify::automatic;
  /// Keep the 16-bit parts of a cevec set as they are stored. It needs single precision.
  bool keep_16bit = false;
  /// As `CevecLoadOptions::legacy_order`.
  bool legacy_order = false;
  /// A bound on each rank's working memory in bytes, beside one fine vector.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit.
  int io_ranks = 0;
  /// How sites travel to the ranks that own them.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
};

/// For `save_eigenvectors` and `check_savable`.
struct EigenSaveOptions {
  /// By default it is `cevec` if that holds the set in its precision, and otherwise `gpt_lc`.
  std::optional<EigenFormat> format = {};
  /// For `cevec` and `gpt_lc`: the files along x, y, z and t. They must not cut blocks. By default
  /// a cevec set has one for each rank where the blocks allow, and a container has one.
  std::optional<Coord<4>> layout = {};
  /// For `cevec`: as `CevecSaveOptions::nsingle`.
  std::optional<int> nsingle = {};
  /// For `cevec`: as `CevecSaveOptions::folders`.
  CevecFolders folders = CevecFolders::gpt;
  /// Of each real number in the files: 32 or 64. By default it is as in memory, and 32 for `cevec`.
  int bits = 0;
  /// For `hadrons_lc`: each pack is a folder with a file for each vector.
  bool file_per_vector = false;
  /// For `hadrons_lc`: the packs' head, as XML with the root `eigenPackPar`.
  std::string text = {};
  /// For `hadrons_lc`: those of the fine pack. By default they are the set's first eigenvalues.
  std::vector<double> basis_eigenvalues = {};
  /// For `hadrons_lc` and `gpt_lc`: the axes that the files state, if the others have extent 1. By
  /// default they state all but a fifth one of extent 1.
  int axes = 0;
  /// Wait until the output is on disk. Without it a save still survives a killed job, but not a
  /// failed machine.
  bool sync = true;
  /// Replace a set that exists, as is the default.
  bool overwrite = true;
  /// What the set is made from. It is refused if it would replace one of these paths.
  std::vector<std::string> sources = {};
  /// A bound on each rank's working memory in bytes, beside one fine vector.
  std::int64_t buffer_bytes = default_buffer_bytes;
  /// All ranks use the storage, but in turns: at most this many at once. 0 is no limit.
  int io_ranks = 0;
  /// How sites travel from the ranks that own them.
  Transport transport = Transport::automatic;
  /// Told of this rank's progress. If it throws on any rank, the call fails on all.
  ProgressCallback progress = {};
};

/// For `stream_vectors`.
struct VectorStreamOptions {
  /// Only the first so many vectors.
  std::optional<int> nmax = {};
  /// The sites to take. By default they are those that are stored, but the even ones of MILC's
  /// vectors, since each half of those has norm 1. It overrides `file.parity`.
  std::optional<Parity> parity = {};
  /// What the file does not say of itself, and the resources to use. Its `progress` is told of each
  /// pass over the vectors.
  FieldFileOptions file = {};
};

}  // namespace latkit::io
